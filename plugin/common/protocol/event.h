/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a hook tells the recorder. It is in the keyed form, as an upgrade sets a new plugin talking
 * to a running old recorder. */
#ifndef SRECEIPT_PLUGIN_COMMON_PROTOCOL_EVENT_H
#define SRECEIPT_PLUGIN_COMMON_PROTOCOL_EVENT_H

#include "shared/core/capture/script.h"
#include "shared/core/encoding/members.h"

#define EVENT_MAX_BYTES ((size_t)128 * 1024)

/* The numbers are on the wire: add, never renumber. */
enum event_kind {
    EVENT_PROLOG = 1,
    EVENT_STEP_BEGIN = 2,
    EVENT_TASK_START = 3,
    EVENT_BATCH_LOG = 4,
    EVENT_TASK_EXIT = 5,
    EVENT_STEP_END = 6,
    EVENT_JOB_END = 7, /* the epilog, or the extern step's end under PrologFlags=RunInJob */
};

/* The first byte of the recorder's reply. Lines for slurmd's log follow REPLY_DONE. */
enum reply {
    REPLY_DONE = 'D',
    REPLY_AGAIN = 'A',   /* another recorder has this job: connect to that */
    REPLY_NO_EXEC = 'X', /* the recorder could not be run; errno follows as a byte */
};

#define REPLY_MAX_BYTES 4096

/* What sreceipt-query prints when asking again would be in vain. */
#define QUERY_UNKNOWN_JOB "the controller does not know the job"

struct event {
    maybe_int kind;
    maybe_int deadline; /* when the hook stops waiting */
    maybe_int job_id;
    maybe_int uid;
    maybe_int gid;
    maybe_int slurm_uid;    /* SlurmUser, who may own the spool's ancestors */
    maybe_int had_recorder; /* 1 if the hook found that the job has, or had, a recorder */
    maybe_int sender_pid;   /* in the recorder's PID namespace, or 0; the kernel's word, not sent */
    const char *cluster;
    const char *sluid;
    const char *node_list; /* of the whole job, only if it has node_count names */
    maybe_int node_count;
    maybe_int node_index;  /* in the job; only the extern step knows it */
    const char *gpus;      /* Slurm's indices: "0,2" */
    const char *gpu_uuids; /* in the same order, where Slurm knows them */
    maybe_int gpus_shared;

    const char *step;     /* "batch", "extern", "interactive" or a number */
    const char *command;  /* its base name */
    maybe_int command_id; /* a checksum of its arguments */
    maybe_int stepd_pid;  /* in slurmstepd's own PID namespace, like task_pid */
    maybe_int tasks;      /* on this node */
    maybe_int array_job_id;
    maybe_int array_task_id;
    const char *job_cores; /* "0-3,8" */
    const char *step_cores;
    maybe_int step_cpus;
    maybe_int job_mem_mib;
    maybe_int typed_mem_bytes; /* these two only where sbatch --fit lowered them */
    maybe_int typed_time_s;

    maybe_int profile_is_off; /* 1 if the user wants none */

    maybe_int task_pid;
    maybe_int wait_status;
    maybe_int max_rss_kib; /* of slurmstepd's reaped descendants, like the next */
    maybe_int reaped_cpu_us;

    const char *report;        /* the user's choice */
    maybe_int report_is_typed; /* 1 if it is from --receipt, and not from the environment */
    const char *groups;        /* "100,27," */
    const char *log_path;
    maybe_int log_device;
    maybe_int log_inode;
    maybe_int log_size;
    maybe_int log_is_not_stdout;
    struct script_facts script;
};

/* A value that would take it past EVENT_MAX_BYTES is left out. */
void event_encode(struct encoder *message, const struct event *event);

/* The event's strings point into `message`. False unless it names a kind, job, user and group. */
bool event_decode(struct event *event, const char *message, size_t length);

#endif
