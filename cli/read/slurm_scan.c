/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/slurm_scan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/env/pilot.h"
#include "cli/queue/waiting.h"
#include "cli/read/known_needs.h"
#include "cli/sacct/sacct.h"
#include "shared/core/slurm/ranges.h"

#define MAX_UNSTARTED 10000

static bool may_fall_back, replaces_store;

void slurm_scan_allow(const char *sacct_option)
{
    may_fall_back = !text_is(getenv("SRECEIPT_FALLBACK"), "no");
    replaces_store = sacct_option != NULL;
}

bool slurm_scan_replaces_store(void)
{
    return replaces_store;
}

static void pass_on(void *context, const struct run *run)
{
    struct scan *scan = context;
    scan->visited++;
    scan->visit(scan->context, run, scan->order);
}

void slurm_scan_period(struct scan *scan, const char *users, const char *clusters,
                       const struct selection *period)
{
    struct run_sink sink = {.visit = pass_on, .context = scan};
    struct error error;
    struct sacct_period asked = {period->since, period->until, users, clusters, scan_progress};
    if (sacct_read_period(&sink, &asked, &error) != ANSWER_WHOLE)
        scan->failed = !print_error("%s", error.text);
    scan->failed |= sink.has_bad_values;
}

struct short_text slurm_scan_user(uid_t uid)
{
    struct short_text number;
    snprintf(number.text, sizeof number.text, "%u", uid);
    return number;
}

/* What both commands said of one job. */
struct lookup {
    const struct selection *selection;
    maybe_int owner;
    struct arena arena;
    struct runs runs;
    enum answer sacct_answer, squeue_answer;
    struct error sacct_error, squeue_error;
};

static void keep(void *context, const struct run *run)
{
    struct lookup *lookup = context;
    struct runs *runs = &lookup->runs;
    /* Slurm has already chosen by a SLUID, and pending tasks share a row. */
    bool is_chosen =
        lookup->selection->sluid || run->array_range || selection_has_run(lookup->selection, run);
    if (!is_chosen || (lookup->owner.known && int_or(run->uid, -1) != lookup->owner.value))
        return;
    runs->items = must(
        arena_grow(&lookup->arena, runs->items, runs->count, &runs->capacity, sizeof *runs->items));
    if (!run_copy(&runs->items[runs->count++], &lookup->arena, run))
        must(NULL);
}

/* Each job's rows from sacct, oldest first, and then the controller's. */
static int by_job(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    int order = compare_numbers(a->job_id.value, b->job_id.value);
    if (!order)
        order = compare_numbers(a->source, b->source);
    return order ? order : compare_numbers(a->submit_at.value, b->submit_at.value);
}

/* sacct has the usage of a run that has ended. The controller is ahead of it, and knows why a job
 * waits. Returns how many of the job's rows remain. */
static size_t reconcile(struct run rows[], size_t count)
{
    struct run *current = &rows[count - 1];
    if (count < 2 || current->source != FROM_SQUEUE || current[-1].source != FROM_SACCT)
        return count;
    struct run *accounted = current - 1;
    if (accounted->phase != PHASE_ENDED) {
        *accounted = *current;
        return count - 1;
    }
    if (accounted->submit_at.value != current->submit_at.value)
        return count;
    if (!accounted->start_at.known) {
        accounted->reason = current->reason ? current->reason : accounted->reason;
        accounted->dependency = current->dependency;
    }
    return count - 1;
}

/* sacct before 24.05 does not count a job's runs. */
static void count_restarts(struct run rows[], size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const struct run *earlier = &rows[i - 1];
        bool was_put_back = run_is(earlier, "REQUEUED") || run_is(earlier, "PREEMPTED") ||
                            run_is(earlier, "NODE_FAIL");
        if (was_put_back && !rows[i].restart.known)
            rows[i].restart = known_int(int_or(earlier->restart, 0) + 1);
    }
}

static int by_id(const void *left, const void *right)
{
    return run_compare_ids(left, right);
}

static void merge_answers(struct runs *runs)
{
    struct run *rows = runs->items;
    size_t kept = 0;
    qsort(rows, runs->count, sizeof *rows, by_job);
    for (size_t first = 0, end = 0; first < runs->count; first = end) {
        while (end < runs->count && rows[end].job_id.value == rows[first].job_id.value)
            end++;
        size_t count = reconcile(rows + first, end - first);
        count_restarts(rows + first, count);
        memmove(rows + kept, rows + first, count * sizeof *rows);
        kept += count;
    }
    runs->count = kept;
    qsort(rows, kept, sizeof *rows, by_id);
}

