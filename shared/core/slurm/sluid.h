/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The id that Slurm gives each run from 25.11 on, and never uses again: "s" and 13 digits of
 * Crockford's base 32. They hold the cluster, the millisecond of the run's creation, and a counter.
 */
#ifndef SRECEIPT_SHARED_CORE_SLURM_SLUID_H
#define SRECEIPT_SHARED_CORE_SLURM_SLUID_H

#include <stdbool.h>
#include <stdint.h>

#define SLUID_LENGTH 14

struct sluid {
    char text[SLUID_LENGTH + 1]; /* as Slurm prints it */
    uint64_t number;
    int64_t created_at; /* seconds since the epoch */
};

/* Reads the first SLUID_LENGTH bytes of `text`, in any case, as Slurm does. */
bool sluid_parse(struct sluid *sluid, const char *text);

struct sluid sluid_of_number(uint64_t number);

#endif
