/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/usage.h"

#include <ctype.h>

#include "shared/core/slurm/exit_status.h"
#include "shared/core/util/base.h"
#include "shared/core/util/units.h"

struct points timeline_points(const struct timeline *timeline, enum series series)
{
    struct points points = {0};
    for (const char *at = timeline->series[series]; at && points.count < TIMELINE_MAX_POINTS;) {
        maybe_int point = units_take_count(&at);
        if (*at && *at != ',')
            return (struct points){0};
        points.items[points.count++] = point;
        points.largest = maybe_max(points.largest, point);
        at = *at ? at + 1 : NULL;
    }
    return points;
}

bool usage_is_measured(const struct node_usage *usage)
{
    return usage->cpu_us.known || usage->mem_peak_bytes.known || usage->read_bytes.known ||
           usage->write_bytes.known;
}

bool gpu_was_idle(const struct gpu_usage *gpu)
{
    return int_or(gpu->watched_s, 0) > 0 && int_or(gpu->util_permille, 1) == 0 &&
           int_or(gpu->idle_s, 0) >= gpu->watched_s.value;
}

/* docs/gpus.md says how these follow from NVIDIA's catalogue. */
static const struct xid_fault {
    int64_t xid;
    bool stops_all_slices;
    const char *meaning;
} xid_faults[] = {
    {48, false, "an uncorrectable memory error"},
    {54, true, "a loose power cable"},
    {62, true, "a controller that halted"},
    {64, false, "bad memory that it could not set aside"},
    {74, false, "an NVLink error"},
    {GPU_XID_LOST, true, "a loss of contact with its node"},
    {94, false, "an uncorrectable memory error"},
    {95, true, "an uncorrectable memory error"},
    {110, true, "a security fault in its hardware"},
    {119, true, "firmware that did not answer"},
    {120, true, "an error in its firmware"},
    {136, false, "a link that did not come up"},
    {140, true, "an uncorrectable memory error"},
    {143, true, "a failure to start"},
    {158, true, "a fatal timeout"},
};

static struct xid_fault xid_fault_of(maybe_int xid)
{
    for (size_t i = 0; i < COUNT_OF(xid_faults); i++)
        if (int_or(xid, 0) == xid_faults[i].xid)
            return xid_faults[i];
    return (struct xid_fault){0};
}

const char *gpu_xid_fault(maybe_int xid)
{
    return xid_fault_of(xid).meaning;
}

bool gpu_xid_stops_all_slices(maybe_int xid)
{
    return xid_fault_of(xid).stops_all_slices;
}

maybe_int gpu_graver_xid(maybe_int earlier, maybe_int later)
{
    return !earlier.known || (gpu_xid_fault(later) && !gpu_xid_fault(earlier)) ? later : earlier;
}

bool gpu_has_fault(const struct gpu_usage *gpu)
{
    return int_or(gpu->ecc_uncorrected, 0) > 0 || gpu_xid_fault(gpu->xid);
}

struct termination termination_of(maybe_int code, maybe_int signal)
{
    struct termination status = {int_or(code, 0), int_or(signal, 0)};
    if (!status.signal && status.code > EXIT_SIGNAL_BASE &&
        status.code <= EXIT_SIGNAL_BASE + SIGNAL_LAST)
        status.signal = status.code - EXIT_SIGNAL_BASE;
    return status;
}

bool termination_was_told_to_stop(struct termination status)
{
    return status.signal == SIGNAL_TERM || status.signal == SIGNAL_KILL ||
           status.signal == SIGNAL_INT;
}

bool step_is_numbered(const struct step_usage *step)
{
    return isdigit((unsigned char)*step->id);
}

bool step_has_erred(const struct step_usage *step)
{
    struct termination status = termination_of(step->exit_code, step->exit_signal);
    return step_is_numbered(step) && (status.code || status.signal) &&
           !termination_was_told_to_stop(status);
}

bool program_was_killed(const struct program_usage *program)
{
    int64_t signal = int_or(program->exit_signal, 0);
    return int_or(program->oom_kills, 0) || (signal && signal != SIGNAL_TERM);
}

/* When one rank fails its launcher stops the others, whose ending must not hide the first's. */
static int severity(maybe_int code, maybe_int signal)
{
    if (int_or(signal, 0))
        return signal.value == SIGNAL_TERM ? 2 : 4;
    return int_or(code, 0) ? 3 : code.known;
}

void program_keep_worse_ending(struct program_usage *program, maybe_int code, maybe_int signal)
{
    int worse = severity(code, signal) - severity(program->exit_code, program->exit_signal);
    if (worse > 0 || (!worse && code.value > program->exit_code.value)) {
        program->exit_code = code;
        program->exit_signal = signal;
    }
}
