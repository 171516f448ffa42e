/* SPDX-License-Identifier: GPL-2.0-or-later */
/* check_gpu GPU SECONDS XID [SETTING...]: holds the recorder's sampler against known loads and
 * nvidia-smi, with no Slurm and no root. `make test-gpu` runs it, and docs/gpus.md describes it. */
#include <fnmatch.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/root/gpu/nvidia.h"
#include "plugin/root/gpu/nvml_api.h"
#include "plugin/root/gpu/watch.h"
#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/units.h"
#include "tests/gpu/load.h"
#include "tests/gpu/smi.h"

#define EXIT_NOT_CHECKED 2
#define PATIENCE_MS 60000
#define ROUND_MS 250
/* Power and utilisation lag a change of load by about a second. */
#define SETTLING_PARTS 6
#define ANY 1e9

enum scale {
    AS_IT_IS,
    AS_PERCENT,
    AS_MIB,
    AS_WATTS,
    AS_PERCENT_OF_TIME,
};

enum measure {
    UTILISATION,
    MEMORY,
    MEMORY_TOTAL,
    WATTS,
    POWER_SHARE,
    SM,
    TENSOR,
    BANDWIDTH,
    OPENED,
    TRACED,
    POWER_CAPPED,
    THROTTLED,
    STALLED,
    SPINNING,
    ECC_UNCORRECTED,
    XID_ERRORS,
    XID,
};

#define AT(member) offsetof(struct gpu_usage, member)
static const struct {
    const char *name;
    size_t offset;
    enum scale scale;
    enum smi_figure smi;
    double tolerance; /* of the difference from nvidia-smi */
} measures[] = {
    [UTILISATION] = {"utilisation, %", AT(util_permille), AS_PERCENT, SMI_UTILISATION, 10},
    [MEMORY] = {"memory, MiB", AT(mem_peak_bytes), AS_MIB, SMI_MEMORY, 64},
    [MEMORY_TOTAL] = {"all memory, MiB", AT(mem_total_bytes), AS_MIB, SMI_MEMORY_TOTAL, 2},
    [WATTS] = {"energy, J/s", AT(energy_mj), AS_WATTS, SMI_WATTS, 30},
    [POWER_SHARE] = {"power, % of limit", AT(power_permille), AS_PERCENT, SMI_POWER_SHARE, 6},
    [SM] = {"SMs, %", AT(sm_permille), AS_PERCENT, SMI_SM, 10},
    [TENSOR] = {"tensor, %", AT(tensor_permille), AS_PERCENT, SMI_TENSOR, 10},
    [BANDWIDTH] = {"bandwidth, %", AT(bandwidth_permille), AS_PERCENT, SMI_BANDWIDTH, 10},
    [OPENED] = {"opened", AT(opened), AS_IT_IS, SMI_NONE, 0},
    [TRACED] = {"traced, % of time", AT(traced_s), AS_PERCENT_OF_TIME, SMI_NONE, 0},
    [POWER_CAPPED] = {"capped, % of time", AT(power_capped_s), AS_PERCENT_OF_TIME, SMI_POWER_CAPPED,
                      40},
    [THROTTLED] = {"throttled, % of time", AT(throttled_s), AS_PERCENT_OF_TIME, SMI_THROTTLED, 40},
    [STALLED] = {"stalled, % of time", AT(stalled_s), AS_PERCENT_OF_TIME, SMI_NONE, 0},
    [SPINNING] = {"spinning, % of time", AT(spinning_s), AS_PERCENT_OF_TIME, SMI_NONE, 0},
    [ECC_UNCORRECTED] = {"uncorrected ECC", AT(ecc_uncorrected), AS_IT_IS, SMI_NONE, 0},
    [XID_ERRORS] = {"Xid errors", AT(xid_errors), AS_IT_IS, SMI_NONE, 0},
    [XID] = {"Xid", AT(xid), AS_IT_IS, SMI_NONE, 0},
};

static const char *const load_names[LOAD_COUNT] = {
    [LOAD_IDLE] = "idle",     [LOAD_OPENED] = "opened", [LOAD_ALLOCATION] = "2 GiB",
    [LOAD_SPIN] = "spin",     [LOAD_FULL] = "full",     [LOAD_TENSOR] = "tensor",
    [LOAD_MEMORY] = "memory", [LOAD_BURSTS] = "bursts", [LOAD_BAD_ADDRESS] = "bad store",
};

