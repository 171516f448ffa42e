/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/user/deliver/receipt.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/common/protocol/deadlines.h"
#include "plugin/common/protocol/locks.h"
#include "plugin/user/deliver/gather.h"
#include "plugin/user/deliver/job_log.h"
#include "shared/core/util/child.h"
#include "shared/user/diagnose/log_file.h"
#include "shared/user/diagnose/log_quote.h"
#include "shared/user/history/captures.h"
#include "shared/user/receipt/receipt.h"
#include "shared/user/run/work.h"
#include "shared/user/store/write.h"

struct draft {
    const struct task *task;
    const struct run *run; /* as far as this node knows it */
};

/* It quotes the log, so the caller holds a slot for that. */
static void print_receipt(FILE *out, const struct task *task, const struct run *run,
                          struct history_view history)
{
    struct arena arena = {0};
    struct run quoted = *run;
    log_quote(&quoted, &arena);
    receipt_write_for_log(out, &quoted, &task->settings.policy, history);
    arena_free(&arena);
}

/* The publisher may stand in a long queue, so root is waited for only if the user needs its help.
 */
static bool enter_store(struct user_folder *folder, const struct task *task)
{
    int locks = task->order.gather_locks, store = -1;
    struct error error;
    for (int tries = 0; tries < 2; tries++) {
        if ((tries && !order_await_store(task->order.store_socket, &store)) ||
            !locks_queue(locks, SLOT_USERS_GATHERING, geteuid()) ||
            !locks_queue(locks, SLOT_STORE, geteuid()))
            return false;
        if (store_enter(folder, task->settings.store, store, &error))
            return true;
        locks_release(locks);
    }
    return false;
}

static bool print_with_store(const void *argument)
{
    const struct draft *draft = argument;
    const struct task *task = draft->task;
    struct user_folder folder;
    if (!enter_store(&folder, task))
        return false;
    struct work_history history = {0};
    history_load_for_run(&history, folder.fd, geteuid(), draft->run);
    const struct run *run = gather_parts(task, draft->run, folder.fd);
    locks_release(task->order.gather_locks);
    if (!locks_queue(task->order.gather_locks, SLOT_USERS_LOG, geteuid()))
        return false;
    print_receipt(stdout, task, run, history_before(&history, draft->run));
    history_free(&history);
    return true;
}

/* The receipt with the run's history and other nodes, from a child, so that a store that hangs
 * costs only those. A slow store gets longer, since no hook then waits. For the caller to free. */
static char *draft_with_store(const struct task *task, const struct run *run)
{
    const struct order *order = &task->order;
    struct work work;
    work_of_run(&work, run);
    if (!task->settings.store || (!work_recurs(&work) && !run->missing_count))
        return NULL;
    answer_send(STDOUT_FILENO, &(struct answer){.receipt_awaits_store = true});
    int64_t deadline = task->started_at + order->receipt_wait_ms;
    if (!run->missing_count)
        deadline = min(deadline, now_ms() + HISTORY_MS);
    struct child child;
    child_start(&child, &(struct child_work){print_with_store, &(struct draft){task, run},
                                             .keep = {order->store_socket, order->gather_locks}});
    locks_close(order->gather_locks);
    if (!child_wait(&child, deadline) && locks_find_store_slow(order->log_locks, geteuid()))
        child_wait(&child, task->started_at + LATE_PARTS_MS + HISTORY_MS);
    char *text = child.succeeded && child.output.length ? strdup(child.output.bytes) : NULL;
    child_discard(&child);
    return text;
}

static char *draft_alone(const struct task *task, const struct run *run)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (out) {
        struct work work;
        work_of_run(&work, run);
        bool has_history = task->settings.store && work_recurs(&work);
        print_receipt(out, task, run, (struct history_view){.is_partial = has_history});
        fclose(out);
    }
    return text;
}

static struct result write_receipt(const struct task *task, const struct run *run)
{
    char *text = draft_with_store(task, run);
    struct result result = {RESULT_NO_SLOT, 0};
    if (locks_queue(task->order.log_locks, SLOT_USERS_LOG, geteuid())) {
        text = text ? text : draft_alone(task, run);
        bool written = text && job_log_write(&task->order, text);
        result = written ? (struct result){RESULT_DONE, 0} : (struct result){RESULT_FAILED, errno};
        locks_release(task->order.log_locks);
    }
    free(text);
    return result;
}

/* False if the run's ending leaves nothing open, or the log tells nothing or cannot be read. */
static bool find_cause(struct logged_cause *found, const struct job_log *log, const struct run *run)
{
    int fd = job_log_open_to_read(log);
    if (fd < 0)
        return false;
    *found = log_find_cause(fd, log->size_at_start, run);
    close(fd);
    return found->line_offset.known || found->last_offset.known || found->progress.done.known ||
           found->copies.known;
}

bool receipt_deliver(const void *argument)
{
    const struct task *task = argument;
    struct arena arena = {0};
    const struct run *run = gather_own_run(&arena, task, &task->capture);
    struct answer learnt = {0};
    if (run && !task->order.log.cause.line_offset.known &&
        !task->order.log.cause.last_offset.known &&
        locks_queue(task->order.log_locks, SLOT_USERS_LOG, geteuid())) {
        learnt.has_cause = find_cause(&learnt.cause, &task->order.log, run);
        locks_release(task->order.log_locks);
    }
    /* The recorder has it first, for the capture that waits in the spool. */
    if (learnt.has_cause)
        answer_send(STDOUT_FILENO, &learnt);
    answer_send(child_output_fd(), &learnt);
    if (learnt.has_cause) {
        task_last_snapshot(task)->logged_cause = learnt.cause;
        run = gather_own_run(&arena, task, &task->capture);
    }
    struct result result = {RESULT_DONE, 0};
    if (task->order.log.report != REPORT_OFF)
        result = run ? write_receipt(task, run) : (struct result){RESULT_FAILED, ENOMEM};
    answer_send(STDOUT_FILENO, &(struct answer){.receipt = result});
    arena_free(&arena);
    return true;
}
