/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sreceipt-recorder job NODE OUTSIDE_PID SLURM_CONF [SETTING...]
 *     is started by the plugin, with the first event waiting on standard input.
 * sreceipt-recorder gpus SECONDS [SETTING...]
 *     samples the GPUs without Slurm.
 * sreceipt-recorder clock
 *     tries to open the clock that a profile needs, with a recorder's rights. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "plugin/common/protocol/deadlines.h"
#include "plugin/common/protocol/locks.h"
#include "plugin/common/protocol/rendezvous.h"
#include "plugin/root/gpu/probe.h"
#include "plugin/root/job/log.h"
#include "plugin/root/recorder/leave_job.h"
#include "plugin/root/recorder/serve.h"
#include "shared/core/util/units.h"

enum {
    ARG_NODE = 2,
    ARG_OUTSIDE_PID,
    ARG_SLURM_CONF,
    ARG_SETTINGS
};

/* The hook has claimed the job for this recorder, unless another has it.
 * This must come before any descriptor is opened. */
static void inherit_claim(struct recorder *recorder)
{
    bool inherited = fcntl(INHERITED_LOCK_FD, F_SETFD, FD_CLOEXEC) == 0 &&
                     fcntl(INHERITED_LISTENER_FD, F_SETFD, FD_CLOEXEC) == 0;
    recorder->lock = inherited ? INHERITED_LOCK_FD : -1;
    recorder->listener = inherited ? INHERITED_LISTENER_FD : -1;
}

/* False if another recorder has the job. One that replaces a recorder that was just killed has no
 * hook to try again for it, so it waits for the lock. */
static bool claim_job(struct recorder *recorder, struct event *event, struct error *error)
{
    int spool = recorder->node.spool;
    uint32_t job_id = (uint32_t)event->job_id.value;
    if (recorder->lock >= 0 || spool < 0)
        return true;
    recorder->lock = lock_job(spool, job_id, event->deadline.value ? 0 : now_ms() + SUCCESSION_MS);
    if (recorder->lock < 0) {
        error_set(error, "%s", strerror(errno));
        return errno != EAGAIN;
    }
    if (job_file_exists(spool, job_id, SUFFIX_SOCKET))
        event->had_recorder = known_int(1);
    struct sockaddr_un address = rendezvous_address(spool, job_id, SUFFIX_SOCKET);
    if (event->kind.value != EVENT_JOB_END)
        recorder->listener = rendezvous_listen(&address);
    return true;
}

/* Returns the socket on which it came, or -1. */
static int receive_first(struct event *event)
{
    static char message[EVENT_MAX_BYTES];
    int socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    ssize_t length = recv(socket, message, sizeof message, 0);
    if (length <= 0 || !event_decode(event, message, (size_t)length) ||
        dup2(STDERR_FILENO, STDIN_FILENO) < 0)
        return -1;
    event->sender_pid = rendezvous_peer(socket);
    return socket;
}

static int record_job(int argc, char *argv[])
{
    static struct recorder recorder;
    struct event event;
    inherit_claim(&recorder);
    int socket = receive_first(&event);
    pid_t outside_pid = (pid_t)units_parse_count(argv[ARG_OUTSIDE_PID]).value;
    if (socket < 0 ||
        !leave_job((uint32_t)event.job_id.value, outside_pid, log_warnings(TOPIC_RECORDER)))
        return EXIT_FAILURE;

    struct node *node = &recorder.node;
    *node = (struct node){.name = argv[ARG_NODE],
                          .program = argv[0],
                          .slurm_conf = argv[ARG_SLURM_CONF],
                          .words = argv + ARG_SETTINGS};
    settings_parse(&node->settings, (size_t)argc - ARG_SETTINGS, argv + ARG_SETTINGS,
                   log_warnings(TOPIC_SETTINGS));
    if (!leave_unused_rights(&node->settings))
        log_error(TOPIC_RECORDER, "cannot give up the capabilities that it does not use: %s",
                  strerror(errno));
    struct error error = {""};
    node->spool =
        rendezvous_open(node->settings.spool, node->name, (uid_t)event.slurm_uid.value, &error);
    if (!claim_job(&recorder, &event, &error)) {
        send(socket, &(char){REPLY_AGAIN}, 1, MSG_NOSIGNAL);
        return EXIT_SUCCESS;
    }
    /* Without a spool no later hook could find this recorder, but the ending can be published. */
    if (recorder.lock < 0 && event.kind.value != EVENT_JOB_END) {
        log_reply(socket, false);
        return EXIT_FAILURE;
    }
    if (recorder.lock < 0)
        log_error(TOPIC_SPOOL, "cannot use the spool %s (%s), so usage is not measured",
                  node->settings.spool, error.text);
    serve(&recorder, &event, socket);
    return EXIT_SUCCESS;
}

static int try_clock(void)
{
    struct sample_clock clock;
    if (leave_unused_rights(&(struct settings){0}) &&
        sample_clock_open(&clock, sched_getcpu(), SAMPLE_PERIOD_US))
        return EXIT_SUCCESS;
    puts(strerror(errno));
    return EXIT_FAILURE;
}

int main(int argc, char *argv[])
{
    if (argc >= ARG_SETTINGS && text_is(argv[1], "job"))
        return record_job(argc, argv);
    if (argc > 1 && text_is(argv[1], "gpus"))
        return gpu_probe_main(argc - 1, argv + 1);
    if (argc == 2 && text_is(argv[1], "clock"))
        return try_clock();
    fputs("usage: sreceipt-recorder gpus SECONDS [SETTING...]\n"
          "       sreceipt-recorder clock\n"
          "Samples this node's GPUs, or tries the kernel's clock for profiles. Its other work is\n"
          "started by the Slurm plugin.\n",
          stderr);
    return 2;
}
