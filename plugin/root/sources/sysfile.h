/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's small text files. */
#ifndef SRECEIPT_PLUGIN_ROOT_SOURCES_SYSFILE_H
#define SRECEIPT_PLUGIN_ROOT_SOURCES_SYSFILE_H

#include <stdio.h>

#include "shared/core/util/base.h"
#include "shared/core/util/maybe.h"

struct sysfile {
    char text[8192];
};

/* For tests: from now on every path here, such as /proc/1/stat, is looked up below this open
 * folder. -1 brings back the real root. */
void sysfile_use_root(int folder);
/* That folder, which a child process must keep open; else -1. */
int sysfile_root(void);

bool sysfile_read_link(struct sysfile *file, const char *path);

/* As open(2), with O_CLOEXEC. */
int sysfile_open(const char *path, int flags);
FILE *sysfile_stream(const char *path);

/* The path is a format. False, with an empty text and errno set, if it cannot be read or is empty.
 */
bool sysfile_read(struct sysfile *file, const char *path, ...) PRINTF_LIKE(2, 3);

/* For a file that may not fit in a struct sysfile. The text lasts until the next call. NULL, with
 * errno set, if it cannot be read. */
const char *sysfile_read_whole(const char *path);

/* For a cgroup's file that is read at every sample. Opening costs more than reading, so
 * the latest few stay open. */
bool sysfile_sample(struct sysfile *file, const char *folder, const char *name);
maybe_int sysfile_sample_number(const char *folder, const char *name);

/* What follows the word `key`, such as "anon" or "VmHWM:", on the line that starts with it. NULL if
 * there is no such line, or no `text`. */
const char *sysfile_line(const char *text, const char *key);
/* The number that stands there. */
maybe_int sysfile_line_number(const char *text, const char *key);
maybe_int sysfile_value(const struct sysfile *file, const char *key);

/* The number that the file FOLDER/NAME starts with. */
maybe_int sysfile_number(const char *folder, const char *name);

struct number_visitor {
    void (*each)(void *context, int64_t number);
    void *context;
};

/* Calls `each` for every number in a file of any length. False if it cannot be opened. */
bool sysfile_each_number(const char *folder, const char *name,
                         void (*each)(void *context, int64_t number), void *context);

/* Calls `each` with the path of every folder in `folder`. */
void sysfile_each_folder(const char *folder, void (*each)(void *context, const char *path),
                         void *context);

/* Tells a folder from an earlier one of the same name. Unknown if there is none. */
maybe_int sysfile_inode(const char *path);

/* The kernel's units, and its counters for the whole node. */
int64_t ticks_to_us(int64_t ticks);
int64_t pages_to_bytes(int64_t pages);

/* Since the boot, summed over the CPUs. */
struct node_time {
    int64_t working_us;
    int64_t stolen_us; /* a hypervisor ran something else */
    maybe_int busy_us; /* working, or in interrupts */
};

struct node_time node_cpu_time(void);

/* The memory that the kernel could not give to a new program. */
maybe_int node_used_memory_bytes(void);

/* The kernel's records of files, which it drops when memory is short. */
maybe_int node_reclaimable_slab_bytes(void);

/* All the heap that page faults have filled with transparent huge pages since the boot. */
int64_t node_huge_fault_bytes(void);

#endif
