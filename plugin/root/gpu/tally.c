/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/gpu/tally.h"

#include "shared/core/util/clock.h"

/* Less than any program's context takes. */
#define OPENED_MIN_BYTES (32 * MIB)
/* The driver's own samples are at most this far apart. */
#define HISTORY_STEP_MS 1000

/* In thousandths. A kernel that waits for another rank never ends, keeps a few SMs busy, and moves
 * no data. */
#define SPIN_MIN_UTILISATION 990
#define SPIN_MAX_SM 350
#define SPIN_MAX_BANDWIDTH 10
#define SPIN_MAX_POWER 350
/* A program that is killed stops its kernels, and the driver then wipes its memory. */
#define DYING_MS 3000

/* Adds the row if it is new. NULL if there is no room for it. */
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

void gpu_tally_allocate(struct gpu_tally *tally, uint64_t indices)
{
    for (int64_t index = 0; index < GPU_MAX_DEVICES && !tally->is_refuted; index++)
        if (indices >> index & 1)
            account_for(tally, index);
}

static void add_to_mean(struct gpu_mean *mean, maybe_int permille, int64_t length_ms)
{
    if (!permille.known)
        return;
    mean->permille_ms += permille.value * length_ms;
    mean->ms += length_ms;
}

static void add_time_if(maybe_int *total_ms, maybe_int condition, int64_t length_ms)
{
    if (condition.known)
        *total_ms = maybe_add(*total_ms, known_int(condition.value ? length_ms : 0));
}

static maybe_int power_share_of(const struct gpu_sample *sample, int64_t length_ms)
{
    int64_t most_mj = int_or(sample->reading.power_limit_mw, 0) * length_ms / MS_PER_SEC;
    return sample->energy_mj.known && most_mj > 0
               ? known_int(sample->energy_mj.value * 1000 / most_mj)
               : UNKNOWN_INT;
}

/* Whether the device did more than idle or spin. One that was busy for a part of the time has
 * started or ended a kernel. */
static maybe_int did_work(const struct gpu_sample *sample, maybe_int power_permille)
{
    const struct gpu_reading *reading = &sample->reading;
    int64_t busy = sample->util_permille.value;
    bool got_on = (busy > 0 && busy < SPIN_MIN_UTILISATION) || int_or(reading->media_permille, 0) ||
                  int_or(reading->tensor_permille, 0) ||
                  int_or(reading->bandwidth_permille, 0) > SPIN_MAX_BANDWIDTH;
    if (reading->sm_permille.known)
        return known_int(got_on || reading->sm_permille.value > SPIN_MAX_SM);
    return power_permille.known ? known_int(got_on || power_permille.value > SPIN_MAX_POWER)
                                : UNKNOWN_INT;
}

/* Work ends a stall once it is clear that it was not the program's death. */
static void add_stall(struct gpu_account *account, bool worked, bool busy, int64_t length_ms)
{
    bool spun = busy && !worked;
    account->stirred_ms += worked ? length_ms : 0;
    if (account->stirred_ms > (spun ? 0 : DYING_MS)) {
        account->stalled_ms = account->spinning_ms = known_int(0);
        account->stirred_ms = 0;
    }
    add_time_if(&account->stalled_ms, known_int(!worked), length_ms);
    add_time_if(&account->spinning_ms, known_int(spun), length_ms);
}

static void add_activity(struct gpu_account *account, const struct gpu_sample *sample,
                         int64_t length_ms)
{
    const struct gpu_reading *reading = &sample->reading;
    maybe_int power_permille = power_share_of(sample, length_ms);
    add_to_mean(&account->sm, reading->sm_permille, length_ms);
    add_to_mean(&account->tensor, reading->tensor_permille, length_ms);
    add_to_mean(&account->bandwidth, reading->bandwidth_permille, length_ms);
    add_to_mean(&account->power, power_permille, length_ms);
    add_time_if(&account->power_capped_ms, reading->is_power_capped, length_ms);
    add_time_if(&account->throttled_ms, reading->is_throttled, length_ms);

    maybe_int worked = did_work(sample, power_permille);
    if (worked.known && sample->util_permille.known)
        add_stall(account, worked.value, sample->util_permille.value > 0, length_ms);
}

