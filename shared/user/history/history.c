/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/history/history.h"

#include <errno.h>
#include <stdlib.h>

#include "shared/core/capture/fingerprint.h"
#include "shared/core/capture/key.h"
#include "shared/user/advice/evidence.h"
#include "shared/user/run/failure.h"

/* One open kill is enough to stop any lowering. More are kept since each task settles its own.
 * The next stands for the rest. */
#define MAX_OLD_KILLS 32
/* Several times what history_trim leaves. */
#define MAX_ENTRIES_IN_FILE 5000
/* How long after its end a run is taken to have reached the store. */
#define PUBLISHED_WITHIN_S 30

#define SAMPLE(member) MEMBER(struct history_entry, sample.member)
#define MOMENT(member) MEMBER_UP_TO(struct history_entry, member, MAX_EPOCH)

/* A new member of a sample or an entry needs a row here. */
static const struct member rows[] = {
    SAMPLE(job_id),
    SAMPLE(array_job_id),
    SAMPLE(array_task_id),
    MOMENT(sample.start_at),
    SAMPLE(tasks),
    SAMPLE(cpus_per_task),
    MEMBER_UP_TO(struct history_entry, sample.script, FINGERPRINT_MAX),
    SAMPLE(succeeded),
    SAMPLE(measured),
    SAMPLE(approximate),
    SAMPLE(out_of_memory),
    SAMPLE(thrashed),
    SAMPLE(timed_out),
    SAMPLE(settled),
    SAMPLE(elapsed_s),
    SAMPLE(time_limit_s),
    SAMPLE(warning_s),
    SAMPLE(needed_s),
    SAMPLE(working.node_bytes),
    SAMPLE(working.task_bytes),
    SAMPLE(working.total_bytes),
    SAMPLE(resident.node_bytes),
    SAMPLE(resident.task_bytes),
    SAMPLE(resident.total_bytes),
    SAMPLE(limit.node_bytes),
    SAMPLE(limit.task_bytes),
    SAMPLE(limit.total_bytes),
    SAMPLE(steps.node_bytes),
    SAMPLE(steps.task_bytes),
    SAMPLE(steps.total_bytes),
    SAMPLE(process_bytes),
    SAMPLE(share_bytes),
    SAMPLE(jvm_bytes),
    SAMPLE(busy_cpus),
    SAMPLE(burst_cpus),
    SAMPLE(workers),
    SAMPLE(few_tasks),
    SAMPLE(spans_nodes),
    SAMPLE(serial),
    SAMPLE(starved_gpus),
    SAMPLE(spun),
    SAMPLE(waited),
    SAMPLE(used_gpus),
    SAMPLE(gpus_watched),
    MOMENT(end_at),
    MEMBER(struct history_entry, knowledge),
    MEMBER(struct history_entry, failed),
    MEMBER(struct history_entry, lacks_nodes),
    MEMBER(struct history_entry, hides_kills),
    MEMBER_UP_TO(struct history_entry, mem_form, MEM_WHOLE_NODE),
    MEMBER(struct history_entry, mem_bytes),
    MEMBER(struct history_entry, cpus_follow_memory),
    MEMBER(struct history_entry, typed_mem_bytes),
    MEMBER(struct history_entry, typed_time_s),
    MEMBER(struct history_entry, queue.fingerprint),
    MEMBER(struct history_entry, queue.partition),
    MEMBER(struct history_entry, queue.qos),
    MEMBER(struct history_entry, queue.min_mem_bytes),
    MEMBER(struct history_entry, queue.max_mem_bytes),
    MEMBER(struct history_entry, queue.max_node_mem_bytes),
    MEMBER(struct history_entry, queue.max_time_s),
    MEMBER(struct history_entry, queue.whole_nodes),
    MEMBER(struct history_entry, queue.floor_is_unknown),
};

const struct members history_entry_members = {rows, COUNT_OF(rows)};

