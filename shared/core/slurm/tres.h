/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's lists of resources, in the spellings of all its versions. NULL is an empty list. */
#ifndef SRECEIPT_SHARED_CORE_SLURM_TRES_H
#define SRECEIPT_SHARED_CORE_SLURM_TRES_H

#include "shared/core/slurm/ranges.h"
#include "shared/core/util/units.h"

/* The value of `name` in "cpu=4,mem=8G"; empty if it is not there. */
struct short_text tres_get(const char *list, const char *name);

struct gpu_count {
    maybe_int count;  /* unknown if the list does not speak of GPUs */
    const char *type; /* into the list; NULL unless it names exactly one */
    size_t type_length;
};

/* From "gres/gpu=2,gres/gpu:a100=2", "gres:gpu:a100:2", "gpu:2(IDX:0-1)" and their kin. A number
 * with a unit, as in MemPerTres, counts in MiB. */
struct gpu_count tres_gpus(const char *list);

#endif
