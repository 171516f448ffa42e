/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/query/limits.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/root/query/qos.h"
#include "shared/core/encoding/keyed.h"

#define LIMITS_FILE "limits"
#define LIMITS_DRAFT ".limits"
#define NODE_REFRESH_S 3600
/* A job that is fitted below a new minimum never starts. */
#define USER_REFRESH_S 60
#define MAX_FILE_BYTES ((size_t)MIB)
#define LAST_SECTION "end-with-qos"

static const struct member partition_members[] = {
    MEMBER(struct partition, name),
    MEMBER(struct partition, qos),
    MEMBER(struct partition, is_default),
    MEMBER(struct partition, limits.default_time_s),
    MEMBER(struct partition, limits.max_time_s),
    MEMBER(struct partition, limits.max_mem_per_node_bytes),
    MEMBER(struct partition, limits.max_mem_per_cpu_bytes),
    MEMBER(struct partition, limits.max_cpus_per_node),
    MEMBER(struct partition, limits.exclusive),
    MEMBER(struct partition, limits.node_cpus),
    MEMBER(struct partition, limits.node_mem_bytes),
};

/* Slurm says "none" with 0, NO_VAL or INFINITE. */
static maybe_int if_set(uint64_t value, int64_t unit)
{
    return value && value < NO_VAL ? known_int((int64_t)value * unit) : UNKNOWN_INT;
}

static struct limits limits_of(const partition_info_t *partition, const node_info_t *node)
{
    uint64_t memory =
        partition->max_mem_per_cpu ? partition->max_mem_per_cpu : slurm_conf.max_mem_per_cpu;
    bool per_cpu = (memory & MEM_PER_CPU) != 0;
    bool whole_nodes = !partition->max_share || text_is(slurm_conf.select_type, "select/linear");
    struct limits limits = {
        .default_time_s = if_set(
            partition->default_time == NO_VAL ? partition->max_time : partition->default_time, 60),
        .max_time_s = if_set(partition->max_time, 60),
        .max_mem_per_node_bytes = per_cpu ? UNKNOWN_INT : if_set(memory, MIB),
        .max_mem_per_cpu_bytes = per_cpu ? if_set(memory & ~MEM_PER_CPU, MIB) : UNKNOWN_INT,
        .max_cpus_per_node = if_set(partition->max_cpus_per_node, 1),
        .exclusive = known_int(whole_nodes),
    };
    if (node) {
        limits.node_cpus = if_set(node->cpus_efctv, 1);
        limits.node_mem_bytes = if_set(node->real_memory - node->mem_spec_limit, MIB);
    }
    return limits;
}

