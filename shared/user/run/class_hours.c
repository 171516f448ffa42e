/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/run/class_hours.h"

#include "shared/user/run/profile.h"

struct class_hours class_hours_of(const struct run *run, const struct hours *cpu, double spun_share)
{
    struct class_hours hours = {0};
    if (!run_has_profile(run) || !cpu->used.known)
        return hours;
    double all_ms = 0;
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
        all_ms += (double)run->class_ms[each];
    for (enum cpu_class each = CLASS_UNKNOWN + 1; all_ms > 0 && each < CLASS_COUNT; each++)
        hours.placed[each] = cpu->used.value * (double)run->class_ms[each] / all_ms;
    double waiting = class_hours_waiting(&hours), spun = cpu->used.value * spun_share;
    hours.spun = spun > waiting ? waiting : spun > 0 ? spun : 0;
    if (run->cpu_compute_efficiency.known) {
        hours.profiled = cpu->used.value + cpu->wasted.value;
        double computing = cpu->used.value - waiting;
        hours.computing = computing > 0 ? computing : 0;
    }
    return hours;
}

void class_hours_add(struct class_hours *total, const struct class_hours *part)
{
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
        total->placed[each] += part->placed[each];
    total->profiled += part->profiled;
    total->computing += part->computing;
    total->spun += part->spun;
}

double class_hours_placed(const struct class_hours *hours)
{
    double sum = 0;
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
        sum += hours->placed[each];
    return sum;
}

double class_hours_waiting(const struct class_hours *hours)
{
    return hours->placed[CLASS_MPI] + hours->placed[CLASS_THREADS];
}

maybe_real class_hours_in(const struct class_hours *hours, const struct hours *cpu,
                          enum cpu_class cpu_class)
{
    double placed = class_hours_placed(hours), rest = cpu->used.value - placed;
    if (cpu_class != CLASS_UNKNOWN)
        return placed > 0 ? known_real(hours->placed[cpu_class]) : UNKNOWN_REAL;
    bool is_rounding = rest < placed / 1e9;
    return cpu->used.known ? known_real(is_rounding ? 0 : rest) : UNKNOWN_REAL;
}

maybe_real class_hours_efficiency(const struct class_hours *hours)
{
    return hours->profiled > 0 ? known_real(hours->computing / hours->profiled) : UNKNOWN_REAL;
}
