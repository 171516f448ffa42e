#include "cli/read/folder_scan.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/read/bucket.h"
#include "shared/capture/escape.h"
#include "shared/store/layout.h"

#define MAX_DEPTH 16

struct item {
    const char *path;
    struct listing bucket; /* empty for a single file */
    bool is_bare_log;
};

struct walk {
    struct scan *scan;
    struct arena arena;
    struct item *items;
    size_t count;
    size_t capacity;
    struct reader readers[PARALLEL_THREADS];
};

bool holds_capture(const struct buffer *text)
{
    return memmem(text->bytes, text->length, HEADING, strlen(HEADING)) ||
           (memmem(text->bytes, text->length, "JobId=", 6) &&
            memmem(text->bytes, text->length, "JobState=", 9));
}

static void add_item(struct walk *walk, struct item item)
{
    walk->items =
        must(arena_grow(&walk->arena, walk->items, walk->count, &walk->capacity, sizeof item));
    walk->items[walk->count++] = item;
}

/* Links to files are followed, and links to folders are not. */
static unsigned char type_of(const struct folder_entry *entry, const char *path)
{
    struct stat status;
    if (entry->type != DT_UNKNOWN && entry->type != DT_LNK)
        return entry->type;
    if (stat(path, &status) < 0 || S_ISREG(status.st_mode))
        return DT_REG;
    return S_ISDIR(status.st_mode) && entry->type != DT_LNK ? DT_DIR : DT_UNKNOWN;
}

static void walk_folder(struct walk *walk, const char *folder, int depth)
{
    struct listing listing;
    if (!folder_list_at(&listing, &walk->arena, AT_FDCWD,
                        must(arena_printf(&walk->arena, "%s/", folder)))) {
        scan_report_errno(walk->scan, folder, 0);
        return;
    }
    size_t of_the_store = 0;
    for (size_t i = 0; i < listing.count; i++) {
        struct folder_entry entry = listing.entries[i];
        if (bucket_has_name(entry.name)) {
            listing.entries[of_the_store++] = entry;
            continue;
        }
        const char *path = must(arena_printf(&walk->arena, "%s/%s", folder, entry.name));
        unsigned char type = type_of(&entry, path);
        bool is_index =
            text_is(entry.name, basename(STORE_DAYS)) && text_is(basename(folder), STORE_ROOT);
        if (type == DT_REG)
            add_item(walk, (struct item){.path = path});
        else if (type == DT_DIR && !is_index && depth < MAX_DEPTH)
            walk_folder(walk, path, depth + 1);
    }
    listing.count = of_the_store;
    if (listing.count)
        add_item(walk, (struct item){.path = folder, .bucket = listing});
}

static void read_item(void *context, size_t index, size_t thread)
{
    struct walk *walk = context;
    struct item *item = &walk->items[index];
    struct reader *reader = &walk->readers[thread];
    const char *extension = strrchr(item->path, '.');
    bool expected = item->bucket.count || text_is(extension, ".txt");
    int fd = open(item->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    size_t limit = expected ? CAPTURE_MAX_BYTES : STORE_FILE_MAX_BYTES;
    bool whole = fd >= 0 && (item->bucket.count || file_read(&reader->buffer, fd, limit));
    if (whole && item->bucket.count) {
        bucket_read(walk->scan, reader, &(struct bucket){fd, item->path, UNKNOWN_INT, index},
                    &item->bucket, &(struct selection){0});
    } else if (whole && (expected || holds_capture(&reader->buffer))) {
        scan_parse(walk->scan, reader, item->path);
        scan_deliver(walk->scan, reader, &(struct delivery){.order = index});
    } else if (expected) {
        scan_report_errno(walk->scan, item->path, limit);
    } else {
        item->is_bare_log = text_is(extension, ".out");
    }
    if (fd >= 0)
        close(fd);
    scan_progress(index, walk->count);
}

void folder_scan(struct scan *scan, const char *path,
                 void (*log)(struct scan *scan, const char *name))
{
    struct walk walk = {.scan = scan};
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    walk_folder(&walk, must(arena_copy(&walk.arena, path, length)), 0);
    parallel_for(walk.count, read_item, &walk);
    scan_progress(0, 0);
    for (size_t i = 0; i < walk.count; i++)
        if (walk.items[i].is_bare_log)
            log(scan, walk.items[i].path);
    readers_free(walk.readers);
    arena_free(&walk.arena);
}
