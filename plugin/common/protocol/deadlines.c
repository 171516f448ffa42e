/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/common/protocol/deadlines.h"

/* Of deadline=. The tenth that is left covers the hooks' own work. */
#define EARLY_HOOK_PERCENT 20
#define LAST_HOOK_PERCENT 70
/* At a job's end, this is a part of the last hook's wait. */
#define NAMING_PERCENT 20

/* Slurm forgets a job five minutes after its end (MinJobAge), so the longest pause is well under
 * that. */
#define SHORTEST_RETRY_MS MS_PER_SEC
#define LONGEST_RETRY_MS (60 * MS_PER_SEC)

static int64_t percent_of(int64_t span_ms, int percent)
{
    return span_ms * percent / 100;
}

int64_t deadline_for_hook(const struct settings *settings, enum event_kind kind)
{
    int percent = kind == EVENT_JOB_END ? LAST_HOOK_PERCENT : EARLY_HOOK_PERCENT;
    return now_ms() + percent_of(settings->deadline_s * MS_PER_SEC, percent);
}

int64_t deadline_naming_ms(const struct settings *settings)
{
    return percent_of(settings->deadline_s * MS_PER_SEC, NAMING_PERCENT);
}

bool deadline_is_awaited(const struct event *event)
{
    return ms_until(event->deadline.value) > 0;
}

/* The reply must be on its way, and the spool trimmed, before the hook gives up. */
struct closing_deadlines deadlines_for_closing(int64_t deadline)
{
    int64_t now = now_ms(), left_ms = ms_until(deadline);
    return (struct closing_deadlines){
        .start_answer = now + percent_of(left_ms, 25),
        .end_answer = now + percent_of(left_ms, 50),
        .log_end = now + percent_of(left_ms, 58),
        .parts = now + percent_of(left_ms, 65),
        .receipt = now + percent_of(left_ms, 73),
        .reply = now + percent_of(left_ms, 85),
        .log_end_patience_ms = percent_of(left_ms, 20),
    };
}

int64_t deadline_retry_pause_ms(int64_t waited_ms)
{
    return min(max(waited_ms / 4, SHORTEST_RETRY_MS), LONGEST_RETRY_MS);
}
