/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a user lets sbatch lower. It stands alone, since Slurm's headers clash with run.h. */
#ifndef SRECEIPT_SHARED_CORE_CONFIG_FIT_MODE_H
#define SRECEIPT_SHARED_CORE_CONFIG_FIT_MODE_H

enum fit_mode {
    FIT_OFF,
    FIT_MEMORY,
    FIT_ALL,
};

#endif
