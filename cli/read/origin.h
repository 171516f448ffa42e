/* A folder that has the layout of a user's folder in the store, and how its runs are passed on. */
#ifndef SRECEIPT_CLI_READ_ORIGIN_H
#define SRECEIPT_CLI_READ_ORIGIN_H

#include "cli/read/scan.h"

struct origin {
    struct scan *scan;
    int fd;                   /* negative for a lone folder of captures, which has no packs */
    const char *path;         /* for messages */
    struct delivery delivery; /* with a selection; its owner is unknown for a copy */
    bool is_only_one;         /* the scan has no other origin at this time */
};

/* Whether this value of errno means that a file or folder below it is not there. */
bool origin_says_gone(const struct origin *origin, int error);

/* Lists a folder below it. One that does not exist is empty. False, with errno set, on a failure.
 */
bool origin_list(const struct origin *origin, struct listing *listing, struct arena *arena,
                 const char *path);

/* Fails the scan, because the folder at `path` below it could not be opened or listed. */
void origin_report_folder(const struct origin *origin, const char *path);

#endif
