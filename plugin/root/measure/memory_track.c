/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/measure/memory_track.h"

#include <unistd.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/base.h"

/* The kernel's counters are batched by CPU, so a smaller difference may be noise. */
#define MIN_JUMP (8 * MIB)
/* The kernel charges a cgroup up to so many pages ahead on each CPU. */
#define CHARGE_BATCH_BYTES pages_to_bytes(64)

int64_t memory_kinds_sum(const struct memory_kinds *kinds)
{
    return kinds->heap + kinds->shared + kinds->kernel;
}

/* cgroup v1 has one number for all kernel memory. The threads' and page tables' part is need. So is
 * whatever exceeds all that the node's kernel could take back, such as a driver's pages. */
static int64_t unreclaimable_part(int64_t kernel_bytes, int64_t process_kernel_bytes)
{
    int64_t need = min(kernel_bytes, process_kernel_bytes);
    if (kernel_bytes - need < MIN_JUMP)
        return need;
    return max(need, kernel_bytes - int_or(node_reclaimable_slab_bytes(), kernel_bytes));
}

struct memory_reading memory_track_classify(const struct memory_track *track,
                                            struct memory_reading reading,
                                            int64_t process_kernel_bytes)
{
    int64_t need = unreclaimable_part(reading.kernel_or_cache, process_kernel_bytes);
    reading.kinds.kernel += need;
    reading.cache += reading.kernel_or_cache - need;
    /* Counts that were read while memory moved do not disagree twice running. */
    int64_t lasting = min(reading.kernel_or_noise, track->last_kernel_or_noise);
    if (lasting > MIN_JUMP)
        reading.kinds.kernel += lasting;
    /* What is charged ahead is in the kernel's peak, but is given back like cache. */
    int64_t ahead = reading.total - memory_kinds_sum(&reading.kinds) - reading.cache;
    if (ahead > MIN_JUMP && ahead <= sysconf(_SC_NPROCESSORS_ONLN) * CHARGE_BATCH_BYTES)
        reading.cache += ahead;
    return reading;
}

/* With the kernel's own records of it. */
static int64_t cache_from(int64_t io_bytes)
{
    return io_bytes + io_bytes / 8;
}

/* While memory moves, the kernel's counts disagree with its total. The difference may be cache, but
 * only as far as there has been I/O to fill it. */
static int64_t cache_of(const struct memory_reading *reading, int64_t io_bytes)
{
    int64_t rest = reading->total - memory_kinds_sum(&reading->kinds);
    return max(reading->cache, min(rest, cache_from(io_bytes)));
}

static int64_t peak_without_cache(const struct memory_track *track,
                                  const struct memory_reading *reading, int64_t io_bytes)
{
    if (reading->kernel_peak.value <= track->last_kernel_peak)
        return 0;
    return reading->kernel_peak.value - max(track->last_cache, cache_of(reading, io_bytes));
}

bool memory_track_has_jump(const struct memory_track *track, const struct memory_reading *reading)
{
    return peak_without_cache(track, reading, track->last_io_bytes) >
           max(track->working_peak.value, memory_kinds_sum(&reading->kinds)) + MIN_JUMP;
}

/* Nothing tells the kinds of a peak between two samples. It is taken to have had the shared and
 * kernel memory of the fuller one, and heap for the rest. */
static void note_unsampled_peak(struct memory_track *track, int64_t bytes)
{
    if (track->working_peak.known && bytes <= track->working_peak.value)
        return;
    int64_t shared = min(bytes, max(track->previous.shared, track->latest.shared));
    int64_t kernel = min(bytes - shared, max(track->previous.kernel, track->latest.kernel));
    track->working_peak = known_int(bytes);
    track->at_peak = (struct memory_kinds){bytes - shared - kernel, shared, kernel};
}

/* A sample that comes near a peak says more of its kinds than a guess did. */
static void note_sampled_peak(struct memory_track *track, const struct memory_kinds *kinds)
{
    int64_t working = memory_kinds_sum(kinds), peak = max(working, track->working_peak.value);
    track->working_peak = known_int(peak);
    if (peak - working > min(MIN_JUMP, peak / 16))
        return;
    track->at_peak = *kinds;
    track->at_peak.heap += peak - working;
}

