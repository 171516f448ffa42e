/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/rows.h"

#include "shared/core/util/base.h"

/* clang-format off */
#define FIGURE(id, member, unit, aggregation, places, capture_key, row_key, json_key, column, title, ...) \
    NUMBER_KEY(((places) & SHOW_IN_ROWS) ? (row_key) : NULL, \
               ((places) & SHOW_IN_ROWS) ? (json_key) : NULL, title, member, unit, UNITS_MAX),
/* clang-format on */

static const char *const sharings[] = {"whole", "shared", "mig", NULL};
static const char *const leftovers[] = {"", "waiting", "computing", NULL};

#define KEY_OWNER struct gpu_usage
static const struct key gpu_keys[] = {
    NUMBER_KEY("index", "index", "GPU", index, UNIT_NUMBER, INT32_MAX),
    CHARS_KEY("uuid", "uuid", NULL, uuid),
    CHARS_KEY("model", "model", "MODEL", model),
    CHARS_KEY("source", "source", NULL, source),
    WORD_KEY("sharing", "sharing", sharing, sharings),
    NUMBER_KEY("watched_s", "watched_s", NULL, watched_s, UNIT_SECONDS, MAX_EPOCH),
    NUMBER_KEY("util_permille", "utilisation", "BUSY", util_permille, UNIT_PERMILLE, 1000),
    NUMBER_KEY("media_permille", "media_utilisation", NULL, media_permille, UNIT_PERMILLE, 1000),
    NUMBER_KEY("idle_s", "idle_s", "IDLE", idle_s, UNIT_SECONDS, MAX_EPOCH),
    NUMBER_KEY("mem_peak", "mem_peak_bytes", "PEAK", mem_peak_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER_KEY("mem_total", "mem_total_bytes", "MEMORY", mem_total_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER_KEY("energy_mj", "energy_j", "ENERGY", energy_mj, UNIT_MILLIJOULES, UNITS_MAX),
    NUMBER_KEY("host_memory", "host_memory", NULL, host_memory, UNIT_NUMBER, 1),
    NUMBER_KEY("opened", "opened", NULL, opened, UNIT_NUMBER, 1),
    NUMBER_KEY("traced_s", "traced_s", NULL, traced_s, UNIT_SECONDS, MAX_EPOCH),
    NUMBER_KEY("sm_permille", "sm_activity", "SM", sm_permille, UNIT_PERMILLE, 1000),
    NUMBER_KEY("tensor_permille", "tensor_activity", "TENSOR", tensor_permille, UNIT_PERMILLE,
               1000),
    NUMBER_KEY("bandwidth_permille", "memory_activity", "DRAM", bandwidth_permille, UNIT_PERMILLE,
               1000),
    NUMBER_KEY("power_permille", "power_share", "POWER", power_permille, UNIT_PERMILLE, 1000),
    NUMBER_KEY("power_capped_s", "power_capped_s", "CAPPED", power_capped_s, UNIT_SECONDS,
               MAX_EPOCH),
    NUMBER_KEY("throttled_s", "throttled_s", "THROTTLED", throttled_s, UNIT_SECONDS, MAX_EPOCH),
    NUMBER_KEY("stalled_s", "stalled_s", NULL, stalled_s, UNIT_SECONDS, MAX_EPOCH),
    NUMBER_KEY("spinning_s", "spinning_s", NULL, spinning_s, UNIT_SECONDS, MAX_EPOCH),
    NUMBER_KEY("ecc_corrected", "ecc_corrected", NULL, ecc_corrected, UNIT_COUNT, UNITS_MAX),
    NUMBER_KEY("ecc_uncorrected", "ecc_uncorrected", "ECC", ecc_uncorrected, UNIT_COUNT, UNITS_MAX),
    NUMBER_KEY("xid_errors", "xid_errors", NULL, xid_errors, UNIT_COUNT, UNITS_MAX),
    NUMBER_KEY("xid", "xid", "XID", xid, UNIT_NUMBER, INT32_MAX),
};
#undef KEY_OWNER

#define KEY_OWNER struct step_usage
static const struct key step_keys[] = {
    CHARS_KEY("id", "step", "STEP", id),
    CHARS_KEY("name", "name", "NAME", name),
    NUMBER_KEY("start_s", "start_s", NULL, start_s, UNIT_SECONDS, MAX_EPOCH),
    NUMBER_KEY("elapsed_s", "elapsed_s", "ELAPSED", elapsed_s, UNIT_SECONDS, MAX_EPOCH),
    NUMBER_KEY("tasks", "tasks", "TASKS", tasks, UNIT_COUNT, INT32_MAX),
    NUMBER_KEY("mem_limit", "mem_limit_bytes", NULL, mem_limit_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER_KEY("oom_limit", NULL, NULL, oom_limit_bytes, UNIT_BYTES, UNITS_MAX),
    CHARS_KEY("oom_victim", NULL, NULL, oom_victim),
#include "shared/core/capture/figures.def"
    NUMBER_KEY("exit", "exit_code", NULL, exit_code, UNIT_NUMBER, UINT8_MAX),
    NUMBER_KEY("signal", "exit_signal", NULL, exit_signal, UNIT_NUMBER, UINT8_MAX),
    NUMBER_KEY("command_id", NULL, NULL, command_id, UNIT_NUMBER, UINT16_MAX),
};
#undef KEY_OWNER

#define KEY_OWNER struct program_usage
static const struct key program_keys[] = {
    CHARS_KEY("name", "name", "PROGRAM", name),
    NUMBER_KEY("start_s", "start_s", "FROM", start_s, UNIT_SECONDS, MAX_EPOCH),
    NUMBER_KEY("end_s", "end_s", "TO", end_s, UNIT_SECONDS, MAX_EPOCH),
    NUMBER_KEY("processes", "processes", "PROCS", processes, UNIT_COUNT, UINT32_MAX),
    NUMBER_KEY("threads_peak", "threads_peak", "ALL THREADS", threads_peak, UNIT_COUNT, INT32_MAX),
    NUMBER_KEY("cpus_allowed", "cpus_allowed", NULL, cpus_allowed, UNIT_COUNT, INT32_MAX),
    NUMBER_KEY("cpu_wait_us", "cpu_wait_s", NULL, cpu_wait_us, UNIT_MICROSECONDS, UNITS_MAX),
#include "shared/core/capture/figures.def"
    NUMBER_KEY("exit", "exit_code", NULL, exit_code, UNIT_NUMBER, UINT8_MAX),
    NUMBER_KEY("signal", "exit_signal", NULL, exit_signal, UNIT_NUMBER, UINT8_MAX),
    NUMBER_KEY("largest", NULL, NULL, largest_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER_KEY("mem_now", NULL, NULL, mem_now_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER_KEY("invocations", NULL, NULL, invocations, UNIT_COUNT, UINT32_MAX),
    NUMBER_KEY("last_status", NULL, NULL, last_status, UNIT_NUMBER, UINT8_MAX),
    NUMBER_KEY("failures", NULL, NULL, failures, UNIT_COUNT, UINT32_MAX),
    NUMBER_KEY("script_failures", NULL, NULL, script_failures, UNIT_COUNT, UINT32_MAX),
    NUMBER_KEY("script_failures_s", NULL, NULL, script_failures_s, UNIT_SECONDS, MAX_EPOCH),
    WORD_KEY("leftover", NULL, leftover, leftovers),
    NUMBER_KEY("stack_limit", NULL, NULL, stack_limit_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER_KEY("address_limit", NULL, NULL, address_limit_bytes, UNIT_BYTES, UNITS_MAX),
    NUMBER_KEY("cpu_limit_s", NULL, NULL, cpu_limit_s, UNIT_SECONDS, MAX_EPOCH),
};
#undef KEY_OWNER
#undef FIGURE

/* clang-format off */
#define ROWS(keys, type, items, count) \
    {keys, COUNT_OF(keys)}, sizeof(type), offsetof(struct node_usage, items), \
    offsetof(struct node_usage, count)
/* clang-format on */

const struct row_kind row_kinds[ROW_KIND_COUNT] = {
    [ROWS_GPUS] = {"Gpu", "GPUs", "gpu_devices", ROWS(gpu_keys, struct gpu_usage, gpus, gpu_count),
                   "node,index,model,util_permille,idle_s,mem_peak,mem_total,energy_mj", 1},
    [ROWS_STEPS] = {"Step", "steps", "steps", ROWS(step_keys, struct step_usage, steps, step_count),
                    "id,name,node,tasks,elapsed_s,cpu_us,mem_peak,result", 2},
    [ROWS_PROGRAMS] =
        {"Program", "programs", "programs",
         ROWS(program_keys, struct program_usage, programs, program_count),
         "name,start_s,end_s,processes,threads_peak,cpu_us,mem_peak,read,write,result", 1},
};

struct rows rows_of(const struct node_usage *usage, const struct row_kind *kind)
{
    struct rows rows = {.kind = kind};
    memcpy(&rows.items, (const char *)usage + kind->items_offset, sizeof rows.items);
    memcpy(&rows.count, (const char *)usage + kind->count_offset, sizeof rows.count);
    return rows;
}

void rows_set(struct node_usage *usage, struct rows rows)
{
    memcpy((char *)usage + rows.kind->items_offset, &rows.items, sizeof rows.items);
    memcpy((char *)usage + rows.kind->count_offset, &rows.count, sizeof rows.count);
}

const void *rows_at(struct rows rows, size_t index)
{
    return (const char *)rows.items + index * rows.kind->size;
}

void rows_write(FILE *out, struct rows rows)
{
    for (size_t i = 0; i < rows.count; i++) {
        fprintf(out, "%s=", rows.kind->name);
        key_write_items(out, rows.kind->keys, rows_at(rows, i), "=,");
        fputc('\n', out);
    }
}
