/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/gpu/watch.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "shared/core/util/clock.h"

/* NVML can take long to start on a node whose GPUs were asleep, and a new sampler would only begin
 * that wait again. So a silent one is reported well before it is replaced. */
#define REPORT_SILENCE_MS 15000
#define REPLACE_SILENT_MS 60000
#define FIRST_PAUSE_MS 2000
#define MAX_DOUBLINGS 8

static int64_t doubled_for_failures(const struct gpu_watch *watch, int64_t ms)
{
    return ms << min(watch->failures, MAX_DOUBLINGS);
}

static void pause_watch(struct gpu_watch *watch)
{
    watch->phase = GPU_WATCH_PAUSED;
    watch->retry_at = now_ms() + doubled_for_failures(watch, FIRST_PAUSE_MS);
    watch->failures++;
}

static void start_sampler(struct gpu_watch *watch)
{
    child_discard(&watch->sampler);
    watch->phase = GPU_WATCH_SAMPLING;
    watch->heard_at = now_ms();
    if (!child_start(&watch->sampler, &(struct child_work){gpu_sample_forever, &watch->assignment,
                                                           .keep = {watch->assignment.slot_fd}}))
        pause_watch(watch);
}

void gpu_watch_start(struct gpu_watch *watch, const struct gpu_assignment *assignment)
{
    *watch = (struct gpu_watch){.assignment = *assignment, .sampler = watch->sampler};
    xid_log_open(&watch->xids, assignment->settings->sysfs);
    start_sampler(watch);
}

static void add_to_timeline(struct timeline_track *timeline, int64_t origin_ms,
                            const struct gpu_message *message)
{
    const struct gpu_sample *sample = &message->sample;
    struct span span = {sample->from_ms - origin_ms, sample->to_ms - origin_ms};
    if (span.to == span.from)
        return;
    if (sample->reading.mem_bytes.known)
        timeline_track_add(timeline, SERIES_GPU_MEM_PEAK, span, sample->reading.mem_bytes.value);
    if (message->mean_util_permille.known)
        timeline_track_add(timeline, SERIES_GPU, span,
                           message->mean_util_permille.value * (span.to - span.from));
}

static void check_silence(struct gpu_watch *watch, const struct warnings *warnings)
{
    int64_t interval_ms = watch->assignment.settings->interval_s * MS_PER_SEC;
    int64_t overdue_ms = now_ms() - watch->heard_at - interval_ms;
    if (overdue_ms > REPORT_SILENCE_MS)
        warning_add(warnings, "GPU use is not measured while the driver does not answer");
    if (overdue_ms > doubled_for_failures(watch, REPLACE_SILENT_MS)) {
        kill(watch->sampler.pid, SIGKILL);
        pause_watch(watch);
    }
}

static void check_exit(struct gpu_watch *watch, const struct warnings *warnings)
{
    if (!child_wait(&watch->sampler, 0))
        return;
    if (watch->sampler.succeeded) {
        gpu_watch_stop(watch, 0);
        return;
    }
    /* A sampler that gave up has said why, and only a job's first warning is logged. */
    warning_add(warnings, "GPU use is not measured for now: the driver crashed its reader");
    pause_watch(watch);
}

void gpu_watch_collect(struct gpu_watch *watch, struct gpu_tally *tally,
                       struct timeline_track *timeline, int64_t origin_ms,
                       const struct warnings *warnings)
{
    if (watch->phase == GPU_WATCH_PAUSED && now_ms() >= watch->retry_at &&
        child_wait(&watch->sampler, 0))
        start_sampler(watch);
    bool is_sampling = watch->phase == GPU_WATCH_SAMPLING;
    struct gpu_message message;
    ssize_t got = 0;
    while (is_sampling &&
           (got = read(watch->sampler.fd, &message, sizeof message)) == sizeof message) {
        watch->heard_at = now_ms();
        switch (message.kind) {
        case GPU_MESSAGE_SAMPLE:
            if (watch->job_is_suspended)
                break;
            gpu_tally_add(tally, &message.sample);
            add_to_timeline(timeline, origin_ms, &message);
            watch->xids.sources[message.sample.identity.index.value] = message.sample.source;
            watch->knows_devices |= message.ends_round;
            break;
        case GPU_MESSAGE_ERROR:
            warning_add(warnings, "GPU use is not measured: %s", message.text);
            break;
        case GPU_MESSAGE_CLUSTER_TYPES:
            memcpy(tally->cluster_types, message.text, sizeof tally->cluster_types);
            break;
        case GPU_MESSAGE_NOT_ALLOCATED:
            *tally = (struct gpu_tally){.is_refuted = true};
            break;
        }
    }
    if (watch->knows_devices)
        xid_log_collect(&watch->xids, tally);
    if (got < 0)
        check_silence(watch, warnings);
    else if (is_sampling)
        check_exit(watch, warnings);
}