/* One member is asked for by itself, since its array may be large. */
static const char *id_for_slurm(struct arena *arena, const struct selection *job)
{
    if (job->sluid)
        return job->sluid;
    if (job->member_mark && units_parse_count(job->members).known)
        return must(arena_printf(arena, "%" PRId64 "%c%s", job->job_id.value, job->member_mark,
                                 job->members));
    return must(arena_printf(arena, "%" PRId64, job->job_id.value));
}

/* A refusal is usual: a site may keep no accounts, and the controller soon forgets a job. */
static void look_up(struct lookup *lookup, struct scan *scan)
{
    struct run_sink sink = {.visit = keep, .context = lookup};
    const char *id = id_for_slurm(&lookup->arena, lookup->selection);
    lookup->squeue_answer = squeue_read_job(&sink, id, &lookup->squeue_error);
    lookup->sacct_answer = sacct_read_job(&sink, id, &lookup->sacct_error);
    if (lookup->squeue_answer == ANSWER_BROKEN)
        scan->failed = !print_error("%s", lookup->squeue_error.text);
    if (lookup->sacct_answer == ANSWER_BROKEN ||
        (lookup->sacct_answer == ANSWER_REFUSED && replaces_store))
        scan->failed = !print_error("%s", lookup->sacct_error.text);
    scan->failed |= sink.has_bad_values;
    if (lookup->runs.count)
        merge_answers(&lookup->runs);
}

bool slurm_scan_job(struct scan *scan, const struct job_id *job, maybe_int owner)
{
    if (!replaces_store && !may_fall_back)
        return false;
    struct lookup lookup = {.selection = &job->selection, .owner = owner};
    look_up(&lookup, scan);
    if (replaces_store && !lookup.runs.count && lookup.sacct_answer == ANSWER_WHOLE)
        scan->failed =
            !print_error("Slurm's accounting has no job %.60s that you may see", job->label);
    if (!replaces_store && lookup.runs.count)
        print_error("job %.60s has no capture, so this is from Slurm's %s", job->label,
                    lookup.runs.items[0].source == FROM_SACCT ? "accounting" : "controller");
    if (!replaces_store && lookup.runs.count &&
        pilot_leaves_out(lookup.runs.items[0].uid, lookup.runs.items[0].partition))
        print_hint("It is left out, as %s.", pilot_in_words());
    /* A controller that is down would cost its deadline again for each job of a list. */
    may_fall_back &= lookup.squeue_answer != ANSWER_BROKEN && lookup.sacct_answer != ANSWER_BROKEN;
    /* A list shows no verdict. */
    struct waiting waiting = {.controller.is_closed = !scan->whole_jobs,
                              .needs_of = known_needs_of};
    for (size_t i = 0; i < lookup.runs.count; i++) {
        waiting_explain(&lookup.runs.items[i], &waiting);
        pass_on(scan, &lookup.runs.items[i]);
    }
    may_fall_back &= !waiting.controller.is_closed || !scan->whole_jobs;
    arena_free(&waiting.controller.arena);
    arena_free(&lookup.arena);
    return lookup.runs.count > 0;
}

static void pass_on_tasks(struct scan *scan, struct run run)
{
    const char *at = run.array_range;
    run.array_range = NULL;
    struct range range;
    for (; range_take(&range, &at); at += *at == ',') {
        for (int64_t id = range.first; id <= range.last && scan->visited < MAX_UNSTARTED;
             id += range.stride) {
            run.array_task_id = known_int(id);
            pass_on(scan, &run);
        }
    }
}

void slurm_scan_unstarted(struct scan *scan, const struct run *captured)
{
    struct selection job = {.job_id =
                                known_int(int_or(captured->array_job_id, captured->job_id.value))};
    struct lookup lookup = {.selection = &job, .owner = captured->uid};
    struct run_sink sink = {.visit = keep, .context = &lookup};
    const char *id = id_for_slurm(&lookup.arena, &job);
    if (may_fall_back && squeue_read_job(&sink, id, &lookup.squeue_error) == ANSWER_REFUSED)
        sacct_read_job(&sink, id, &lookup.sacct_error);
    struct waiting waiting = {.needs_of = known_needs_of};
    for (size_t i = 0; i < lookup.runs.count; i++) {
        struct run *run = &lookup.runs.items[i];
        if (!run_never_started(run) || !text_is(run->name, captured->name) ||
            (run->cluster && run_compare_clusters(run, captured)))
            continue;
        waiting_explain(run, &waiting);
        if (run->array_range)
            pass_on_tasks(scan, *run);
        else
            pass_on(scan, run);
    }
    arena_free(&waiting.controller.arena);
    arena_free(&lookup.arena);
}