/* A figure up to ANY has no known answer, and is right only if nvidia-smi agrees. The bounds on the
 * spin are those on which the notes rest. */
static const struct expectation {
    enum load load;
    enum measure measure;
    double low, high;
} expectations[] = {
    {LOAD_IDLE, UTILISATION, 0, 0},
    {LOAD_IDLE, OPENED, 0, 0},
    {LOAD_IDLE, TRACED, 90, 100},
    {LOAD_IDLE, MEMORY, 0, 64},
    {LOAD_IDLE, MEMORY_TOTAL, 1, ANY},
    {LOAD_IDLE, SM, 0, 0},
    {LOAD_IDLE, WATTS, 1, ANY},
    {LOAD_OPENED, OPENED, 1, 1},
    {LOAD_OPENED, MEMORY, 32, 1024},
    {LOAD_ALLOCATION, MEMORY, LOAD_ALLOCATION_MIB, LOAD_ALLOCATION_MIB + 1024},
    {LOAD_ALLOCATION, UTILISATION, 0, 0},
    {LOAD_SPIN, UTILISATION, 90, 100},
    {LOAD_SPIN, SM, 0.1, 5},
    {LOAD_SPIN, BANDWIDTH, 0, 1},
    {LOAD_SPIN, POWER_SHARE, 1, 30},
    {LOAD_SPIN, SPINNING, 80, 100},
    {LOAD_FULL, UTILISATION, 90, 100},
    {LOAD_FULL, SM, 80, 100},
    {LOAD_FULL, TENSOR, 0, 1},
    {LOAD_FULL, WATTS, 1, ANY},
    {LOAD_FULL, POWER_SHARE, 30, 100},
    {LOAD_FULL, STALLED, 0, 0},
    {LOAD_FULL, POWER_CAPPED, 0, ANY},
    {LOAD_FULL, THROTTLED, 0, ANY},
    {LOAD_FULL, ECC_UNCORRECTED, 0, 0},
    {LOAD_TENSOR, TENSOR, 20, 100},
    {LOAD_MEMORY, BANDWIDTH, 30, 100},
    {LOAD_BURSTS, UTILISATION, 2, 7},
    {LOAD_BURSTS, TRACED, 90, 100},
    {LOAD_BAD_ADDRESS, XID_ERRORS, 1, 10000},
    {LOAD_BAD_ADDRESS, XID, 13, 43},
};

struct trial {
    struct smi_gpu gpu;
    struct settings settings;
    int64_t length_ms;

    struct gpu_watch watch;
    struct gpu_tally tally;
    size_t row; /* the GPU's in the tally */
    struct smi_means smi;
};

struct score {
    int right, wrong, unchecked;
};

static void print_warning(void *unused, const char *message)
{
    (void)unused;
    printf("The sampler says: %s\n", message);
}

/* The sampler reads all the node's GPUs. False if it has not done so with this one in time. */
static bool watch_until(struct trial *trial, int64_t watched_ms)
{
    static struct timeline_track timeline;
    int64_t started_at = now_ms();
    while (now_ms() < started_at + watched_ms + PATIENCE_MS &&
           trial->watch.phase == GPU_WATCH_SAMPLING) {
        smi_sample(&trial->smi, &trial->gpu);
        poll(NULL, 0, ROUND_MS);
        gpu_watch_collect(&trial->watch, &trial->tally, &timeline, 0,
                          &(struct warnings){print_warning, NULL});
        for (trial->row = 0; trial->row < trial->tally.count; trial->row++) {
            const struct gpu_account *account = &trial->tally.accounts[trial->row];
            if (text_is(account->usage.uuid, trial->gpu.uuid) && account->watched_ms >= watched_ms)
                return true;
        }
    }
    printf("The sampler has no utilisation for this GPU, as when it is in MIG mode.\n");
    return false;
}

static void start_watch(struct trial *trial)
{
    gpu_watch_start(&trial->watch,
                    &(struct gpu_assignment){.settings = &trial->settings, .slot_fd = -1});
}

