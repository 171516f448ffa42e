/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Notes on GPUs. */
#include <inttypes.h>

#include "shared/user/diagnose/explain.h"
#include "shared/user/diagnose/gpu_traits.h"
#include "shared/user/diagnose/note_rules.h"

#define THROTTLED_MIN_SHARE 0.1
#define THROTTLED_MIN_S 30

static bool looks_like_gpus(const char *partition)
{
    static const char *const words[] = {"gpu",  "a100", "h100", "h200",  "v100",
                                        "p100", "l40",  "rtx",  "mi250", "mi300"};
    for (size_t i = 0; partition && i < COUNT_OF(words); i++)
        if (strcasestr(partition, words[i]) && !strcasestr(partition, "nogpu"))
            return true;
    return false;
}

static bool has_none(const struct subject *subject)
{
    return int_or(subject->run->gpus, 1) == 0 && looks_like_gpus(subject->run->partition);
}

static double write_none(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    prose_add(prose,
              "No GPU was requested%s, though %s looks like a GPU partition. If the job needs one, "
              "add --gres=gpu:1. If not, a CPU partition leaves these nodes to GPU jobs.",
              run->request.gpus.known ? " (gpu:0)" : "", note_name(run->partition).text);
    return 0;
}

static bool site_minds_gpus(const struct subject *subject)
{
    return subject->policy->gpu_low_percent > 0;
}

/* "The GPU", "The GPUs" or "2 of the 4 GPUs". */
static void write_which(struct prose *prose, const struct run *run, int64_t count)
{
    if (count == run->gpus.value)
        prose_add(prose, "The GPU%s", human_plural(count));
    else
        prose_add(prose, "%" PRId64 " of the %" PRId64 " GPUs", count, run->gpus.value);
}

static bool came_unasked(const struct subject *subject)
{
    return site_minds_gpus(subject) && subject->gpus.idle && trait_has_unasked_gpus(subject->run);
}

static double write_unasked(struct prose *prose, const struct subject *subject)
{
    int64_t idle = subject->gpus.idle;
    double hours = hours_of(idle, subject->run->elapsed_s.value);
    prose_add(prose,
              "%" PRId64 " GPU%s came with --exclusive, and stood idle%s. "
              "Drop --exclusive, or choose nodes without GPUs.",
              idle, human_plural(idle), note_waste(hours, "GPU").text);
    return hours * WASTE_GPU_WEIGHT;
}

static bool has_idle(const struct subject *subject)
{
    return site_minds_gpus(subject) && subject->gpus.idle && !came_unasked(subject);
}

static double write_idle(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    int64_t idle = subject->gpus.idle;
    double hours = hours_of(idle, run->elapsed_s.value);
    write_which(prose, run, idle);
    prose_add(prose, " %s %s%s. Check that the program %s.", idle == 1 ? "was" : "were",
              subject->gpus.only_polled ? "idle at every sample" : "never used",
              note_waste(hours, "GPU").text,
              idle == run->gpus.value ? "was built for GPUs and finds them"
                                      : "can use more than one");
    return hours * WASTE_GPU_WEIGHT;
}

static bool only_holds_memory(const struct subject *subject)
{
    return site_minds_gpus(subject) && subject->gpus.holding;
}

static double write_holds_memory(struct prose *prose, const struct subject *subject)
{
    double hours = hours_of(subject->gpus.holding, subject->run->elapsed_s.value);
    write_which(prose, subject->run, subject->gpus.holding);
    if (subject->gpus.held_bytes)
        prose_add(prose, " held up to %s of memory", human_size(subject->gpus.held_bytes).text);
    else
        prose_add(prose, " had a program on %s", subject->gpus.holding == 1 ? "it" : "them");
    prose_add(
        prose,
        ", but stood idle%s. Check that the program computes there, and is not waiting for input.",
        note_waste(hours, "GPU").text);
    return hours * WASTE_GPU_WEIGHT;
}

static bool went_idle(const struct subject *subject)
{
    return site_minds_gpus(subject) && subject->gpu_pause.found;
}

static double write_went_idle(struct prose *prose, const struct subject *subject)
{
    struct period pause = subject->gpu_pause;
    int64_t gpus = max(1, int_or(subject->run->gpus, 1));
    double hours = hours_of(gpus, pause.length_s);
    if (10 * pause.from_s < pause.length_s)
        prose_add(prose, "The GPU%s stood idle for the first %s", human_plural(gpus),
                  human_duration(pause.from_s + pause.length_s).text);
    else
        prose_add(prose, "The GPU%s went idle %s into the run, for %s", human_plural(gpus),
                  human_duration(pause.from_s).text, human_duration(pause.length_s).text);
    prose_add(prose, "%s. Move that part to a job without GPUs.", note_waste(hours, "GPU").text);
    return hours * WASTE_GPU_WEIGHT;
}

