/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/slurm/spank/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "plugin/common/compat/slurm_compat.h"
#include "plugin/common/protocol/deadlines.h"
#include "plugin/common/protocol/rendezvous.h"
#include "shared/core/config/settings.h"
#include "shared/core/util/child.h"
#include "shared/core/util/text.h"

#define MAX_CRASHES 3
#define RETRY_PAUSE_MS 5
#define DETACH_MS 80

enum outcome {
    RELAYED,
    NO_LISTENER, /* and none is wanted: the job is finished, or its spool is unusable */
    TRY_AGAIN,
    CRASHED,
    NOT_STARTED,
    TIMED_OUT,
};

struct relay {
    struct event event;
    const struct host *host;
    const struct warnings *log;
    int folder;      /* -1 if the spool is unusable */
    pid_t recorder;  /* if one was listening */
    int start_error; /* for NOT_STARTED */
    int refusals;    /* for lack of rights, while the host seemed to have its own */
};

static uint32_t job_of(const struct event *event)
{
    return (uint32_t)event->job_id.value;
}

/* From Slurm 24.11, another thread makes the extern step's slurmstepd the user for a moment, just
 * as its exit hook runs. That may be over by the time that a call has failed for it. */
static bool was_locked_out(struct relay *relay)
{
    return errno == EACCES && text_is(relay->event.step, "extern") &&
           (geteuid() != getuid() || relay->refusals++ == 0);
}

static void open_folder(struct relay *relay, const char *spool)
{
    struct error error;
    for (;; poll(NULL, 0, RETRY_PAUSE_MS)) {
        relay->folder =
            rendezvous_open(spool, relay->host->node, (uid_t)relay->event.slurm_uid.value, &error);
        if (relay->folder >= 0 || !was_locked_out(relay) || !deadline_is_awaited(&relay->event))
            return;
    }
}

static int connect_to(int folder, uint32_t job_id, const char *suffix, pid_t *recorder)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    struct sockaddr_un address = rendezvous_address(folder, job_id, suffix);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0) {
        *recorder = (pid_t)rendezvous_peer(fd).value;
        return fd;
    }
    int saved_errno = errno;
    close(fd);
    errno = saved_errno;
    return -1;
}

