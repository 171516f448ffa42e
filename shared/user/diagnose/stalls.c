/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/stalls.h"

#include "shared/user/diagnose/bottlenecks.h"
#include "shared/user/diagnose/gpu_traits.h"
#include "shared/user/diagnose/phases.h"

bool run_has_hung(const struct run *run)
{
    if (run->has_hung.known)
        return run->has_hung.value;
    struct hang hang = trait_hang_with_kind(run);
    return (hang.period.found && hang.kind != HANG_SRUN && hang.kind != HANG_ASLEEP) ||
           trait_gpu_spin(run).found;
}

double run_spun_share(const struct run *run)
{
    if (run->spun_share.known || !run_has_profile(run))
        return run->spun_share.value;
    struct hang hang = trait_hang_with_kind(run);
    if (hang.kind == HANG_SPINNING)
        return (double)hang.period.length_s / (double)max(1, run->elapsed_s.value);
    struct imbalance imbalance = trait_imbalance(run);
    return (imbalance.found ? imbalance.busiest_share - imbalance.mean_share : 0) +
           (trait_spins_threads(run) ? run_class_share(run, CLASS_THREADS).value : 0);
}
