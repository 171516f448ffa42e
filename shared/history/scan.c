#include "shared/history/scan.h"

#include <stdlib.h>
#include <unistd.h>

#include "shared/history/history.h"
#include "shared/run/work.h"
#include "shared/store/layout.h"
#include "shared/util/files.h"

struct scanner {
    struct scanned_runs *runs;
    int user_folder;
    uid_t owner;
    int64_t since, until;
    int64_t files_left;
    bool out_of_memory;

    struct arena lasting; /* for the lists of buckets */
    int64_t *buckets_read;
    size_t bucket_count, bucket_capacity;

    struct arena arena; /* for one job's capture */
    struct buffer buffer;
    struct capture capture;
};

static bool must_stop(const struct scanner *scanner)
{
    return scanner->runs->cut_short || scanner->out_of_memory;
}

static void keep(struct scanner *scanner, const struct run *run)
{
    struct scanned_runs *runs = scanner->runs;
    struct history_entry entry;
    struct work work;
    work_of_run(&work, run);
    if (!work_recurs(&work) || !history_entry_of(&entry, run))
        return;
    if (runs->count == runs->capacity) {
        size_t capacity = 2 * runs->capacity + 64;
        struct scanned_run *larger = reallocarray(runs->items, capacity, sizeof *larger);
        if (!larger) {
            scanner->out_of_memory = true;
            return;
        }
        runs->items = larger;
        runs->capacity = capacity;
    }
    runs->items[runs->count++] = (struct scanned_run){work.key, entry};
}

static void add_file(struct scanner *scanner, int folder, const char *name)
{
    struct buffer *buffer = &scanner->buffer;
    scanner->files_left--;
    if (file_read_owned(buffer, folder, name, scanner->owner, STORE_FILE_MAX_BYTES))
        capture_parse(&scanner->capture, &scanner->arena, buffer->bytes, buffer->length, name,
                      NULL);
}

static void add_parts(struct scanner *scanner, int64_t job_id)
{
    int parts = folder_open(scanner->user_folder, store_parts_path(job_id).text);
    if (parts < 0)
        return;
    struct listing listing;
    folder_list(&listing, &scanner->arena, parts, "");
    for (size_t i = 0; i < listing.count; i++)
        add_file(scanner, parts, listing.entries[i].name);
    close(parts);
}

static struct runs summarise(struct scanner *scanner)
{
    struct runs runs = {0};
    runs_summarise(&runs, &scanner->arena, &scanner->capture, time(NULL), NULL);
    return runs;
}

/* The parts of the job's other runs have no head here, and so yield no entry. */
static void read_run(struct scanner *scanner, int bucket, const char *file, int64_t job_id)
{
    add_file(scanner, bucket, file);
    struct runs runs = summarise(scanner);
    if (runs.count && runs.items[0].missing_count) {
        add_parts(scanner, job_id);
        runs = summarise(scanner);
    }
    for (size_t i = 0; i < runs.count; i++)
        keep(scanner, &runs.items[i]);
    scanner->capture = (struct capture){0};
    arena_reset(&scanner->arena);
}

static void read_bucket(struct scanner *scanner, int64_t number)
{
    int bucket = folder_open(scanner->user_folder, store_bucket_path(number).text);
    if (bucket < 0)
        return;
    struct arena arena = {0};
    struct listing listing;
    folder_list(&listing, &arena, bucket, "");
    for (size_t i = listing.count; i-- > 0 && !must_stop(scanner);) {
        struct store_name name;
        if (!store_name_parse(&name, listing.entries[i].name) || !name.end.known ||
            name.end.value < scanner->since || name.end.value > scanner->until)
            continue;
        scanner->runs->cut_short = scanner->files_left <= 0;
        if (!scanner->runs->cut_short)
            read_run(scanner, bucket, listing.entries[i].name, name.job_id);
    }
    arena_free(&arena);
    close(bucket);
}

/* A bucket is listed under every day on which one of its jobs ran. */
static bool is_first_visit(struct scanner *scanner, int64_t bucket)
{
    for (size_t i = scanner->bucket_count; i-- > 0;)
        if (scanner->buckets_read[i] == bucket)
            return false;
    int64_t *read = arena_grow(&scanner->lasting, scanner->buckets_read, scanner->bucket_count,
                               &scanner->bucket_capacity, sizeof bucket);
    if (!read) {
        scanner->out_of_memory = true;
        return false;
    }
    scanner->buckets_read = read;
    read[scanner->bucket_count++] = bucket;
    return true;
}

static void read_day(struct scanner *scanner, int64_t day)
{
    struct listing listing = {0};
    folder_list_at(&listing, &scanner->lasting, scanner->user_folder,
                   store_day_path(day * SEC_PER_DAY).text);
    for (size_t i = listing.count; i-- > 0 && !must_stop(scanner);) {
        maybe_int bucket = units_parse_count(listing.entries[i].name);
        if (bucket.known && is_first_visit(scanner, bucket.value))
            read_bucket(scanner, bucket.value);
    }
}

bool history_scan(struct scanned_runs *runs, int user_folder, uid_t owner, int64_t until,
                  size_t max_files)
{
    struct scanner scanner = {
        .runs = runs,
        .user_folder = user_folder,
        .owner = owner,
        .since = until - HISTORY_WINDOW_S,
        .until = until,
        .files_left = (int64_t)max_files,
    };
    for (int64_t day = until / SEC_PER_DAY;
         day >= scanner.since / SEC_PER_DAY && !must_stop(&scanner); day--)
        read_day(&scanner, day);
    free(scanner.buffer.bytes);
    arena_free(&scanner.arena);
    arena_free(&scanner.lasting);
    return !scanner.out_of_memory;
}