/* A low mean is worth a note only where none of those above explains it. */
static bool worked_throughout(const struct subject *subject)
{
    const struct gpu_census *gpus = &subject->gpus;
    return site_minds_gpus(subject) && gpus->watched && !gpus->idle && !gpus->holding &&
           !went_idle(subject) && !subject->slow_loader && !subject->filesystem_wait;
}

static double write_use(struct prose *prose, const struct subject *subject)
{
    prose_add(prose, "The GPU%s busy only %s of the time%s. ",
              subject->gpus.watched > 1 ? "s were" : " was",
              human_percent(subject->run->gpu_utilisation.value).text,
              note_waste(subject->waste.gpu.wasted.value, "GPU").text);
    return subject->waste.gpu.wasted.value * WASTE_GPU_WEIGHT;
}

static bool starved(const struct subject *subject)
{
    return worked_throughout(subject) && trait_starves_gpus(subject->run);
}

static double write_starved(struct prose *prose, const struct subject *subject)
{
    double cost = write_use(prose, subject);
    prose_add(prose, "The CPUs were fully busy, and probably could not keep up: try more CPUs and "
                     "data-loading workers.");
    return cost;
}

static bool has_low_use(const struct subject *subject)
{
    return worked_throughout(subject) && !starved(subject) &&
           subject->run->gpu_utilisation.value * 100 < (double)subject->policy->gpu_low_percent;
}

static double write_low_use(struct prose *prose, const struct subject *subject)
{
    double cost = write_use(prose, subject);
    prose_add(prose, "Larger batches or faster input may help.");
    return cost;
}

static bool spins(const struct subject *subject)
{
    return subject->gpu_spin.found || trait_met_nccl_watchdog(subject->run);
}

static double write_spins(struct prose *prose, const struct subject *subject)
{
    int64_t length_s = subject->gpu_spin.length_s;
    double hours = hours_of(subject->run->gpus.value, length_s);
    if (subject->gpu_spin.found)
        prose_add(prose,
                  "For the last %s the GPUs looked busy, but did next to no work, and nothing was "
                  "printed%s. The ranks probably wait for one another in NCCL, so more time will "
                  "not help. ",
                  human_duration(length_s).text, note_waste(hours, "GPU").text);
    else
        prose_add(prose, "The ranks waited for one another in NCCL until its watchdog gave up. ");
    struct run_gpu awaited = trait_awaited_gpu(subject->run);
    if (awaited.usage) {
        prose_add(prose, "Only ");
        explain_gpu(prose, &awaited);
        prose_add(prose, " did not spin, so its rank probably failed, skipped a collective or was "
                         "slow to reach it.");
    } else {
        prose_add(prose, "With NCCL_DEBUG=INFO, look for a rank that failed or skipped a "
                         "collective, or for a link that does not work.");
    }
    return hours * WASTE_GPU_WEIGHT;
}

static bool is_empty(const struct subject *subject)
{
    return worked_throughout(subject) && trait_has_empty_gpus(subject->run);
}

static double write_empty(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    bool several = run->gpus.value > 1;
    maybe_real sm = RUN_GPU_MEAN(run, sm_permille);
    double share = sm.known ? sm.value : RUN_GPU_MEAN(run, power_permille).value;
    prose_add(prose,
              "The GPU%s busy %s of the time, but %snearly empty: %s %s only %s of %s %s. Larger "
              "batches, or several cases at once%s, may do more in the same time.",
              several ? "s were" : " was", human_percent(run->gpu_utilisation.value).text,
              sm.known ? "" : "probably ", several ? "they" : "it", sm.known ? "used" : "drew",
              human_percent(share).text, several ? "their" : "its",
              sm.known ? "multiprocessors (SMs)" : "power limit", several ? " on fewer GPUs" : "");
    return hours_of(run->gpus.value, run->elapsed_s.value) * (run->gpu_utilisation.value - share) *
           WASTE_GPU_WEIGHT;
}

static bool fits_smaller(const struct subject *subject)
{
    return site_minds_gpus(subject) && !trait_starves_gpus(subject->run) &&
           *trait_smaller_gpu(subject->run).type;
}

