/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Temporary files: for what does not fit in memory, and for replacing a file. */
#ifndef SRECEIPT_CLI_ENV_TEMP_FILE_H
#define SRECEIPT_CLI_ENV_TEMP_FILE_H

#include "shared/core/util/files.h"

/* Appends to a private file with no name in TMPDIR, or else in /tmp. It is made first if `*fd` is
 * negative. If that cannot be done, says so and exits, as when memory runs out. */
void temp_file_append(int *fd, const char *bytes, size_t length);

/* Gives a file this text at one stroke, and keeps its owner and modes. A failure is explained, and
 * leaves the file as it was. */
bool file_replace(const char *path, const struct buffer *text);

/* Bytes that are put aside to be read back later: in memory while they are few, and then in a
 * temporary file, for as long as TMPDIR has room. A zeroed one is empty. Any other failure is
 * explained, and ends the program. */
struct spill {
    struct buffer newest;
    size_t on_disk; /* the bytes before those */
    int fd;
    bool has_no_room;     /* so the rest stays in memory */
    struct buffer window; /* what was last read from disk */
    size_t window_offset;
};

/* Returns where the bytes are. */
size_t spill_add(struct spill *spill, const void *bytes, size_t length);

/* Gives back the bytes of one spill_add. They last until the next call. */
const char *spill_get(struct spill *spill, size_t offset, size_t length);

void spill_free(struct spill *spill);

#endif