/* Where the driver lists no processes, memory that comes or goes shows that there was one. */
static void add_memory(struct gpu_account *account, const struct gpu_reading *reading)
{
    struct gpu_usage *usage = &account->usage;
    usage->mem_peak_bytes = maybe_max(usage->mem_peak_bytes, reading->mem_bytes);
    if (reading->processes.known)
        usage->opened = maybe_max(usage->opened, known_int(reading->processes.value > 0));
    if (usage->mem_peak_bytes.known &&
        usage->mem_peak_bytes.value - account->mem_least_bytes.value >= OPENED_MIN_BYTES)
        usage->opened = known_int(1);
}

static void add_counts(struct gpu_usage *usage, const struct gpu_sample *sample)
{
    usage->energy_mj = maybe_add(usage->energy_mj, sample->energy_mj);
    usage->ecc_corrected = maybe_add(usage->ecc_corrected, sample->ecc_corrected);
    usage->ecc_uncorrected = maybe_add(usage->ecc_uncorrected, sample->ecc_uncorrected);
    /* It may have left the bus before the job, or where the kernel's log cannot be read. */
    if (sample->reading.is_lost)
        usage->xid = gpu_graver_xid(usage->xid, known_int(GPU_XID_LOST));
}

static void rename_as(struct gpu_usage *usage, const struct gpu_usage *identity)
{
    memcpy(usage->uuid, identity->uuid, sizeof usage->uuid);
    memcpy(usage->model, identity->model, sizeof usage->model);
    memcpy(usage->source, identity->source, sizeof usage->source);
    usage->sharing = identity->sharing;
    usage->host_memory = identity->host_memory;
}

void gpu_tally_add(struct gpu_tally *tally, const struct gpu_sample *sample)
{
    struct gpu_account *account = account_for(tally, sample->identity.index.value);
    if (!account)
        return;
    /* What was measured before the device was known to be shared may be other jobs' too. */
    if (sample->identity.sharing == GPU_SHARED) {
        *account = (struct gpu_account){.usage = sample->identity};
        return;
    }
    const struct gpu_reading *reading = &sample->reading;
    struct gpu_usage *usage = &account->usage;
    int64_t length_ms = sample->to_ms - sample->from_ms;
    rename_as(usage, &sample->identity);
    add_counts(usage, sample);
    usage->mem_total_bytes = maybe_max(usage->mem_total_bytes, reading->mem_total_bytes);
    if (int_or(reading->mem_bytes, INT64_MAX) < int_or(account->mem_least_bytes, INT64_MAX))
        account->mem_least_bytes = reading->mem_bytes;
    /* A device's first reading may still show the job before, so it only starts the clock. */
    if (!length_ms)
        return;
    add_memory(account, reading);
    add_activity(account, sample, length_ms);
    if (!sample->util_permille.known)
        return;
    if (reading->sm_permille.known || reading->history_ms.known) {
        int64_t reach_ms =
            reading->sm_permille.known ? length_ms : reading->history_ms.value + HISTORY_STEP_MS;
        account->traced_ms = maybe_add(account->traced_ms, known_int(min(reach_ms, length_ms)));
    }
    account->watched_ms += length_ms;
    account->idle_ms += sample->util_permille.value ? 0 : length_ms;
    account->busy_permille_ms += sample->util_permille.value * length_ms;
    if (reading->media_permille.known)
        account->media_permille_ms = maybe_add(
            account->media_permille_ms, known_int(reading->media_permille.value * length_ms));
}

static int64_t divide_rounding(int64_t dividend, int64_t divisor)
{
    return (dividend + divisor / 2) / divisor;
}

/* Zero means that a device was never used, so any work at all is at least a thousandth. */
static maybe_int mean_permille(int64_t permille_ms, int64_t watched_ms)
{
    return known_int(permille_ms ? max(1, divide_rounding(permille_ms, watched_ms)) : 0);
}

