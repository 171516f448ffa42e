/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/run/summary.h"

#include <pthread.h>

#include "shared/core/capture/fingerprint.h"
#include "shared/core/capture/keys.h"
#include "shared/core/util/checksum.h"

#define MAX_ITEMS 32768
#define TEXT_COUNT (sizeof(struct run_texts) / sizeof(const char *))

/* A new member of struct run needs a row here, unless it is one of RUN_TEXTS or a figure. */
/* clang-format off */
#define ONE(member) MEMBER(struct run, member)
#define COUNT(member) MEMBER_UP_TO(struct run, member, UINT32_MAX)
#define ENUM(member, last) MEMBER_UP_TO(struct run, member, last)
#define FIGURE(id, member, ...) ONE(member),
static const struct member of_run[] = {
    ONE(job_id), ONE(array_job_id), ONE(array_task_id), ONE(het_job_id),
    COUNT(array_throttle), COUNT(het_size),
    COUNT(het_offset), COUNT(restart), ONE(uid), ONE(batch), ONE(is_from_store),

    ENUM(source, FROM_SQUEUE), ENUM(phase, PHASE_SILENT), ENUM(ending, ENDING_LOST),
    ENUM(logged_cause.cause, CAUSE_COUNT - 1), ONE(logged_cause.line_offset),
    ONE(logged_cause.line_bytes), ONE(logged_cause.last_offset), ONE(logged_cause.last_bytes),
    ONE(logged_cause.file_inode), ONE(cause_line_is_echo), ONE(log_is_gone),
    ENUM(logged_cause.progress.kind, PROGRESS_KIND_COUNT - 1), ONE(logged_cause.progress.done),
    ONE(logged_cause.progress.total), ONE(logged_cause.progress.needed_s), ONE(logged_cause.copies),
    ONE(exit_code), ONE(exit_signal), ONE(derived_exit_code), ONE(derived_exit_signal),
    ONE(preempted), ENUM(outcome, OUTCOME_COUNT - 1), ENUM(cause, CAUSE_COUNT - 1),
#define SCRIPT_FACT(member, key, unit, largest) MEMBER_UP_TO(struct run, script.member, largest),
#include "shared/core/capture/script_facts.def"
#undef SCRIPT_FACT

    ONE(submit_at), ONE(start_at), ONE(end_at), ONE(measured_at), ONE(filed_at),
    ONE(expected_start_at), ONE(wait_s), ONE(queue_s), ONE(elapsed_s), ONE(time_limit_s),

    COUNT(nodes), COUNT(cpus), COUNT(gpus), ONE(mem_alloc_bytes), COUNT(threads_per_core),
    ONE(billing),
    ONE(has_shrunk), ONE(released.cpu_s), ONE(released.gpu_s), ONE(released.mem_byte_s),

    COUNT(request.nodes), COUNT(request.tasks), COUNT(request.tasks_per_node),
    COUNT(request.cpus_per_task), COUNT(request.cpus_per_gpu), ONE(request.cpus_per_gpu_is_default),
    ONE(request.cpus_follow_memory), COUNT(request.cpus), ENUM(request.mem_form, MEM_WHOLE_NODE),
    ONE(request.mem_bytes), ONE(request.mem_is_default), ONE(request.whole_node),
    ENUM(request.gpu_form, GPUS_PER_SOCKET), COUNT(request.gpus),
    ONE(request.gpu_type), ONE(request.typed_mem_bytes),
    ONE(request.typed_time_s), ONE(request.shares_cpus),

    COUNT(limits.mem_given), COUNT(limits.cpus_given), COUNT(limits.partition_given),
    COUNT(limits.account_given), COUNT(limits.qos_given), ONE(limits.default_time_s),
    ONE(limits.max_time_s), ONE(limits.max_mem_per_node_bytes),
    ONE(limits.max_mem_per_cpu_bytes), COUNT(limits.max_cpus_per_node), COUNT(limits.exclusive),
    ONE(limits.typed_mem_bytes), ONE(limits.typed_time_s),
    COUNT(limits.node_cpus), ONE(limits.node_mem_bytes),
    ONE(limits.qos.min_mem_bytes), COUNT(limits.qos.min_cpus), COUNT(limits.qos.min_gpus),
    COUNT(limits.qos.min_nodes), COUNT(limits.qos.min_billing), ONE(limits.qos.max_time_s),
    ONE(limits.qos.max_cpu_s), ONE(limits.qos.max_mem_bytes), COUNT(limits.qos.max_cpus),
    ONE(limits.qos.max_node_mem_bytes), COUNT(limits.qos.max_node_cpus), COUNT(limits.qos_unread),
    ONE(limits.site.mem_bytes), ONE(limits.site.time_s), COUNT(limits.site.cpus),

#include "shared/core/capture/figures.def"
    ONE(gpu_energy_mj), ONE(approximate),

    ONE(time_efficiency), ONE(cpu_efficiency), ONE(mem_efficiency), ONE(mem_total_efficiency),
    ONE(gpu_utilisation), ONE(cpu_covered_s), ONE(mem_covered_bytes), ONE(gpu_covered_s),
    ONE(gpu_short_watch_s),

    ONE(cpu_compute_efficiency), ONE(profile_samples), ONE(class_ms[CLASS_UNKNOWN]),
    ONE(class_ms[CLASS_OWN]), ONE(class_ms[CLASS_INTERPRETER]), ONE(class_ms[CLASS_MATH]),
    ONE(class_ms[CLASS_MPI]), ONE(class_ms[CLASS_THREADS]), ONE(class_ms[CLASS_GPU]),
    ONE(class_ms[CLASS_COMPRESSION]), ONE(class_ms[CLASS_KERNEL]),

    COUNT(missing_count), ONE(complete), ONE(work_key), ONE(has_hung), ONE(spun_share),
};
/* clang-format on */