static double write_smaller(struct prose *prose, const struct subject *subject)
{
    struct smaller_gpu smaller = trait_smaller_gpu(subject->run);
    prose_add(prose,
              "A smaller GPU would probably serve: this cluster's %s has %" PRId64 " GB. Try "
              "--gres=gpu:%s:1 in a partition that has it (sinfo -o \"%%P %%G\"), and compare the "
              "time.",
              note_name(smaller.type).text, smaller.gigabytes, note_name(smaller.type).text);
    return hours_of(1, subject->run->elapsed_s.value) * (1 - smaller.share) * WASTE_GPU_WEIGHT;
}

static bool was_throttled(const struct gpu_usage *gpu)
{
    int64_t throttled_s = int_or(gpu->throttled_s, 0);
    return throttled_s >= THROTTLED_MIN_S &&
           (double)throttled_s >= THROTTLED_MIN_SHARE * (double)int_or(gpu->watched_s, 0);
}

static bool has_throttled(const struct subject *subject)
{
    return run_find_gpu(subject->run, was_throttled).usage != NULL;
}

static double write_throttled(struct prose *prose, const struct subject *subject)
{
    struct run_gpu gpu = run_find_gpu(subject->run, was_throttled);
    explain_gpu(prose, &gpu);
    prose_add(prose,
              " was slowed for %s by heat or by its power supply. That is not the job's doing: "
              "tell the cluster's staff.",
              human_duration(gpu.usage->throttled_s.value).text);
    return 0;
}

/* Where it is the cause, the verdict has told of it. */
static bool has_fault(const struct subject *subject)
{
    return subject->run->cause != CAUSE_GPU_FAULT &&
           run_find_gpu(subject->run, gpu_has_fault).usage;
}

static double write_fault(struct prose *prose, const struct subject *subject)
{
    explain_gpu_fault(prose, subject->run);
    prose_add(prose, "That was probably not your doing, but can stall a job or spoil its results. "
                     "Check them, and tell the cluster's staff.");
    return 0;
}

/* An exception in a kernel, a bad address, and the stop that follows either. */
static bool has_program_xid(const struct gpu_usage *gpu)
{
    int64_t xid = int_or(gpu->xid, 0);
    return xid == 13 || xid == 31 || xid == 43;
}

/* A kill, too, can take memory away from under a kernel. */
static bool has_bad_kernel(const struct subject *subject)
{
    const struct run *run = subject->run;
    bool was_killed = run->cause == CAUSE_TIMEOUT || run->cause == CAUSE_OUT_OF_MEMORY ||
                      run->cause == CAUSE_DEADLINE || run->cause == CAUSE_SIGNAL ||
                      trait_met_nccl_watchdog(run);
    return run_went_wrong(run) && !was_killed && run_find_gpu(run, has_program_xid).usage &&
           !run_find_gpu(run, gpu_has_fault).usage;
}

static double write_bad_kernel(struct prose *prose, const struct subject *subject)
{
    struct run_gpu gpu = run_find_gpu(subject->run, has_program_xid);
    explain_gpu(prose, &gpu);
    prose_add(prose,
              " stopped a kernel (Xid %" PRId64 "). That is usually a bug in the program, such as "
              "an index out of bounds, which compute-sanitizer can find.",
              gpu.usage->xid.value);
    return 0;
}

const struct note_rule gpu_rules[] = {
    {"gpu-fault", NOTE_TROUBLE, has_fault, write_fault},
    {"gpu-kernel-error", NOTE_TROUBLE, has_bad_kernel, write_bad_kernel},
    {"gpu-throttled", NOTE_TROUBLE, has_throttled, write_throttled},
    {"nccl-spin", NOTE_TROUBLE, spins, write_spins},
    {"no-gpu-requested", NOTE_RISK, has_none, write_none},
    {"exclusive-gpus", NOTE_WASTE, came_unasked, write_unasked},
    {"idle-gpu", NOTE_WASTE, has_idle, write_idle},
    {"gpu-holds-memory", NOTE_WASTE, only_holds_memory, write_holds_memory},
    {"gpu-went-idle", NOTE_WASTE, went_idle, write_went_idle},
    {"starved-gpu", NOTE_WASTE, starved, write_starved},
    {"low-gpu", NOTE_WASTE, has_low_use, write_low_use},
    {"empty-gpu", NOTE_WASTE, is_empty, write_empty},
    {"smaller-gpu", NOTE_WASTE, fits_smaller, write_smaller},
    {0},
};
