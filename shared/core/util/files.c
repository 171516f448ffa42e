/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/util/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool reserve(struct buffer *buffer, size_t capacity)
{
    if (capacity <= buffer->capacity)
        return true;
    char *larger = realloc(buffer->bytes, capacity);
    if (!larger)
        return false;
    buffer->bytes = larger;
    buffer->capacity = capacity;
    return true;
}

bool buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    size_t wanted = buffer->length + length + 1;
    if (wanted > buffer->capacity && !reserve(buffer, 2 * wanted))
        return false;
    if (length)
        memcpy(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
    buffer->bytes[buffer->length] = '\0';
    return true;
}

/* A plain file that gives exactly its size is at its end, which saves a call. */
static bool read_all(struct buffer *buffer, int fd, const struct stat *status, size_t limit)
{
    size_t expected = S_ISREG(status->st_mode) ? (size_t)status->st_size : 0;
    buffer->length = 0;
    while (expected <= limit && buffer->length <= limit) {
        size_t wanted = buffer->length < expected ? expected + 2 : buffer->length + 16 * KIB;
        if (wanted > buffer->capacity &&
            !reserve(buffer,
                     (size_t)min((int64_t)(wanted + buffer->length), (int64_t)limit + 32 * KIB)))
            return false;
        ssize_t got =
            read(fd, buffer->bytes + buffer->length, buffer->capacity - buffer->length - 1);
        if (got < 0 && errno != EINTR)
            return false;
        buffer->length += (size_t)max(got, 0);
        buffer->bytes[buffer->length] = '\0';
        if (got == 0 || (got > 0 && buffer->length == expected))
            return true;
    }
    errno = EFBIG;
    return false;
}

bool file_read(struct buffer *buffer, int fd, size_t limit)
{
    struct stat status;
    return fstat(fd, &status) == 0 && read_all(buffer, fd, &status, limit);
}

static void close_keeping_errno(int fd)
{
    int saved_errno = errno;
    close(fd);
    errno = saved_errno;
}

int (*file_open_when_refused)(int folder, const char *path, int flags);

int file_open_at(int folder, const char *path, int flags)
{
    int fd = openat(folder, path, flags | O_CLOEXEC, 0);
    if (fd >= 0 || errno != EACCES || !file_open_when_refused)
        return fd;
    return file_open_when_refused(folder, path, flags);
}

bool file_status_at(int folder, const char *path, struct stat *status)
{
    if (!file_open_when_refused)
        return fstatat(folder, path, status, 0) == 0;
    int fd = file_open_at(folder, path, O_PATH);
    if (fd < 0)
        return false;
    bool is_known = fstat(fd, status) == 0;
    close_keeping_errno(fd);
    return is_known;
}

int file_open_owned(int folder, const char *name, uid_t owner, struct stat *status)
{
    int fd = file_open_at(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        if (errno == ENXIO ||
            (errno == EACCES && fstatat(folder, name, status, 0) == 0 && status->st_uid != owner))
            errno = EPERM;
        return -1;
    }
    errno = EPERM;
    if (fstat(fd, status) == 0 && S_ISREG(status->st_mode) && status->st_uid == owner)
        return fd;
    close_keeping_errno(fd);
    return -1;
}

bool file_read_owned(struct buffer *buffer, int folder, const char *name, uid_t owner, size_t limit)
{
    struct stat status;
    int fd = file_open_owned(folder, name, owner, &status);
    if (fd < 0)
        return false;
    bool done = read_all(buffer, fd, &status, limit);
    close_keeping_errno(fd);
    return done;
}

bool file_read_at(int fd, void *bytes, size_t offset, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t got = pread(fd, (char *)bytes + done, length - done, (off_t)(offset + done));
        if (got == 0)
            errno = ENODATA;
        if (got <= 0 && errno != EINTR)
            return false;
        done += (size_t)max(got, 0);
    }
    return true;
}

bool file_read_range(struct buffer *buffer, int fd, size_t offset, size_t length)
{
    buffer->length = 0;
    if (!reserve(buffer, length + 1) || !file_read_at(fd, buffer->bytes, offset, length))
        return false;
    buffer->length = length;
    buffer->bytes[length] = '\0';
    return true;
}

bool file_write(int fd, const char *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = write(fd, bytes + done, length - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)max(written, 0);
    }
    return true;
}

int folder_open(int parent, const char *name)
{
    return file_open_at(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
}

static int open_step_by_step(int parent, const char *path)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    int folder = parent;
    for (char *rest = copy; rest && folder >= 0;) {
        int above = folder;
        folder = folder_open(above, strsep(&rest, "/"));
        if (above != parent)
            close_keeping_errno(above);
    }
    return folder;
}

/* openat2 does it in one call. It came with Linux 5.6, and older container engines refuse it. Its
 * number and argument are spelt out for the headers of older systems. */
int folder_open_below(int parent, const char *path)
{
    enum {
        OPENAT2 = 437,
        NO_SYMLINKS = 4
    };
    static atomic_bool is_missing;
    struct {
        uint64_t flags, mode, resolve;
    } how = {O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0, NO_SYMLINKS};
    if (!is_missing) {
        long folder = syscall(OPENAT2, parent, path, &how, sizeof how);
        if (folder >= 0 || (errno != ENOSYS && errno != EPERM && errno != EACCES))
            return (int)folder;
        is_missing = errno != EACCES;
    }
    return open_step_by_step(parent, path);
}

static int by_name(const void *left, const void *right)
{
    return strverscmp(((const struct folder_entry *)left)->name,
                      ((const struct folder_entry *)right)->name);
}

/* A `prefix` of NULL takes hidden names too. */
static bool is_listed(const char *name, const char *prefix)
{
    if (!prefix)
        return !text_is(name, ".") && !text_is(name, "..");
    return *name != '.' && (!*prefix || after_prefix(name, prefix));
}

/* fdopendir would take over the descriptor, and cost three more calls. */
bool folder_list(struct listing *listing, struct arena *arena, int folder, const char *prefix)
{
    *listing = (struct listing){0};
    alignas(struct dirent64) char block[16 * KIB];
    size_t capacity = 0;
    long length = 0;
    while ((length = syscall(SYS_getdents64, folder, block, sizeof block)) > 0) {
        for (long at = 0; at < length;) {
            const struct dirent64 *found = (const void *)(block + at);
            at += found->d_reclen;
            if (!is_listed(found->d_name, prefix))
                continue;
            struct folder_entry *entries =
                arena_grow(arena, listing->entries, listing->count, &capacity, sizeof *entries);
            const char *name = arena_copy(arena, found->d_name, strlen(found->d_name));
            if (!entries || !name)
                return false;
            entries[listing->count++] = (struct folder_entry){name, found->d_type};
            listing->entries = entries;
        }
    }
    if (listing->count > 1)
        qsort(listing->entries, listing->count, sizeof *listing->entries, by_name);
    return length == 0;
}

bool folder_list_all(struct listing *listing, struct arena *arena, int folder)
{
    return folder_list(listing, arena, folder, NULL);
}

bool folder_list_at(struct listing *listing, struct arena *arena, int parent, const char *name)
{
    *listing = (struct listing){0};
    int folder = folder_open(parent, name);
    if (folder < 0)
        return false;
    bool listed = folder_list(listing, arena, folder, "");
    close_keeping_errno(folder);
    return listed;
}

bool listings_are_equal(const struct listing *a, const struct listing *b)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = text_is(a->entries[i].name, b->entries[i].name);
    return equal;
}