int64_t memory_track_add(struct memory_track *track, const struct memory_reading *reading,
                         int64_t io_bytes)
{
    if (!reading->is_known)
        return 0;
    /* Cache may have come and gone in the interval. I/O is read after memory, so some of what the
     * last sample counted may belong to this interval too. */
    int64_t spike = 0;
    if (memory_track_has_jump(track, reading))
        spike = peak_without_cache(track, reading, io_bytes) -
                cache_from(io_bytes - track->earlier_io_bytes);
    track->previous = track->latest;
    track->latest = reading->kinds;
    int64_t working = memory_kinds_sum(&reading->kinds);
    note_sampled_peak(track, &reading->kinds);
    note_unsampled_peak(track, spike);
    memory_track_raise_mapped(track, reading->mapped);
    track->kernel_peak = maybe_max(track->kernel_peak, reading->kernel_peak);
    if (track->kernel_peak.known)
        track->kernel_peak = maybe_max(track->kernel_peak, track->working_peak);
    track->last_kernel_peak = reading->kernel_peak.value;
    track->last_cache = cache_of(reading, io_bytes);
    track->last_kernel_or_noise = reading->kernel_or_noise;
    track->earlier_io_bytes = track->last_io_bytes;
    track->last_io_bytes = io_bytes;
    return max(working, spike);
}

/* A process also counts pages that it shares with the rest of the node. */
void memory_track_raise(struct memory_track *track, int64_t bytes)
{
    note_unsampled_peak(track, min(max(bytes, 0), int_or(track->kernel_peak, INT64_MAX)));
}

int64_t memory_track_room_for_heap(const struct memory_track *track)
{
    int64_t mapped_in = max(0, track->last_cache - cache_from(track->last_io_bytes));
    return track->kernel_peak.known ? max(0, track->kernel_peak.value - mapped_in) : INT64_MAX;
}

void memory_track_raise_mapped(struct memory_track *track, int64_t bytes)
{
    track->mapped_peak = maybe_max(track->mapped_peak, known_int(bytes));
}

void memory_track_report(const struct memory_track *track, maybe_int figures[FIGURE_COUNT])
{
    if (!track->working_peak.known)
        return;
    figures[FIGURE_MEM_PEAK] = track->working_peak;
    figures[FIGURE_MEM_PEAK_WITH_CACHE] = track->kernel_peak;
    figures[FIGURE_MEM_MAPPED] = track->mapped_peak;
    figures[FIGURE_MEM_HEAP] = known_int(track->at_peak.heap);
    figures[FIGURE_MEM_SHARED] = known_int(track->at_peak.shared);
    figures[FIGURE_MEM_KERNEL] = known_int(track->at_peak.kernel);
}

/* A peak can stop this short of a limit that was met. */
#define CHARGE_SLACK max(2 * MIB, CHARGE_BATCH_BYTES)

static bool has_reached(maybe_int peak, maybe_int limit)
{
    return peak.known && limit.known && peak.value >= limit.value - CHARGE_SLACK;
}

/* Unknown if neither was full: then the node itself ran out. Without the kernel's peaks, the lower
 * limit is the likelier. */
static maybe_int limit_met(const struct cgroup_place *place, maybe_int own_limit,
                           maybe_int job_limit, maybe_int own_peak)
{
    if (!own_peak.known)
        return own_limit.known ? own_limit : job_limit;
    if (has_reached(own_peak, own_limit))
        return own_limit;
    maybe_int job_peak = cgroup_reader_for(place)->memory(place->job_memory).kernel_peak;
    return has_reached(job_peak, job_limit) ? job_limit : UNKNOWN_INT;
}

int64_t memory_limit_check(const struct cgroup_place *place, struct step_usage *usage,
                           struct memory_track *memory)
{
    const struct cgroup_reader *reader = cgroup_reader_for(place);
    maybe_int before = usage->oom_kills;
    usage->oom_kills = maybe_max(before, reader->oom_kills(place->memory));
    int64_t new_kills = usage->oom_kills.value - before.value;
    bool is_first_kill = new_kills && !before.value;
    if (before.known && !is_first_kill)
        return new_kills;

    maybe_int own_limit = sysfile_number(place->memory, reader->limit_file);
    maybe_int job_limit = sysfile_number(place->job_memory, reader->limit_file);
    if (own_limit.known && own_limit.value < int_or(job_limit, INT64_MAX))
        usage->mem_limit_bytes = own_limit;
    if (is_first_kill) {
        maybe_int peak = reader->memory(place->memory).kernel_peak;
        usage->oom_limit_bytes = limit_met(place, usage->mem_limit_bytes, job_limit, peak);
        if (has_reached(peak, usage->oom_limit_bytes))
            memory_track_raise(memory, usage->oom_limit_bytes.value);
    }
    return new_kills;
}
