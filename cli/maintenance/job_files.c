/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/maintenance/job_files.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"

void job_files_add(struct job_files *files, struct job_file file)
{
    file.bytes = must(arena_copy(&files->arena, file.bytes, file.file.size));
    file.is_part |= file.name.node != NULL;
    file.name.node = NULL;
    files->items =
        must(arena_grow(&files->arena, files->items, files->count, &files->capacity, sizeof file));
    files->items[files->count++] = file;
    files->extent += tar_extent(&file.file);
}

bool job_files_add_packed(struct job_files *files, struct folder_work *work,
                          const struct pack *pack, const struct pack_entry *entry)
{
    struct packed_files packed;
    work_pulse(work);
    if (!packed_files_open(&packed, &files->buffer, pack, entry)) {
        pack_report_job(&work->scan, pack, entry);
        return false;
    }
    while (packed_files_next(&packed))
        job_files_add(files, (struct job_file){
                                 .file = packed.file, .name = packed.name, .bytes = packed.bytes});
    return true;
}

static bool read_loose(struct job_file *file, struct buffer *buffer, int folder, const char *name)
{
    struct stat status;
    int fd = file_open_owned(folder, name, geteuid(), &status);
    if (fd < 0)
        return false;
    bool whole = file_read(buffer, fd, STORE_CAPTURE_MAX_BYTES);
    int cause = errno;
    close(fd);
    errno = cause;
    file->file.size = buffer->length;
    file->file.modified_at = status.st_mtime;
    file->file.mode = status.st_mode;
    file->inode = status.st_ino;
    file->bytes = buffer->bytes;
    return whole;
}

bool job_files_add_loose(struct job_files *files, struct place *place, const char *name,
                         const struct store_name *parsed)
{
    struct job_file file = {.name = *parsed, .is_loose = true};
    file.file.path = place_path_of(place, name);
    work_pulse(work_of(place));
    if (read_loose(&file, &files->buffer, place->fd, name))
        job_files_add(files, file);
    else if (errno != ENOENT && errno != EPERM && errno != ELOOP && errno != EFBIG)
        return work_fail(work_of(place), "read it", file.file.path.text);
    return files->extent <= PACK_MAX_JOB_BYTES;
}

bool each_loose_file(struct place *bucket, size_t first_entry,
                     bool (*each)(void *context, struct place *place,
                                  const struct folder_entry *entry, const struct store_name *name),
                     void *context)
{
    bool goes_on = true;
    size_t end = place_next_job(bucket, first_entry);
    for (size_t i = first_entry; goes_on && i < end; i++) {
        const struct folder_entry *entry = &bucket->listing.entries[i];
        struct store_name name;
        struct place parts;
        if (store_name_parse(&name, entry->name))
            goes_on = each(context, bucket, entry, &name);
        maybe_int job_id = id_before(entry->name, STORE_PARTS_SUFFIX);
        if (!goes_on || !job_id.known)
            continue;
        if (!place_enter_below(&parts, bucket, entry->name, NULL))
            return false;
        for (size_t j = 0; goes_on && j < parts.listing.count; j++) {
            entry = &parts.listing.entries[j];
            name = (struct store_name){.job_id = job_id.value, .node = entry->name};
            if (*entry->name != '.' && store_span_parse(&name, entry->name))
                goes_on = each(context, &parts, entry, &name);
        }
        place_leave(&parts);
    }
    return goes_on;
}

static int by_path_with_the_best_first(const void *left, const void *right)
{
    const struct job_file *a = left, *b = right;
    int order = compare_numbers(a->is_part, b->is_part);
    if (!order)
        order = strverscmp(a->file.path.text, b->file.path.text);
    if (!order)
        order = compare_numbers(b->is_loose, a->is_loose);
    return order ? order : compare_numbers(b->file.modified_at, a->file.modified_at);
}

void job_files_settle(struct job_files *files)
{
    if (files->count < 2)
        return;
    qsort(files->items, files->count, sizeof *files->items, by_path_with_the_best_first);
    size_t kept = 1;
    for (size_t i = 1; i < files->count; i++)
        if (!text_is(files->items[i].file.path.text, files->items[kept - 1].file.path.text))
            files->items[kept++] = files->items[i];
    files->count = kept;
}

void job_files_clear(struct job_files *files)
{
    arena_reset(&files->arena);
    *files = (struct job_files){.arena = files->arena, .buffer = files->buffer};
}

void job_files_free(struct job_files *files)
{
    arena_free(&files->arena);
    free(files->buffer.bytes);
}