static bool is_only_ready(const struct child *worker)
{
    return worker->pid && worker->output.length == strlen(LOAD_READY) &&
           memcmp(worker->output.bytes, LOAD_READY, strlen(LOAD_READY)) == 0;
}

static bool start_load(struct child *worker, enum load load)
{
    fflush(stdout);
    int64_t deadline = now_ms() + PATIENCE_MS;
    child_start(worker, &(struct child_work){load_run, &load, .errors = CHILD_ERRORS_DROPPED});
    while (worker->pid && !worker->output.length && child_listen(worker, deadline))
        continue;
    return is_only_ready(worker);
}

/* An error is reported only to a sampler that is already there. Any other load is steady before
 * it is watched. Bursts are polled so seldom that most polls miss them. */
static bool measure(struct trial *trial, enum load load)
{
    struct child worker = {0};
    bool is_watched_first = load == LOAD_BAD_ADDRESS;
    trial->tally = (struct gpu_tally){0};
    trial->smi = (struct smi_means){0};
    trial->settings.interval_s =
        load == LOAD_BURSTS ? max(1, trial->length_ms / MS_PER_SEC / 3) : 1;
    if (is_watched_first)
        start_watch(trial);
    bool measured = (!is_watched_first || watch_until(trial, 1)) && start_load(&worker, load);
    if (measured && !is_watched_first) {
        poll(NULL, 0, (int)(trial->length_ms / SETTLING_PARTS));
        start_watch(trial);
    }
    if (measured) {
        gpu_watch_collect(&trial->watch, &trial->tally, &(struct timeline_track){0}, 0,
                          &(struct warnings){print_warning, NULL});
        int64_t before_ms =
            is_watched_first ? trial->tally.accounts[trial->row].watched_ms + MS_PER_SEC : 0;
        measured = watch_until(trial, before_ms + trial->length_ms);
    }
    gpu_watch_stop(&trial->watch, now_ms() + PATIENCE_MS);
    if (measured)
        smi_sample_activity(&trial->smi, &trial->gpu);

    child_wait(&worker, 0);
    if (!is_only_ready(&worker)) {
        printf("The load \"%s\" did not run: %.*s\n", load_names[load], (int)worker.output.length,
               worker.output.length ? worker.output.bytes : "");
        measured = false;
    }
    if (worker.pid)
        kill(worker.pid, SIGKILL);
    child_wait(&worker, now_ms() + PATIENCE_MS);
    child_discard(&worker);
    return measured;
}

static maybe_real our_figure(const struct trial *trial, enum measure measure)
{
    struct gpu_usage usage = gpu_tally_usage(&trial->tally, trial->row);
    maybe_int raw;
    memcpy(&raw, (const char *)&usage + measures[measure].offset, sizeof raw);
    const double divisors[] = {[AS_IT_IS] = 1,
                               [AS_PERCENT] = 10,
                               [AS_MIB] = MIB,
                               [AS_WATTS] = (double)trial->tally.accounts[trial->row].watched_ms,
                               [AS_PERCENT_OF_TIME] = (double)usage.watched_s.value / 100};
    return raw.known ? known_real((double)raw.value / divisors[measures[measure].scale])
                     : UNKNOWN_REAL;
}

static struct short_text text_of(maybe_real number)
{
    struct short_text text = {"-"};
    if (number.known)
        snprintf(text.text, sizeof text.text, "%.1f", number.value);
    return text;
}

static const char *judge(struct score *score, const struct expectation *expected, maybe_real ours,
                         maybe_real smi)
{
    double tolerance = measures[expected->measure].tolerance;
    if (!ours.known && !smi.known) {
        score->unchecked++;
        return "not measured";
    }
    const char *fault = NULL;
    if (!ours.known)
        fault = "WRONG: only nvidia-smi has it";
    else if (ours.value < expected->low - 1e-6 || ours.value > expected->high + 1e-6)
        fault = "WRONG: not what the load gives";
    else if (smi.known &&
             (ours.value > smi.value + tolerance || ours.value < smi.value - tolerance))
        fault = "WRONG: nvidia-smi differs";
    if (fault) {
        score->wrong++;
        return fault;
    }
    if (!smi.known && expected->high >= ANY) {
        score->unchecked++;
        return "not compared";
    }
    score->right++;
    return "ok";
}

