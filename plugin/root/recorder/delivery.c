/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/recorder/delivery.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/common/protocol/locks.h"
#include "shared/core/capture/keys.h"
#include "shared/core/slurm/conf_file.h"
#include "shared/core/store/owners.h"

#define ANSWER_MAX_BYTES 4096
#define FIXED_ARGUMENTS 4
#define LOOK_EVERY_MS 500

struct launch {
    const struct delivery *delivery;
    int store_socket;
};

static int inherited(int fd)
{
    return fd > 0 && fcntl(fd, F_SETFD, 0) == 0 ? fd : 0;
}

static void add_log(struct order *order, const struct delivery_request *request)
{
    const struct job_facts *facts = &request->job->facts;
    const struct closing_deadlines *deadlines = request->log_deadlines;
    order->node = request->node->name;
    order->job_id = facts->id;
    order->array_job_id = facts->array_job_id;
    order->array_task_id = facts->array_task_id;
    order->first_seen = facts->first_seen;
    order->log = facts->log;
    order->naming_wait_ms = min(order->naming_wait_ms, ms_until(deadlines->log_end) / 2);
    order->log_wait_ms =
        min(ms_until(deadlines->log_end), order->naming_wait_ms + deadlines->log_end_patience_ms);
    order->parts_wait_ms = ms_until(deadlines->parts);
    order->receipt_wait_ms = ms_until(deadlines->receipt);
    order->log_locks = inherited(locks_open(request->node->spool));
    order->gather_locks = inherited(locks_open(request->node->spool));
}

static bool become_program(const void *argument)
{
    const struct launch *launch = argument;
    const struct delivery_request *request = &launch->delivery->request;
    const struct node *node = request->node;
    struct order order = {.capture = request->capture,
                          .store_socket = inherited(launch->store_socket),
                          .store_locks = inherited(launch->delivery->store_locks)};
    if (strstr(request->capture, "\n" KEY_RAW_SAMPLES "=")) {
        order.naming_wait_ms = deadline_naming_ms(&node->settings);
        order.naming_locks = inherited(locks_open(node->spool));
    }
    if (request->log_deadlines)
        add_log(&order, request);
    struct encoder encoder = {0};
    keyed_write_message(&encoder, order_members, &order);

    struct conf_path program = conf_file_beside(node->program, DELIVER_PROGRAM);
    char uid[16], gid[16];
    snprintf(uid, sizeof uid, "%u", request->uid);
    snprintf(gid, sizeof gid, "%u", request->gid);
    const char *groups = request->job ? request->job->groups : NULL;
    const char *arguments[FIXED_ARGUMENTS + NODE_MAX_WORDS + 1] = {program.text, uid, gid,
                                                                   groups ? groups : ""};
    for (size_t i = 0; node->words && node->words[i] && i < NODE_MAX_WORDS; i++)
        arguments[FIXED_ARGUMENTS + i] = node->words[i];
    if (!encoder.failed && child_set_input(encoder.out.bytes, encoder.out.length))
        execv(program.text, (char *const *)arguments);
    _exit(CHILD_NOT_RUN);
}