/* The program is about to exit, so Slurm's replies are not freed. */
static bool ask_controller(struct encoder *out, const char *node_name, char *user)
{
    partition_info_msg_t *partitions = NULL;
    node_info_msg_t *nodes = NULL;
    if (slurm_load_partitions(0, &partitions, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return false;
    bool has_node = node_name &&
                    slurm_load_node_single(&nodes, (char *)node_name, SHOW_ALL) == SLURM_SUCCESS &&
                    nodes->record_count == 1;
    for (uint32_t i = 0; i < partitions->record_count; i++) {
        const partition_info_t *partition = &partitions->partition_array[i];
        struct limits limits = limits_of(partition, has_node ? nodes->node_array : NULL);
        bool is_default = (partition->flags & PART_FLAG_DEFAULT) != 0;
        keyed_write(out, PARTITION_SECTION, MEMBERS(partition_members),
                    &(struct partition){partition->name, partition->qos_char, is_default, limits});
    }
    if (!qos_ask_controller(out, user))
        return false;
    encoder_add(out, LAST_SECTION, sizeof LAST_SECTION);
    return !out->failed;
}

static bool is_due(const struct stat *status, int64_t refresh_s)
{
    return llabs(time(NULL) - status->st_mtime) >= refresh_s;
}

/* The file's time is that of the last attempt. Whoever creates it or moves that time may ask. */
static bool claim_refresh(int spool)
{
    if (mknodat(spool, LIMITS_FILE, S_IFREG | 0600, 0) == 0)
        return true;
    int fd = openat(spool, LIMITS_FILE, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat status;
    bool claimed = flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 &&
                   is_due(&status, NODE_REFRESH_S) && futimens(fd, NULL) == 0;
    close(fd);
    return claimed;
}

/* It waits for no other query, and a failure leaves the last answer in place. */
static void refresh_if_due(int spool, const char *node, char *user)
{
    if (!claim_refresh(spool))
        return;
    int fd =
        openat(spool, LIMITS_DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    struct encoder answer = {0};
    bool written =
        ask_controller(&answer, node, user) && file_write(fd, answer.out.bytes, answer.out.length);
    if (close(fd) != 0 || !written || renameat(spool, LIMITS_DRAFT, spool, LIMITS_FILE) != 0)
        unlinkat(spool, LIMITS_DRAFT, 0);
    free(answer.out.bytes);
}

struct partition partition_read(const struct keyed_section *section)
{
    struct partition partition = {0};
    keyed_read(section, MEMBERS(partition_members), &partition);
    return partition;
}

/* Sets `limits` only from a whole file, and returns whether it is one. */
static bool find_limits(struct limits *limits, const struct buffer *file, const job_info_t *job)
{
    struct keyed_section section = {0};
    struct partition found = {0};
    struct qos of_job = {0}, of_partition = {0};
    bool has_any_qos = false;
    for (const char *at = file->bytes;
         keyed_take_section(&section, &at, file->bytes + file->length);) {
        if (text_is(section.name, QOS_SECTION)) {
            struct qos qos = qos_read(&section);
            has_any_qos = true;
            if (text_is(qos.name, job->qos))
                of_job = qos;
            if (text_is(qos.name, found.qos))
                of_partition = qos;
        } else {
            struct partition partition = partition_read(&section);
            if (text_is(partition.name, job->partition))
                found = partition;
        }
    }
    if (!text_is(section.name, LAST_SECTION))
        return false;
    *limits = found.limits;
    limits->qos = qos_combined(&of_job, &of_partition);
    if (has_any_qos && (!found.name || (job->qos && !of_job.name)))
        limits->qos_unread = known_int(1);
    return true;
}

/* False if there is no file. One that is empty stands for an attempt, and one that is damaged is
 * removed, so that it is asked for again at once. */
static bool read_kept(struct limits *limits, int spool, const job_info_t *job)
{
    struct buffer file = {0};
    bool exists = file_read_owned(&file, spool, LIMITS_FILE, geteuid(), MAX_FILE_BYTES);
    if (exists && file.length && !find_limits(limits, &file, job))
        exists = unlinkat(spool, LIMITS_FILE, 0) != 0;
    free(file.bytes);
    return exists;
}

/* Associations are too many to keep, so only a job that will be advised more asks for its own. */
static bool may_need_more(const job_info_t *job)
{
    uint32_t state = job->job_state & JOB_STATE_BASE;
    int64_t ran_s = job->end_time - job->start_time;
    return slurm_conf.accounting_storage_enforce &&
           (state == JOB_OOM ||
            (state >= JOB_COMPLETE && ran_s * 10 >= (int64_t)job->time_limit * 60 * 9));
}

struct limits limits_of_job(const job_info_t *job, const char *node, const char *spool)
{
    struct limits limits = {0};
    int folder = spool ? folder_open(AT_FDCWD, spool) : -1;
    if (folder >= 0) {
        /* A job that is ending holds its node until this answer comes, so refreshing is for starts.
         */
        bool is_kept = read_kept(&limits, folder, job);
        if (!is_kept || (job->job_state & JOB_STATE_BASE) == JOB_RUNNING) {
            refresh_if_due(folder, node, NULL);
            read_kept(&limits, folder, job);
        }
        close(folder);
    }
    if (may_need_more(job))
        qos_add_association(&limits.qos, job);
    limits.mem_given = known_int((job->bitflags & JOB_MEM_SET) != 0);
    limits.cpus_given = known_int((job->bitflags & JOB_CPUS_SET) != 0);
    limits.partition_given = known_int(!(job->bitflags & USE_DEFAULT_PART));
    limits.account_given = known_int(!(job->bitflags & USE_DEFAULT_ACCT));
    limits.qos_given = known_int(!(job->bitflags & USE_DEFAULT_QOS));
    return limits;
}

bool limits_for_user(struct buffer *file, int folder, char *user)
{
    /* Those who submit at once all wait for the one answer. Not every filesystem has locks. */
    flock(folder, LOCK_EX);
    struct stat status;
    if (fstatat(folder, LIMITS_FILE, &status, 0) != 0 || is_due(&status, USER_REFRESH_S)) {
        unlinkat(folder, LIMITS_FILE, 0);
        slurm_init(NULL);
        refresh_if_due(folder, NULL, user);
    }
    return fstatat(folder, LIMITS_FILE, &status, 0) == 0 && !is_due(&status, USER_REFRESH_S) &&
           file_read_owned(file, folder, LIMITS_FILE, geteuid(), MAX_FILE_BYTES) &&
           find_limits(&(struct limits){0}, file, &(job_info_t){0});
}
