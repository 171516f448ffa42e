/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which file a process has mapped at each address of its code, and which rank it is.
 *
 * Reading either takes the process's memory lock, which one that is stuck in a filesystem can hold
 * for good. So a child reads them, and is never waited for. */
#ifndef SRECEIPT_PLUGIN_ROOT_SOURCES_CODE_MAP_H
#define SRECEIPT_PLUGIN_ROOT_SOURCES_CODE_MAP_H

#include "shared/core/util/child.h"
#include "shared/core/util/maybe.h"

struct code_range {
    uint64_t start;
    uint64_t end;
    uint64_t offset;  /* in the file */
    maybe_int inode;  /* unknown if the file has been deleted */
    const char *path; /* as the process would name it; empty for code that it has generated */
};

/* As its environment states them. */
struct rank_numbers {
    maybe_int of_mpi;
    maybe_int of_task;
};

/* Its id alone may have passed to another job's process by the time that it is read. */
struct code_map_subject {
    pid_t pid;
    int64_t birth_us;
};

/* A zeroed one is idle. */
struct code_map_reader {
    struct child child;
    int answer; /* a file in memory, so that the child need not wait for its parent either */
};

/* For each process that could be read: its ranges in rising order, and then `end`. */
struct code_map_visitor {
    void (*range)(void *context, const struct code_range *range);
    void (*end)(void *context, pid_t pid, struct rank_numbers ranks);
    void *context;
};

bool code_map_ask(struct code_map_reader *reader, const struct code_map_subject subjects[],
                  size_t count);

/* Passes on as much as the child has read, ends it if it still runs, and leaves `reader` idle.
 * `visitor` may be NULL. */
void code_map_collect(struct code_map_reader *reader, const struct code_map_visitor *visitor);

#endif