void delivery_start(struct delivery *delivery, const struct delivery_request *request)
{
    delivery_discard(delivery);
    delivery->request = *request;
    int ends[2];
    if (!request->capture || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    delivery->store_socket = ends[0];
    delivery->store_locks = locks_open(request->node->spool);
    struct child_work work = {become_program, &(struct launch){delivery, ends[1]},
                              .max_output_bytes = ANSWER_MAX_BYTES,
                              .keep = {request->node->spool, ends[1], delivery->store_locks}};
    child_start(&delivery->program, &work);
    close(ends[1]);
}

static void note_owner(int store, const struct job_facts *facts)
{
    owners_note(store, facts->id, facts->uid);
    if (int_or(facts->array_job_id, facts->id) != facts->id)
        owners_note(store, facts->array_job_id.value, facts->uid);
}

/* The slots are taken on a descriptor that the program shares, so they pass to it. */
static bool prepare_store(const void *argument)
{
    const struct delivery *delivery = argument;
    const struct delivery_request *request = &delivery->request;
    const char *path = request->node->settings.store;
    if (!locks_queue(delivery->store_locks, SLOT_USERS_STORE, request->uid) ||
        !locks_queue(delivery->store_locks, SLOT_STORE, request->uid))
        return false;
    int store = path ? store_prepare(path, request->uid) : -1;
    if (store >= 0 && request->notes_owner)
        note_owner(store, &request->job->facts);
    return order_grant_store(delivery->store_socket, store);
}

static void close_store_ends(struct delivery *delivery)
{
    if (delivery->store_socket)
        close(delivery->store_socket);
    locks_close(delivery->store_locks);
    delivery->store_socket = delivery->store_locks = 0;
}

void delivery_open_store(struct delivery *delivery)
{
    if (delivery->store_socket && delivery->program.pid)
        child_start(&delivery->preparer,
                    &(struct child_work){prepare_store, delivery,
                                         .keep = {delivery->store_socket, delivery->store_locks}});
    close_store_ends(delivery);
}

/* Its user can stop the program, which would then keep its slots and ignore its alarm. So one that
 * is found stopped is killed. False at `deadline`. */
static bool hear_more(struct delivery *delivery, int64_t deadline)
{
    struct child *program = &delivery->program;
    siginfo_t stop = {0};
    bool is_heard = child_listen(program, min(deadline, now_ms() + LOOK_EVERY_MS));
    if (!is_heard && waitid(P_PID, (id_t)program->pid, &stop, WSTOPPED | WNOHANG) == 0 &&
        stop.si_pid)
        kill(program->pid, SIGKILL);
    answer_read(&delivery->answer, &program->output);
    return is_heard || ms_until(deadline) > 0;
}

bool delivery_await_store(struct delivery *delivery, int64_t deadline)
{
    child_wait(&delivery->preparer, deadline);
    while (delivery->program.pid && !delivery->answer.store.outcome)
        if (!hear_more(delivery, deadline))
            return false;
    return true;
}

bool delivery_await_receipt(struct delivery *delivery, bool is_slow, int64_t deadline)
{
    const struct answer *answer = &delivery->answer;
    while (delivery->program.pid && !answer->receipt.outcome)
        if ((is_slow && answer->receipt_awaits_store) || !hear_more(delivery, deadline))
            return false;
    return true;
}

bool delivery_await_end(struct delivery *delivery, int64_t deadline)
{
    child_wait(&delivery->preparer, deadline);
    while (delivery->program.pid)
        if (!hear_more(delivery, deadline))
            return false;
    return true;
}

bool delivery_has_published(const struct delivery *delivery)
{
    return delivery->answer.store.outcome == RESULT_DONE;
}

struct error delivery_failure(const struct delivery *delivery, struct result result)
{
    const struct child *program = &delivery->program;
    const char *store = delivery->request.node->settings.store;
    struct error why;
    if (result.outcome == RESULT_FAILED)
        error_set(&why, "%s", strerror(result.error));
    else if (result.outcome == RESULT_NO_FOLDER && !store)
        error_set(&why, "no store= is set");
    else if (result.outcome == RESULT_NO_FOLDER)
        error_set(&why, "%s/%u: %s", store, delivery->request.uid,
                  result.error == EPERM ? "it belongs to another user" : strerror(result.error));
    else if (result.outcome == RESULT_NO_SLOT)
        error_set(&why, "too many writers are stuck in it");
    else if (program->pid)
        error_set(&why, "it does not answer");
    else if (program->exit_status == CHILD_NOT_RUN)
        error_set(&why, "sreceipt-deliver does not run");
    else
        error_set(&why, "sreceipt-deliver failed");
    return why;
}

void delivery_discard(struct delivery *delivery)
{
    child_discard(&delivery->preparer);
    child_discard(&delivery->program);
    close_store_ends(delivery);
    *delivery = (struct delivery){0};
}
