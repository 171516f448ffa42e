/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/gpu_traits.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "shared/core/capture/stillness.h"
#include "shared/user/run/shares.h"

#define EMPTY_MIN_UTILISATION 0.7
#define EMPTY_MAX_ACTIVITY 0.15
/* A device that is awake and does nothing draws about a fifth of its limit. */
#define EMPTY_MAX_POWER 0.3

/* A shorter spell of work could be the program's start. */
#define SPIN_MIN_WORK_S 60
#define SPIN_MIN_S 10

#define WHOLE_GPU_SLICES 7
#define SMALLER_MEMORY_MARGIN 1.25
#define SMALLER_MAX_SLOWDOWN 0.25

/* The larger of the shares of the SMs and of the memory's bandwidth. */
static maybe_real activity_of(const struct run *run)
{
    maybe_real sm = RUN_GPU_MEAN(run, sm_permille);
    maybe_real bandwidth = RUN_GPU_MEAN(run, bandwidth_permille);
    return sm.known && bandwidth.value > sm.value ? bandwidth : sm;
}

static bool uses_media_engines(const struct gpu_usage *gpu)
{
    return int_or(gpu->media_permille, 0) > 0;
}

bool trait_has_empty_gpus(const struct run *run)
{
    if (run->gpu_utilisation.value < EMPTY_MIN_UTILISATION ||
        run_find_gpu(run, uses_media_engines).usage)
        return false;
    if (RUN_GPU_MEAN(run, bandwidth_permille).value >= EMPTY_MAX_ACTIVITY)
        return false;
    maybe_real sm = RUN_GPU_MEAN(run, sm_permille), power = RUN_GPU_MEAN(run, power_permille);
    return sm.known ? sm.value < EMPTY_MAX_ACTIVITY : power.known && power.value < EMPTY_MAX_POWER;
}

bool trait_met_nccl_watchdog(const struct run *run)
{
    return run->cause != CAUSE_GPU_FAULT && run->cause_line &&
           strstr(run->cause_line, "Watchdog caught collective");
}

/* A healthy rank waits for the others too, but only for moments. */
static bool spun_at_last(const struct gpu_usage *gpu)
{
    return int_or(gpu->spinning_s, 0) >= SPIN_MIN_S;
}

struct run_gpu trait_awaited_gpu(const struct run *run)
{
    struct run_gpu awaited = {0};
    size_t count = 0, still = 0;
    for (struct run_gpu gpu = {0}; run_next_gpu(run, &gpu); count++) {
        if (!gpu_is_covered(run, gpu.usage) || !gpu.usage->spinning_s.known)
            return (struct run_gpu){0};
        if (!spun_at_last(gpu.usage)) {
            awaited = gpu;
            still++;
        }
    }
    bool is_alone = still == 1 && count > 1 && (int64_t)count == run->gpus.value;
    return is_alone ? awaited : (struct run_gpu){0};
}

/* The rank that the others wait for is often idle, so only half of them need spin. */
struct period trait_gpu_spin(const struct run *run)
{
    int64_t count = 0, spinning = 0, length_s = int_or(run->elapsed_s, 0);
    for (struct run_gpu gpu = {0}; run_next_gpu(run, &gpu); count++) {
        int64_t stalled_s = int_or(gpu.usage->stalled_s, 0);
        if (!gpu_is_covered(run, gpu.usage) ||
            int_or(gpu.usage->watched_s, 0) - stalled_s < SPIN_MIN_WORK_S)
            return (struct period){0};
        length_s = min(length_s, stalled_s);
        spinning += int_or(gpu.usage->spinning_s, 0) > stalled_s * 9 / 10;
    }
    if (count < 2 || 2 * spinning < count || !length_s)
        return (struct period){0};
    length_s = min(length_s, trait_silence(run).length_s);
    if (!length_s || !stillness_is_long(length_s, run->elapsed_s.value))
        return (struct period){0};
    return (struct period){true, run->elapsed_s.value - length_s, length_s};
}

struct gpu_size {
    int64_t slices; /* sevenths of a large GPU; 0 if the name does not say */
    int64_t gigabytes;
};

/* From a name with a MIG profile in it, such as "nvidia_a100_3g.40gb". */
static struct gpu_size size_of_slice(const char *name)
{
    for (const char *at = name; *at; at++) {
        if (*at < '1' || *at > '7' || at[1] != 'g' || !at[2] || !strchr("._-", at[2]))
            continue;
        char *end = NULL;
        long gigabytes = strtol(at + 3, &end, 10);
        if (gigabytes > 0 && gigabytes < 1000 && strncasecmp(end, "gb", 2) == 0)
            return (struct gpu_size){*at - '0', gigabytes};
    }
    return (struct gpu_size){0};
}

static bool has_word(const char *name, const char *word)
{
    for (const char *at = name; (at = strcasestr(at, word)); at++)
        if ((at == name || !isalnum((unsigned char)at[-1])) &&
            !isalnum((unsigned char)at[strlen(word)]))
            return true;
    return false;
}

/* Slurm knows a type only by its name. A small card is taken to do what the smallest slice does. */
static struct gpu_size size_of_type(const char *name)
{
    static const struct {
        const char *word;
        int64_t gigabytes;
    } cards[] = {{"t4", 16},  {"v100", 16}, {"l4", 24},  {"a10", 24},
                 {"a30", 24}, {"a40", 48},  {"l40", 48}, {"l40s", 48}};
    struct gpu_size size = size_of_slice(name);
    for (size_t i = 0; !size.slices && i < COUNT_OF(cards); i++)
        if (has_word(name, cards[i].word))
            size = (struct gpu_size){1, cards[i].gigabytes};
    return size;
}

/* At worst, all the work that the device did takes as much longer as the other is smaller. */
struct smaller_gpu trait_smaller_gpu(const struct run *run)
{
    struct smaller_gpu best = {0};
    struct run_gpu gpu = {0};
    if (int_or(run->gpus, 0) != 1 || !run_succeeded(run) || !run_is_fully_measured(run) ||
        !run_next_gpu(run, &gpu) || !gpu.node->gpu_types || !gpu.usage->mem_peak_bytes.known ||
        uses_media_engines(gpu.usage))
        return best;
    maybe_real activity = activity_of(run);
    double load = activity.known ? activity.value : run->gpu_utilisation.value;
    bool is_slice = gpu.usage->sharing == GPU_MIG;
    int64_t own_slices = is_slice ? size_of_slice(gpu.usage->model).slices : WHOLE_GPU_SLICES;
    if (load <= 0 || !own_slices || !text_is(gpu.usage->source, "nvml"))
        return best;

    for (const char *at = gpu.node->gpu_types; *at; at += *at == ',') {
        struct smaller_gpu other = {0};
        int length = (int)strcspn(at, ",");
        snprintf(other.type, sizeof other.type, "%.*s", length, at);
        at += length;
        struct gpu_size size = size_of_type(other.type);
        double bytes = (double)size.gigabytes * 1e9;
        if (!size.slices || size.slices >= own_slices ||
            bytes * SMALLER_MEMORY_MARGIN > (double)int_or(gpu.usage->mem_total_bytes, 0) ||
            bytes < (double)gpu.usage->mem_peak_bytes.value * SMALLER_MEMORY_MARGIN)
            continue;
        other.gigabytes = size.gigabytes;
        other.share = (double)size.slices / (double)own_slices;
        if (load * (1 / other.share - 1) <= SMALLER_MAX_SLOWDOWN &&
            (!*best.type || other.gigabytes < best.gigabytes))
            best = other;
    }
    return best;
}
