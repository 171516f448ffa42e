/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Known loads on a GPU, through CUDA's driver alone. */
#ifndef SRECEIPT_TESTS_GPU_LOAD_H
#define SRECEIPT_TESTS_GPU_LOAD_H

#include "shared/core/util/base.h"

#define LOAD_READY "ready\n"
#define LOAD_ALLOCATION_MIB 2048
/* Together, 4% of the time. The period divides no usual interval. */
#define LOAD_BURST_MS 92
#define LOAD_BURST_PERIOD_MS 2300

enum load {
    LOAD_IDLE,
    LOAD_OPENED,
    LOAD_ALLOCATION,
    LOAD_SPIN,
    LOAD_FULL,
    LOAD_TENSOR,
    LOAD_MEMORY,
    LOAD_BURSTS,
    LOAD_BAD_ADDRESS,
    LOAD_COUNT,
};

/* For child_start, with an enum load. It prints LOAD_READY and works until it is killed, or prints
 * why it cannot. It uses the first of CUDA_VISIBLE_DEVICES. */
bool load_run(const void *load);

#endif
