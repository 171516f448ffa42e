/* sreceipt-recorder job NODE OUTSIDE_PID SLURM_CONF [SETTING...]
 *     is started by the plugin, with the first event waiting on standard input.
 * sreceipt-recorder gpus SECONDS [SETTING...]
 *     samples the GPUs without Slurm. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/gpu/probe.h"
#include "plugin/os/clock.h"
#include "plugin/os/leave_job.h"
#include "plugin/protocol/log.h"
#include "plugin/protocol/rendezvous.h"
#include "plugin/recorder/backlog.h"
#include "plugin/recorder/recorder.h"
#include "plugin/spool/locks.h"
#include "plugin/spool/state.h"
#include "shared/util/units.h"

enum {
    ARG_NODE = 2,
    ARG_OUTSIDE_PID,
    ARG_SLURM_CONF,
    ARG_SETTINGS
};

#define SUCCESSION_MS 10000

static bool exists(const struct node *node, uint32_t job_id, const char *suffix)
{
    return faccessat(node->spool, job_file(job_id, suffix).name, F_OK, 0) == 0;
}

/* A node that died leaves figures that hold as far as they go. Steps that ended while the hooks
 * had no recorder leave figures that are simply wrong. */
static void take_over(struct recorder *recorder, const struct event *event)
{
    struct job *job = &recorder->job;
    const struct node *node = &recorder->node;
    uint32_t job_id = (uint32_t)event->job_id.value;
    bool late = exists(node, job_id, SUFFIX_LATE), last = event->kind.value == EVENT_JOB_END;
    if (!state_load(job, node->spool, job_id)) {
        job_begin(job, job_id, (uid_t)event->uid.value, (gid_t)event->gid.value);
        if (recorder->lock < 0)
            meter_note_gap(&job->meter, GAP_NO_SPOOL);
        else if (exists(node, job_id, SUFFIX_SOCKET) ||
                 (last && exists(node, job_id, SUFFIX_STATE)))
            meter_note_gap(&job->meter, GAP_STATE_LOST);
        else if (late && last)
            meter_note_gap(&job->meter, GAP_RECORDER_LATE);
    } else if (!job_predates_boot(job)) {
        size_t unfinished = meter_drop_orphans(&job->meter, false);
        if (unfinished && late)
            meter_note_gap(&job->meter, GAP_EVENT_LOST);
        if (job->meter.step_count)
            log_error(TOPIC_RECORDER, "its recorder had died, and a new one has taken over");
    } else if (last) {
        meter_drop_orphans(&job->meter, true);
        job->meter.state.stops_early = !job->facts.batch_ended_at.known;
    } else {
        backlog_abandon(job, node);
        state_remove(node->spool, job_id);
        job_begin(job, job_id, (uid_t)event->uid.value, (gid_t)event->gid.value);
    }
}

/* A recorder that replaces one that was just killed has no hook to try again for it. */
static int take_lock(const struct node *node, const struct event *event)
{
    int64_t deadline = event->deadline.value ? 0 : now_ms() + SUCCESSION_MS;
    return lock_job(node->spool, (uint32_t)event->job_id.value, deadline);
}

static int record_job(int argc, char *argv[])
{
    static char message[EVENT_MAX_BYTES];
    static struct recorder recorder;
    struct event event;
    int socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    ssize_t length = recv(socket, message, sizeof message, 0);
    if (length <= 0 || !event_decode(&event, message, (size_t)length) ||
        dup2(STDERR_FILENO, STDIN_FILENO) < 0)
        return EXIT_FAILURE;
    uint32_t job_id = (uint32_t)event.job_id.value;
    pid_t outside_pid = (pid_t)units_parse_count(argv[ARG_OUTSIDE_PID]).value;
    if (!leave_job(job_id, outside_pid, log_warnings(TOPIC_RECORDER)))
        return EXIT_FAILURE;

    struct node *node = &recorder.node;
    *node = (struct node){
        .name = argv[ARG_NODE], .program = argv[0], .slurm_conf = argv[ARG_SLURM_CONF]};
    settings_parse(&node->settings, (size_t)argc - ARG_SETTINGS, argv + ARG_SETTINGS,
                   log_warnings(TOPIC_SETTINGS));
    node->spool = rendezvous_open(node->settings.spool, node->name);
    recorder.listener = -1;
    recorder.lock = node->spool < 0 ? -1 : take_lock(node, &event);
    if (recorder.lock < 0 && errno == EAGAIN)
        return send(socket, &(char){REPLY_AGAIN}, 1, MSG_NOSIGNAL) == 1 ? EXIT_SUCCESS
                                                                        : EXIT_FAILURE;
    if (recorder.lock < 0 && event.kind.value != EVENT_JOB_END) {
        log_reply(socket, false);
        return EXIT_FAILURE;
    }
    if (recorder.lock < 0)
        log_error(TOPIC_SPOOL, "cannot use the spool %s (%s), so usage is not measured",
                  node->settings.spool, strerror(errno));
    take_over(&recorder, &event);
    recorder_serve(&recorder, &event, socket);
    log_close(job_id);
    return EXIT_SUCCESS;
}

int main(int argc, char *argv[])
{
    if (argc >= ARG_SETTINGS && text_is(argv[1], "job"))
        return record_job(argc, argv);
    if (argc > 1 && text_is(argv[1], "gpus"))
        return gpu_probe_main(argc - 1, argv + 1);
    fputs("usage: sreceipt-recorder gpus SECONDS [SETTING...]\n"
          "Samples this node's GPUs. Its other work is started by the Slurm plugin.\n",
          stderr);
    return 2;
}
