/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The places in mapped files at which a recorder found a job's CPUs. They travel in the capture's
 * key RawSamples, until a process of the user's names their functions. No stored capture has them.
 */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_SPOTS_H
#define SRECEIPT_SHARED_CORE_CAPTURE_SPOTS_H

#include "shared/core/capture/profile.h"

#define MAX_SPOTS 1024

struct spot {
    const char *path;  /* as the job saw it */
    maybe_int inode;   /* unknown if the file has been deleted */
    maybe_int seen_at; /* when it was first found mapped; one written later is another file */
    maybe_int offset;  /* in the file; unknown for the time that has no spot of its own */
    /* That under which the node's profile counts this time. With CLASS_KERNEL, the offset is where
     * the kernel was entered. */
    enum cpu_class cpu_class;
    maybe_int cpu_ms;
};

struct spots {
    struct spot *items;
    size_t count;
};

/* Sorts them by file and offset, and returns their text in `arena`. NULL if there are none, or
 * when memory runs out. */
const char *spots_write(struct arena *arena, struct spots spots);

/* In that order, and each with a path. None if the text makes no sense, or memory runs out. */
struct spots spots_read(struct arena *arena, const char *text);

bool spots_share_file(const struct spot *a, const struct spot *b);

#endif