/* Each node that reports adds to what is known, and so does a late answer from the controller. */
static int64_t knowledge_of(const struct run *run)
{
    int64_t knowledge = run->state != NULL;
    for (size_t i = 0; i < run->per_node_count; i++)
        knowledge += run->per_node[i].finished ? 2 : 1;
    return knowledge;
}

static maybe_int lower_of(maybe_int a, maybe_int b)
{
    return a.known && a.value < int_or(b, INT64_MAX) ? a : b;
}

static struct queue queue_of(const struct run *run)
{
    const struct limits *limits = &run->limits;
    return (struct queue){
        .fingerprint = run->script.queue,
        .partition = fingerprint_of_words(&run->partition, 1),
        .qos = fingerprint_of_words(&run->qos, 1),
        .min_mem_bytes = limits->qos.min_mem_bytes,
        .max_mem_bytes = limits->qos.max_mem_bytes,
        .max_node_mem_bytes =
            lower_of(limits->qos.max_node_mem_bytes, limits->max_mem_per_node_bytes),
        .max_time_s = lower_of(limits->qos.max_time_s, limits->max_time_s),
        .whole_nodes = int_or(limits->exclusive, 0) != 0,
        .floor_is_unknown = limits->qos_unread.known || limits->qos.min_billing.known ||
                            (run->request.cpus_follow_memory && limits->qos.min_cpus.known),
    };
}

bool history_entry_of(struct history_entry *entry, const struct run *run)
{
    maybe_int end_at = run->end_at.known ? run->end_at : run->measured_at;
    if (run->phase != PHASE_ENDED || !run->job_id.known || !run->start_at.known || !end_at.known)
        return false;
    *entry = (struct history_entry){
        .sample = sample_of(run),
        .end_at = end_at,
        .knowledge = known_int(knowledge_of(run)),
        .mem_form = known_int(run->request.mem_form),
        .mem_bytes = run->request.mem_bytes,
        .typed_mem_bytes = run->request.typed_mem_bytes,
        .typed_time_s = run->request.typed_time_s,
        .queue = queue_of(run),
    };
    if (run->missing_count)
        entry->lacks_nodes = known_int(1);
    if (run->request.cpus_follow_memory)
        entry->cpus_follow_memory = known_int(1);
    /* A script without "set -e" can end well after its program has failed. */
    if (run_went_wrong(run) || (run_succeeded(run) && !entry->sample.succeeded))
        entry->failed = known_int(1);
    return true;
}

bool history_entry_from_store(struct history_entry *entry, const struct run *run)
{
    if (!history_entry_of(entry, run))
        return false;
    entry->lacks_nodes = UNKNOWN_INT;
    return true;
}

bool history_add_entry(struct work_history *history, const struct history_entry *entry)
{
    if (history->count == history->capacity) {
        size_t capacity = 2 * history->capacity + 8;
        struct history_entry *larger = reallocarray(history->entries, capacity, sizeof *larger);
        if (!larger)
            return false;
        history->entries = larger;
        history->capacity = capacity;
    }
    history->entries[history->count++] = *entry;
    return true;
}

void history_free(struct work_history *history)
{
    free(history->entries);
    free(history->samples);
    *history = (struct work_history){0};
}

void history_encode(struct encoder *encoder, const struct work_history *history)
{
    size_t start = encoder->out.length;
    for (size_t i = 0; i < history->count; i++)
        compact_write(encoder, history_entry_members, &history->entries[i]);
    compact_seal(encoder, start, compact_layout(history_entry_members));
}

bool history_decode(struct work_history *history, const char *bytes, size_t length)
{
    struct decoder decoder;
    bool whole = compact_open(&decoder, bytes, length, compact_layout(history_entry_members), NULL);
    for (size_t count = 0; whole && decoder.at < decoder.end; count++) {
        struct history_entry entry = {0};
        whole = count < MAX_ENTRIES_IN_FILE &&
                compact_read(&decoder, history_entry_members, &entry) &&
                entry.sample.job_id.known && entry.sample.start_at.known && entry.end_at.known;
        if (whole && !history_add_entry(history, &entry))
            return false;
    }
    if (!whole)
        errno = EBADMSG;
    return whole;
}

