/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/maintenance/pack_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/read/summaries.h"
#include "shared/core/util/checksum.h"
#include "shared/user/run/summary.h"
#include "shared/user/store/pack.h"

static struct store_path in_packs(const char *name)
{
    return store_path_of(STORE_PACKS "/%.255s", name);
}

struct store_path pack_path(const struct pack *pack)
{
    return in_packs(basename(pack->path));
}

void pack_writer_abandon(struct pack_writer *writer)
{
    if (writer->size) {
        fclose(writer->out);
        unlinkat(writer->work->user.fd, writer->path.text, 0);
    }
    *writer = (struct pack_writer){.work = writer->work};
}

static bool give_up(struct pack_writer *writer)
{
    work_fail(writer->work, "write a pack", STORE_PACKS);
    pack_writer_abandon(writer);
    return false;
}

static bool begin(struct pack_writer *writer)
{
    if (getrandom(&writer->unique, sizeof writer->unique, 0) < 0)
        return false;
    snprintf(writer->path.text, sizeof writer->path.text,
             STORE_PACKS "/.%016" PRIx64 STORE_PACK_SUFFIX, writer->unique);
    writer->span = (struct pack_span){INT64_MAX, 0, INT64_MAX, 0};
    int fd = store_create(&writer->work->user, &writer->path);
    if (fd >= 0)
        setvbuf(writer->out = must(fdopen(fd, "w")), writer->buffer, _IOFBF, sizeof writer->buffer);
    return fd >= 0;
}

static void widen(struct pack_span *span, const struct store_name *name)
{
    int64_t group_id = name->member_mark ? name->group_id : name->job_id;
    span->first_id = min(span->first_id, min(name->job_id, group_id));
    span->last_id = max(span->last_id, max(name->job_id, group_id));
    span->start = min(span->start, name->start);
    span->end = max(span->end, int_or(name->end, UNITS_MAX));
}

static const char zeros[2 * TAR_BLOCK];

bool pack_writer_add(struct pack_writer *writer, const struct job_file *file)
{
    if (!writer->size && !begin(writer))
        return give_up(writer);
    char header[TAR_BLOCK];
    size_t extent = tar_extent(&file->file);
    tar_header_write(header, &file->file);
    fwrite(header, 1, sizeof header, writer->out);
    fwrite(file->bytes, 1, file->file.size, writer->out);
    fwrite(zeros, 1, extent - sizeof header - file->file.size, writer->out);
    writer->size += extent;
    widen(&writer->span, &file->name);
    return !ferror(writer->out) || give_up(writer);
}

/* Some filesystems cannot sync a folder, and need not. */
bool sync_folder(int parent, const char *path)
{
    int folder = folder_open_below(parent, path);
    bool synced = folder >= 0 && (fsync(folder) == 0 || errno == EINVAL);
    if (folder >= 0)
        close(folder);
    return synced;
}

bool pack_writer_publish(struct pack_writer *writer)
{
    if (!writer->size)
        return true;
    int user = writer->work->user.fd;
    struct store_path path = in_packs(store_pack_name(&writer->span, writer->unique).text);
    fwrite(zeros, 1, sizeof zeros, writer->out);
    if (fflush(writer->out) != 0 || ferror(writer->out) || fsync(fileno(writer->out)) < 0 ||
        renameat(user, writer->path.text, user, path.text) < 0 || !sync_folder(user, STORE_PACKS) ||
        !sync_folder(user, STORE_ROOT))
        return give_up(writer);
    fclose(writer->out);
    *writer = (struct pack_writer){.work = writer->work, .path = path};
    return true;
}

static void summarise(struct buffer *index, struct reader *reader, const struct pack *pack,
                      const struct pack_entry *entry)
{
    struct scan scan = {.quiet = true};
    struct runs runs = {0};
    pack_parse_job(&scan, reader, pack, entry, NULL);
    if (!scan.failed && runs_summarise(&runs, &reader->arena, &reader->capture, 0, NULL))
        summaries_append(index, &reader->capture, &runs);
}

void pack_compose_index(struct buffer *index, struct folder_work *work, struct pack *pack)
{
    struct pack_index_header header = {
        PACK_INDEX_MAGIC, summary_layout(), pack->size, 0, pack->count, 0};
    size_t table_bytes = pack->count * sizeof *pack->entries;
    struct reader reader = {0};
    must_append(index, &header, sizeof header);
    must_append(index, pack->entries, table_bytes);
    for (size_t first = 0, end = 0; first < pack->count; first = end) {
        size_t start = index->length;
        summarise(index, &reader, pack, &pack->entries[first]);
        end = pack_next_job(pack, first);
        for (size_t i = first; i < end; i++) {
            pack->entries[i].summary_offset = (uint32_t)(start - sizeof header - table_bytes);
            pack->entries[i].summary_length = (uint32_t)(index->length - start);
        }
        reader_clear(&reader);
        if (work)
            work_pulse(work);
    }
    reader_free(&reader);
    header.index_size = index->length;
    header.table_checksum = checksum(0, pack->entries, table_bytes);
    memcpy(mempcpy(index->bytes, &header, sizeof header), pack->entries, table_bytes);
}

void pack_write_index(struct folder_work *work, const char *path)
{
    struct store_path index_path = in_packs(store_index_name(basename(path)).text);
    struct buffer index = {0};
    struct pack pack;
    int folder = folder_open_below(work->user.fd, STORE_PACKS);
    unlinkat(work->user.fd, index_path.text, 0);
    if (folder >= 0 &&
        pack_open(&pack, folder, path, known_int(geteuid()), summary_layout(), NULL)) {
        if (pack.count && !pack.is_damaged)
            pack_compose_index(&index, work, &pack);
        pack_close(&pack);
    }
    if (index.length &&
        !store_write_file(&work->user, &index_path, index.bytes, index.length, false))
        work_fail(work, "write it", index_path.text);
    if (folder >= 0)
        close(folder);
    free(index.bytes);
}

bool pack_remove(struct folder_work *work, const struct pack *pack)
{
    if (unlinkat(work->user.fd, pack_path(pack).text, 0) < 0 && errno != ENOENT)
        return work_fail(work, "remove it", pack_path(pack).text);
    unlinkat(work->user.fd, in_packs(store_index_name(basename(pack->path)).text).text, 0);
    return true;
}
