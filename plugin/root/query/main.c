/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sreceipt-query JOB NODE [SPOOL [SLUID]]: asks the controller for the job, and prints it as a
 * snapshot, or a line that says why not. It is a program of its own because libslurm can block for
 * many seconds, and takes more memory than all the rest of the recorder.
 *
 * sreceipt-query floor FOLDER PARTITIONS QOS ACCOUNT LAST-PARTITION LAST-QOS: prints what floor.h
 * describes, for sreceipt-fit. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "plugin/common/protocol/event.h"
#include "plugin/root/query/describe_job.h"
#include "plugin/root/query/floor.h"
#include "plugin/root/query/limits.h"
#include "shared/core/capture/capture.h"
#include "shared/core/slurm/sluid.h"
#include "shared/core/util/units.h"

#define FLOOR_LIMIT_S 60

static maybe_int epoch(time_t when)
{
    return when ? known_int(when) : UNKNOWN_INT;
}

static void note_default_memory(struct snapshot *snapshot)
{
    uint64_t setting = slurm_conf.def_mem_per_cpu;
    uint64_t mebibytes = setting & ~MEM_PER_CPU;
    if (!mebibytes || mebibytes >= UINT32_MAX)
        return;
    if (setting & MEM_PER_CPU)
        snapshot->default_mem_per_cpu_bytes = known_int((int64_t)mebibytes * MIB);
    else
        snapshot->default_mem_per_node_bytes = known_int((int64_t)mebibytes * MIB);
}

static bool print_job(job_info_t *job, const char *node, const char *spool)
{
    bool ended = (job->job_state & JOB_STATE_BASE) >= JOB_COMPLETE;
    struct snapshot snapshot = {
        .kind = ended ? SNAPSHOT_END : SNAPSHOT_START,
        .ending = ended ? ENDING_CONTROLLER : ENDING_NONE,
        .cluster = slurm_conf.cluster_name,
        .job_id = known_int(job->job_id),
        .captured_at = known_int(time(NULL)),
        .submit_at = epoch(job->submit_time),
        .start_at = epoch(job->start_time),
        .end_at = epoch(ended ? job->end_time : 0),
        .limits = limits_of_job(job, node, spool),
        .usage.node = node,
    };
    note_default_memory(&snapshot);
    struct arena arena = {0};
    bool described = describe_job(&snapshot.record, &arena, job, node);
    if (described)
        capture_write(stdout, &snapshot);
    else
        puts("out of memory");
    arena_free(&arena);
    return fflush(stdout) == 0 && described;
}

/* A job that has been requeued is no longer known by its SLUID. */
static bool load_job(job_info_msg_t **reply, uint32_t job_id, const char *sluid_text)
{
    uint16_t flags = SHOW_DETAIL | SHOW_LOCAL;
    struct sluid sluid;
    if (sluid_parse(&sluid, sluid_text)) {
        if (LOAD_JOB_BY_SLUID(reply, sluid.number, flags) == SLURM_SUCCESS)
            return true;
        if (errno != ESLURM_INVALID_JOB_ID)
            return false;
    }
    return slurm_load_job(reply, job_id, flags) == SLURM_SUCCESS;
}

/* It outlives an sbatch that has stopped waiting, so that the next one finds the answer. */
static bool print_floor(const char *path, const struct destination *destination)
{
    prctl(PR_SET_PDEATHSIG, 0);
    alarm(FLOOR_LIMIT_S);
    mkdir(path, 0700);
    int folder = folder_open(AT_FDCWD, path);
    const struct passwd *user = getpwuid(geteuid());
    struct buffer file = {0};
    bool is_read = folder >= 0 && user && limits_for_user(&file, folder, user->pw_name);
    maybe_int bytes = is_read ? floor_of(&file, destination) : UNKNOWN_INT;
    free(file.bytes);
    return bytes.known && printf("%" PRId64, bytes.value) > 0 && fflush(stdout) == 0;
}

int main(int argc, char *argv[])
{
    if (argc == 8 && text_is(argv[1], "floor")) {
        struct destination to = {argv[3], argv[4], argv[5], units_parse_count(argv[6]),
                                 units_parse_count(argv[7])};
        _exit(print_floor(argv[2], &to) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    maybe_int job_id = argc >= 3 && argc <= 5 ? units_parse_count(argv[1]) : UNKNOWN_INT;
    if (!job_id.known) {
        fputs("usage: sreceipt-query JOB NODE [SPOOL [SLUID]]\n", stderr);
        return 2;
    }
    prctl(PR_SET_DUMPABLE, 0);
    slurm_init(NULL);
    job_info_msg_t *reply = NULL;
    if (!load_job(&reply, (uint32_t)job_id.value, argc == 5 ? argv[4] : "")) {
        puts(errno == ESLURM_INVALID_JOB_ID ? QUERY_UNKNOWN_JOB : slurm_strerror(errno));
        return EXIT_FAILURE;
    }
    /* The id of an array or a heterogeneous job brings all its members. The job is waiting, so
     * libslurm's exit handlers are skipped. */
    for (uint32_t i = 0; i < reply->record_count; i++)
        if (reply->job_array[i].job_id == job_id.value)
            _exit(print_job(&reply->job_array[i], argv[2], argv[3]) ? EXIT_SUCCESS : EXIT_FAILURE);
    puts(QUERY_UNKNOWN_JOB);
    return EXIT_FAILURE;
}
