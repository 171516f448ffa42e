/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/recorder/store_pace.h"

#include <unistd.h>

#include "plugin/common/protocol/locks.h"
#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/base.h"
#include "shared/core/util/clock.h"

/* A call is slow if it spans two looks at the child. A sync of a local disk is up to three. */
#define LOOK_EVERY_MS 15
#define SLOW_CALLS 4
#define SLOW_WORK_MS (2 * LOOK_EVERY_MS * SLOW_CALLS)

bool store_is_known_slow(int spool, uid_t uid)
{
    int locks = locks_open(spool);
    bool is_slow = locks_find_store_slow(locks, uid);
    locks_close(locks);
    return is_slow;
}

struct store_pace store_pace_begin(int spool, uid_t uid)
{
    return (struct store_pace){
        .spool = spool,
        .uid = uid,
        .is_slow = store_is_known_slow(spool, uid),
        .mark = -1,
    };
}

void store_pace_end(struct store_pace *pace)
{
    if (pace->mark >= 0)
        close(pace->mark);
    pace->mark = -1;
}

static void mark_slow(struct store_pace *pace)
{
    pace->is_slow = true;
    if (pace->mark < 0)
        pace->mark = lock_slot_shared(pace->spool, SLOT_USERS_SLOW_STORE, pace->uid);
}

/* Tells one of the child's waits, as for a filesystem, from the next. Unknown while it runs or only
 * lacks a CPU. */
static maybe_int child_sleep_number(const struct child *child)
{
    struct sysfile file;
    if (!sysfile_read(&file, "/proc/%d/status", child->pid) || strstr(file.text, "\nState:\tR"))
        return UNKNOWN_INT;
    return sysfile_value(&file, "voluntary_ctxt_switches:");
}

static void watch_calls(struct store_pace *pace, struct delivery *delivery, int64_t deadline)
{
    int64_t previous = -1, counted = -1;
    int slow_calls = 0;
    do {
        if (delivery_await_store(delivery, min(deadline, now_ms() + LOOK_EVERY_MS)))
            return;
        const struct child *child =
            delivery->preparer.pid ? &delivery->preparer : &delivery->program;
        int64_t sleep = int_or(child_sleep_number(child), -1);
        if (sleep >= 0 && sleep == previous && sleep != counted) {
            counted = sleep;
            slow_calls++;
        }
        previous = sleep;
    } while (slow_calls < SLOW_CALLS && ms_until(deadline) > 0);
    mark_slow(pace);
}

/* One who was told that the store is slow keeps the mark alive only if its own work takes long,
 * with its wait for a slot. Counting calls in each of hundreds of recorders would cost too much. */
static void confirm(struct store_pace *pace, struct delivery *delivery, int64_t deadline)
{
    if (!delivery_await_store(delivery, min(deadline, now_ms() + SLOW_WORK_MS)))
        mark_slow(pace);
}

bool store_pace_wait(struct store_pace *pace, struct delivery *delivery, int64_t deadline)
{
    if (!pace->is_slow)
        watch_calls(pace, delivery, deadline);
    else if (pace->is_patient && pace->mark < 0)
        confirm(pace, delivery, deadline);
    bool has_ended = delivery_await_store(delivery, pace->is_patient ? deadline : 0);
    return has_ended || ms_until(deadline) == 0;
}
