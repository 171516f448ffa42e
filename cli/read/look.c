/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/look.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/env/pilot.h"
#include "cli/env/rights.h"
#include "cli/env/site.h"
#include "cli/read/look_stay.h"
#include "cli/sacct/sacct.h"
#include "shared/core/capture/look.h"
#include "shared/core/slurm/hostlist.h"
#include "shared/user/naming/naming.h"

#define DEADLINE_S 5
#define NAMING_MS 1000
/* A watch that has lost its step takes no other sooner, and doubles that while they fail. */
#define RESTART_AFTER_MS (30 * MS_PER_SEC)
#define MAX_DOUBLINGS 6
/* A watch that has waited for the job lets the script's first steps go ahead. */
#define HEAD_START_S 5
#define DEFAULT_MAX_STEPS 40000
/* Under a lower MaxStepCount, a job may be counting on every step. */
#define FEWEST_MAX_STEPS 1000

static bool is_going(const struct run *run)
{
    return (run->phase == PHASE_RUNNING || run->phase == PHASE_SILENT) &&
           (run->is_from_store || run->source != FROM_CAPTURE);
}

/* NULL if there is nothing to look into. */
static const struct run *choose_run(struct collection *stored, struct error *lack,
                                    struct arena *arena)
{
    const struct kept_run *items = stored->items;
    size_t going = 0;
    while (going < stored->count && !is_going(collection_at(stored, going)))
        going++;
    if (going == stored->count)
        return NULL;
    for (size_t i = 1; i < stored->count; i++) {
        if (items[i].job_id != items[0].job_id) {
            error_set(lack, "it takes one job or task at a time, such as %s",
                      run_label(collection_at(stored, going)).text);
            return NULL;
        }
    }
    const struct run *last = collection_load(stored, &items[stored->count - 1], arena);
    return is_going(last) ? last : NULL;
}

struct inquiry {
    const struct run *stored;
    struct arena *arena;
    struct run found;
};

/* A store may be another cluster's, or hold an older job of the same id. */
static void keep_same_job(void *context, const struct run *run)
{
    struct inquiry *inquiry = context;
    const struct run *stored = inquiry->stored;
    if (run->job_id.value == stored->job_id.value && run->uid.value == stored->uid.value &&
        (!run->cluster || !stored->cluster || text_is(run->cluster, stored->cluster)) &&
        !run_copy(&inquiry->found, inquiry->arena, run))
        must(NULL);
}

static bool nodes_have_room(const struct run *run, struct error *lack)
{
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        if (look_lacks_room(node->mem_now_bytes, node->mem_peak_bytes, node->mem_alloc_bytes))
            return error_set(lack,
                             "the job's memory on %s is, or has been, too full for one more step",
                             node->node ? node->node : "its node");
    }
    return true;
}

/* The checkpoint is old and the pace may rise, so half of the limit is left alone. */
static bool has_steps_to_spare(const struct run *run, struct error *lack)
{
    int64_t limit = int_or(units_parse_count(site()->max_step_count), DEFAULT_MAX_STEPS);
    double steps = 0, looks = 0, elapsed_s = (double)max(1, run->elapsed_s.value);
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        steps += (double)max(0, node->steps_run.value - 1);
        looks = (double)max((int64_t)looks, node->looks.value);
    }
    /* Those of a wide job are counted on each node, and a few say nothing of a pace. */
    steps /= (double)max(1, run->per_node_count);
    if (steps * 10 >= FEWEST_MAX_STEPS)
        steps *= (double)max(run->time_limit_s.value, (int64_t)elapsed_s) / elapsed_s;
    return (limit >= FEWEST_MAX_STEPS && 2 * (steps + looks) < (double)limit) ||
           error_set(lack, "the job may need all the %" PRId64 " steps that Slurm allows it",
                     limit);
}

