#include "shared/run/waste.h"

#include "shared/util/base.h"

static void add_real(maybe_real *total, maybe_real part)
{
    if (part.known)
        *total = known_real((total->known ? total->value : 0) + part.value);
}

/* `share` is the part of `covered` that was used. A job can use more than it was given. */
static void split(struct hours *hours, double covered, maybe_real share)
{
    if (!share.known)
        return;
    double used = share.value < 1 ? covered * share.value : covered;
    hours->used = known_real(used);
    hours->wasted = known_real(covered - used);
}

static maybe_real held_for(maybe_int amount, double unit_hours)
{
    return amount.known ? known_real((double)amount.value * unit_hours) : UNKNOWN_REAL;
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

    split(&waste.cpu, run->cpu_covered_s.value / 3600, run->cpu_efficiency);
    split(&waste.mem, held_for(run->mem_covered_bytes, hours / (double)GIB).value,
          run->mem_total_efficiency);
    bool has_no_gpus = run->gpus.known && run->gpus.value == 0;
    split(&waste.gpu, run->gpu_covered_s.value / 3600,
          has_no_gpus && !run->gpu_utilisation.known ? known_real(0) : run->gpu_utilisation);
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
