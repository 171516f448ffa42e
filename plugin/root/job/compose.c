/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/job/compose.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

#include "plugin/root/job/controller.h"
#include "shared/core/slurm/ranges.h"
#include "shared/core/slurm/states.h"
#include "shared/core/slurm/tres.h"
#include "shared/core/util/clock.h"
#include "shared/core/util/units.h"

static bool add(struct record *record, struct arena *arena, const char *key, const char *value,
                bool starts_line)
{
    return value && record_append(record, arena, (struct field){key, value, starts_line});
}

static const char *number(struct arena *arena, int64_t value)
{
    return arena_printf(arena, "%" PRId64, value);
}

/* Looking up the user's name could hang with the directory service; readers do that. */
static bool own_record(struct record *record, struct arena *arena, const struct job_facts *facts,
                       const char *node)
{
    return add(record, arena, "JobId", number(arena, facts->id), true) &&
           (!facts->array_task_id.known ||
            (add(record, arena, "ArrayJobId", number(arena, facts->array_job_id.value), false) &&
             add(record, arena, "ArrayTaskId", number(arena, facts->array_task_id.value),
                 false))) &&
           add(record, arena, "UserId", arena_printf(arena, "(%u)", facts->uid), true) &&
           add(record, arena, "Nodes", node, true) && add(record, arena, "CPU_IDs", "", false) &&
           add(record, arena, "Mem", "", false) && add(record, arena, "GRES", "", false);
}

/* Slurm numbers the threads of a core one after another. */
static const char *cpu_ids(struct arena *arena, const char *cores, int64_t threads)
{
    const char *text = "";
    for (const char *at = cores; text && *at; at += *at == ',') {
        struct range range;
        if (!range_take(&range, &at))
            return "";
        int64_t from = range.first * threads, to = (range.last + 1) * threads - 1;
        text = arena_printf(arena, "%s%s%" PRId64, text, *text ? "," : "", from);
        if (text && to > from)
            text = arena_printf(arena, "%s-%" PRId64, text, to);
    }
    return text;
}

static const char *gres_text(struct arena *arena, uint64_t indices)
{
    const char *list = "";
    for (int index = 0; list && index < GPU_MAX_DEVICES; index++)
        if (indices >> index & 1)
            list = arena_printf(arena, "%s%s%d", list, *list ? "," : "", index);
    return list && indices
               ? arena_printf(arena, "gpu:%d(IDX:%s)", __builtin_popcountll(indices), list)
               : list;
}

static bool set_own(struct record *record, struct arena *arena, const char *key, const char *value)
{
    return value && record_set(record, arena, key, value);
}

static bool own_share(struct snapshot *snapshot, struct arena *arena, const struct job_facts *facts)
{
    struct node_usage *usage = &snapshot->usage;
    struct record *record = &snapshot->record;
    int64_t cores = int_or(ranges_count(facts->cores), 0),
            threads = max(1, facts->threads_per_core);
    if (cores)
        usage->cpus = known_int(cores * threads);
    if (facts->mem_mib.known)
        usage->mem_alloc_bytes = known_int(facts->mem_mib.value * MIB);
    if (text_is(record_get(record, "NumNodes"), "1")) {
        usage->cpus = units_parse_count(record_get(record, "NumCPUs"));
        threads = cores ? max(1, usage->cpus.value / cores) : threads;
        if (!usage->mem_alloc_bytes.known)
            usage->mem_alloc_bytes =
                units_parse_size(tres_get(record_get(record, "AllocTRES"), "mem").text, MIB);
    }
    if (cores)
        usage->threads_per_core = known_int(threads);
    struct sysinfo machine;
    if (sysinfo(&machine) == 0)
        usage->node_mem_bytes = known_int((int64_t)machine.totalram * machine.mem_unit);

    const char *gres = record_get(record, "GRES");
    return set_own(record, arena, "CPU_IDs", cpu_ids(arena, facts->cores, threads)) &&
           set_own(record, arena, "Mem",
                   usage->mem_alloc_bytes.known ? number(arena, usage->mem_alloc_bytes.value / MIB)
                                                : "") &&
           ((gres && *gres) ||
            set_own(record, arena, "GRES", gres_text(arena, facts->gpus.indices)));
}

struct composer {
    const struct job *job;
    const struct node *node;
    const struct moment *moment;
    struct arena arena;
    bool out_of_memory;
};

static void set(struct composer *composer, struct snapshot *snapshot, const char *key,
                const char *value)
{
    char *copy = value ? arena_copy(&composer->arena, value, strlen(value)) : NULL;
    if (value && (!copy || !record_set(&snapshot->record, &composer->arena, key, copy)))
        composer->out_of_memory = true;
}