/* The kernel has closed a process's devices by the time that it can be reaped. */
bool gpu_watch_stop(struct gpu_watch *watch, int64_t deadline)
{
    if (watch->sampler.pid)
        kill(watch->sampler.pid, SIGKILL);
    bool closed = child_wait(&watch->sampler, deadline);
    if (closed)
        child_discard(&watch->sampler);
    if (watch->phase != GPU_WATCH_OFF && watch->assignment.slot_fd >= 0)
        close(watch->assignment.slot_fd);
    kernel_log_close(&watch->xids.messages);
    *watch = (struct gpu_watch){.sampler = watch->sampler};
    return closed;
}

/* A round that comes this much late is still taken for the whole time since the one before. */
#define MAX_DELAY_MS 10000

_Static_assert(sizeof(struct gpu_message) <= PIPE_BUF, "a message must arrive whole");

static bool send_message(const struct gpu_message *message)
{
    return write(STDOUT_FILENO, message, sizeof *message) == sizeof *message;
}

static void send_text(enum gpu_message_kind kind, const char *text)
{
    struct gpu_message message = {.kind = kind};
    snprintf(message.text, sizeof message.text, "%.*s", (int)sizeof message.text - 1, text);
    send_message(&message);
}

/* False if nobody listens any more. */
static bool sample_round(struct gpu_targets *targets, int64_t interval_ms)
{
    int64_t sum_permille = 0, measured = 0;
    for (size_t i = 0; i < targets->count; i++) {
        gpu_target_sample(&targets->items[i], interval_ms + MAX_DELAY_MS);
        struct gpu_message message = {GPU_MESSAGE_SAMPLE, .sample = targets->items[i].sample};
        sum_permille += int_or(message.sample.util_permille, 0);
        measured += message.sample.util_permille.known;
        message.ends_round = i + 1 == targets->count;
        if (message.ends_round && measured)
            message.mean_util_permille = known_int(sum_permille / measured);
        if (!send_message(&message))
            return false;
    }
    return true;
}

static bool any_is_read(const struct gpu_targets *targets)
{
    for (size_t i = 0; i < targets->count; i++)
        if (targets->items[i].is_read)
            return true;
    return false;
}

bool gpu_sample_forever(const void *assignment)
{
    static struct gpu_targets targets;
    const struct gpu_assignment *assigned = assignment;
    int64_t interval_ms = assigned->settings->interval_s * MS_PER_SEC;
    struct error error = {""};
    enum gpu_opening opening = gpu_targets_open(&targets, assigned, &error);
    if (opening == GPUS_NOT_ALLOCATED)
        return send_message(&(struct gpu_message){.kind = GPU_MESSAGE_NOT_ALLOCATED});
    if (*error.text)
        send_text(GPU_MESSAGE_ERROR, error.text);
    if (opening == GPUS_FAILED)
        return false;
    if (*targets.cluster_types)
        send_text(GPU_MESSAGE_CLUSTER_TYPES, targets.cluster_types);

    /* The first round names the devices, even if none of them is read. */
    bool heard = sample_round(&targets, interval_ms);
    while (heard && any_is_read(&targets)) {
        poll(NULL, 0, (int)interval_ms);
        heard = sample_round(&targets, interval_ms);
    }
    return heard;
}
