/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/store/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/core/util/checksum.h"
#include "shared/user/store/walk.h"

/* Bounds what a file of nonsense costs a reader. */
#define MAX_SKIPPED_BYTES ((size_t)1 * MIB)

static bool table_makes_sense(const struct pack *pack)
{
    for (size_t i = 0; i < pack->count; i++) {
        const struct pack_entry *entry = &pack->entries[i];
        if (entry->length > PACK_MAX_JOB_BYTES || (i && entry->job_id < entry[-1].job_id))
            return false;
    }
    return true;
}

static bool read_table(struct pack *pack, int fd, const struct pack_index_header *header,
                       struct quota *quota)
{
    if (header->magic != PACK_INDEX_MAGIC || header->pack_size != pack->size ||
        !header->entry_count || header->entry_count > pack->size / TAR_BLOCK ||
        header->entry_count > PACK_MAX_RUNS)
        return false;
    pack->count = (size_t)header->entry_count;
    size_t bytes = pack->count * sizeof *pack->entries;
    pack->entries = quota_take(quota, bytes) ? malloc(bytes) : NULL;
    return pack->entries && file_read_at(fd, pack->entries, sizeof *header, bytes) &&
           checksum(0, pack->entries, bytes) == header->table_checksum && table_makes_sense(pack);
}

static bool read_index(struct pack *pack, int folder, maybe_int owner, uint64_t summary_layout,
                       struct quota *quota)
{
    struct stat status;
    struct pack_index_header header;
    int fd = walk_open_file(folder, store_index_name(basename(pack->path)).text, owner, &status);
    if (fd < 0)
        return false;
    bool has_table =
        file_read_at(fd, &header, 0, sizeof header) && read_table(pack, fd, &header, quota);
    if (has_table && header.summary_layout == summary_layout &&
        header.index_size == (uint64_t)status.st_size)
        pack->index_fd = fd;
    else
        close(fd);
    return has_table;
}

/* A walk over the archive's headers, which makes the table. */
struct survey {
    struct buffer table;
    size_t job_first; /* the first entry of the job in hand */
    struct pack_entry job;
    bool out_of_memory;
};

static void end_job(struct survey *survey)
{
    size_t size = sizeof survey->job;
    if (!survey->job.length)
        return;
    if (survey->table.length / size == survey->job_first)
        survey->out_of_memory |= !buffer_append(&survey->table, &survey->job, size);
    struct pack_entry *entries = (void *)survey->table.bytes;
    for (; survey->job_first < survey->table.length / size; survey->job_first++)
        entries[survey->job_first].length = survey->job.length;
}

static bool add_file(struct survey *survey, const struct tar_file *file, size_t offset)
{
    struct store_name name;
    if (!store_path_parse(&name, file->path.text) || name.job_id < survey->job.job_id ||
        max(name.job_id, max(name.group_id, name.member)) > PACK_MAX_ID)
        return false;
    if (survey->table.length / sizeof survey->job >= PACK_MAX_RUNS)
        return false;
    int64_t end = int_or(name.end, INT64_MAX);
    if (!survey->job.length || name.job_id != survey->job.job_id) {
        end_job(survey);
        survey->job = (struct pack_entry){.job_id = (uint32_t)name.job_id,
                                          .member_mark = PACK_MARK_HEADLESS,
                                          .start = name.start,
                                          .end = end,
                                          .offset = (uint32_t)offset};
    }
    if (offset + tar_extent(file) - survey->job.offset > PACK_MAX_JOB_BYTES)
        return false;
    survey->job.length = (uint32_t)(offset + tar_extent(file) - survey->job.offset);
    struct pack_entry head = {.job_id = survey->job.job_id,
                              .member_mark = (unsigned char)name.member_mark,
                              .group_id = (uint32_t)name.group_id,
                              .member = (uint32_t)name.member,
                              .start = name.start,
                              .end = end,
                              .offset = survey->job.offset};
    if (!name.node)
        survey->out_of_memory |= !buffer_append(&survey->table, &head, sizeof head);
    return true;
}

/* Returns 0, or errno's value for a failure that is no damage to the pack. After a bad header it
 * tries each block in turn, which no capture's text can mislead. */
