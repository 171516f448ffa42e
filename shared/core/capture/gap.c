/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/gap.h"

const char *const gap_words[GAP_COUNT + 1] = {
    [GAP_NONE] = "",
    [GAP_RECORDER_LATE] = "recorder-late",
    [GAP_EVENT_LOST] = "event-lost",
    [GAP_STATE_LOST] = "state-lost",
    [GAP_NO_SPOOL] = "no-spool",
    [GAP_STEP_UNSEEN] = "step-unseen",
    [GAP_COUNTERS_GONE] = "counters-gone",
    [GAP_TOO_MANY_STEPS] = "too-many-steps",
    [GAP_TOO_MANY_PROCESSES] = "too-many-processes",
    [GAP_UNREADABLE] = "unreadable",
    [GAP_PID_NAMESPACE] = "pid-namespace",
    [GAP_UPGRADE] = "upgrade",
    [GAP_RECORDER_DIED] = "recorder-died",
    [GAP_CONTAINER] = "container",
};

const char *gap_reason(enum gap gap)
{
    static const char *const reasons[GAP_COUNT] = {
        [GAP_RECORDER_LATE] = "measuring began late",
        [GAP_EVENT_LOST] = "a step came and went unnoticed",
        [GAP_STATE_LOST] = "earlier measurements were lost",
        [GAP_NO_SPOOL] = "the node had nowhere to keep its measurements",
        [GAP_STEP_UNSEEN] = "the job's script ran unnoticed",
        [GAP_COUNTERS_GONE] = "a step's counters were removed before their last reading",
        [GAP_TOO_MANY_STEPS] = "too many steps ran at once",
        [GAP_TOO_MANY_PROCESSES] = "too many processes ran at once",
        [GAP_UNREADABLE] = "a process could not be read",
        [GAP_PID_NAMESPACE] = "a step's processes were hidden in a namespace",
        [GAP_UPGRADE] = "sreceipt was upgraded while the job ran",
        [GAP_RECORDER_DIED] = "measuring stopped for part of the run",
        [GAP_CONTAINER] = "Docker runs its containers outside the job",
    };
    return reasons[gap];
}
