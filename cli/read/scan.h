/* Reading many captures: files go in, and runs come out one at a time, in no fixed order. Whatever
 * cannot be read is explained on stderr. */
#ifndef SRECEIPT_CLI_READ_SCAN_H
#define SRECEIPT_CLI_READ_SCAN_H

#include <stdatomic.h>

#include "cli/env/parallel.h"
#include "shared/run/run.h"
#include "shared/util/files.h"

struct scan {
    /* Never called by two threads at once. The run lasts only for the call. `order` rises with the
     * order in which a folder's files are listed. */
    void (*visit)(void *context, const struct run *run, size_t order);
    void *context;

    atomic_bool failed;
    size_t visited;
    size_t users_read; /* folders of the store */
    size_t users_closed;
};

/* One thread's memory. A zeroed one is ready. */
struct reader {
    struct arena arena;
    struct buffer buffer;
    struct capture capture;
};

void readers_free(struct reader readers[PARALLEL_THREADS]);

/* Says why a file could not be read, from errno. */
void scan_report_errno(struct scan *scan, const char *name, size_t limit);

/* Adds the reader's buffer to its capture. */
void scan_parse(struct scan *scan, struct reader *reader, const char *name);

/* Passes on the runs of the reader's capture that `wanted` (which may be NULL) accepts, and empties
 * it. With an `owner`, a run that claims to be somebody else's is refused. */
struct delivery {
    maybe_int owner;
    size_t order;
    bool (*wanted)(const void *context, const struct run *run);
    const void *context;
};
void scan_deliver(struct scan *scan, struct reader *reader, const struct delivery *delivery);

/* Shows on a terminal how far a long scan has come. `done` == `total` clears the line. */
void scan_progress(size_t done, size_t total);

#endif
