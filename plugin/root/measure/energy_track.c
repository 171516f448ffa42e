/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/measure/energy_track.h"

#include <unistd.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/clock.h"

/* The shortest counters hold 65 kJ, which is a minute at the most that a package could draw. */
#define READ_EVERY_MS 20000
#define UJ_PER_MJ 1000

static void start_interval(struct energy_track *track, maybe_int busy_us)
{
    track->read_at = now_ms();
    track->node_busy_us = busy_us;
    track->mem_samples = 0;
}

void energy_track_begin(struct energy_track *track, const char *sysfs, const struct meter *meter)
{
    rapl_open(&track->rapl, sysfs);
    if (!track->rapl.count)
        return;
    track->sysfs = sysfs;
    track->shared_cpu_us = meter->state.charted[FIGURE_CPU];
    start_interval(track, node_cpu_time().busy_us);
}

void energy_track_note(struct energy_track *track, const struct meter *meter)
{
    double bytes = meter->step_count ? (double)memory_kinds_sum(&meter->state.memory.latest) : 0;
    track->mem_bytes += (bytes - track->mem_bytes) / (double)++track->mem_samples;
}

int64_t energy_track_due_at(const struct energy_track *track)
{
    return track->sysfs ? track->read_at + READ_EVERY_MS : NEVER;
}

static int64_t part_of(int64_t energy_uj, double part, int64_t whole)
{
    if (whole <= 0)
        return 0;
    return part >= (double)whole ? energy_uj : (int64_t)((double)energy_uj * part / (double)whole);
}

/* The job's CPU time can be learnt late. What exceeds the node's then goes to the next interval. */
static maybe_int take_share(struct energy_track *track, const struct meter *meter,
                            struct rapl_energy energy, maybe_int busy_us)
{
    maybe_int used_bytes = energy.memory_uj ? node_used_memory_bytes() : known_int(0);
    if (!busy_us.known || !track->node_busy_us.known || !used_bytes.known)
        return UNKNOWN_INT;
    int64_t node_us = max(0, busy_us.value - track->node_busy_us.value);
    int64_t job_us = max(0, min(meter->state.charted[FIGURE_CPU] - track->shared_cpu_us, node_us));
    track->shared_cpu_us += job_us;
    double job_bytes = meter->step_count || track->mem_samples ? track->mem_bytes : 0;
    return known_int(part_of(energy.packages_uj, (double)job_us, node_us) +
                     part_of(energy.memory_uj, job_bytes, used_bytes.value));
}

void energy_track_read(struct energy_track *track, const struct meter *meter)
{
    if (!track->sysfs)
        return;
    int64_t elapsed_ms = now_ms() - track->read_at;
    struct rapl_energy energy = rapl_read(&track->rapl, track->sysfs, elapsed_ms);
    maybe_int busy_us = node_cpu_time().busy_us;
    maybe_int share_uj = take_share(track, meter, energy, busy_us);
    if (energy.is_known) {
        track->totals.watched_ms += elapsed_ms;
        track->totals.node_uj += energy.packages_uj + energy.memory_uj;
        track->totals.share_uj += share_uj.value;
        track->totals.share_is_unknown |= !share_uj.known;
    }
    start_interval(track, busy_us);
}

void energy_track_end(struct energy_track *track, const struct meter *meter)
{
    energy_track_read(track, meter);
    track->sysfs = NULL;
}

struct energy_usage energy_track_usage(const struct energy_track *track)
{
    const struct energy_totals *totals = &track->totals;
    if (!totals->node_uj)
        return (struct energy_usage){0};
    return (struct energy_usage){
        .node_mj = known_int(totals->node_uj / UJ_PER_MJ),
        .share_mj =
            totals->share_is_unknown ? UNKNOWN_INT : known_int(totals->share_uj / UJ_PER_MJ),
        .watched_s = known_int((totals->watched_ms + MS_PER_SEC / 2) / MS_PER_SEC),
        .node_cpus = known_int(max(0, sysconf(_SC_NPROCESSORS_ONLN))),
    };
}

static const struct member totals_members[] = {
    MEMBER(struct energy_totals, watched_ms),
    MEMBER(struct energy_totals, node_uj),
    MEMBER(struct energy_totals, share_uj),
    MEMBER(struct energy_totals, share_is_unknown),
};
const struct members energy_totals_members = {totals_members, COUNT_OF(totals_members)};
