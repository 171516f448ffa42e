/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/recorder/looks.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "plugin/common/protocol/rendezvous.h"
#include "plugin/root/job/compose.h"
#include "shared/core/util/clock.h"

/* Answers are this far apart, and take no more than a hundredth of the recorder's time. */
#define MIN_PAUSE_MS 250
#define PAUSE_PER_COST 100
#define MARK_EVERY_MS 30000
#define WINDOW_MS 45000

void looks_open(struct looks *looks, const struct job *job, const struct node *node)
{
    looks_close(looks);
    if (!node->settings.looks)
        return;
    struct sockaddr_un address = rendezvous_address(node->spool, job->facts.id, SUFFIX_LOOK);
    looks->listener = rendezvous_listen(&address);
    looks->is_open = looks->listener >= 0;
}

void looks_close(struct looks *looks)
{
    looks_hang_up(looks);
    if (looks->is_open)
        close(looks->listener);
    for (size_t i = 0; i < LOOK_MARKS; i++)
        free(looks->marks[i].capture);
    *looks = (struct looks){0};
}

static void drop(struct looks *looks, size_t index)
{
    close(looks->sockets[index]);
    looks->sockets[index] = looks->sockets[--looks->count];
    looks->has_asked[index] = looks->has_asked[looks->count];
}

void looks_hang_up(struct looks *looks)
{
    while (looks->count)
        drop(looks, 0);
}

/* One that has asked is not heard again until it has its answer. */
void looks_watch(const struct looks *looks, struct pollfd watched[LOOKS_WATCHED])
{
    for (size_t i = 0; i < LOOKS_AT_ONCE; i++)
        watched[i] = (struct pollfd){
            i < looks->count && !looks->has_asked[i] ? looks->sockets[i] : -1, POLLIN, 0};
    watched[LOOKS_AT_ONCE] = (struct pollfd){looks->is_open ? looks->listener : -1, POLLIN, 0};
}

void looks_take(struct looks *looks, struct job *job, const struct pollfd watched[LOOKS_WATCHED])
{
    for (size_t i = looks->count; i-- > 0;) {
        if (!watched[i].revents)
            continue;
        looks->has_asked[i] = true;
        if (recv(looks->sockets[i], &(char){0}, 1, 0) <= 0)
            drop(looks, i);
    }
    if (!watched[LOOKS_AT_ONCE].revents)
        return;
    /* cppcheck-suppress nullPointer ; accept4 does take NULL for the address */
    int socket = accept4(looks->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket < 0)
        return;
    job->facts.looks = known_int(min(job->facts.looks.value + 1, INT32_MAX));
    if (looks->count == LOOKS_AT_ONCE) {
        close(socket);
        return;
    }
    looks->has_asked[looks->count] = true;
    looks->sockets[looks->count++] = socket;
}

static char *capture_of_now(const struct job *job, const struct node *node)
{
    time_t now = now_epoch();
    return compose(
        job, node,
        &(struct moment){.kind = SNAPSHOT_CHECKPOINT, .now = now, .next_due_at = known_int(now)});
}

/* Only just after a scan do the programs' figures agree with the totals. */
void looks_mark(struct looks *looks, const struct job *job, const struct node *node)
{
    const struct meter_state *state = &job->meter.state;
    if (state->scanned_at != state->sampled_at ||
        state->sampled_at - looks->marks[0].at < MARK_EVERY_MS)
        return;
    free(looks->marks[LOOK_MARKS - 1].capture);
    memmove(looks->marks + 1, looks->marks, sizeof looks->marks - sizeof *looks->marks);
    looks->marks[0] = (struct look_mark){capture_of_now(job, node), state->sampled_at};
}

int64_t looks_due_at(const struct looks *looks)
{
    for (size_t i = 0; i < looks->count; i++)
        if (looks->has_asked[i])
            return looks->may_answer_at;
    return NEVER;
}

/* A mark that was never made stands for the run's start. */
static char *earlier_capture(const struct looks *looks, int64_t now)
{
    size_t i = 0;
    while (i < LOOK_MARKS - 1 && now - looks->marks[i].at < WINDOW_MS)
        i++;
    return looks->marks[i].capture;
}

void looks_answer(struct looks *looks, const struct job *job, const struct node *node,
                  int64_t began_us)
{
    char *earlier = earlier_capture(looks, job->meter.state.sampled_at);
    char *latest = capture_of_now(job, node);
    struct iovec both[] = {{earlier, earlier ? strlen(earlier) : 0},
                           {latest, latest ? strlen(latest) : 0}};
    struct msghdr answer = {.msg_iov = both, .msg_iovlen = COUNT_OF(both)};
    for (size_t i = looks->count; i-- > 0;) {
        bool has_asked = looks->has_asked[i];
        looks->has_asked[i] = false;
        if (has_asked && (!latest || sendmsg(looks->sockets[i], &answer, MSG_NOSIGNAL) < 0))
            drop(looks, i);
    }
    free(latest);
    /* The scans for a watch put off the regular ones, after which a mark would be made. */
    looks_mark(looks, job, node);
    int64_t cost_us = clock_us(CLOCK_THREAD_CPUTIME_ID) - began_us;
    looks->may_answer_at = now_ms() + max(MIN_PAUSE_MS, cost_us * PAUSE_PER_COST / 1000);
}
