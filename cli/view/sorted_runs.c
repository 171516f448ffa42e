/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/view/sorted_runs.h"

#include <search.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "shared/user/run/summary.h"

/* A cell, in a fifth of the room. */
struct sort_key {
    enum {
        SORT_UNKNOWN,
        SORT_WHOLE,
        SORT_REAL,
        SORT_TEXT
    } kind;
    union {
        int64_t whole;
        double real;
        const char *text;
    };
};

struct row {
    int64_t start_at;
    int64_t job_id; /* as the user knows it, like `member` */
    int64_t member;
    const char *cluster;
    size_t offset;
    size_t length;
    struct sort_key keys[];
};

static size_t row_size(const struct sorted_runs *runs)
{
    return sizeof(struct row) + runs->key_count * sizeof(struct sort_key);
}

static int by_bytes(const void *left, const void *right)
{
    return strcmp(left, right);
}

static const char *keep_text(struct sorted_runs *runs, const char *text)
{
    const char *const *found = tfind(text, &runs->texts, by_bytes);
    if (!found)
        found = must(
            tsearch(must(arena_copy(&runs->of_texts, text, strlen(text))), &runs->texts, by_bytes));
    return *found;
}

static struct sort_key key_of(struct sorted_runs *runs, struct cell cell)
{
    if (cell.real.known)
        return (struct sort_key){SORT_REAL, {.real = cell.real.value}};
    if (cell.whole.known)
        return (struct sort_key){SORT_WHOLE, {.whole = cell.whole.value}};
    if (cell_text(&cell))
        return (struct sort_key){SORT_TEXT, {.text = keep_text(runs, cell_text(&cell))}};
    return (struct sort_key){SORT_UNKNOWN, {0}};
}

void sorted_runs_add(struct sorted_runs *runs, const struct run *run)
{
    runs->summary.out.length = 0;
    summary_write(&runs->summary, run);
    if (runs->summary.failed)
        must(NULL);
    struct row row = {
        .start_at = int_or(run->start_at, INT64_MAX),
        .job_id = int_or(run->array_job_id, int_or(run->het_job_id, run->job_id.value)),
        .member = int_or(run->array_task_id, run->het_offset.value),
        .cluster = keep_text(runs, run->cluster ? run->cluster : ""),
        .offset = spill_add(&runs->summaries, runs->summary.out.bytes, runs->summary.out.length),
        .length = runs->summary.out.length,
    };
    must_append(&runs->rows, &row, sizeof row);
    for (size_t i = 0; i < runs->key_count; i++) {
        struct sort_key key = key_of(runs, column_cell(runs->keys[i], run));
        must_append(&runs->rows, &key, sizeof key);
    }
    runs->count++;
}

/* What is unknown is least. */
static int compare_keys(const struct sort_key *a, const struct sort_key *b)
{
    if (a->kind != b->kind || a->kind == SORT_UNKNOWN)
        return compare_numbers(a->kind, b->kind);
    if (a->kind == SORT_REAL)
        return (a->real > b->real) - (a->real < b->real);
    return a->kind == SORT_WHOLE ? compare_numbers(a->whole, b->whole)
                                 : strverscmp(a->text, b->text);
}

static int by_keys(const void *left, const void *right, void *context)
{
    const struct sorted_runs *runs = context;
    const struct row *a = left, *b = right;
    for (size_t i = 0; i < runs->key_count; i++) {
        int order = compare_keys(&a->keys[i], &b->keys[i]);
        if (order)
            return runs->descending[i] ? -order : order;
    }
    int order = compare_numbers(a->start_at, b->start_at);
    if (!order)
        order = compare_numbers(a->job_id, b->job_id);
    if (!order)
        order = compare_numbers(a->member, b->member);
    if (!order)
        order = strcmp(a->cluster, b->cluster);
    return order ? order : compare_numbers((int64_t)a->offset, (int64_t)b->offset);
}

void sorted_runs_sort(struct sorted_runs *runs)
{
    if (runs->count)
        qsort_r(runs->rows.bytes, runs->count, row_size(runs), by_keys, runs);
}

const struct run *sorted_runs_at(struct sorted_runs *runs, size_t index)
{
    const struct row *row = (const void *)(runs->rows.bytes + index * row_size(runs));
    const char *bytes = spill_get(&runs->summaries, row->offset, row->length);
    arena_reset(&runs->of_run);
    if (!summary_read(&(struct decoder){bytes, bytes + row->length, &runs->of_run, .trusted = true},
                      &runs->run))
        must(NULL);
    return &runs->run;
}

static void leave_text(void *text)
{
    (void)text;
}

void sorted_runs_free(struct sorted_runs *runs)
{
    tdestroy(runs->texts, leave_text);
    arena_free(&runs->of_texts);
    arena_free(&runs->of_run);
    spill_free(&runs->summaries);
    free(runs->rows.bytes);
    free(runs->summary.out.bytes);
}
