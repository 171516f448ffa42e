/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/recorder/serve.h"

#include <errno.h>
#include <poll.h>
#include <stdalign.h>
#include <sys/socket.h>
#include <unistd.h>

#include "plugin/common/protocol/deadlines.h"
#include "plugin/common/protocol/rendezvous.h"
#include "plugin/root/job/log.h"
#include "plugin/root/recorder/backlog.h"
#include "plugin/root/recorder/closing.h"
#include "plugin/root/recorder/intake.h"
#include "plugin/root/recorder/routine.h"

#define MAX_CONNECTIONS 128
/* Events that come together share one save, and none waits longer than this for it. */
#define BATCH_MS 20
#define EXIT_PAUSE_MS 20
/* With nothing to measure it leaves, and the next hook brings it back from the spool. */
#define DORMANT_AFTER_END_MS (600 * MS_PER_SEC)
#define DORMANT_AFTER_MS (SEC_PER_DAY * MS_PER_SEC)

enum {
    WATCH_LISTENER,
    WATCH_QUERY,
    WATCH_PUBLISHER,
    WATCH_BACKLOG,
    WATCH_LOOKS,
    FIRST_CONNECTION = WATCH_LOOKS + LOOKS_WATCHED
};

/* A hook whose event has been taken in, but not yet saved. */
struct unanswered {
    int socket;
    int64_t deadline;
};

struct server {
    struct recorder *recorder;
    struct pollfd watched[FIRST_CONNECTION + MAX_CONNECTIONS];
    size_t watched_count;
    struct unanswered batch[MAX_CONNECTIONS];
    size_t batch_count;
    int64_t batch_began_at;
    struct closing closing;
};

static bool is_serving(const struct server *server)
{
    return server->recorder->phase < RECORDER_CLOSING;
}

static void answer(int socket, int64_t deadline)
{
    log_reply(socket, ms_until(deadline) > 0);
    close(socket);
}

/* A hook that has its answer can rely on the next recorder to know of its event. */
static void commit_batch(struct server *server)
{
    if (server->batch_count)
        routine_save(server->recorder);
    for (size_t i = 0; i < server->batch_count; i++)
        answer(server->batch[i].socket, server->batch[i].deadline);
    server->batch_count = 0;
}

/* Takes over `socket`. */
static void handle(struct server *server, const struct event *event, int socket)
{
    if (event->kind.value == EVENT_JOB_END) {
        commit_batch(server);
        looks_close(&server->recorder->looks);
        intake_event(server->recorder, event);
        alarm((unsigned)(ms_until(event->deadline.value) / MS_PER_SEC) + CLOSING_LIMIT_S);
        closing_begin(&server->closing, server->recorder, event);
        answer(socket, event->deadline.value);
        return;
    }
    if (!server->batch_count)
        server->batch_began_at = now_ms();
    intake_event(server->recorder, event);
    /* The user's process does not get the messages for slurmd's log, whatever it claims. */
    int64_t deadline = event->kind.value == EVENT_BATCH_LOG ? 0 : event->deadline.value;
    server->batch[server->batch_count++] = (struct unanswered){socket, deadline};
    if (server->batch_count == COUNT_OF(server->batch) ||
        now_ms() - server->batch_began_at >= BATCH_MS)
        commit_batch(server);
}

/* The batch script's process keeps its connection after it has become the user, who may be able
 * to take it over. All that it may say is where the log is, which is then opened as that user. */
static bool check_sender(struct event *event, struct msghdr *header)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(header);
    struct ucred sender = {.uid = (uid_t)-1};
    if (control && control->cmsg_type == SCM_CREDENTIALS)
        memcpy(&sender, CMSG_DATA(control), sizeof sender);
    event->sender_pid = known_int(sender.pid);
    return sender.uid == geteuid() || event->kind.value == EVENT_BATCH_LOG;
}

