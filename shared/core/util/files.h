/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading whole files and folders. Failures leave errno set. */
#ifndef SRECEIPT_SHARED_CORE_UTIL_FILES_H
#define SRECEIPT_SHARED_CORE_UTIL_FILES_H

#include <sys/stat.h>
#include <sys/types.h>

#include "shared/core/util/arena.h"

/* A zeroed buffer is empty. It can be used again, and its bytes are the caller's to free. */
struct buffer {
    char *bytes; /* with a NUL after them */
    size_t length;
    size_t capacity;
};

bool buffer_append(struct buffer *buffer, const void *bytes, size_t length);

/* As openat, for reading. Whatever reads the store or a named file opens it through these, and
 * never by a call of its own, since a reader that has given up root may have to ask root. */
int file_open_at(int folder, const char *path, int flags);
bool file_status_at(int folder, const char *path, struct stat *status);
/* Takes over after EACCES. NULL in every process but such a reader. */
extern int (*file_open_when_refused)(int folder, const char *path, int flags);

/* Reads to the end. Fails with EFBIG as soon as it is clear that there is more than `limit`. */
bool file_read(struct buffer *buffer, int fd, size_t limit);

/* The same by name. Fails with EPERM unless it is a plain file of `owner`'s, and never blocks on
 * a FIFO or follows a link in the last part of the name. */
bool file_read_owned(struct buffer *buffer, int folder, const char *name, uid_t owner,
                     size_t limit);

/* Opens such a file for reading, and gives its status. */
int file_open_owned(int folder, const char *name, uid_t owner, struct stat *status);

/* Reads exactly that much. Fails with ENODATA if the file ends first. */
bool file_read_at(int fd, void *bytes, size_t offset, size_t length);
bool file_read_range(struct buffer *buffer, int fd, size_t offset, size_t length);

bool file_write(int fd, const char *bytes, size_t length);

struct folder_entry {
    const char *name;
    unsigned char type; /* as in struct dirent */
};

struct listing {
    struct folder_entry *entries;
    size_t count;
};

/* Opens a folder without following a link in the last part of the name. */
int folder_open(int parent, const char *name);
/* The same, and follows no link anywhere in the relative `path`. */
int folder_open_below(int parent, const char *path);

/* So many names come in one call, and are therefore as they were at one moment. */
#define FOLDER_NAMES_AT_ONCE 100

/* Lists the entries that start with `prefix` and are not hidden, with numbers in their order. */
bool folder_list(struct listing *listing, struct arena *arena, int folder, const char *prefix);
/* With the hidden ones too, but for "." and "..". */
bool folder_list_all(struct listing *listing, struct arena *arena, int folder);
bool folder_list_at(struct listing *listing, struct arena *arena, int parent, const char *name);

bool listings_are_equal(const struct listing *a, const struct listing *b);

#endif
