/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/sums.h"

#include "shared/user/diagnose/stalls.h"
#include "shared/user/run/failure.h"

const struct wait_band wait_bands[WAIT_BAND_COUNT] = {
    {60, "under a minute"},  {600, "1 to 10 minutes"},       {3600, "10 to 60 minutes"},
    {21600, "1 to 6 hours"}, {SEC_PER_DAY, "6 to 24 hours"}, {INT64_MAX, "a day or more"},
};

#define CLASS_COLUMN(id, word) \
    [SUM_CLASS_HOURS + (id)] = {{"cpu_hours_" word, word, CELL_HOURS}, word}

const struct sum_column sum_columns[SUM_COUNT] = {
    [SUM_RUNS] = {{"runs", "RUNS", CELL_COUNT}, "Runs"},
    [SUM_FAILED] = {{"failed", "FAILED", CELL_COUNT}, "Failed"},
    [SUM_CPU_HOURS] = {{"cpu_hours", "CPU-H", CELL_HOURS}, "CPU-hours"},
    [SUM_CPU_USED] = {{"cpu_efficiency", "USED", CELL_RATIO}, "CPUs used"},
    [SUM_CPU_LOST] = {{"cpu_hours_wasted", "LOST", CELL_HOURS}, "CPU-hours lost"},
    [SUM_GPU_HOURS] = {{"gpu_hours", "GPU-H", CELL_HOURS}, "GPU-hours"},
    [SUM_GPU_USED] = {{"gpu_utilisation", "USED", CELL_RATIO}, "GPUs used"},
    [SUM_GPU_LOST] = {{"gpu_hours_wasted", "LOST", CELL_HOURS}, "GPU-hours lost"},
    [SUM_GIB_HOURS] = {{"gib_hours", "GIB-H", CELL_HOURS}, "GiB-hours"},
    [SUM_GIB_USED] = {{"mem_efficiency", "USED", CELL_RATIO}, "Memory used"},
    [SUM_GIB_LOST] = {{"gib_hours_wasted", "LOST", CELL_HOURS}, "GiB-hours lost"},
    [SUM_COST] = {{"cost", "COST", CELL_MONEY}, "Cost"},
    [SUM_COST_LOST] = {{"cost_wasted", "LOST", CELL_MONEY}, "Cost lost"},
    [SUM_KWH] = {{"energy_kwh", "KWH", CELL_HOURS}, "kWh"},
    [SUM_CO2] = {{"co2_kg", "KG CO2", CELL_HOURS}, "kg of CO2"},
    [SUM_ENERGY_BASIS] = {{"energy_basis", "BASIS", CELL_ID}, "Basis"},
    [SUM_BILLING_HOURS] = {{"billing_hours", "BILLING-H", CELL_HOURS}, "Billing hours"},
    [SUM_MEAN_WAIT] = {{"mean_queue_s", "MEAN WAIT", CELL_SECONDS}, "Mean wait"},
    [SUM_LONGEST_WAIT] = {{"longest_queue_s", "LONGEST WAIT", CELL_SECONDS}, "Longest wait"},
    [SUM_CPU_COMPUTE] = {{"cpu_compute_efficiency", "COMPUTE", CELL_RATIO}, "CPUs computing"},
    [SUM_CPU_SPUN] = {{"cpu_hours_spun", "SPUN", CELL_HOURS}, "CPU-hours spun"},
    CLASS_COLUMN(CLASS_UNKNOWN, "unknown"),
    CLASS_COLUMN(CLASS_OWN, "own"),
    CLASS_COLUMN(CLASS_INTERPRETER, "interpreter"),
    CLASS_COLUMN(CLASS_MATH, "math"),
    CLASS_COLUMN(CLASS_MPI, "mpi"),
    CLASS_COLUMN(CLASS_THREADS, "threads"),
    CLASS_COLUMN(CLASS_GPU, "gpu"),
    CLASS_COLUMN(CLASS_COMPRESSION, "compression"),
    CLASS_COLUMN(CLASS_KERNEL, "kernel"),
};

static struct waits waits_of(maybe_int wait_s)
{
    if (!wait_s.known)
        return (struct waits){0};
    struct waits waits = {.count = 1, .total_s = (double)wait_s.value, .longest_s = wait_s};
    size_t band = 0;
    while (band + 1 < WAIT_BAND_COUNT && wait_s.value >= wait_bands[band].below_s)
        band++;
    waits.in_band[band] = 1;
    return waits;
}