static bool read_reply(struct composer *composer, struct snapshot *snapshot, const char *reply)
{
    const struct snapshot *answer =
        composer->job->facts.is_head ? controller_parse(&composer->arena, reply) : NULL;
    if (answer)
        *snapshot = *answer;
    return answer != NULL;
}

static const char *state_of(const struct snapshot *snapshot)
{
    return record_get(&snapshot->record, "JobState");
}

/* Takes back what the record has gained by the run's end, or by its requeue. */
static void rewind_record(struct composer *composer, struct snapshot *start)
{
    int64_t restarts = int_or(units_parse_count(record_get(&start->record, "Restarts")), 0);
    if (text_is(state_of(start), "PENDING")) {
        start->start_at = UNKNOWN_INT;
        set(composer, start, "Restarts",
            arena_printf(&composer->arena, "%" PRId64, max(0, restarts - 1)));
    }
    set(composer, start, "Reason", "None");
    set(composer, start, "ExitCode", "0:0");
    set(composer, start, "DerivedExitCode", "0:0");
    set(composer, start, "NodeList", composer->job->last_node_list);
}

/* A job can end, or be requeued, before its first query is answered. */
static bool make_start(struct composer *composer, struct snapshot *start)
{
    const struct job_facts *facts = &composer->job->facts;
    bool answered = read_reply(composer, start, composer->job->start_reply);
    if (!answered) {
        *start = (struct snapshot){
            .cluster = *facts->cluster ? facts->cluster : NULL,
            .job_id = known_int(facts->id),
            .captured_at = known_int(facts->first_seen),
        };
        composer->out_of_memory |=
            !own_record(&start->record, &composer->arena, facts, composer->node->name);
    } else if (phase_of_state(state_of(start)) != PHASE_RUNNING) {
        rewind_record(composer, start);
    }
    if (facts->is_head && (!answered || phase_of_state(state_of(start)) != PHASE_RUNNING)) {
        set(composer, start, "JobState", "RUNNING");
        set(composer, start, "RunTime", "00:00:00");
    }
    start->kind = SNAPSHOT_START;
    start->ending = ENDING_NONE;
    start->end_at = UNKNOWN_INT;
    return answered;
}

static int64_t measured_at(const struct composer *composer)
{
    const struct job *job = composer->job;
    if (job->meter.state.stops_early)
        return job->facts.first_seen +
               (job->meter.state.sampled_at + job->meter.state.suspended_ms) / 1000;
    return int_or(job->facts.ended_at, composer->moment->now);
}

/* The start's record, brought up to `until` without the controller. */
static void continue_start(struct composer *composer, struct snapshot *last,
                           const struct snapshot *start, int64_t until)
{
    *last = *start;
    composer->out_of_memory |= !record_clone(&last->record, &composer->arena, &start->record);
    int64_t started = int_or(start->start_at, composer->job->facts.first_seen);
    if (!composer->job->facts.is_head)
        return;
    const struct meter *meter = &composer->job->meter;
    int64_t run_s = until - started - (meter->state.suspended_ms + 500) / 1000;
    set(composer, last, "RunTime", units_slurm_duration(max(0, run_s)).text);
    /* Under gang scheduling, a job can already be suspended when its start is asked about. */
    if (meter->is_suspended || text_is(state_of(start), "SUSPENDED"))
        set(composer, last, "JobState", meter->is_suspended ? "SUSPENDED" : "RUNNING");
}

static void end_without_controller(struct composer *composer, struct snapshot *last,
                                   const struct snapshot *start, const char *state)
{
    int64_t end = int_or(composer->job->facts.batch_ended_at, measured_at(composer));
    continue_start(composer, last, start, end);
    last->end_at = known_int(end);
    last->ending = composer->moment->ending;
    set(composer, last, "JobState", state);
    if (record_get(&last->record, "EndTime"))
        set(composer, last, "EndTime", units_slurm_time(end).text);
}

/* After a requeue the record is the next run's: this one is gone from it. */
static bool was_requeued(const struct composer *composer, const struct snapshot *start,
                         const struct snapshot *end)
{
    const char *restarts = record_get(&start->record, "Restarts");
    if (phase_of_state(state_of(end)) == PHASE_PENDING)
        return true;
    if (restarts)
        return !text_is(restarts, record_get(&end->record, "Restarts"));
    return composer->job->meter.state.steps_run &&
           !text_is(record_get(&end->record, "Restarts"), "0") &&
           end->start_at.value > composer->job->facts.first_seen + 5;
}