bool relay_post(int socket, const struct event *event)
{
    struct encoder message = {0};
    event_encode(&message, event);
    bool sent = !message.failed && send(socket, message.out.bytes, message.out.length,
                                        MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
    free(message.out.bytes);
    return sent;
}

static enum outcome await_reply(struct relay *relay, int socket)
{
    struct pollfd readable = {.fd = socket, .events = POLLIN};
    int ready = 0;
    do
        ready = poll(&readable, 1, ms_until(relay->event.deadline.value));
    while (ready < 0 && errno == EINTR);
    if (ready <= 0)
        return TIMED_OUT;

    char reply[REPLY_MAX_BYTES + 1] = {0};
    if (recv(socket, reply, REPLY_MAX_BYTES, MSG_DONTWAIT) <= 0)
        return CRASHED;
    if (reply[0] == REPLY_AGAIN)
        return TRY_AGAIN;
    if (reply[0] == REPLY_NO_EXEC) {
        relay->start_error = (unsigned char)reply[1];
        return NOT_STARTED;
    }
    char *rest = NULL;
    for (char *line = strtok_r(reply + 1, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        warning_add(relay->log, "%s", line);
    return RELAYED;
}

/* An event from the middle of a step starts a recorder only in place of one that died. */
static bool may_launch(const struct event *event, int connect_error)
{
    int64_t kind = event->kind.value;
    return connect_error == ECONNREFUSED || kind == EVENT_PROLOG || kind == EVENT_STEP_BEGIN ||
           kind == EVENT_JOB_END;
}

static enum outcome attempt(struct relay *relay)
{
    relay->recorder = 0;
    int socket = connect_to(relay->folder, job_of(&relay->event), SUFFIX_SOCKET, &relay->recorder);
    if (socket < 0 && (errno == EAGAIN || was_locked_out(relay)))
        return TRY_AGAIN;
    if (socket < 0 && !may_launch(&relay->event, errno))
        return NO_LISTENER;
    if (socket < 0)
        socket = launch_recorder(relay->host, relay->folder, job_of(&relay->event));
    if (socket < 0) {
        relay->start_error = errno;
        return NOT_STARTED;
    }
    enum outcome outcome = relay_post(socket, &relay->event) ? await_reply(relay, socket) : CRASHED;
    close(socket);
    launch_tidy(0);
    return outcome;
}

static enum outcome persist(struct relay *relay)
{
    int crashes = 0;
    for (;; poll(NULL, 0, RETRY_PAUSE_MS)) {
        enum outcome outcome = attempt(relay);
        crashes += outcome == CRASHED;
        bool may_work_next_time =
            outcome == TRY_AGAIN || (outcome == CRASHED && crashes < MAX_CRASHES);
        if (!may_work_next_time)
            return outcome;
        if (!deadline_is_awaited(&relay->event))
            return TIMED_OUT;
    }
}

/* False if it was there already. */
static bool leave_marker(const struct relay *relay, const char *suffix)
{
    int fd = openat(relay->folder, job_file(job_of(&relay->event), suffix).name,
                    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno != EEXIST;
    close(fd);
    return true;
}

/* Hundreds of a job's steps can find the recorder late at once, and only the first says so. */
static void report_failure(const struct relay *relay, enum outcome outcome)
{
    const char *consequence = "the job is not affected, but its capture may be incomplete";
    if (!leave_marker(relay, SUFFIX_WARNED))
        return;
    if (outcome == NOT_STARTED)
        warning_add(relay->log, "cannot run %s: %s; %s", launch_path(),
                    strerror(relay->start_error), consequence);
    else
        warning_add(relay->log, "%s %s; %s", launch_path(),
                    outcome == CRASHED ? "keeps crashing" : "did not answer in time", consequence);
}

static void mark_late(const struct relay *relay, bool told)
{
    int fd = openat(relay->folder, job_file(job_of(&relay->event), SUFFIX_LATE).name,
                    O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    if (!told && relay->event.kind.value == EVENT_STEP_END && ftruncate(fd, 1) < 0)
        warning_add(relay->log, "cannot note a missed step: %s", strerror(errno));
    close(fd);
}

/* The expired deadline tells the recorder that the hooks have stopped waiting for it. */
static void post_without_waiting(struct relay *relay)
{
    relay->event.deadline = known_int(0);
    int socket = connect_to(relay->folder, job_of(&relay->event), SUFFIX_SOCKET, &relay->recorder);
    if (socket < 0 || !relay_post(socket, &relay->event))
        mark_late(relay, false);
    if (socket >= 0)
        close(socket);
}

static void relay_early(struct relay *relay)
{
    if (relay->folder < 0)
        return;
    if (job_file_exists(relay->folder, job_of(&relay->event), SUFFIX_LATE)) {
        post_without_waiting(relay);
        return;
    }
    enum outcome outcome = persist(relay);
    if (outcome == RELAYED || outcome == NO_LISTENER)
        return;
    report_failure(relay, outcome);
    mark_late(relay, outcome == TIMED_OUT);
}

/* No hook follows the last. A recorder that is stuck by then is replaced by one that finishes the
 * capture from the spool, in its own time. */
static void replace_recorder(struct relay *relay)
{
    if (relay->recorder <= 0 || kill(relay->recorder, SIGKILL) < 0)
        return;
    int socket = launch_recorder(relay->host, -1, job_of(&relay->event));
    if (socket < 0)
        return;
    relay->event.deadline = known_int(0);
    relay_post(socket, &relay->event);
    close(socket);
    launch_tidy(DETACH_MS);
}

static void relay_last(struct relay *relay)
{
    uint32_t job_id = job_of(&relay->event);
    enum outcome outcome = persist(relay);
    if (outcome != RELAYED) {
        report_failure(relay, outcome);
        /* State is left for the replacement, or else for the backlog. */
        bool has_state = job_file_exists(relay->folder, job_id, SUFFIX_STATE);
        if (has_state)
            leave_marker(relay, SUFFIX_OVER);
        if (outcome == TIMED_OUT)
            replace_recorder(relay);
        if (!has_state) {
            job_file_remove(relay->folder, job_id, SUFFIX_SOCKET);
            job_file_remove(relay->folder, job_id, SUFFIX_LOOK);
            job_file_remove(relay->folder, job_id, SUFFIX_LATE);
        }
    }
    job_file_remove(relay->folder, job_id, SUFFIX_WARNED);
}

struct candidate {
    const struct pilot *pilot;
    uid_t uid;
};

static bool is_listed_by_name(const void *argument)
{
    const struct candidate *candidate = argument;
    const struct passwd *user = getpwuid(candidate->uid);
    return user && list_has(candidate->pilot->users, user->pw_name);
}

/* A step's environment is its user's, so only the prolog and the epilog are told more than the uid.
 * Under RunInJob the extern step stands for the prolog, and a name service may hang. */
static bool is_in_pilot(const struct pilot *pilot, const struct event *event)
{
    bool is_slurmds = !event->step;
    if (pilot->is_closed ||
        !pilot_has_partitions(pilot, is_slurmds ? getenv("SLURM_JOB_PARTITION") : NULL))
        return false;
    if (pilot_has_user(pilot, event->uid.value, is_slurmds ? getenv("SLURM_JOB_USER") : NULL))
        return true;
    struct candidate candidate = {pilot, (uid_t)event->uid.value};
    return PROLOG_RUNS_IN_JOB && event->kind.value == EVENT_STEP_BEGIN &&
           text_is(event->step, "extern") &&
           child_run(&(struct child_work){.run = is_listed_by_name, .argument = &candidate}, NULL,
                     event->deadline.value) == CHILD_SUCCEEDED;
}

/* This carries the prolog's decision to the steps, and a job through a change of the pilot. */
static bool has_begun(const struct relay *relay)
{
    uint32_t job_id = job_of(&relay->event);
    return relay->event.had_recorder.known ||
           job_file_exists(relay->folder, job_id, SUFFIX_STATE) ||
           job_file_exists(relay->folder, job_id, SUFFIX_LATE);
}

void relay_event(struct event event, const struct host *host, const struct warnings *log)
{
    struct settings settings;
    settings_parse(&settings, (size_t)host->word_count, host->words, NULL);
    event.deadline = known_int(deadline_for_hook(&settings, (enum event_kind)event.kind.value));
    struct relay relay = {.event = event, .host = host, .log = log};
    open_folder(&relay, settings.spool);
    if (job_file_exists(relay.folder, job_of(&event), SUFFIX_SOCKET))
        relay.event.had_recorder = known_int(1);
    bool is_wanted = is_in_pilot(&settings.pilot, &event) || has_begun(&relay);
    /* With no recorder to do so, the job's last hook logs what is wrong with the settings. */
    if (!is_wanted && settings.pilot.is_closed && event.kind.value == EVENT_JOB_END)
        settings_parse(&settings, (size_t)host->word_count, host->words, log);
    if (is_wanted && event.kind.value == EVENT_JOB_END)
        relay_last(&relay);
    else if (is_wanted)
        relay_early(&relay);
    if (relay.folder >= 0)
        close(relay.folder);
}

int relay_connect(const struct event *event, const struct host *host, const char *suffix)
{
    struct settings settings;
    struct error error;
    settings_parse(&settings, (size_t)host->word_count, host->words, NULL);
    int folder = rendezvous_open(settings.spool, host->node, (uid_t)event->slurm_uid.value, &error);
    if (folder < 0)
        return -1;
    pid_t recorder = 0;
    int socket = connect_to(folder, job_of(event), suffix, &recorder);
    close(folder);
    return socket;
}
