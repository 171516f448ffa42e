/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a run's GPUs did while they were busy. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_GPU_TRAITS_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_GPU_TRAITS_H

#include "shared/user/diagnose/phases.h"
#include "shared/user/run/gpus.h"

/* Some kernel nearly always ran, but it used little of the devices. */
bool trait_has_empty_gpus(const struct run *run);

/* The long stretch, up to the end of a run that did not end by itself, in which GPUs that had
 * worked only spun, as ranks do that wait in NCCL. */
struct period trait_gpu_spin(const struct run *run);

/* PyTorch ended the run, because a collective did not. It needs the run's cause_line. */
bool trait_met_nccl_watchdog(const struct run *run);

/* The one GPU that did not spin at the end, if all the others did. */
struct run_gpu trait_awaited_gpu(const struct run *run);

/* The cluster's smallest type of GPU that would have served a run on one GPU. */
struct smaller_gpu {
    char type[64]; /* empty if there is none */
    int64_t gigabytes;
    double share; /* of the one that it had */
};
struct smaller_gpu trait_smaller_gpu(const struct run *run);

#endif