/* The members of its usage come from their keys. */
static const struct member of_node[] = {
    MEMBER(struct run_node, finished),
    MEMBER(struct run_node, covered_s),
    MEMBER(struct run_node, cpu_efficiency),
    MEMBER(struct run_node, mem_efficiency),
};

_Static_assert(TEXT_COUNT + COUNT_OF(of_run) + 3 <= COMPACT_MAX_MEMBERS, "a run's table has room");
_Static_assert(MAX_KEYS_IN_TABLE + COUNT_OF(of_node) + ROW_KIND_COUNT <= COMPACT_MAX_MEMBERS,
               "a node's table has room");

struct table {
    size_t count;
    struct member rows[COMPACT_MAX_MEMBERS];
};

struct tables {
    struct table run, node, rows[ROW_KIND_COUNT];
};

static struct tables of_summary, of_whole_run;
static uint64_t layout;

static void add(struct table *table, struct member member)
{
    table->rows[table->count++] = member;
}

static void add_key(struct table *table, const struct key *key, size_t base)
{
    static const enum member_kind kinds[] = {[KEY_NUMBER] = MEMBER_KIND_MAYBE,
                                             [KEY_TEXT] = MEMBER_KIND_TEXT,
                                             [KEY_CHARS] = MEMBER_KIND_CHARS,
                                             [KEY_WORD] = MEMBER_KIND_INT};
    static const size_t sizes[] = {[KEY_NUMBER] = sizeof(maybe_int),
                                   [KEY_TEXT] = sizeof(char *),
                                   [KEY_WORD] = sizeof(unsigned)};
    struct member member = {.kind = kinds[key->type],
                            .key = key->name ? key->name : "",
                            .offset = (uint32_t)(base + key->offset),
                            .limit = (uint64_t)key->limit,
                            .size = key->type == KEY_CHARS ? (size_t)key->limit : sizes[key->type]};
    while (key->type == KEY_WORD && key->words[member.limit + 1])
        member.limit++;
    add(table, member);
}

static void add_list(struct table *table, const struct table *of_item, size_t item_size,
                     size_t offset, size_t count_offset)
{
    add(table, (struct member){.kind = MEMBER_KIND_LIST,
                               .key = "list",
                               .offset = (uint32_t)offset,
                               .limit = MAX_ITEMS,
                               .size = item_size,
                               .members = {of_item->rows, of_item->count},
                               .count_offset = count_offset});
}

