#include "shared/run/waste.h"

#include "shared/util/base.h"

static void add_real(maybe_real *total, maybe_real part)
{
    if (part.known)
        *total = known_real((total->known ? total->value : 0) + part.value);
}

static void add_measured(struct hours *hours, double held, double used)
{
    used = used < held ? used : held;
    add_real(&hours->used, known_real(used));
    add_real(&hours->wasted, known_real(held - used));
}

static maybe_real held_for(maybe_int amount, double unit_hours)
{
    return amount.known ? known_real((double)amount.value * unit_hours) : UNKNOWN_REAL;
}

/* The part of an allocation that lies on the nodes that reported. */
static double reported_share(const struct run *run)
{
    double reported = (double)run->per_node_count;
    return run->missing_count ? reported / (reported + (double)run->missing_count) : 1;
}

static void measure_gpus(struct hours *gpu, const struct run *run, double hours)
{
    if (run->gpus.known && run->gpus.value == 0)
        add_measured(gpu, 0, 0);
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        for (size_t j = 0; j < node->gpu_count; j++) {
            maybe_int permille = node->gpus[j].util_permille;
            if (permille.known)
                add_measured(gpu, hours, hours * (double)permille.value / 1000);
        }
    }
}

struct waste waste_of(const struct run *run)
{
    struct waste waste = {0};
    if (run->phase == PHASE_PENDING || !run->elapsed_s.known)
        return waste;
    double hours = (double)run->elapsed_s.value / 3600;
    waste.cpu.allocated = held_for(run->cpus, hours);
    waste.gpu.allocated = held_for(run->gpus, hours);
    waste.mem.allocated = held_for(run->mem_alloc_bytes, hours / (double)GIB);

    double share = reported_share(run);
    if (waste.cpu.allocated.known && run->cpu_efficiency.known) {
        double held = waste.cpu.allocated.value * share;
        add_measured(&waste.cpu, held, held * run->cpu_efficiency.value);
    }
    if (waste.mem.allocated.known && run->mem_peak_bytes.known)
        add_measured(&waste.mem, waste.mem.allocated.value * share,
                     (double)run->mem_peak_bytes.value * hours / (double)GIB);
    measure_gpus(&waste.gpu, run, hours);
    return waste;
}

static void add_hours(struct hours *total, const struct hours *part)
{
    add_real(&total->allocated, part->allocated);
    add_real(&total->used, part->used);
    add_real(&total->wasted, part->wasted);
}

void waste_add(struct waste *total, const struct waste *part)
{
    add_hours(&total->cpu, &part->cpu);
    add_hours(&total->gpu, &part->gpu);
    add_hours(&total->mem, &part->mem);
}

double waste_cost(const struct waste *waste)
{
    return waste->cpu.wasted.value + waste->gpu.wasted.value * WASTE_GPU_WEIGHT +
           waste->mem.wasted.value * WASTE_GIB_WEIGHT;
}

maybe_real hours_efficiency(const struct hours *hours)
{
    double measured = hours->used.value + hours->wasted.value;
    return hours->used.known && measured > 0 ? known_real(hours->used.value / measured)
                                             : UNKNOWN_REAL;
}