/* False if the event has yet to come. */
static bool receive(struct server *server, int socket)
{
    static char message[EVENT_MAX_BYTES];
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr header = {
        .msg_iov = &(struct iovec){message, sizeof message},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    ssize_t length = recvmsg(socket, &header, MSG_DONTWAIT);
    if (length < 0 && errno == EAGAIN)
        return false;
    struct event event;
    if (length > 0 && event_decode(&event, message, (size_t)length) &&
        check_sender(&event, &header))
        handle(server, &event, socket);
    else
        close(socket);
    return true;
}

static bool has_room(const struct server *server)
{
    return server->watched_count < COUNT_OF(server->watched);
}

/* No more than a batch at a time, so that samples are not put off for long. */
static void accept_connections(struct server *server)
{
    for (size_t i = 0; i < MAX_CONNECTIONS && is_serving(server) && has_room(server); i++) {
        /* cppcheck-suppress nullPointer ; accept4 does take NULL for the address */
        int socket = accept4(server->recorder->listener, NULL, NULL, SOCK_CLOEXEC);
        if (socket < 0)
            return;
        if (!receive(server, socket))
            server->watched[server->watched_count++] = (struct pollfd){socket, POLLIN, 0};
    }
}

static void take_events(struct server *server)
{
    size_t kept = FIRST_CONNECTION;
    for (size_t i = FIRST_CONNECTION; i < server->watched_count; i++) {
        struct pollfd connection = server->watched[i];
        if (!is_serving(server) || !connection.revents || !receive(server, connection.fd))
            server->watched[kept++] = connection;
    }
    server->watched_count = kept;
    if (server->watched[WATCH_LISTENER].revents)
        accept_connections(server);
    commit_batch(server);
}

/* The pipe of a child that is exiting is always ready, so that child is looked at after a pause. */
static struct pollfd watch_child(const struct child *child, int *wait_ms)
{
    if (child->pid && child->is_exiting)
        *wait_ms = (int)min(*wait_ms, EXIT_PAUSE_MS);
    return (struct pollfd){.fd = child->pid && !child->is_exiting ? child->fd : -1,
                           .events = POLLIN};
}

static int64_t dormant_at(const struct recorder *recorder)
{
    if (recorder->listener < 0)
        return 0;
    if (recorder->job.meter.step_count)
        return NEVER;
    return recorder->heard_at +
           (job_may_be_over(&recorder->job) ? DORMANT_AFTER_END_MS : DORMANT_AFTER_MS);
}

static void await_events(struct server *server)
{
    struct recorder *recorder = server->recorder;
    int wait_ms = ms_until(min(routine_tick(recorder), dormant_at(recorder)));
    alarm((unsigned)(wait_ms / MS_PER_SEC + WATCHDOG_S));
    server->watched[WATCH_LISTENER] =
        (struct pollfd){has_room(server) ? recorder->listener : -1, POLLIN, 0};
    server->watched[WATCH_QUERY] = watch_child(&recorder->query, &wait_ms);
    server->watched[WATCH_PUBLISHER] = watch_child(&recorder->publisher.program, &wait_ms);
    server->watched[WATCH_BACKLOG] = watch_child(&recorder->backlog, &wait_ms);
    looks_watch(&recorder->looks, server->watched + WATCH_LOOKS);
    if (poll(server->watched, server->watched_count, wait_ms) <= 0)
        return;
    looks_take(&recorder->looks, &recorder->job, server->watched + WATCH_LOOKS);
    take_events(server);
}

/* A store that has just taken a capture is likely to take the others too. */
static void linger(struct server *server)
{
    struct recorder *recorder = server->recorder;
    for (size_t i = FIRST_CONNECTION; i < server->watched_count; i++)
        close(server->watched[i].fd);
    bool published = closing_linger(&server->closing);
    if (published && backlog_wait(&recorder->backlog, now_ms() + BACKLOG_PASS_MS)) {
        backlog_start(&recorder->backlog, &recorder->node);
        backlog_wait(&recorder->backlog, now_ms() + BACKLOG_PASS_MS);
    }
    child_discard(&recorder->backlog);
    log_flush(recorder->job.facts.id);
    backlog_stay(&recorder->node);
}

void serve(struct recorder *recorder, const struct event *first, int socket)
{
    static struct server server;
    server = (struct server){.recorder = recorder, .watched_count = FIRST_CONNECTION};
    intake_begin(recorder, first);
    handle(&server, first, socket);
    commit_batch(&server);
    while (is_serving(&server) && ms_until(dormant_at(recorder)) > 0)
        await_events(&server);
    if (recorder->phase == RECORDER_LINGERING)
        linger(&server);
    log_flush(recorder->job.facts.id);
}