static int walk_archive(struct pack *pack, size_t max_skipped)
{
    struct survey survey = {0};
    int failure = 0;
    size_t skipped = 0, zeros = 0; /* the latter since the last file */
    for (size_t offset = 0; offset + TAR_BLOCK <= pack->size && skipped <= max_skipped;) {
        struct tar_file file;
        char block[TAR_BLOCK];
        if (!file_read_at(pack->fd, block, offset, sizeof block)) {
            failure = errno;
            break;
        }
        bool is_file = tar_header_parse(&file, block) && offset + tar_extent(&file) <= pack->size &&
                       add_file(&survey, &file, offset);
        offset += is_file ? tar_extent(&file) : TAR_BLOCK;
        skipped += is_file ? 0 : TAR_BLOCK;
        zeros = is_file ? 0 : zeros + (tar_is_end(block) ? TAR_BLOCK : 0);
    }
    pack->is_damaged = !zeros || skipped != zeros || zeros > 2 * TAR_BLOCK;
    end_job(&survey);
    free(pack->entries);
    pack->entries = (void *)survey.table.bytes;
    pack->count = survey.table.length / sizeof *pack->entries;
    return survey.out_of_memory ? ENOMEM : failure;
}

bool pack_open(struct pack *pack, int folder, const char *path, maybe_int owner,
               uint64_t summary_layout, struct quota *quota)
{
    struct stat status = {0};
    const char *name = folder == AT_FDCWD ? path : basename(path);
    *pack = (struct pack){.fd = walk_open_file(folder, name, owner, &status), .index_fd = -1};
    if (pack->fd < 0)
        return false;
    if (status.st_size > (off_t)PACK_MAX_BYTES) {
        close(pack->fd);
        errno = EFBIG;
        return false;
    }
    pack->path = strdup(path);
    pack->size = (size_t)status.st_size;
    store_pack_name_parse(&pack->span, basename(path));
    int failure = pack->path ? 0 : ENOMEM;
    if (!failure && !read_index(pack, folder, owner, summary_layout, quota))
        failure = quota_take(quota, 0) ? walk_archive(pack, MAX_SKIPPED_BYTES) : EFBIG;
    if (!failure && pack->index_fd < 0 && !quota_take(quota, pack->count * sizeof *pack->entries))
        failure = EFBIG;
    if (!failure)
        return true;
    pack_close(pack);
    errno = failure;
    return false;
}

bool pack_check(struct pack *pack)
{
    errno = walk_archive(pack, PACK_MAX_BYTES);
    return !errno;
}

void pack_close(struct pack *pack)
{
    close(pack->fd);
    if (pack->index_fd >= 0)
        close(pack->index_fd);
    free(pack->entries);
    free(pack->path);
}

size_t pack_find(const struct pack *pack, int64_t job_id)
{
    size_t low = 0, high = pack->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (pack->entries[middle].job_id < job_id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct pack_entry *pack_entry_of(const struct pack *pack, int64_t job_id)
{
    size_t entry = pack_find(pack, job_id);
    return entry < pack->count && pack->entries[entry].job_id == job_id ? &pack->entries[entry]
                                                                        : NULL;
}

size_t pack_next_job(const struct pack *pack, size_t entry)
{
    size_t next = entry + 1;
    while (next < pack->count && pack->entries[next].job_id == pack->entries[entry].job_id)
        next++;
    return next;
}

bool packed_files_next(struct packed_files *files)
{
    for (size_t left; (left = (size_t)(files->end - files->rest)) >= TAR_BLOCK;
         files->rest += TAR_BLOCK) {
        if (tar_header_parse(&files->file, files->rest) && tar_extent(&files->file) <= left &&
            store_path_parse(&files->name, files->file.path.text) &&
            files->name.job_id == files->job_id) {
            files->bytes = files->rest + TAR_BLOCK;
            files->rest += tar_extent(&files->file);
            return true;
        }
    }
    return false;
}

bool packed_files_open(struct packed_files *files, struct buffer *buffer, const struct pack *pack,
                       const struct pack_entry *entry)
{
    *files = (struct packed_files){.job_id = entry->job_id};
    if (!file_read_range(buffer, pack->fd, entry->offset, entry->length))
        return false;
    files->rest = buffer->bytes;
    files->end = buffer->bytes + buffer->length;
    size_t extent = 0;
    while (packed_files_next(files))
        extent += tar_extent(&files->file);
    files->rest = buffer->bytes;
    errno = EBADMSG;
    return extent && extent == entry->length;
}
