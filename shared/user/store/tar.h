/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of POSIX's ustar format that a pack uses: plain files, one after another. */
#ifndef SRECEIPT_SHARED_USER_STORE_TAR_H
#define SRECEIPT_SHARED_USER_STORE_TAR_H

#include <sys/types.h>

#include "shared/user/store/layout.h"

/* A header is one block, a file is padded to whole blocks, and two of zeros end the archive. */
#define TAR_BLOCK ((size_t)512)

struct tar_file {
    struct store_path path;
    size_t size;
    int64_t modified_at;
    mode_t mode;
};

/* The bytes that it takes in an archive, with its header. */
size_t tar_extent(const struct tar_file *file);

bool tar_path_fits(const char *path);

/* The path must fit, and the size be at most STORE_FILE_MAX_BYTES. */
void tar_header_write(char block[TAR_BLOCK], const struct tar_file *file);

/* False unless it is the whole header of a plain file of at most STORE_FILE_MAX_BYTES. */
bool tar_header_parse(struct tar_file *file, const char block[TAR_BLOCK]);

bool tar_is_end(const char block[TAR_BLOCK]);

#endif
