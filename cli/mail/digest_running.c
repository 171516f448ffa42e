/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/mail/digest.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/env/site.h"
#include "cli/env/terminal.h"
#include "shared/core/util/checksum.h"
#include "shared/user/diagnose/notes.h"
#include "shared/user/diagnose/phases.h"

#define JOBS_DESCRIBED 10
#define MAX_KEPT_BYTES ((size_t)16 * MIB)
#define NAME_COLUMNS 40
/* A checkpoint may be late, and the clocks may differ. */
#define LATENESS_S 600

struct warning {
    const char *headline; /* NULL if the run needs none */
    struct prose prose;
};

static const struct note *note_named(const struct notes *notes, const char *id)
{
    for (size_t i = 0; i < notes->count; i++)
        if (text_is(notes->items[i].id, id))
            return &notes->items[i];
    return NULL;
}

static struct warning warning_of(const struct run *run)
{
    const struct policy *policy = &site()->settings.policy;
    if (run_is(run, "SUSPENDED"))
        return (struct warning){0};
    struct notes notes;
    notes_of(&notes, run, policy);
    const struct note *hung = note_named(&notes, "hung"), *unused = note_named(&notes, "idle-gpu");
    if (hung)
        return (struct warning){"seems to be hung", hung->prose};
    const struct note *asleep = note_named(&notes, "asleep");
    if (asleep)
        return (struct warning){"only sleeps", asleep->prose};
    bool has_one = int_or(run->gpus, 1) == 1;
    struct warning warning = {.headline = has_one ? "has an idle GPU" : "has idle GPUs"};
    if (unused)
        return (struct warning){warning.headline, unused->prose};
    struct period idle = trait_gpus_idle_at_last(run);
    if (!idle.found || idle.length_s < policy->min_elapsed_s || !policy->gpu_low_percent)
        return (struct warning){0};
    prose_add(&warning.prose,
              "Its GPU%s done nothing for %s, and no other job can use %s. If the rest of the work "
              "needs none, move it to a job without GPUs.",
              has_one ? " has" : "s have", human_duration(idle.length_s).text,
              has_one ? "it" : "them");
    return warning;
}

/* An id comes round again, and a requeue is a new submission. */
static uint64_t key_of(const struct run *run)
{
    const int64_t job[] = {int_or(run->array_job_id, run->job_id.value), run->submit_at.value};
    uint64_t key = checksum(0, job, sizeof job);
    return run->cluster ? checksum(key, run->cluster, strlen(run->cluster)) : key;
}

struct search {
    struct allowance allowance; /* it only counts */
    size_t bytes;
    const struct digest *digest;
    struct arena arena;
    const struct run **runs;
    size_t count;
    size_t capacity;
};

static bool count_bytes(struct allowance *allowance, size_t bytes)
{
    ((struct search *)allowance)->bytes += bytes;
    return true;
}

static void keep(struct search *search, const struct run *run)
{
    struct run *copy = must(arena_alloc(&search->arena, 1, sizeof *copy));
    if (!run_copy(copy, &search->arena, run))
        must(NULL);
    search->runs = must(arena_grow(&search->arena, search->runs, search->count, &search->capacity,
                                   sizeof *search->runs));
    search->runs[search->count++] = copy;
}

/* Those that find no room are in the next mail. */
static void consider(void *context, const struct run *run, size_t order)
{
    (void)order;
    struct search *search = context;
    if (search->bytes < MAX_KEPT_BYTES && run->phase == PHASE_RUNNING && run_is(run, "RUNNING") &&
        !ledger_has(search->digest->ledger, search->digest->uid, key_of(run)) &&
        warning_of(run).headline)
        keep(search, run);
}

static int by_job(const void *left, const void *right)
{
    const struct run *a = *(const struct run *const *)left, *b = *(const struct run *const *)right;
    int order = run_compare_clusters(a, b);
    return order ? order : run_compare_ids(a, b);
}

static struct prose headline_of(const struct run *run)
{
    struct prose headline = {""};
    prose_add(&headline, "%s (%s) %s", run_label(run).text,
              human_text(run->name, terminal_charset_for(run->name), NAME_COLUMNS).text,
              warning_of(run).headline);
    return headline;
}

static void describe(struct letter *letter, const struct run *run, size_t other_tasks)
{
    struct prose heading = {""}, more = {""};
    prose_add(&heading, "Job %s", headline_of(run).text);
    letter_heading(letter, heading.text);
    letter_paragraph(letter, warning_of(run).prose.text);
    if (other_tasks)
        prose_add(&more, "%zu more task%s of this array %s hung or idle too. ", other_tasks,
                  human_plural((int64_t)other_tasks), other_tasks == 1 ? "is" : "are");
    prose_add(&more, "That was at %s, on cluster %s. To look: sreceipt %s",
              human_moment(run_last_seen(run)).text,
              human_text(run->cluster, CHARSET_ASCII, NAME_COLUMNS).text, run_label(run).text);
    letter_paragraph(letter, more.text);
}

static void write_mail(struct digest *digest, const struct run *const runs[], size_t count)
{
    struct prose others = {"Also hung or idle:"};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && key_of(runs[end]) == key_of(runs[first]))
            end++;
        if (digest->topic_count < JOBS_DESCRIBED)
            describe(&digest->letter, runs[first], end - first - 1);
        else if (strlen(others.text) < sizeof others.text - 2 * sizeof(struct short_text))
            prose_add(&others, " %s", run_label(runs[first]).text);
        else
            break; /* the next mail has the rest */
        digest_add_topic(digest, key_of(runs[first]), run_label(runs[first]).text);
    }
    if (digest->topic_count > JOBS_DESCRIBED)
        letter_paragraph(&digest->letter, others.text);
    if (digest->topic_count == 1)
        prose_add(&digest->subject, "Your job %s", headline_of(runs[0]).text);
    else
        prose_add(&digest->subject, "%zu of your jobs are hung or have idle GPUs",
                  digest->topic_count);
    digest_close_letter(digest, "Nothing has been cancelled. If a job is of no more use, scancel "
                                "frees what it holds. You get one such warning for a job.");
}

void digest_running(struct digest *digest)
{
    struct search search = {.allowance = {count_bytes}, .digest = digest};
    search.arena.allowance = &search.allowance;
    digest_scan(digest, digest->now - 2 * site()->settings.checkpoint_s - LATENESS_S, false,
                consider, &search);
    if (search.count) {
        qsort(search.runs, search.count, sizeof(const struct run *), by_job);
        write_mail(digest, search.runs, search.count);
    }
    arena_free(&search.arena);
}