static void check_load(struct trial *trial, struct score *score, enum load load)
{
    bool measured = measure(trial, load);
    for (size_t i = 0; i < COUNT_OF(expectations); i++) {
        const struct expectation *expected = &expectations[i];
        if (expected->load != load)
            continue;
        if (!measured) {
            score->unchecked++;
            continue;
        }
        maybe_real ours = our_figure(trial, expected->measure);
        /* nvidia-smi polls too, and so misses bursts or catches one whole. */
        maybe_real smi = load == LOAD_BURSTS
                             ? UNKNOWN_REAL
                             : smi_mean(&trial->smi, measures[expected->measure].smi);
        char range[32] = "-";
        if (expected->high < ANY)
            snprintf(range, sizeof range, "%g to %g", expected->low, expected->high);
        printf("%-9s %-20s %12s %8s %10s  %s\n", load_names[load], measures[expected->measure].name,
               range, text_of(ours).text, text_of(smi).text, judge(score, expected, ours, smi));
    }
}

static int count_device_files(void)
{
    glob_t files = {0};
    int count = 0;
    glob("/proc/self/fd/*", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct sysfile link;
        count += sysfile_read_link(&link, files.gl_pathv[i]) &&
                 fnmatch("/dev/nvidia[0-9]*", link.text, 0) == 0;
    }
    globfree(&files);
    return count;
}

/* Whether a job's sampler can leave other jobs' devices closed. The figures would not show that. */
static bool describe_start(const void *trial_pointer)
{
    const struct trial *trial = trial_pointer;
    static struct gpu_devices devices;
    struct error error = {""};
    if (!nvidia_list(&devices, &trial->settings, &error) || !nvidia_start(&trial->settings, &error))
        return dprintf(STDOUT_FILENO, "%s\n", error.text) > 0;
    dprintf(STDOUT_FILENO, "NVML's start holds %d files of devices.\n", count_device_files());
    for (size_t i = 0; i < devices.count && nvml.by_address; i++) {
        struct gpu_device *device = &devices.items[i];
        if (*device->bus_address && text_is(device->identity.uuid, trial->gpu.uuid)) {
            nvml_status status = nvml.by_address(device->bus_address, &device->handle);
            dprintf(STDOUT_FILENO, "Opening this GPU then gives status %u, and %d files.\n", status,
                    count_device_files());
        }
    }
    return true;
}

int main(int argc, char *argv[])
{
    static struct trial trial;
    int64_t seconds = argc >= 4 ? int_or(units_parse_count(argv[2]), 0) : 0;
    if (seconds < 1 || seconds > 600) {
        fputs("usage: check_gpu GPU SECONDS yes|no [SETTING...]\n", stderr);
        return EXIT_NOT_CHECKED;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!smi_find(&trial.gpu, argv[1])) {
        printf("nvidia-smi is missing, or lists no GPU %s. Nothing was checked.\n", argv[1]);
        return EXIT_NOT_CHECKED;
    }
    trial.length_ms = seconds * MS_PER_SEC;
    settings_parse(&trial.settings, (size_t)argc - 4, argv + 4, NULL);
    setenv("CUDA_VISIBLE_DEVICES", trial.gpu.uuid, 1);
    printf("%s\n", trial.gpu.description);
    child_run(&(struct child_work){describe_start, &trial, .shares_stdout = true}, NULL,
              now_ms() + PATIENCE_MS);
    printf("Nothing else may use this GPU meanwhile.\n\n%-9s %-20s %12s %8s %10s  %s\n", "LOAD",
           "FIGURE", "EXPECTED", "OURS", "NVIDIA-SMI", "VERDICT");

    struct score score = {0};
    for (enum load load = 0; load < LOAD_COUNT; load++)
        if (load != LOAD_BAD_ADDRESS || text_is(argv[3], "yes"))
            check_load(&trial, &score, load);
    printf("\n%d right, %d wrong, %d not checked.\n", score.right, score.wrong, score.unchecked);
    if (score.wrong)
        return EXIT_FAILURE;
    return score.unchecked ? EXIT_NOT_CHECKED : EXIT_SUCCESS;
}