bool history_add_run(struct work_history *history, const struct run *run)
{
    struct history_entry entry;
    return !history_entry_from_store(&entry, run) || history_add_entry(history, &entry);
}

static int compare_runs(const struct history_entry *a, const struct history_entry *b)
{
    int order = compare_numbers(b->sample.start_at.value, a->sample.start_at.value);
    return order ? order : compare_numbers(b->sample.job_id.value, a->sample.job_id.value);
}

/* Two nodes that each saw a part of a run may know equally much, and only one of them its kill. */
static int by_run_then_best(const void *left, const void *right)
{
    const struct history_entry *a = left, *b = right;
    int order = compare_runs(a, b);
    if (!order)
        order = compare_numbers(b->knowledge.value, a->knowledge.value);
    if (!order)
        order = compare_numbers(a->lacks_nodes.known, b->lacks_nodes.known);
    if (!order)
        order = compare_numbers(sample_was_killed(&b->sample), sample_was_killed(&a->sample));
    if (!order)
        order = compare_numbers(b->sample.resident.node_bytes.value,
                                a->sample.resident.node_bytes.value);
    return order;
}

static int by_latest_end(const void *left, const void *right)
{
    const struct history_entry *a = left, *b = right;
    int order = compare_numbers(b->end_at.value, a->end_at.value);
    return order ? order : compare_runs(a, b);
}

static void drop_repeats(struct work_history *history)
{
    struct history_entry *entries = history->entries;
    qsort(entries, history->count, sizeof *entries, by_run_then_best);
    size_t kept = 1;
    for (size_t i = 1; i < history->count; i++)
        if (compare_runs(&entries[kept - 1], &entries[i]) != 0)
            entries[kept++] = entries[i];
        else if (entries[i].hides_kills.known)
            entries[kept - 1].hides_kills = entries[i].hides_kills;
    history->count = kept;
}

/* The request that sbatch --fit gave a run which then failed, or else 0. */
static int64_t failed_fit_bytes(const struct history_entry *entry)
{
    return entry->failed.known && entry->typed_mem_bytes.known ? entry->mem_bytes.value : 0;
}

/* Each day has its own holders, so that the second highest is still there when the highest has
 * left the window. The entries are newest first. */
static void mark_record_holders(bool keep[], const struct work_history *history)
{
    struct extremes extremes = {0};
    size_t largest_failed_fit = 0;
    const struct history_entry *entries = history->entries;
    for (size_t i = 0; i < history->count; i++) {
        extremes_contest(&extremes, &entries[i].sample, i);
        if (failed_fit_bytes(&entries[i]) > failed_fit_bytes(&entries[largest_failed_fit]))
            largest_failed_fit = i;
        bool ends_day = i + 1 == history->count || entries[i + 1].end_at.value / SEC_PER_DAY !=
                                                       entries[i].end_at.value / SEC_PER_DAY;
        if (ends_day) {
            extremes_mark_holders(&extremes, keep);
            keep[largest_failed_fit] = true;
        }
    }
}

/* A kill that is kept for its figures must stay settled when the runs that settled it are gone. */
static void mark_kills(bool keep[], struct work_history *history, const struct sample samples[])
{
    size_t open_kills = 0;
    for (size_t i = HISTORY_RECENT_RUNS; i < history->count; i++) {
        if (!sample_was_killed(&samples[i]) || (!keep[i] && open_kills > MAX_OLD_KILLS))
            continue;
        bool open = evidence_has_open_kill(&samples[i], samples, history->count);
        history->entries[i].sample.settled = !open;
        if (open && !keep[i] && open_kills++ == MAX_OLD_KILLS)
            history->entries[i].hides_kills = known_int(1);
        keep[i] |= open;
    }
}