static void fill_node_table(struct tables *tables, bool is_whole)
{
    size_t usage = offsetof(struct run_node, usage);
    for (size_t i = 0; i < usage_keys.count; i++)
        if (is_whole || usage_keys.keys[i].offset < offsetof(struct node_usage, timeline))
            add_key(&tables->node, &usage_keys.keys[i], usage);
    for (size_t i = 0; i < COUNT_OF(of_node); i++)
        add(&tables->node, of_node[i]);
    for (enum row_kind_id id = 0; id < ROW_KIND_COUNT; id++) {
        const struct row_kind *kind = &row_kinds[id];
        for (size_t i = 0; i < kind->keys.count; i++)
            add_key(&tables->rows[id], &kind->keys.keys[i], 0);
        if (is_whole || id != ROWS_PROGRAMS)
            add_list(&tables->node, &tables->rows[id], kind->size, usage + kind->items_offset,
                     usage + kind->count_offset);
    }
}

static void fill_tables(struct tables *tables, bool is_whole)
{
    fill_node_table(tables, is_whole);
    struct member text = MEMBER(struct run, texts[0]);
    for (size_t i = 0; i < TEXT_COUNT; i++, text.offset += sizeof(const char *))
        add(&tables->run, text);
    for (size_t i = 0; i < COUNT_OF(of_run); i++)
        add(&tables->run, of_run[i]);
    add_list(&tables->run, &tables->rows[ROWS_PROGRAMS], sizeof(struct program_usage),
             offsetof(struct run, programs), offsetof(struct run, program_count));
    add_list(&tables->run, &tables->node, sizeof(struct run_node), offsetof(struct run, per_node),
             offsetof(struct run, per_node_count));
}

static void fill_summary_tables(void)
{
    fill_tables(&of_summary, false);
    layout = checksum(compact_layout((struct members){of_summary.run.rows, of_summary.run.count}),
                      SRECEIPT_VERSION, strlen(SRECEIPT_VERSION));
}

static void fill_whole_tables(void)
{
    fill_tables(&of_whole_run, true);
    add(&of_whole_run.run, (struct member)MEMBER(struct run, is_live));
}

struct members summary_members(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_summary_tables);
    return (struct members){of_summary.run.rows, of_summary.run.count};
}

static struct members whole_run_members(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_whole_tables);
    return (struct members){of_whole_run.run.rows, of_whole_run.run.count};
}

uint64_t summary_layout(void)
{
    summary_members();
    return layout;
}

/* What follows a run, in place of its pointer to one of its own nodes. */
struct fullest {
    maybe_int index;
};

static const struct member of_fullest[] = {MEMBER(struct fullest, index)};

static void write_run(struct encoder *encoder, struct members members, const struct run *run)
{
    struct fullest fullest = {run->fullest ? known_int(run->fullest - run->per_node) : UNKNOWN_INT};
    compact_write(encoder, members, run);
    compact_write(encoder, MEMBERS(of_fullest), &fullest);
}

static bool read_run(struct decoder *decoder, struct members members, struct run *run)
{
    struct fullest fullest = {0};
    *run = (struct run){0};
    if (!compact_read(decoder, members, run) ||
        !compact_read(decoder, MEMBERS(of_fullest), &fullest))
        return false;
    if (fullest.index.known && fullest.index.value < (int64_t)run->per_node_count)
        run->fullest = &run->per_node[fullest.index.value];
    /* Whoever shows the share of memory names the node that it is of. */
    return run->fullest || !run->mem_efficiency.known;
}

void summary_write(struct encoder *encoder, const struct run *run)
{
    write_run(encoder, summary_members(), run);
}

bool summary_read(struct decoder *decoder, struct run *run)
{
    return read_run(decoder, summary_members(), run);
}

void whole_run_write(struct encoder *encoder, const struct run *run)
{
    write_run(encoder, whole_run_members(), run);
}

bool whole_run_read(struct decoder *decoder, struct run *run)
{
    return read_run(decoder, whole_run_members(), run);
}
