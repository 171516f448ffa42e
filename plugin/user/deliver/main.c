/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sreceipt-deliver does all that is done for a user when a run is published; order.h has its
 * interface. This process publishes the capture. A child of it reads the log and writes the
 * receipt, so that either filesystem may hang without costing what goes to the other. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/common/protocol/deadlines.h"
#include "plugin/common/protocol/locks.h"
#include "plugin/user/deliver/receipt.h"
#include "shared/core/util/child.h"
#include "shared/user/history/captures.h"
#include "shared/user/naming/naming.h"

/* It runs outside the job's limits. These hold for each of its processes, of which two read what is
 * in the user's folder. */
#define MEMORY_LIMIT_BYTES (26 * MIB)
#define CPU_LIMIT_S 10

enum {
    ARG_UID = 1,
    ARG_GID,
    ARG_GROUPS,
    ARG_SETTINGS
};

/* A program that is started after the change of uid would be open to its user's debugger. */
static bool give_up_root(char *argv[])
{
    maybe_int uid = units_parse_count(argv[ARG_UID]), gid = units_parse_count(argv[ARG_GID]);
    gid_t *groups = calloc(strlen(argv[ARG_GROUPS]) / 2 + 1, sizeof *groups);
    struct identity user = {(uid_t)uid.value, (gid_t)gid.value, groups, 0};
    for (const char *at = argv[ARG_GROUPS]; groups && *at; at += *at != '\0') {
        maybe_int group = units_take_count(&at);
        if (group.known)
            groups[user.group_count++] = (gid_t)group.value;
    }
    bool is_done = uid.known && gid.known && privilege_drop(&user) &&
                   privilege_confine(MEMORY_LIMIT_BYTES, CPU_LIMIT_S);
    free(groups);
    return is_done;
}

static bool take_order(struct task *task)
{
    static struct buffer input;
    struct order *order = &task->order;
    if (!file_read(&input, STDIN_FILENO, MEMORY_LIMIT_BYTES) ||
        !keyed_read_message(input.bytes, input.length, order_members, order) || !order->capture)
        return false;
    capture_parse(&task->capture, &task->arena, order->capture, strlen(order->capture), "capture",
                  NULL);
    return task->capture.count > 0;
}

/* Whatever this program has learnt goes into the capture's text here. */
static bool rewrite_capture(struct task *task)
{
    static char *kept;
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return false;
    for (size_t i = 0; i < task->capture.count; i++) {
        task->capture.snapshots[i].banner = task->settings.banner;
        capture_write(out, &task->capture.snapshots[i]);
    }
    bool is_whole = !ferror(out);
    if (fclose(out) != 0 || !is_whole) {
        free(text);
        return false;
    }
    free(kept);
    task->order.capture = kept = text;
    return true;
}

static bool take_naming_slot(int locks)
{
    return locks_queue(locks, SLOT_USERS_NAMING, geteuid());
}

/* False if the capture's text still has the recorder's spots, which must not be stored. */
static bool name_functions(struct task *task)
{
    struct naming_limits limits = {task->started_at + task->order.naming_wait_ms, take_naming_slot,
                                   task->order.naming_locks};
    bool has_spots = false;
    for (size_t i = task->capture.count; i-- > 0;) {
        struct profile_text *profile = &task->capture.snapshots[i].usage.profile;
        has_spots |= profile->raw != NULL;
        profile_name(profile, &task->arena, limits);
    }
    locks_close(task->order.naming_locks);
    return !has_spots || rewrite_capture(task);
}

/* False if the log tells nothing, or has not by `deadline`. */
static bool take_cause(struct child *log_work, struct task *task, int64_t deadline)
{
    struct answer learnt = {0};
    child_listen(log_work, deadline);
    answer_read(&learnt, &log_work->output);
    if (!learnt.has_cause)
        return false;
    task_last_snapshot(task)->logged_cause = learnt.cause;
    return rewrite_capture(task);
}

static void start_log_work(struct child *child, struct task *task)
{
    const struct order *order = &task->order;
    child_start(child, &(struct child_work){
                           receipt_deliver, task, .shares_stdout = true,
                           .keep = {order->store_socket, order->log_locks, order->gather_locks}});
    locks_close(order->log_locks);
    locks_close(order->gather_locks);
    take_cause(child, task, task->started_at + order->log_wait_ms);
}

static struct result publish(const struct task *task)
{
    int store = -1;
    struct user_folder folder;
    struct error error;
    if (!order_await_store(task->order.store_socket, &store))
        return (struct result){RESULT_NO_SLOT, 0};
    if (!task->settings.store || !store_enter(&folder, task->settings.store, store, &error))
        return (struct result){RESULT_NO_FOLDER, errno};
    if (!history_publish_capture(&folder, &task->capture, task->order.capture,
                                 strlen(task->order.capture)))
        return (struct result){RESULT_FAILED, errno};
    return (struct result){RESULT_DONE, 0};
}

/* The capture does not wait long for a slow log, and is written again with what that tells. */
static void publish_late_cause(struct child *log_work, struct task *task)
{
    int locks = task->order.store_locks;
    if (log_work->pid && !log_work->output.length && take_cause(log_work, task, NEVER) &&
        locks_queue(locks, SLOT_USERS_STORE, geteuid()) &&
        locks_queue(locks, SLOT_STORE, geteuid()))
        publish(task);
    locks_release(locks);
}

int main(int argc, char *argv[])
{
    static struct task task;
    if (argc < ARG_SETTINGS) {
        fputs(DELIVER_PROGRAM " is run by sreceipt-recorder. See sreceipt-plugin(8).\n", stderr);
        return 2;
    }
    if (!give_up_root(argv))
        return EXIT_FAILURE;
    alarm(DELIVERY_LIMIT_S);
    task.started_at = now_ms();
    settings_parse(&task.settings, (size_t)argc - ARG_SETTINGS, argv + ARG_SETTINGS, NULL);
    if (!take_order(&task) || !name_functions(&task))
        return EXIT_FAILURE;

    struct child log_work = {0};
    if (*task.order.log.path)
        start_log_work(&log_work, &task);
    struct result published = publish(&task);
    locks_release(task.order.store_locks);
    answer_send(STDOUT_FILENO, &(struct answer){.store = published});
    if (published.outcome == RESULT_DONE)
        publish_late_cause(&log_work, &task);
    child_wait(&log_work, NEVER);
    child_discard(&log_work);
    return EXIT_SUCCESS;
}
