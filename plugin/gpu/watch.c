#include "plugin/gpu/watch.h"

#include <unistd.h>

#include "plugin/os/clock.h"

/* NVML can take several seconds to start on a node whose GPUs were asleep. */
#define DRIVER_PATIENCE_MS 15000

static struct gpu_account *account_for(struct gpu_tally *tally, int64_t index)
{
    for (size_t i = 0; i < tally->count; i++)
        if (tally->accounts[i].usage.index.value == index)
            return &tally->accounts[i];
    if (tally->count == GPU_MAX_DEVICES)
        return NULL;
    tally->accounts[tally->count] = (struct gpu_account){.usage.index = known_int(index)};
    return &tally->accounts[tally->count++];
}

void gpu_watch_start(struct gpu_watch *watch, struct gpu_tally *tally,
                     const struct gpu_assignment *assignment)
{
    for (int64_t index = 0; assignment->node && index < GPU_MAX_DEVICES; index++)
        if (assignment->allocation.indices >> index & 1)
            account_for(tally, index);
    gpu_watch_stop(watch);
    watch->heard_at = now_ms();
    watch->patience_ms = DRIVER_PATIENCE_MS + assignment->settings->interval_s * MS_PER_SEC;
    if (assignment->settings->gpus && (assignment->slot_fd >= 0 || !assignment->node))
        child_start(&watch->sampler, gpu_sample_forever, assignment, assignment->slot_fd);
}

/* A device's first reading may still show the job before, so it only starts the clock. */
static void book(struct gpu_account *account, const struct gpu_sample *sample)
{
    struct gpu_usage before = account->usage;
    const struct gpu_reading *reading = &sample->reading;
    int64_t length = sample->to_ms - sample->from_ms;
    account->usage = sample->identity;
    if (sample->identity.sharing == GPU_SHARED) {
        *account = (struct gpu_account){.usage = sample->identity};
        return;
    }
    account->usage.mem_total_bytes = maybe_max(before.mem_total_bytes, reading->mem_total_bytes);
    account->usage.mem_peak_bytes =
        maybe_max(before.mem_peak_bytes, length ? reading->mem_bytes : UNKNOWN_INT);
    account->usage.energy_mj = maybe_add(before.energy_mj, sample->energy_mj);
    if (!reading->util_permille.known)
        return;
    account->watched_ms += length;
    account->idle_ms += reading->util_permille.value ? 0 : length;
    account->busy_permille_ms += min(reading->util_permille.value, 1000) * length;
}

static void chart(struct history *history, int64_t origin_ms, const struct gpu_sample *sample)
{
    struct span span = {sample->from_ms - origin_ms, sample->to_ms - origin_ms};
    if (span.to == span.from)
        return;
    if (sample->reading.mem_bytes.known)
        history_add(history, SERIES_GPU_MEM_PEAK, span, sample->reading.mem_bytes.value);
    if (sample->round_util_permille.known)
        history_add(history, SERIES_GPU, span,
                    sample->round_util_permille.value * (span.to - span.from));
}

void gpu_watch_collect(struct gpu_watch *watch, struct gpu_tally *tally, struct history *history,
                       int64_t origin_ms, const struct warnings *warnings)
{
    if (!watch->sampler.pid)
        return;
    struct gpu_sample sample;
    ssize_t got = 0;
    while ((got = read(watch->sampler.fd, &sample, sizeof sample)) == sizeof sample) {
        watch->heard_at = now_ms();
        struct gpu_account *account =
            sample.identity.index.known ? account_for(tally, sample.identity.index.value) : NULL;
        if (account) {
            book(account, &sample);
            chart(history, origin_ms, &sample);
        } else {
            warning_add(warnings, "GPU use is not measured: %s", sample.fault);
        }
    }
    if (got < 0 && now_ms() - watch->heard_at <= watch->patience_ms)
        return;
    warning_add(warnings, "GPU use is no longer measured: the driver %s",
                got < 0 ? "does not answer" : "crashed its reader");
    gpu_watch_stop(watch);
}

void gpu_watch_stop(struct gpu_watch *watch)
{
    child_discard(&watch->sampler);
}

/* Any work at all shows as more than nothing, however long the run. */
struct gpu_usage gpu_tally_usage(const struct gpu_tally *tally, size_t row)
{
    const struct gpu_account *account = &tally->accounts[row];
    struct gpu_usage usage = account->usage;
    if (account->watched_ms > 0) {
        int64_t mean = (account->busy_permille_ms + account->watched_ms / 2) / account->watched_ms;
        usage.watched_s = known_int((account->watched_ms + 500) / 1000);
        usage.idle_s = known_int((account->idle_ms + 500) / 1000);
        usage.util_permille = known_int(max(mean, account->busy_permille_ms > 0));
    }
    return usage;
}
