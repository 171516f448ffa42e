/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/input.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/pilot.h"
#include "cli/env/rights.h"
#include "cli/read/bucket.h"
#include "cli/read/file_scan.h"
#include "cli/read/find_job.h"
#include "cli/read/find_runs.h"
#include "cli/read/store.h"

#define MAX_DEPTH 16

enum item_kind {
    ITEM_FILE,
    ITEM_PACK,
    ITEM_BUCKET,      /* the files in a folder that are named as in the store */
    ITEM_USER_FOLDER, /* of a store */
    /* A file turns out to be one of these, which are read afterwards, one at a time. */
    ITEM_BARE_LOG,
    ITEM_LARGE_OR_LOG,
};

struct item {
    enum item_kind kind;
    const char *path;
    struct listing bucket;
};

struct survey {
    struct scan *scan;
    struct arena arena;
    struct item *items;
    size_t count;
    size_t capacity;
    struct reader readers[PARALLEL_THREADS];
};

static void add_item(struct survey *survey, struct item item)
{
    survey->items = must(
        arena_grow(&survey->arena, survey->items, survey->count, &survey->capacity, sizeof item));
    survey->items[survey->count++] = item;
}

/* Links to files are followed, and links to folders are not. */
static unsigned char type_of(const struct folder_entry *entry, const char *path)
{
    struct stat status;
    if (entry->type != DT_UNKNOWN && entry->type != DT_LNK)
        return entry->type;
    if (!file_status_at(AT_FDCWD, path, &status) || S_ISREG(status.st_mode))
        return DT_REG;
    return S_ISDIR(status.st_mode) && entry->type != DT_LNK ? DT_DIR : DT_UNKNOWN;
}

static bool is_root_of_user_folder(const char *folder, const struct listing *listing)
{
    bool has_captures = false;
    for (size_t i = 0; i < listing->count; i++)
        has_captures |= text_is(listing->entries[i].name, basename(STORE_JOBS)) ||
                        text_is(listing->entries[i].name, basename(STORE_PACKS));
    return has_captures && text_is(basename(folder), STORE_ROOT);
}

static void walk_folder(struct survey *survey, const char *folder, int depth)
{
    struct listing listing;
    if (!folder_list_at(&listing, &survey->arena, AT_FDCWD,
                        must(arena_printf(&survey->arena, "%s/", folder)))) {
        scan_report_errno(survey->scan, folder, 0);
        return;
    }
    if (is_root_of_user_folder(folder, &listing)) {
        int length = (int)(basename(folder) - folder);
        const char *above =
            length ? must(arena_printf(&survey->arena, "%.*s", length, folder)) : ".";
        add_item(survey, (struct item){.kind = ITEM_USER_FOLDER, .path = above});
        return;
    }
    size_t of_the_store = 0;
    for (size_t i = 0; i < listing.count; i++) {
        struct folder_entry entry = listing.entries[i];
        if (bucket_has_name(entry.name)) {
            listing.entries[of_the_store++] = entry;
            continue;
        }
        const char *path = must(arena_printf(&survey->arena, "%s/%s", folder, entry.name));
        unsigned char type = type_of(&entry, path);
        bool is_pack = store_pack_name_parse(&(struct pack_span){0}, entry.name);
        if (type == DT_REG)
            add_item(survey, (struct item){.kind = is_pack ? ITEM_PACK : ITEM_FILE, .path = path});
        else if (type == DT_DIR && depth < MAX_DEPTH)
            walk_folder(survey, path, depth + 1);
    }
    listing.count = of_the_store;
    if (listing.count)
        add_item(survey, (struct item){ITEM_BUCKET, folder, listing});
}

/* Leaves room for a job's id. */
static size_t order_of(size_t index)
{
    return (size_t)((uint64_t)index << 32);
}

static void read_folder(struct scan *scan, const struct item *item, int fd, size_t order)
{
    struct user_scan user = {
        .scan = scan,
        .fd = fd,
        .path = item->path,
        .delivery = {.selection = &every_run, .order = order, .in_order_of_ids = true},
    };
    if (item->kind == ITEM_USER_FOLDER) {
        find_runs(&user);
        return;
    }
    user_scan_begin(&user);
    struct place folder = {.walk = &user.walk, .fd = fd, .path = "", .listing = item->bucket};
    user.fd = -1;
    place_sort(&folder);
    bucket_read(&user, &folder, 0, &(struct packs){0}, NULL);
}

static void read_file(struct scan *scan, struct reader *reader, struct item *item, int fd,
                      size_t order)
{
    const char *extension = strrchr(item->path, '.');
    const struct buffer *text = &reader->buffer;
    bool expected = text_is(extension, ".txt");
    bool whole = fd >= 0 &&
                 file_read(&reader->buffer, fd, expected ? LARGE_FILE_BYTES : STORE_FILE_MAX_BYTES);
    if (!whole && expected && errno != EFBIG) {
        scan_report_errno(scan, item->path, 0);
    } else if (!expected && !(whole && holds_capture(text))) {
        item->kind = ITEM_BARE_LOG;
    } else if (!whole || text->length > LARGE_FILE_BYTES || holds_receipt(text)) {
        item->kind = ITEM_LARGE_OR_LOG;
    } else {
        scan_parse(scan, reader, text->bytes, text->length, item->path);
        scan_deliver(scan, reader, &(struct delivery){.order = order});
    }
}

