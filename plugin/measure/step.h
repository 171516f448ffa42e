/* Measuring one step while it runs, from the best source that the node has. */
#ifndef SRECEIPT_PLUGIN_MEASURE_STEP_H
#define SRECEIPT_PLUGIN_MEASURE_STEP_H

#include "plugin/measure/ledger.h"
#include "plugin/measure/memory_track.h"
#include "plugin/sources/task_clock.h"

/* What one of slurmstepd's hooks knows. */
struct step_event {
    uint32_t job_id;
    const char *id;
    const char *command;  /* its base name */
    maybe_int stepd_pid;  /* in slurmstepd's own PID namespace, like task_pid */
    maybe_int sender_pid; /* in ours */
    maybe_int tasks;
    maybe_int task_pid;
    maybe_int wait_status;
    maybe_int max_rss_kib; /* of all that slurmstepd has reaped, like the next two */
    maybe_int reaped_user_us;
    maybe_int reaped_system_us;
};

/* What outlives a recorder. It holds no pointers. */
struct step_state {
    struct step_usage usage;
    pid_t stepd;
    pid_t last_task; /* an event can come twice, and must not start a second clock */
    int64_t begun_ms;
    int64_t tasks_started;
    int64_t tasks_exited;
    bool final; /* its counters were read after its last task */
    struct cgroup_place place;
    struct counters baseline;
    enum source cpu_source;
    enum source mem_source;
    struct memory_track memory;
    int64_t working_bytes; /* at the last scan */
    int64_t file_bytes;
};

struct step {
    struct step_state state;
    struct ledger ledger;
    struct task_clocks clocks;
};

void step_open(struct step *step, const struct step_state *state);
void step_close(struct step *step);

bool step_is_extern(const struct step *step);

/* Before the task runs. The extern step does not know its task's `pid`. False if the step's first
 * task has already been reaped, so that what it did can no longer be told from the baseline. */
bool step_start_task(struct step *step, uint32_t job_id, maybe_int pid);
/* Returns true if it was the last. */
bool step_end_task(struct step *step, maybe_int wait_status);

/* Cheap enough for every sample. False if the counter is gone. */
bool step_read_cpu(struct step *step);

/* Reads its processes and its memory; if `thorough`, also what slurmstepd has reaped and what was
 * killed for memory. False if slurmstepd is gone. */
bool step_scan(struct step *step, bool thorough);

/* Takes in the high-water mark of the processes that have been reaped. */
void step_note_max_rss(struct step *step, maybe_int max_rss_kib);

#endif
