/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that a recorder knows of its node and of the run that it watches. */
#ifndef SRECEIPT_PLUGIN_ROOT_JOB_JOB_H
#define SRECEIPT_PLUGIN_ROOT_JOB_JOB_H

#include "plugin/common/protocol/order.h"
#include "plugin/root/gpu/watch.h"
#include "plugin/root/measure/energy_track.h"
#include "plugin/root/measure/meter.h"
#include "shared/core/capture/script.h"

#define NODE_MAX_WORDS 64

struct node {
    const char *name;
    const char *program;    /* the recorder's own path */
    const char *slurm_conf; /* empty if slurmd did not say */
    char *const *words;     /* the settings as they were written, and then NULL */
    struct settings settings;
    int spool; /* the node's folder in it; -1 if that is unusable */
};

/* What the hooks have told. It holds no pointers. */
struct job_facts {
    uint32_t id;
    uid_t uid;
    gid_t gid;
    time_t first_seen;
    char boot_id[40];
    char cluster[128];
    char sluid[16]; /* empty unless the prolog told it, as from Slurm 25.11 */
    maybe_int array_job_id;
    maybe_int array_task_id;

    bool is_head;        /* this node speaks for the job */
    bool head_elsewhere; /* the controller named another batch host */
    pid_t batch_stepd;   /* 0 unless the script ran here */
    bool has_had_prolog; /* so slurmd has loaded the plugin, and will call its epilog too */
    bool has_had_extern; /* that step lasts as long as the job */
    maybe_int batch_ended_at;
    maybe_int ended_at; /* when measuring stopped for good */
    bool is_lost;       /* it did so without an epilog, as when the node died */
    maybe_int looks;    /* steps that only looked, and are in no other figure */

    char cores[512];
    int64_t threads_per_core;
    maybe_int mem_mib;
    maybe_int typed_mem_bytes; /* these two only where sbatch --fit lowered them */
    maybe_int typed_time_s;
    bool gpus_from_prolog;
    struct gpu_allocation gpus;
    struct job_log log;
    struct script_facts script;
};

struct job {
    struct job_facts facts;
    struct meter meter;
    struct gpu_tally gpu_tally;
    struct energy_track energy;
    char *start_reply;    /* the controller's first answer, as a snapshot; NULL until then */
    char *groups;         /* the user's, as "100,27,"; may be NULL */
    char *last_node_list; /* the epilog's; may be NULL */
    uint64_t saves;
};

/* Starts the facts of a run that the node has not seen before. */
void job_begin(struct job *job, uint32_t job_id, uid_t uid, gid_t gid);

/* True if the node has been restarted since the run began. */
bool job_predates_boot(const struct job *job);

/* False if the job goes on, or else its last hook can be relied on to say so. That hook is not
 * called by a slurmd that is older than the plugin's line, nor once the line is removed. */
bool job_may_be_over(const struct job *job);

/* Leaves it zeroed. */
void job_free(struct job *job);

/* Copies `text` into a member of the facts. NULL, and text that does not fit, change nothing. */
#define KEEP_TEXT(array, text) job_keep_text(array, sizeof(array), text)
void job_keep_text(char *array, size_t size, const char *text);

/* The same for one of the job's own strings, of any length. */
void job_replace_text(char **member, const char *text);

#endif