/* An entry that lacks nodes may hide a kill too. The newest that hides any stands for all older. */
static void mark_doubts(bool keep[], struct work_history *history)
{
    size_t doubts = 0;
    for (size_t i = HISTORY_RECENT_RUNS; i < history->count && doubts <= MAX_OLD_KILLS; i++) {
        struct history_entry *entry = &history->entries[i];
        if (!entry->lacks_nodes.known && !entry->hides_kills.known)
            continue;
        keep[i] = true;
        if (entry->hides_kills.known || doubts++ == MAX_OLD_KILLS) {
            entry->hides_kills = known_int(1);
            return;
        }
    }
}

static bool drop_old(struct work_history *history)
{
    struct history_entry *entries = history->entries;
    bool *keep = calloc(history->count, sizeof *keep);
    const struct sample *samples = history_all(history).samples;
    bool allocated = keep && samples;
    if (allocated) {
        mark_record_holders(keep, history);
        mark_kills(keep, history, samples);
        mark_doubts(keep, history);
        size_t kept = HISTORY_RECENT_RUNS;
        for (size_t i = kept; i < history->count; i++)
            if (keep[i])
                entries[kept++] = entries[i];
        history->count = kept;
    }
    free(keep);
    free(history->samples);
    history->samples = NULL;
    return allocated;
}

bool history_trim(struct work_history *history)
{
    if (!history->count)
        return true;
    drop_repeats(history);
    const struct history_entry *entries = history->entries;
    qsort(history->entries, history->count, sizeof *entries, by_latest_end);
    int64_t window_start = entries[0].end_at.value - HISTORY_WINDOW_S;
    while (history->count > HISTORY_RECENT_RUNS &&
           entries[history->count - 1].end_at.value < window_start)
        history->count--;
    return history->count <= HISTORY_RECENT_RUNS || drop_old(history);
}

void history_keep_between(struct work_history *history, int64_t first, int64_t last)
{
    size_t kept = 0;
    for (size_t i = 0; i < history->count; i++) {
        int64_t end_at = history->entries[i].end_at.value;
        if (end_at >= first && end_at <= last)
            history->entries[kept++] = history->entries[i];
    }
    history->count = kept;
}

bool history_is_whole(const struct work_history *history, int64_t first, int64_t last)
{
    first = max(first, time(NULL) - HISTORY_WINDOW_S);
    for (size_t i = 0; i < history->count; i++) {
        const struct history_entry *entry = &history->entries[i];
        if (entry->end_at.value >= first &&
            (entry->hides_kills.known || (entry->lacks_nodes.known && entry->end_at.value <= last)))
            return false;
    }
    return history->whole_since <= first;
}

/* Leaves out the runs that ended at `tie` and have at least this id. */
static struct history_view view_of(struct work_history *history, int64_t first, int64_t last,
                                   int64_t tie, int64_t job_id)
{
    free(history->samples);
    history->samples = calloc(history->count + 1, sizeof *history->samples);
    struct history_view view = {history->samples, 0,
                                !history->samples || !history_is_whole(history, first, last)};
    for (size_t i = 0; history->samples && i < history->count; i++) {
        const struct history_entry *entry = &history->entries[i];
        int64_t ended = entry->end_at.value;
        if (ended >= first && ended <= last &&
            (ended != tie || entry->sample.job_id.value < job_id))
            history->samples[view.count++] = entry->sample;
    }
    return view;
}

struct history_view history_all(struct work_history *history)
{
    return view_of(history, INT64_MIN, INT64_MAX, INT64_MIN, 0);
}

/* A run that ended in the second in which `run` started came before it only if it has the lower
 * id. Otherwise a short job that was submitted later would change this one's receipt. */
struct history_view history_before(struct work_history *history, const struct run *run)
{
    int64_t start_at = int_or(run->start_at, 0);
    int64_t end_at = int_or(run->end_at, int_or(run->measured_at, start_at));
    return view_of(history, end_at - HISTORY_WINDOW_S, max(start_at, end_at - PUBLISHED_WITHIN_S),
                   start_at, run->job_id.value);
}
