/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What no_memory.so and fault_sweep agree on. */
#ifndef SRECEIPT_TESTS_CLUSTER_NO_MEMORY_H
#define SRECEIPT_TESTS_CLUSTER_NO_MEMORY_H

#include <sys/syscall.h>

/* A harmless system call that the product never makes. */
#define ALLOCATION_CALL SYS_sched_getscheduler

#endif
