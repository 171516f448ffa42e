/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/run/run.h"

#include <inttypes.h>

#include "shared/core/capture/keys.h"

struct short_text run_label(const struct run *run)
{
    struct short_text label = {"unknown"};
    if (run->array_job_id.known && run->array_task_id.known)
        snprintf(label.text, sizeof label.text, "%" PRId64 "_%" PRId64, run->array_job_id.value,
                 run->array_task_id.value);
    else if (run->het_job_id.known && run->het_offset.known)
        snprintf(label.text, sizeof label.text, "%" PRId64 "+%" PRId64, run->het_job_id.value,
                 run->het_offset.value);
    else if (run->job_id.known)
        snprintf(label.text, sizeof label.text, "%" PRId64, run->job_id.value);
    return label;
}

int run_compare_ids(const struct run *a, const struct run *b)
{
    int order = compare_numbers(int_or(a->array_job_id, int_or(a->het_job_id, a->job_id.value)),
                                int_or(b->array_job_id, int_or(b->het_job_id, b->job_id.value)));
    if (!order)
        order = compare_numbers(int_or(a->array_task_id, a->het_offset.value),
                                int_or(b->array_task_id, b->het_offset.value));
    return order ? order
                 : compare_numbers(int_or(a->start_at, INT64_MAX), int_or(b->start_at, INT64_MAX));
}

int run_compare_clusters(const struct run *a, const struct run *b)
{
    return strcmp(a->cluster ? a->cluster : "", b->cluster ? b->cluster : "");
}

int64_t run_last_seen(const struct run *run)
{
    return int_or(run->end_at, int_or(run->start_at, run->submit_at.value) + run->elapsed_s.value);
}

const char *run_state(const struct run *run)
{
    return run->state ? run->state : "UNKNOWN";
}

bool run_is(const struct run *run, const char *state)
{
    return text_is(run->state, state);
}

bool run_never_started(const struct run *run)
{
    bool has_left = run_is(run, "CANCELLED") || run_is(run, "DEADLINE");
    return run->phase == PHASE_PENDING ||
           (has_left && !run->start_at.known && !run->node_list && int_or(run->elapsed_s, 1) == 0);
}

bool run_is_fully_measured(const struct run *run)
{
    return run->complete && !run->gpu_short_watch_s.known;
}

int64_t node_lag_s(const struct run *run, const struct node_usage *node)
{
    if (!node->first_seen.known || !run->start_at.known)
        return 0;
    return max(0, node->first_seen.value - run->start_at.value);
}

maybe_int run_mean_node_limit(const struct run *run)
{
    if (!run->mem_alloc_bytes.known || int_or(run->nodes, 0) <= 0)
        return UNKNOWN_INT;
    return known_int(run->mem_alloc_bytes.value / run->nodes.value);
}

maybe_int run_node_limit(const struct run *run, const struct node_usage *node)
{
    if (node->mem_alloc_bytes.known)
        return node->mem_alloc_bytes;
    bool same_on_each = int_or(run->nodes, 0) == 1 || run->request.mem_form == MEM_PER_NODE;
    return same_on_each ? run_mean_node_limit(run) : UNKNOWN_INT;
}

const char *mem_form_option(enum mem_form form)
{
    if (form == MEM_PER_CPU)
        return "mem-per-cpu";
    return form == MEM_PER_GPU ? "mem-per-gpu" : "mem";
}

/* A run's deep copy. What it points to is found through tables, so a new member needs no code. */

struct copier {
    struct arena *arena;
    bool out_of_memory;
};

static void *copy_bytes(struct copier *copier, const void *bytes, size_t size)
{
    void *copy = size ? arena_copy(copier->arena, bytes, size) : NULL;
    copier->out_of_memory |= size && !copy;
    return copy;
}

static void copy_text(struct copier *copier, const char **text)
{
    if (*text)
        *text = copy_bytes(copier, *text, strlen(*text) + 1);
}

static void copy_node(struct copier *copier, struct node_usage *node)
{
    for (size_t i = 0; i < usage_keys.count; i++)
        if (usage_keys.keys[i].type == KEY_TEXT)
            copy_text(copier, (void *)((char *)node + usage_keys.keys[i].offset));
    for (size_t i = 0; i < ROW_KIND_COUNT; i++) {
        struct rows rows = rows_of(node, &row_kinds[i]);
        rows.items = copy_bytes(copier, rows.items, rows.count * rows.kind->size);
        rows_set(node, rows);
    }
}

bool run_copy(struct run *copy, struct arena *arena, const struct run *run)
{
    struct copier copier = {arena, false};
    *copy = *run;
    copy->hang = NULL;
    for (size_t i = 0; i < COUNT_OF(copy->texts); i++)
        copy_text(&copier, &copy->texts[i]);
    copy_text(&copier, &copy->request.gpu_type);
    copy->programs = copy_bytes(&copier, run->programs, run->program_count * sizeof *run->programs);
    struct run_node *nodes =
        copy_bytes(&copier, run->per_node, run->per_node_count * sizeof *run->per_node);
    for (size_t i = 0; nodes && i < run->per_node_count; i++)
        copy_node(&copier, &nodes[i].usage);
    copy->per_node = nodes;
    copy->fullest = nodes && run->fullest ? nodes + (run->fullest - run->per_node) : NULL;
    return !copier.out_of_memory;
}

int64_t run_suspended_s(const struct run *run)
{
    int64_t longest_s = 0;
    for (size_t i = 0; i < run->per_node_count; i++)
        longest_s = max(longest_s, int_or(run->per_node[i].usage.suspended_s, 0));
    return longest_s;
}