static bool start_step(struct look *look, const struct run *stored, struct arena *arena)
{
    if (!site()->settings.looks)
        return error_set(&look->lack, "this site allows no looks into running jobs");
    if (caller_uid() != 0 && caller_uid() != stored->uid.value)
        return error_set(&look->lack, "only its owner can look into a job");
    if (stored->source != FROM_CAPTURE && pilot_leaves_out(stored->uid, stored->partition))
        return error_set(&look->lack, "a job outside the pilot has no recorder to ask");
    struct inquiry inquiry = {.stored = stored, .arena = arena};
    struct run_sink sink = {.visit = keep_same_job, .context = &inquiry};
    const struct run *job = &inquiry.found;
    bool is_answered = squeue_read_job(&sink, run_label(stored).text, &look->lack) == ANSWER_WHOLE;
    look->has_left_slurm = job->job_id.known ? job->phase == PHASE_ENDED
                                             : is_answered || stored->phase == PHASE_SILENT;
    look->is_ending = look->has_left_slurm || run_is(job, "COMPLETING");
    if (!is_answered)
        return false;
    if (!run_is(job, "RUNNING"))
        return error_set(&look->lack, "Slurm has the job as %s", run_state(job));
    /* Without one, nothing is known of its memory, and it may have no recorder to answer. */
    if (stored->source != FROM_CAPTURE)
        return error_set(&look->lack, "the job has no capture yet");
    if (look->goes_on && int_or(job->elapsed_s, HEAD_START_S) < HEAD_START_S)
        return error_set(&look->lack, "the job has only just started");
    if (!nodes_have_room(stored, &look->lack) || !has_steps_to_spare(stored, &look->lack))
        return false;
    if (now_ms() < look->may_start_at) {
        look->lack = look->refusal;
        look->keeps_last = !look->failures;
        return false;
    }
    look->time_limit_s = job->time_limit_s;
    look_step_open(&look->step, job, look->goes_on);
    return true;
}

static void add_snapshot(struct capture *capture, struct arena *arena,
                         const struct snapshot *snapshot)
{
    capture->snapshots = must(arena_grow(arena, capture->snapshots, capture->count,
                                         &capture->capacity, sizeof *snapshot));
    capture->snapshots[capture->count++] = *snapshot;
}

/* Naming moves time between classes, so a node's two profiles are both named or neither is. Root's
 * reader opens no path that a user chose. */
static void name_functions(struct capture *own, struct arena *arena, int64_t deadline)
{
    if (caller_uid() == 0 || !ms_until(deadline))
        return;
    struct profile_text *named = must(arena_alloc(arena, own->count, sizeof *named));
    for (size_t i = 0; i < own->count; i++) {
        named[i] = own->snapshots[i].usage.profile;
        profile_name(&named[i], arena, (struct naming_limits){.deadline = deadline});
    }
    bool is_in_time = ms_until(deadline) > 0;
    for (size_t i = 0; is_in_time && i < own->count; i++)
        own->snapshots[i].usage.profile = named[i];
}

/* Adds the answer's snapshots to `capture`. */
static void read_answer(struct look *look, const struct buffer *answer, const struct run *stored,
                        struct capture *capture, struct arena *arena)
{
    struct capture own = {0};
    if (!answer->length ||
        !capture_parse(&own, arena, answer->bytes, answer->length, "look", NULL) || !own.count)
        return;
    static const struct node_usage start;
    struct snapshot *latest = &own.snapshots[own.count - 1];
    if (latest->job_id.value != stored->job_id.value)
        return;
    name_functions(&own, arena, look->naming_deadline);
    struct node_change *change = &look->changes[look->change_count++];
    *change = (struct node_change){&start, &latest->usage};
    if (look->time_limit_s.known && record_get(&latest->record, "TimeLimit"))
        record_set(
            &latest->record, arena, "TimeLimit",
            must(arena_printf(arena, "%s", units_slurm_duration(look->time_limit_s.value).text)));
    for (const struct snapshot *snapshot = own.snapshots; snapshot <= latest; snapshot++) {
        if (snapshot->kind == SNAPSHOT_CHECKPOINT && snapshot != latest)
            change->earlier = &snapshot->usage;
        else
            add_snapshot(capture, arena, snapshot);
    }
}