static void make_ending(struct composer *composer, struct snapshot *last,
                        const struct snapshot *start)
{
    struct snapshot end;
    bool answered = read_reply(composer, &end, composer->moment->end_reply);
    if (answered && was_requeued(composer, start, &end)) {
        bool never_ran_again = text_is(state_of(&end), "CANCELLED") &&
                               text_is(record_get(&end.record, "RunTime"), "00:00:00");
        end_without_controller(composer, last, start, never_ran_again ? "CANCELLED" : "REQUEUED");
        last->ending = ENDING_CONTROLLER;
        const char *preempted = record_get(&end.record, "PreemptTime");
        set(composer, last, "PreemptTime", text_is(preempted, "None") ? NULL : preempted);
    } else if (answered && end.kind == SNAPSHOT_END) {
        *last = end;
        /* While a job completes, its list of nodes shrinks and its GPUs lose their indices. */
        const char *nodes = composer->job->last_node_list;
        set(composer, last, "NodeList", nodes ? nodes : record_get(&start->record, "NodeList"));
        const char *gres = record_get(&start->record, "GRES");
        set(composer, last, "GRES", gres && *gres ? gres : NULL);
    } else {
        end_without_controller(composer, last, start, "UNKNOWN");
    }
}

static void add_usage(struct composer *composer, struct node_usage *usage)
{
    const struct gpu_tally *tally = &composer->job->gpu_tally;
    meter_report(&composer->job->meter, usage, &composer->arena);
    usage->measured_at = known_int(measured_at(composer));
    usage->looks = composer->job->facts.looks;
    if (composer->moment->kind == SNAPSHOT_CHECKPOINT)
        meter_report_moment(&composer->job->meter, usage);
    struct gpu_usage *gpus = arena_alloc(&composer->arena, tally->count, sizeof *gpus);
    for (size_t i = 0; gpus && i < tally->count; i++)
        gpus[usage->gpu_count++] = gpu_tally_usage(tally, i);
    usage->gpus = gpus;
    usage->gpu_types = *tally->cluster_types ? tally->cluster_types : NULL;
    usage->energy = energy_track_usage(&composer->job->energy);
}

static void write_snapshot(struct composer *composer, FILE *out, struct snapshot *snapshot)
{
    const struct job_facts *facts = &composer->job->facts;
    snapshot->role = facts->is_head ? ROLE_HEAD : ROLE_PART;
    snapshot->limits.typed_mem_bytes = facts->typed_mem_bytes;
    snapshot->limits.typed_time_s = facts->typed_time_s;
    snapshot->limits.site = settings_floors(&composer->node->settings);
    snapshot->banner = composer->node->settings.banner;
    snapshot->usage = (struct node_usage){
        .node = composer->node->name,
        .first_seen = known_int(facts->first_seen),
    };
    if (snapshot->kind == composer->moment->kind) {
        snapshot->next_due_at = composer->moment->next_due_at;
        snapshot->log_path = *facts->log.path ? facts->log.path : NULL;
        snapshot->logged_cause = facts->log.cause;
        snapshot->script = facts->script;
    }
    if (snapshot->kind != SNAPSHOT_START)
        add_usage(composer, &snapshot->usage);
    composer->out_of_memory |= !own_share(snapshot, &composer->arena, facts);
    if (!composer->out_of_memory)
        capture_write(out, snapshot);
}

static void write_snapshots(struct composer *composer, FILE *out)
{
    const struct moment *moment = composer->moment;
    const struct job *job = composer->job;
    struct snapshot start, last;
    bool answered = make_start(composer, &start);
    if (job->facts.is_head && moment->ending != ENDING_NONE)
        make_ending(composer, &last, &start);
    else
        continue_start(composer, &last, &start, measured_at(composer));
    last.kind = moment->kind;
    last.captured_at = known_int(moment->now);
    /* A node that first hears of a job in its epilog did not see it start. */
    if (job->facts.is_head &&
        (answered || job->meter.state.steps_run || moment->kind != SNAPSHOT_END))
        write_snapshot(composer, out, &start);
    if (moment->kind != SNAPSHOT_START)
        write_snapshot(composer, out, &last);
}

char *compose(const struct job *job, const struct node *node, const struct moment *moment)
{
    struct composer composer = {.job = job, .node = node, .moment = moment};
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    write_snapshots(&composer, out);
    arena_free(&composer.arena);
    if (fclose(out) == 0 && !composer.out_of_memory)
        return text;
    free(text);
    return NULL;
}

char *compose_end(const struct job *job, const struct node *node, const char *end_reply)
{
    struct moment moment = {
        .kind = SNAPSHOT_END,
        .now = now_epoch(),
        .ending = job->facts.is_lost ? ENDING_LOST : ENDING_UNANSWERED,
        .end_reply = end_reply,
    };
    return compose(job, node, &moment);
}

bool compose_lacks_ending(const struct job *job, const struct node *node, const char *end_reply)
{
    if (!job->facts.is_head)
        return false;
    struct composer composer = {.job = job, .node = node};
    struct snapshot start, end;
    make_start(&composer, &start);
    bool has_ending = read_reply(&composer, &end, end_reply) &&
                      (end.kind == SNAPSHOT_END || was_requeued(&composer, &start, &end));
    arena_free(&composer.arena);
    return !has_ending;
}
