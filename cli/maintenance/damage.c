/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Mending packs. What is damaged is never removed, but set aside in STORE_DAMAGED. */
#include "cli/maintenance/maintenance.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/maintenance/pack_writer.h"
#include "cli/read/user_scan.h"

/* A capture says its own name, so one that has lost only its header becomes a loose file. */
static bool salvage(struct folder_work *work, const struct pack *pack, size_t start, size_t end)
{
    struct buffer gap = {0};
    bool done = file_read_range(&gap, pack->fd, start, min(end - start, 2 * STORE_FILE_MAX_BYTES));
    for (size_t at = TAR_BLOCK; done && at < gap.length;) {
        struct error error;
        struct tar_file file = {.size = strlen(gap.bytes + at)};
        done = !file.size || store_publish(&work->user, gap.bytes + at, file.size, &error) ||
               errno == EBADMSG;
        at += tar_extent(&file);
    }
    free(gap.bytes);
    return done;
}

static bool copy_what_is_sound(struct pack_writer *writer, const struct pack *pack)
{
    struct buffer buffer = {0};
    size_t copied_until = 0;
    bool done = true;
    for (size_t i = 0; done && i < pack->count; i = pack_next_job(pack, i)) {
        struct packed_files files;
        work_pulse(writer->work);
        done = packed_files_open(&files, &buffer, pack, &pack->entries[i]) || errno == EBADMSG;
        while (done && packed_files_next(&files)) {
            size_t end = pack->entries[i].offset + (size_t)(files.rest - buffer.bytes);
            done = salvage(writer->work, pack, copied_until, end - tar_extent(&files.file)) &&
                   pack_writer_add(writer, &(struct job_file){.file = files.file,
                                                              .name = files.name,
                                                              .bytes = files.bytes});
            copied_until = end;
        }
    }
    free(buffer.bytes);
    return done && salvage(writer->work, pack, copied_until, pack->size);
}

static bool mend(struct folder_work *work, const struct pack *pack)
{
    int user = work->user.fd;
    struct pack_writer writer = {.work = work};
    struct store_path aside = store_path_of(STORE_DAMAGED "/%.255s", basename(pack->path));
    bool done = copy_what_is_sound(&writer, pack), has_rest = writer.size > 0;
    done = done && pack_writer_publish(&writer) &&
           (mkdirat(user, STORE_DAMAGED, 0750) == 0 || errno == EEXIST) && syncfs(user) == 0 &&
           renameat(user, pack_path(pack).text, user, aside.text) == 0 && pack_remove(work, pack);
    if (done)
        print_error("%s was damaged: what could be read is kept, and the rest is in %s", pack->path,
                    aside.text);
    else
        work_fail(work, "mend it", pack_path(pack).text);
    if (done && has_rest)
        pack_write_index(work, writer.path.text);
    pack_writer_abandon(&writer);
    return done;
}

static bool is_older_than_its_index(const struct pack *pack)
{
    struct stat archive, index;
    if (pack->index_fd < 0 || fstat(pack->fd, &archive) < 0 || fstat(pack->index_fd, &index) < 0)
        return false;
    int order = compare_numbers(archive.st_ctime, index.st_mtime);
    return order ? order < 0 : archive.st_ctim.tv_nsec <= index.st_mtim.tv_nsec;
}

bool damage_mend_packs(struct folder_work *work, int64_t check_until)
{
    if (work->dry_run)
        return true;
    struct user_scan user_scan = work->user_scan;
    struct packs packs;
    bool done = true;
    /* What cannot be opened is named by the work that follows. */
    user_scan.scan = &(struct scan){.quiet = true};
    packs_open(&packs, &user_scan, EVERY_PACK);
    for (struct pack *pack = packs.items; packs.count && pack < packs.items + packs.count; pack++) {
        if (pack->span.start >= check_until && is_older_than_its_index(pack))
            continue;
        work_pulse(work);
        if (!pack_check(pack))
            done = work_fail(work, "read it", pack_path(pack).text);
        else if (pack->is_damaged)
            done &= mend(work, pack);
        else if (pack->index_fd >= 0)
            futimens(pack->index_fd, NULL);
    }
    packs_close(&packs);
    return done && !user_scan.scan->missed_a_file;
}
