/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/keys.h"

#include "shared/core/capture/escape.h"
#include "shared/core/capture/fingerprint.h"

#define MAX_ROWS 1024

static const char *const kinds[] = {"", "start", "checkpoint", "end", NULL};
static const char *const roles[] = {"head", "part", NULL};
static const char *const endings[] = {"", "controller", "unanswered", "lost", NULL};
static const char *const sources[] = {"",         "cgroup-v2", "cgroup-v1", "task-clock", "proc",
                                      "no-steps", "site",      "sacct",     NULL};

/* JSON takes what these say from the run, so none has a JSON key here. */
#define KEY_OWNER struct snapshot
#define NUMBER(name, member, unit, limit) NUMBER_KEY(name, NULL, NULL, member, unit, limit)
static const struct key snapshot_key_list[] = {
    WORD_KEY("Snapshot", NULL, kind, kinds),
    WORD_KEY("Role", NULL, role, roles),
    WORD_KEY("Ending", NULL, ending, endings),
    TEXT_KEY("Cluster", NULL, cluster),
    TEXT_KEY("LogFile", NULL, log_path),
    WORD_KEY("Cause", NULL, logged_cause.cause, cause_words),
    NUMBER("CauseLineOffset", logged_cause.line_offset, UNIT_BYTES, UNITS_MAX),
    NUMBER("CauseLineBytes", logged_cause.line_bytes, UNIT_BYTES, UNITS_MAX),
#define SCRIPT_FACT(member, key, unit, largest) NUMBER(key, script.member, unit, largest),
#include "shared/core/capture/script_facts.def"
#undef SCRIPT_FACT
    NUMBER("LastLinesOffset", logged_cause.last_offset, UNIT_BYTES, UNITS_MAX),
    NUMBER("LastLinesBytes", logged_cause.last_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER("CauseFileInode", logged_cause.file_inode, UNIT_COUNT, INT32_MAX),
    NUMBER("LogCopies", logged_cause.copies, UNIT_COUNT, INT32_MAX),
    WORD_KEY("Progress", NULL, logged_cause.progress.kind, progress_kind_words),
    NUMBER("ProgressDone", logged_cause.progress.done, UNIT_COUNT, UNITS_MAX),
    NUMBER("ProgressTotal", logged_cause.progress.total, UNIT_COUNT, UNITS_MAX),
    NUMBER("ProgressNeededS", logged_cause.progress.needed_s, UNIT_SECONDS, INT32_MAX),
    NUMBER("CapturedAt", captured_at, UNIT_MOMENT, MAX_EPOCH),
    NUMBER("NextDueAt", next_due_at, UNIT_MOMENT, MAX_EPOCH),
    NUMBER("SubmittedAt", submit_at, UNIT_MOMENT, MAX_EPOCH),
    NUMBER("StartedAt", start_at, UNIT_MOMENT, MAX_EPOCH),
    NUMBER("EndedAt", end_at, UNIT_MOMENT, MAX_EPOCH),
    NUMBER("DefaultMemPerCpuBytes", default_mem_per_cpu_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER("DefaultMemPerNodeBytes", default_mem_per_node_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER("MemGiven", limits.mem_given, UNIT_NUMBER, 1),
    NUMBER("CpusGiven", limits.cpus_given, UNIT_NUMBER, 1),
    NUMBER("PartitionGiven", limits.partition_given, UNIT_NUMBER, 1),
    NUMBER("AccountGiven", limits.account_given, UNIT_NUMBER, 1),
    NUMBER("QosGiven", limits.qos_given, UNIT_NUMBER, 1),
    NUMBER("TypedMemBytes", limits.typed_mem_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER("TypedTimeS", limits.typed_time_s, UNIT_SECONDS, UNITS_MAX),
    NUMBER("DefaultTimeS", limits.default_time_s, UNIT_SECONDS, UNITS_MAX),
    NUMBER("MaxTimeS", limits.max_time_s, UNIT_SECONDS, UNITS_MAX),
    NUMBER("MaxMemPerNodeBytes", limits.max_mem_per_node_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER("MaxMemPerCpuBytes", limits.max_mem_per_cpu_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER("MaxCpusPerNode", limits.max_cpus_per_node, UNIT_COUNT, UINT32_MAX),
    NUMBER("PartitionExclusive", limits.exclusive, UNIT_NUMBER, 1),
    NUMBER("SlurmNodeCpus", limits.node_cpus, UNIT_COUNT, UINT32_MAX),
    NUMBER("SlurmNodeMemBytes", limits.node_mem_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER("QosMinMemBytes", limits.qos.min_mem_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER("QosMinCpus", limits.qos.min_cpus, UNIT_COUNT, INT32_MAX),
    NUMBER("QosMinGpus", limits.qos.min_gpus, UNIT_COUNT, INT32_MAX),
    NUMBER("QosMinNodes", limits.qos.min_nodes, UNIT_COUNT, INT32_MAX),
    NUMBER("QosMinBilling", limits.qos.min_billing, UNIT_COUNT, INT32_MAX),
    NUMBER("QosMaxTimeS", limits.qos.max_time_s, UNIT_SECONDS, UNITS_MAX),
    NUMBER("QosMaxCpuS", limits.qos.max_cpu_s, UNIT_SECONDS, UNITS_MAX),
    NUMBER("QosMaxMemBytes", limits.qos.max_mem_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER("QosMaxCpus", limits.qos.max_cpus, UNIT_COUNT, INT32_MAX),
    NUMBER("QosMaxNodeMemBytes", limits.qos.max_node_mem_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER("QosMaxNodeCpus", limits.qos.max_node_cpus, UNIT_COUNT, INT32_MAX),
    NUMBER("QosUnread", limits.qos_unread, UNIT_NUMBER, 1),
    NUMBER("SiteMinMemBytes", limits.site.mem_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER("SiteMinTimeS", limits.site.time_s, UNIT_SECONDS, UNITS_MAX),
    NUMBER("SiteMinCpus", limits.site.cpus, UNIT_COUNT, INT32_MAX),
};
#undef NUMBER
#undef KEY_OWNER

/* Those with a JSON key are in each node's object in `show --json`. */
#define KEY_OWNER struct node_usage
#define NUMBER(name, json_key, member, unit, limit) \
    NUMBER_KEY(name, json_key, NULL, member, unit, limit)
#define FIGURE(id, member, unit, aggregation, places, capture_key, ...) \
    NUMBER(capture_key, NULL, member, unit, UNITS_MAX),
static const struct key usage_key_list[] = {
    TEXT_KEY("MeasuredOn", NULL, node),
    NUMBER("FirstSeenAt", NULL, first_seen, UNIT_MOMENT, MAX_EPOCH),
    NUMBER("MeasuredAt", NULL, measured_at, UNIT_MOMENT, MAX_EPOCH),
    NUMBER("MeasuredMs", NULL, measured_ms, UNIT_NUMBER, UNITS_MAX),
    NUMBER("MemNowBytes", NULL, mem_now_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER("GpuWatchedMs", NULL, gpu_watched_ms, UNIT_NUMBER, UNITS_MAX),
    NUMBER("GpuBusyMs", NULL, gpu_busy_ms, UNIT_NUMBER, UNITS_MAX),
    NUMBER("Looks", NULL, looks, UNIT_COUNT, INT32_MAX),
    NUMBER("StopsEarly", NULL, stops_early, UNIT_NUMBER, 1),
    NUMBER("SuspendedS", NULL, suspended_s, UNIT_SECONDS, MAX_EPOCH),
    WORD_KEY("Gap", NULL, gap, gap_words),
    NUMBER("AllocCpus", NULL, cpus, UNIT_COUNT, INT32_MAX),
    NUMBER("AllocMemBytes", NULL, mem_alloc_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER("CoreThreads", "threads_per_core", threads_per_core, UNIT_COUNT, UINT16_MAX),
    NUMBER("NodeMemBytes", NULL, node_mem_bytes, UNIT_BYTES, UNITS_MAX),
    WORD_KEY("CpuSource", "cpu_source", cpu_source, sources),
    WORD_KEY("MemSource", "mem_source", mem_source, sources),
    WORD_KEY("IoSource", "io_source", io_source, sources),
#include "shared/core/capture/figures.def"
    NUMBER("NodeEnergyMj", "node_energy_j", energy.node_mj, UNIT_MILLIJOULES, UNITS_MAX),
    NUMBER("EnergyShareMj", "energy_share_j", energy.share_mj, UNIT_MILLIJOULES, UNITS_MAX),
    NUMBER("EnergyWatchedS", "energy_watched_s", energy.watched_s, UNIT_SECONDS, MAX_EPOCH),
    NUMBER("OnlineCpus", NULL, energy.node_cpus, UNIT_COUNT, INT32_MAX),
    TEXT_KEY("GpuTypes", NULL, gpu_types),
    NUMBER("StepsRun", "steps_run", steps_run, UNIT_COUNT, UINT32_MAX),
    NUMBER("TimelineStepS", NULL, timeline.step_s, UNIT_SECONDS, MAX_EPOCH),
    TEXT_KEY("TimelineCpu", NULL, timeline.series[SERIES_CPU]),
    TEXT_KEY("TimelineCpuPeak", NULL, timeline.series[SERIES_CPU_PEAK]),
    TEXT_KEY("TimelineMemPeak", NULL, timeline.series[SERIES_MEM_PEAK]),
    TEXT_KEY("TimelineRead", NULL, timeline.series[SERIES_READ]),
    TEXT_KEY("TimelineWrite", NULL, timeline.series[SERIES_WRITE]),
    TEXT_KEY("TimelineLog", NULL, timeline.series[SERIES_LOG]),
    TEXT_KEY("TimelineGpu", NULL, timeline.series[SERIES_GPU]),
    TEXT_KEY("TimelineGpuMemPeak", NULL, timeline.series[SERIES_GPU_MEM_PEAK]),
    TEXT_KEY("Profile", NULL, profile.totals),
    TEXT_KEY("ProfileMounts", NULL, profile.mounts),
    TEXT_KEY("ProfileTimeline", NULL, profile.timeline),
    TEXT_KEY("ProfileFunctions", NULL, profile.functions),
    TEXT_KEY(KEY_RAW_SAMPLES, NULL, profile.raw),
};
#undef FIGURE
#undef NUMBER
#undef KEY_OWNER

_Static_assert(COUNT_OF(snapshot_key_list) <= MAX_KEYS_IN_TABLE, "a cursor has room for each key");
_Static_assert(COUNT_OF(usage_key_list) <= MAX_KEYS_IN_TABLE, "a cursor has room for each key");

static const struct key_table snapshot_keys = {snapshot_key_list, COUNT_OF(snapshot_key_list)};
const struct key_table usage_keys = {usage_key_list, COUNT_OF(usage_key_list)};

const char *ending_name(enum ending ending)
{
    return ending == ENDING_NONE ? NULL : endings[ending];
}

static void write_lines(FILE *out, struct key_table table, const void *owner)
{
    for (size_t i = 0; i < table.count; i++) {
        struct short_text digits;
        const char *value = key_text(&table.keys[i], owner, &digits);
        if (!value)
            continue;
        fprintf(out, "%s=", table.keys[i].name);
        escape_write(out, value, "=");
        fputc('\n', out);
    }
}

void keys_write(FILE *out, const struct snapshot *snapshot)
{
    write_lines(out, snapshot_keys, snapshot);
    write_lines(out, usage_keys, &snapshot->usage);
    for (size_t i = 0; i < ROW_KIND_COUNT; i++)
        rows_write(out, rows_of(&snapshot->usage, &row_kinds[i]));
}

static const char *read_row(struct key_reader *reader, enum row_kind_id id, char *items)
{
    const struct row_kind *kind = &row_kinds[id];
    struct node_usage *usage = &reader->snapshot->usage;
    struct rows rows = rows_of(usage, kind);
    if (rows.count == MAX_ROWS)
        return "appears too often";
    char *larger = arena_grow(reader->arena, (void *)rows.items, rows.count,
                              &reader->row_capacities[id], kind->size);
    if (!larger)
        return "does not fit in memory";
    rows_set(usage, (struct rows){kind, larger, rows.count + 1});
    void *row = memset(larger + rows.count * kind->size, 0, kind->size);
    return key_read_items(kind->keys, row, items);
}

/* False if the table has no such key. */
static bool read_line(struct key_table table, struct key_cursor *cursor, void *owner,
                      const char *name, char *value, const char **error)
{
    const struct key *key = key_find(table, &cursor->next, name);
    if (!key)
        return false;
    bool *seen = &cursor->seen[key - table.keys];
    *error = *seen ? "appears twice" : key_assign(key, owner, value);
    *seen = true;
    return true;
}

const char *keys_read(struct key_reader *reader, const char *name, char *value)
{
    for (enum row_kind_id id = 0; id < ROW_KIND_COUNT; id++)
        if (text_is(name, row_kinds[id].name))
            return read_row(reader, id, value);

    /* The snapshot's own keys are written first, so their table is tried first until one is not. */
    struct snapshot *snapshot = reader->snapshot;
    const char *error = NULL;
    if (!reader->past_snapshot_keys &&
        read_line(snapshot_keys, &reader->in_snapshot, snapshot, name, value, &error))
        return error;
    reader->past_snapshot_keys = true;
    if (!read_line(usage_keys, &reader->in_usage, &snapshot->usage, name, value, &error))
        read_line(snapshot_keys, &reader->in_snapshot, snapshot, name, value, &error);
    return error;
}
