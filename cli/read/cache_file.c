/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/cache_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "shared/core/util/checksum.h"
#include "shared/user/run/summary.h"

/* Users decide how much there is to keep, and must not fill the disk. */
#define PARTS_OF_FREE_SPACE 4

/* In the file, it is followed by a record and its seal. */
struct label {
    int64_t bucket;
    uint32_t uid;
    uint32_t length;
};

struct cache_place {
    struct label label;
    size_t offset; /* of the record */
};

typedef uint64_t seal;

/* Even a new file may be open to others, on a mount that has no modes or that squashes root. */
static FILE *stream_if_private(int fd, const char *mode)
{
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IRWXG | S_IRWXO)) && status.st_nlink == 1)
        return must(fdopen(fd, mode));
    if (fd >= 0)
        close(fd);
    return NULL;
}

void cache_file_open(struct cache_file *cache, const char *output)
{
    *cache = (struct cache_file){.writing = PTHREAD_MUTEX_INITIALIZER};
    const char *name = basename(output);
    if (snprintf(cache->path, sizeof cache->path, "%.*s.%s.cache", (int)(name - output), output,
                 name) >= (int)sizeof cache->path)
        *cache->path = '\0';
    int fd = file_open_owned(AT_FDCWD, cache->path, geteuid(), &(struct stat){0});
    cache->old = stream_if_private(fd, "r");
    unlink(cache->path);
    fd = openat(AT_FDCWD, cache->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    cache->new = stream_if_private(fd, "w");
    struct statvfs disk;
    if (cache->new != NULL && fstatvfs(fileno(cache->new), &disk) == 0)
        cache->room = disk.f_bavail / PARTS_OF_FREE_SPACE * disk.f_frsize;
}

void cache_file_close(struct cache_file *cache, bool removes)
{
    if (cache->old)
        fclose(cache->old);
    if (cache->new)
        fclose(cache->new);
    if (removes || !cache->new)
        unlink(cache->path);
}

static int by_label(const void *left, const void *right)
{
    const struct label *a = left, *b = right;
    int order = compare_numbers(a->uid, b->uid);
    return order ? order : compare_numbers(a->bucket, b->bucket);
}

void cache_file_begin(struct cache_file *cache)
{
    struct label label;
    size_t capacity = 0, offset = 0;
    while (cache->old && fseeko(cache->old, (off_t)offset, SEEK_SET) == 0 &&
           fread(&label, sizeof label, 1, cache->old) && label.length &&
           label.length <= CACHE_MAX_RECORD_BYTES) {
        if (cache->count == capacity) {
            capacity = 2 * capacity + 64;
            cache->places = must(reallocarray(cache->places, capacity, sizeof *cache->places));
        }
        cache->places[cache->count++] = (struct cache_place){label, offset + sizeof label};
        offset += sizeof label + label.length + sizeof(seal);
    }
    if (cache->count)
        qsort(cache->places, cache->count, sizeof *cache->places, by_label);
}

void cache_file_end(struct cache_file *cache)
{
    if (cache->new)
        fflush(cache->new);
    free(cache->places);
    cache->places = NULL;
    cache->count = 0;
}

static seal seal_of(const struct label *label, const char *record)
{
    return checksum(checksum(summary_layout(), label, sizeof *label), record, label->length);
}

bool cache_file_get(const struct cache_file *cache, uid_t uid, int64_t bucket,
                    struct buffer *record)
{
    struct label wanted = {.bucket = bucket, .uid = uid};
    const struct cache_place *place =
        cache->count ? bsearch(&wanted, cache->places, cache->count, sizeof *place, by_label)
                     : NULL;
    if (!place || !file_read_range(record, fileno(cache->old), place->offset,
                                   place->label.length + sizeof(seal)))
        return false;
    record->length = place->label.length;
    seal sum = seal_of(&place->label, record->bytes);
    return !memcmp(&sum, record->bytes + record->length, sizeof sum);
}

void cache_file_put(struct cache_file *cache, uid_t uid, int64_t bucket,
                    const struct buffer *record)
{
    struct label label = {bucket, uid, (uint32_t)record->length};
    seal sum = seal_of(&label, record->bytes);
    size_t extent = sizeof label + record->length + sizeof sum;
    pthread_mutex_lock(&cache->writing);
    if (extent <= cache->room && record->length <= CACHE_MAX_RECORD_BYTES) {
        cache->room -= extent;
        fwrite(&label, sizeof label, 1, cache->new);
        fwrite(record->bytes, record->length, 1, cache->new);
        fwrite(&sum, sizeof sum, 1, cache->new);
    }
    pthread_mutex_unlock(&cache->writing);
}