static void read_item(void *context, size_t index, size_t thread)
{
    struct survey *survey = context;
    struct item *item = &survey->items[index];
    int fd = file_open_at(AT_FDCWD, item->path, O_RDONLY | O_NONBLOCK);
    if (item->kind == ITEM_FILE)
        read_file(survey->scan, &survey->readers[thread], item, fd, order_of(index));
    else if (fd < 0)
        scan_report_errno(survey->scan, item->path, 0);
    else if (item->kind == ITEM_PACK)
        pack_scan_file(survey->scan, item->path, order_of(index));
    else
        read_folder(survey->scan, item, fd, order_of(index));
    if (fd >= 0)
        close(fd);
    scan_progress(index, survey->count);
}

static void read_afterwards(struct survey *survey, const struct item *item)
{
    struct job_id job;
    if (item->kind == ITEM_BARE_LOG && text_is(strrchr(item->path, '.'), ".out") &&
        job_id_of_log_name(&job, &survey->arena, item->path) && store_open(false))
        job_find_or_explain(survey->scan, &job, UNKNOWN_INT);
    if (item->kind != ITEM_LARGE_OR_LOG)
        return;
    int fd = file_open_at(AT_FDCWD, item->path, O_RDONLY | O_NONBLOCK);
    if (fd < 0) {
        scan_report_errno(survey->scan, item->path, 0);
        return;
    }
    file_scan(survey->scan, fd, item->path, UNKNOWN_INT);
    close(fd);
}

/* Reads the folder and those below it. A .txt file must be a capture. Any other file is read if it
 * holds one, or is a pack, or is named like the log of a job. */
static void folder_scan(struct scan *scan, const char *path)
{
    struct survey survey = {.scan = scan};
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    walk_folder(&survey, must(arena_copy(&survey.arena, path, length)), 0);
    parallel_for(survey.count, read_item, &survey);
    scan_progress(0, 0);
    for (size_t i = 0; i < survey.count; i++) {
        scan->order = order_of(i);
        read_afterwards(&survey, &survey.items[i]);
    }
    readers_free(survey.readers);
    arena_free(&survey.arena);
}

static void scan_path(struct scan *scan, const char *path, maybe_int owner)
{
    struct stat status;
    int fd = file_open_at(AT_FDCWD, path, O_RDONLY);
    if (fd < 0 || fstat(fd, &status) < 0) {
        bool is_stray_word = errno == ENOENT && !strpbrk(path, "./");
        scan_report_errno(scan, path, 0);
        if (is_stray_word)
            print_hint(
                "It is no job id (123, 123_4, 123+1) or command either; see sreceipt --help.");
    } else if (S_ISDIR(status.st_mode)) {
        size_t before = scan->visited;
        folder_scan(scan, path);
        if (scan->visited == before && !scan->failed)
            scan->failed = !print_error("%s: no captures in this folder", path);
    } else if (store_pack_name_parse(&(struct pack_span){0}, basename(path))) {
        pack_scan_file(scan, path, 0);
    } else {
        file_scan(scan, fd, path, owner);
    }
    if (fd >= 0)
        close(fd);
}

static bool exists(const char *path)
{
    return file_status_at(AT_FDCWD, path, &(struct stat){0});
}

/* A file may be named like a job. The job comes first, unless the name is a word that happens to
 * spell a SLUID. */
static void scan_jobs(struct scan *scan, const struct job_id jobs[], size_t count,
                      const char *operand, maybe_int owner)
{
    bool is_also_a_file = exists(operand), found = false;
    for (size_t i = 0; i < count; i++) {
        scan->order = i;
        if (!is_also_a_file)
            job_find_or_explain(scan, &jobs[i], owner);
        else if (!jobs[i].selection.sluid)
            found |= job_find(scan, &jobs[i], owner);
    }
    if (is_also_a_file && !found)
        scan_path(scan, operand, owner);
}

static void scan_last(struct scan *scan, struct arena *arena, const char *operand, maybe_int owner)
{
    struct job_id job;
    if (job_find_last(&job, arena, owner)) {
        job_find_or_explain(scan, &job, owner);
    } else if (exists(operand)) {
        scan_path(scan, operand, owner);
    } else {
        const struct store *store = store_open(true);
        if (store)
            print_error("there is no last job: %s has no capture of %s that you can read",
                        store->path, owner.known ? "that user's" : "yours");
        if (store && pilot_in_words())
            print_hint("Jobs may be left out, as %s.", pilot_in_words());
        scan->failed = true;
    }
}

void input_scan(struct scan *scan, const char *operand, maybe_int owner)
{
    struct arena arena = {0};
    struct job_id job;
    struct job_list jobs;
    struct error error;
    root_give_up();
    scan->order = 0;
    if (text_is(operand, "-"))
        file_scan(scan, STDIN_FILENO, "standard input", owner);
    else if (text_is(operand, "last"))
        scan_last(scan, &arena, operand, owner);
    else if (job_id_of_log_name(&job, &arena, operand))
        scan_jobs(scan, &job, 1, operand, owner);
    else if (job_list_parse(&jobs, &arena, operand, &error))
        scan_jobs(scan, jobs.items, jobs.count, operand, owner);
    else if (*error.text && !exists(operand))
        scan->failed = !print_error("%s", error.text);
    else
        scan_path(scan, operand, owner);
    arena_free(&arena);
}
