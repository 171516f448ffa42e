#include "cli/upkeep/job_files.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"

static void add(struct job_files *files, struct job_file file)
{
    file.bytes = must(arena_copy(&files->arena, file.bytes, file.file.size));
    file.is_part = file.name.node != NULL;
    file.name.node = NULL;
    files->items =
        must(arena_grow(&files->arena, files->items, files->count, &files->capacity, sizeof file));
    files->items[files->count++] = file;
    files->extent += tar_extent(&file.file);
}

bool job_files_add_packed(struct job_files *files, struct upkeep *upkeep, const struct pack *pack,
                          const struct pack_entry *entry)
{
    struct packed_files packed;
    upkeep_pulse(upkeep);
    if (!packed_files_open(&packed, &files->buffer, pack, entry)) {
        pack_report_job(&upkeep->scan, pack, entry);
        return false;
    }
    while (packed_files_next(&packed))
        add(files,
            (struct job_file){.file = packed.file, .name = packed.name, .bytes = packed.bytes});
    return true;
}

static bool read_loose(struct job_file *file, struct buffer *buffer, int folder, const char *name)
{
    struct stat status;
    int fd = file_open_owned(folder, name, geteuid(), &status);
    if (fd < 0)
        return false;
    bool whole = file_read(buffer, fd, STORE_FILE_MAX_BYTES);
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

bool job_files_add_loose(struct job_files *files, struct place *place, const char *name)
{
    struct job_file file = {.is_loose = true};
    const char *path = place_path(place, name);
    upkeep_pulse(place->upkeep);
    if (!tar_path_fits(path) || !store_path_parse(&file.name, path) ||
        max(file.name.job_id, max(file.name.group_id, file.name.member)) > PACK_MAX_ID)
        return false;
    snprintf(file.file.path.text, sizeof file.file.path.text, "%s", path);
    if (!read_loose(&file, &files->buffer, place->fd, name))
        return errno != ENOENT && upkeep_fail(place->upkeep, "read it", path);
    add(files, file);
    return files->extent <= PACK_MAX_JOB_BYTES;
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
