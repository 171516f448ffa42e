/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The signals and exit codes that have a meaning in a job's ending. */
#ifndef SRECEIPT_SHARED_CORE_SLURM_EXIT_STATUS_H
#define SRECEIPT_SHARED_CORE_SLURM_EXIT_STATUS_H

#include <stdbool.h>
#include <stdint.h>

/* The numbers are Linux's on x86 and Arm, whatever machine reads the capture. */
enum {
    SIGNAL_HUP = 1,
    SIGNAL_INT = 2,
    SIGNAL_ILL = 4,
    SIGNAL_ABRT = 6,
    SIGNAL_BUS = 7,
    SIGNAL_FPE = 8,
    SIGNAL_KILL = 9,
    SIGNAL_USR1 = 10,
    SIGNAL_SEGV = 11,
    SIGNAL_USR2 = 12,
    SIGNAL_PIPE = 13,
    SIGNAL_TERM = 15,
    SIGNAL_XCPU = 24,
    SIGNAL_XFSZ = 25,
    SIGNAL_LAST = 31,
    SIGNAL_NOT_STARTED = 53, /* Slurm's own, for a launch that failed */
    SIGNAL_OF_MEMORY = 125,  /* and for a kill for memory */
};

enum {
    EXIT_OF_TIMEOUT = 124, /* the command of that name */
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};

/* Of a status as a shell gives it. A program that was told to stop, or whose reader left, has made
 * no error. */
static inline bool status_is_own_error(int64_t status)
{
    int64_t signal = status - EXIT_SIGNAL_BASE;
    return status && signal != SIGNAL_HUP && signal != SIGNAL_INT && signal != SIGNAL_KILL &&
           signal != SIGNAL_PIPE && signal != SIGNAL_TERM;
}

#endif