struct sums sums_of(const struct run *run, const struct policy *policy)
{
    struct waste waste = waste_of(run);
    return (struct sums){.runs = 1,
                         .failed = run_has_failed(run),
                         .approximate = run->approximate,
                         .waste = waste,
                         .classes = class_hours_of(run, &waste.cpu, run_spun_share(run)),
                         .cost = cost_of(run, policy),
                         .waits = waits_of(run->queue_s)};
}

struct sums sums_of_total(const struct monthly_total *total)
{
    return (struct sums){.runs = total->runs,
                         .failed = total->failed,
                         .waste = total->waste,
                         .classes = total->classes,
                         .cost = total->cost};
}

void sums_add(struct sums *total, const struct sums *part)
{
    total->runs += part->runs;
    total->failed += part->failed;
    total->approximate += part->approximate;
    waste_add(&total->waste, &part->waste);
    class_hours_add(&total->classes, &part->classes);
    cost_add(&total->cost, &part->cost);
    for (size_t i = 0; i < WAIT_BAND_COUNT; i++)
        total->waits.in_band[i] += part->waits.in_band[i];
    total->waits.count += part->waits.count;
    total->waits.total_s += part->waits.total_s;
    total->waits.longest_s = maybe_max(total->waits.longest_s, part->waits.longest_s);
}

double sums_held(const struct sums *sums)
{
    const struct waste *waste = &sums->waste;
    return waste_cost(&(struct waste){.cpu.wasted = waste->cpu.allocated,
                                      .gpu.wasted = waste->gpu.allocated,
                                      .mem.wasted = waste->mem.allocated});
}

double sums_lost(const struct sums *sums)
{
    return waste_cost(&sums->waste) + sums->classes.spun;
}

void sums_class_hours(double hours[CLASS_COUNT], const struct sums *sums)
{
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
        hours[each] = class_hours_in(&sums->classes, &sums->waste.cpu, each).value;
}

/* Hours that nobody measured are not known to be lost, nor to be used. */
static maybe_real hours_lost(const struct hours *hours)
{
    bool is_known = hours_efficiency(hours).known || !(hours->allocated.value > 0);
    return is_known ? hours->wasted : UNKNOWN_REAL;
}

static maybe_int mean_wait(const struct waits *waits)
{
    return waits->count ? known_int((int64_t)(waits->total_s / (double)waits->count + 0.5))
                        : UNKNOWN_INT;
}

struct cell sums_cell(const struct sums *sums, enum sum sum)
{
    const struct waste *waste = &sums->waste;
    if (sum >= SUM_CLASS_HOURS)
        return (struct cell){.real = class_hours_in(&sums->classes, &waste->cpu,
                                                    (enum cpu_class)(sum - SUM_CLASS_HOURS))};
    const struct cell cells[SUM_CLASS_HOURS] = {
        [SUM_RUNS].whole = known_int(sums->runs),
        [SUM_FAILED].whole = known_int(sums->failed),
        [SUM_CPU_HOURS].real = waste->cpu.allocated,
        [SUM_CPU_USED].real = hours_efficiency(&waste->cpu),
        [SUM_CPU_LOST].real = hours_lost(&waste->cpu),
        [SUM_GPU_HOURS].real = waste->gpu.allocated,
        [SUM_GPU_USED].real = hours_efficiency(&waste->gpu),
        [SUM_GPU_LOST].real = hours_lost(&waste->gpu),
        [SUM_GIB_HOURS].real = waste->mem.allocated,
        [SUM_GIB_USED].real = hours_efficiency(&waste->mem),
        [SUM_GIB_LOST].real = hours_lost(&waste->mem),
        [SUM_COST].real = sums->cost.money,
        [SUM_COST_LOST].real = sums->cost.wasted_money,
        [SUM_KWH].real = sums->cost.kwh,
        [SUM_CO2].real = sums->cost.co2_kg,
        [SUM_ENERGY_BASIS].text = energy_basis_name(sums->cost.energy_basis),
        [SUM_BILLING_HOURS].real = sums->cost.billing_hours,
        [SUM_MEAN_WAIT].whole = mean_wait(&sums->waits),
        [SUM_LONGEST_WAIT].whole = sums->waits.longest_s,
        [SUM_CPU_COMPUTE].real = class_hours_efficiency(&sums->classes),
        [SUM_CPU_SPUN].real = {sums->classes.spun, class_hours_placed(&sums->classes) > 0},
    };
    return cells[sum];
}