static maybe_int mean_of(struct gpu_mean mean)
{
    return mean.ms > 0 ? known_int(min(1000, divide_rounding(mean.permille_ms, mean.ms)))
                       : UNKNOWN_INT;
}

static maybe_int seconds_of(maybe_int ms)
{
    return ms.known ? known_int(divide_rounding(ms.value, MS_PER_SEC)) : UNKNOWN_INT;
}

struct gpu_usage gpu_tally_usage(const struct gpu_tally *tally, size_t row)
{
    const struct gpu_account *account = &tally->accounts[row];
    struct gpu_usage usage = account->usage;
    usage.sm_permille = mean_of(account->sm);
    usage.tensor_permille = mean_of(account->tensor);
    usage.bandwidth_permille = mean_of(account->bandwidth);
    usage.power_permille = mean_of(account->power);
    usage.traced_s = seconds_of(account->traced_ms);
    usage.power_capped_s = seconds_of(account->power_capped_ms);
    usage.throttled_s = seconds_of(account->throttled_ms);
    usage.stalled_s = seconds_of(account->stalled_ms);
    usage.spinning_s = seconds_of(account->spinning_ms);
    if (account->watched_ms <= 0)
        return usage;
    usage.watched_s = known_int(divide_rounding(account->watched_ms, MS_PER_SEC));
    usage.idle_s = known_int(divide_rounding(account->idle_ms, MS_PER_SEC));
    usage.util_permille = mean_permille(account->busy_permille_ms, account->watched_ms);
    if (account->media_permille_ms.known)
        usage.media_permille = mean_permille(account->media_permille_ms.value, account->watched_ms);
    return usage;
}

static const struct member usage_members[] = {
    MEMBER(struct gpu_usage, index),           MEMBER(struct gpu_usage, uuid),
    MEMBER(struct gpu_usage, model),           MEMBER(struct gpu_usage, source),
    MEMBER(struct gpu_usage, sharing),         MEMBER(struct gpu_usage, mem_peak_bytes),
    MEMBER(struct gpu_usage, mem_total_bytes), MEMBER(struct gpu_usage, energy_mj),
    MEMBER(struct gpu_usage, host_memory),     MEMBER(struct gpu_usage, opened),
    MEMBER(struct gpu_usage, ecc_corrected),   MEMBER(struct gpu_usage, ecc_uncorrected),
    MEMBER(struct gpu_usage, xid_errors),      MEMBER(struct gpu_usage, xid),
};

static const struct member mean_members[] = {
    MEMBER(struct gpu_mean, permille_ms),
    MEMBER(struct gpu_mean, ms),
};

static const struct member account_members[] = {
    MEMBER_STRUCT(struct gpu_account, usage, usage_members),
    MEMBER(struct gpu_account, watched_ms),
    MEMBER(struct gpu_account, idle_ms),
    MEMBER(struct gpu_account, busy_permille_ms),
    MEMBER(struct gpu_account, media_permille_ms),
    MEMBER(struct gpu_account, mem_least_bytes),
    MEMBER_STRUCT(struct gpu_account, sm, mean_members),
    MEMBER_STRUCT(struct gpu_account, tensor, mean_members),
    MEMBER_STRUCT(struct gpu_account, bandwidth, mean_members),
    MEMBER_STRUCT(struct gpu_account, power, mean_members),
    MEMBER(struct gpu_account, traced_ms),
    MEMBER(struct gpu_account, power_capped_ms),
    MEMBER(struct gpu_account, throttled_ms),
    MEMBER(struct gpu_account, stalled_ms),
    MEMBER(struct gpu_account, spinning_ms),
    MEMBER(struct gpu_account, stirred_ms),
};

static const struct member tally_members[] = {
    MEMBER(struct gpu_tally, is_refuted),
    MEMBER(struct gpu_tally, cluster_types),
    MEMBER_COUNTED(struct gpu_tally, accounts, count, account_members),
};
const struct members gpu_tally_members = {tally_members, COUNT_OF(tally_members)};
