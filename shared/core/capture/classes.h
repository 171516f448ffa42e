/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one table of which code is of which class. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_CLASSES_H
#define SRECEIPT_SHARED_CORE_CAPTURE_CLASSES_H

#include "shared/core/capture/profile.h"

/* Of a program or library. CLASS_OWN if it is of no other. */
enum cpu_class class_of_file(const char *path);

/* The C library and its like work for whoever calls them, so their time is of the caller's class.
 */
bool file_serves_callers(const char *path);

/* Of a symbol, as it stands in a file of `file_class`. That differs where a library has been linked
 * into the file statically. */
enum cpu_class class_of_function(const char *symbol, enum cpu_class file_class);

/* These wait through the kernel, so time there is theirs and not CLASS_KERNEL's. */
static inline bool class_keeps_kernel_time(enum cpu_class cpu_class)
{
    return cpu_class == CLASS_MPI || cpu_class == CLASS_THREADS || cpu_class == CLASS_GPU;
}

/* What the kernel does when it is entered from this function. */
enum kernel_work kernel_work_of(const char *symbol);

#endif