static int by_name(const void *left, const void *right)
{
    const char *a = ((const struct node_change *)left)->latest->node;
    const char *b = ((const struct node_change *)right)->latest->node;
    return strverscmp(a ? a : "", b ? b : "");
}

static bool has_answered(const struct look *look, const char *node)
{
    struct node_change key = {.latest = &(struct node_usage){.node = node}};
    return bsearch(&key, look->changes, look->change_count, sizeof key, by_name);
}

static void name_silent_nodes(struct look *look, const struct run *stored, struct arena *arena)
{
    struct hostlist hosts = {0};
    size_t silent = 0;
    if (look->change_count == look->step.task_count && look->change_count)
        return;
    if (stored->node_list && hostlist_expand(&hosts, arena, stored->node_list))
        for (size_t i = 0; i < hosts.count; i++)
            if (!has_answered(look, hosts.names[i]))
                hosts.names[silent++] = hosts.names[i];
    hosts.count = silent;
    const char *names = silent ? hostlist_fold(&hosts, arena) : NULL;
    const char *complaint = look->change_count ? "" : look->step.complaint.text;
    error_set(&look->lack, "%.200s did not answer%s%s", names ? names : "a node",
              *complaint ? ": " : "", complaint);
}

/* NULL unless the head has answered. A node that has not keeps its last checkpoint. */
static const struct run *ask_nodes(struct look *look, const struct run *stored, struct arena *arena)
{
    look_step_ask(&look->step, now_ms() + rows_deadline_or(DEADLINE_S) * MS_PER_SEC);
    look->naming_deadline = now_ms() + NAMING_MS;
    struct capture capture = {0};
    look->changes = must(arena_alloc(arena, look->step.task_count + 1, sizeof *look->changes));
    for (size_t i = 0; i < look->step.task_count; i++)
        read_answer(look, &look->step.tasks[i].answer, stored, &capture, arena);
    qsort(look->changes, look->change_count, sizeof *look->changes, by_name);
    name_silent_nodes(look, stored, arena);
    bool has_head = false;
    for (size_t i = 0; i < capture.count; i++)
        has_head |= capture.snapshots[i].role == ROLE_HEAD;
    for (size_t i = 0; i < stored->per_node_count; i++) {
        const struct node_usage *node = &stored->per_node[i].usage;
        if (!has_answered(look, node->node))
            add_snapshot(&capture, arena,
                         &(struct snapshot){SNAPSHOT_CHECKPOINT, ROLE_PART,
                                            .job_id = stored->job_id, .usage = *node});
    }
    struct runs runs = {0};
    if (has_head)
        runs_summarise(&runs, arena, &capture, 0, NULL);
    if (!runs.count)
        return NULL;
    runs.items->is_from_store = true;
    runs.items->is_live = look->change_count == look->step.task_count;
    return runs.items;
}

void look_into(struct look *look, struct collection *stored, struct collection *shown)
{
    look->lack = (struct error){""};
    look->change_count = 0;
    look->is_ending = look->has_left_slurm = look->keeps_last = false;
    const struct run *going = choose_run(stored, &look->lack, &shown->arena), *fresh = NULL;
    if (going && (look->step.is_open || start_step(look, going, &shown->arena))) {
        fresh = ask_nodes(look, going, &shown->arena);
        look->refusal = look->lack;
        if (fresh)
            look->failures = nodes_have_room(fresh, &look->refusal) ? 0 : MAX_DOUBLINGS;
        look->may_start_at = now_ms() + (RESTART_AFTER_MS << min(look->failures, MAX_DOUBLINGS));
        look->failures += !fresh;
    }
    look->is_spaced = fresh && look->goes_on && !look_may_stay(fresh);
    if (look->failures || !look->goes_on || look->is_spaced)
        look_end(look);
    for (size_t i = 0; i < stored->count; i++) {
        const struct run *run = fresh && i + 1 == stored->count ? fresh : collection_at(stored, i);
        collection_add(shown, run, stored->items[i].order);
    }
}

void look_end(struct look *look)
{
    look_step_close(&look->step);
}
