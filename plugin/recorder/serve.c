/* The recorder's socket and its loop. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdalign.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/job/events.h"
#include "plugin/os/clock.h"
#include "plugin/protocol/log.h"
#include "plugin/protocol/rendezvous.h"
#include "plugin/recorder/backlog.h"
#include "plugin/recorder/recorder.h"
#include "plugin/spool/state.h"

#define MAX_CONNECTIONS 128
/* A recorder that is stuck for this long is ended by its alarm; the next hook starts another. */
#define WATCHDOG_S 120
/* With nothing to measure it leaves, and the next hook brings it back from the spool. */
#define DORMANT_AFTER_SCRIPT_MS (600 * MS_PER_SEC)
#define DORMANT_AFTER_MS (SEC_PER_DAY * MS_PER_SEC)

enum {
    WATCH_LISTENER,
    WATCH_QUERY,
    WATCH_PUBLISHER,
    WATCH_BACKLOG,
    FIRST_CONNECTION
};

struct server {
    struct recorder *recorder;
    struct pollfd watched[FIRST_CONNECTION + MAX_CONNECTIONS];
    size_t count;
    bool ended;
};

static int listen_for(const struct node *node, uint32_t job_id)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    struct sockaddr_un address = rendezvous_address(node->spool, job_id);
    unlinkat(node->spool, job_file(job_id, SUFFIX_SOCKET).name, 0);
    if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    close(fd);
    return -1;
}

/* Tells the hooks that waiting is worth while again. */
static void catch_up(struct recorder *recorder)
{
    struct job_file marker = job_file(recorder->job.facts.id, SUFFIX_LATE);
    struct stat status;
    if (fstatat(recorder->node.spool, marker.name, &status, 0) == 0) {
        if (status.st_size > 0)
            meter_note_gap(&recorder->job.meter, GAP_EVENT_LOST);
        unlinkat(recorder->node.spool, marker.name, 0);
    }
}

static void begin_another_run(struct recorder *recorder, const struct event *event)
{
    uint32_t job_id = recorder->job.facts.id;
    uint64_t saves = recorder->job.saves;
    backlog_abandon(&recorder->job, &recorder->node);
    job_begin(&recorder->job, job_id, (uid_t)event->uid.value, (gid_t)event->gid.value);
    recorder->job.saves = saves;
    child_discard(&recorder->query);
    child_discard(&recorder->backlog);
    gpus_stop(&recorder->gpus, 0);
    recorder->asked = recorder->announced = false;
    recorder->publish_at = recorder->checkpoint_gap_ms = 0;
}

/* Takes over `socket`. */
static void handle(struct server *server, const struct event *event, int socket)
{
    struct recorder *recorder = server->recorder;
    bool awaited = ms_until(event->deadline.value) > 0, last = event->kind.value == EVENT_JOB_END;
    if (event->kind.value != EVENT_BATCH_LOG) {
        if (event_starts_another_run(&recorder->job, event))
            begin_another_run(recorder, event);
        if (!awaited || last || recorder->listener < 0)
            catch_up(recorder);
    }
    event_apply(&recorder->job, &recorder->node, event);
    if (last) {
        server->ended = true;
        recorder_finish(recorder, event, socket);
        return;
    }
    recorder_react(recorder, event);
    if (recorder->listener < 0) {
        recorder->listener = listen_for(&recorder->node, recorder->job.facts.id);
        server->ended = recorder->listener < 0;
    }
    log_reply(socket, awaited);
    close(socket);
}

/* The batch script's process keeps its connection after it has become the user, who may be able
 * to take it over. All that it may say is where the log is, which is then opened as that user. */
static bool is_allowed(const struct event *event, struct msghdr *header)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(header);
    struct ucred sender = {.uid = (uid_t)-1};
    if (control && control->cmsg_type == SCM_CREDENTIALS)
        memcpy(&sender, CMSG_DATA(control), sizeof sender);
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
    if (length > 0 && event_decode(&event, message, (size_t)length) && is_allowed(&event, &header))
        handle(server, &event, socket);
    else
        close(socket);
    return true;
}

static void take_events(struct server *server)
{
    size_t kept = FIRST_CONNECTION;
    for (size_t i = FIRST_CONNECTION; i < server->count && !server->ended; i++)
        if (!server->watched[i].revents || !receive(server, server->watched[i].fd))
            server->watched[kept++] = server->watched[i];
    server->count = kept;
    if (server->ended || !server->watched[WATCH_LISTENER].revents)
        return;
    /* cppcheck-suppress nullPointer ; accept4 does take NULL for the address */
    int socket = accept4(server->recorder->listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket >= 0 && !receive(server, socket))
        server->watched[server->count++] = (struct pollfd){.fd = socket, .events = POLLIN};
}

static struct pollfd watch_child(const struct child *child)
{
    return (struct pollfd){.fd = child->pid ? child->fd : -1, .events = POLLIN};
}

static int64_t dormant_at(const struct recorder *recorder)
{
    if (recorder->job.meter.step_count)
        return NEVER;
    bool script_ended = recorder->job.facts.batch_ended_at.known;
    return recorder->heard_at + (script_ended ? DORMANT_AFTER_SCRIPT_MS : DORMANT_AFTER_MS);
}

void recorder_serve(struct recorder *recorder, const struct event *first, int socket)
{
    static struct server server;
    server = (struct server){.recorder = recorder, .count = FIRST_CONNECTION};
    handle(&server, first, socket);
    while (!server.ended && ms_until(dormant_at(recorder)) > 0) {
        int wait_ms = ms_until(min(recorder_tick(recorder), dormant_at(recorder)));
        alarm((unsigned)(wait_ms / MS_PER_SEC + WATCHDOG_S));
        bool has_room = server.count < COUNT_OF(server.watched);
        server.watched[WATCH_LISTENER] =
            (struct pollfd){has_room ? recorder->listener : -1, POLLIN, 0};
        server.watched[WATCH_QUERY] = watch_child(&recorder->query);
        server.watched[WATCH_PUBLISHER] = watch_child(&recorder->publisher);
        server.watched[WATCH_BACKLOG] = watch_child(&recorder->backlog);
        if (poll(server.watched, server.count, wait_ms) > 0)
            take_events(&server);
    }
}
