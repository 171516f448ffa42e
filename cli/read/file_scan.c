/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/file_scan.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/temp_file.h"
#include "cli/read/find_job.h"
#include "cli/read/store.h"
#include "shared/core/capture/escape.h"
#include "shared/user/foreign/foreign.h"

#define RECEIPT_MARK "\n-- more: sreceipt "
#define MAX_SNAPSHOTS_OF_A_JOB 32768

/* The records of one job may stand anywhere in a file that is too large to parse at once. So a
 * first pass notes where each is, and a second reads them by job. */
struct position {
    int64_t job_id;      /* negative if it has none */
    uint32_t job_offset; /* of its job's first snapshot */
    uint32_t offset;
    uint32_t length;
    uint32_t line;
};

struct input_file {
    struct scan *scan;
    int fd;
    const char *name;
    size_t size;
    struct reader reader;    /* its buffer starts with all of a small file, or a large one's end */
    struct position *places; /* of a large one */
    size_t count;
};

static bool read_range(struct input_file *file, size_t offset, size_t length)
{
    if (file_read_range(&file->reader.buffer, file->fd, offset, length))
        return true;
    scan_report_errno(file->scan, file->name, 0);
    return false;
}

static void note_places(struct input_file *file, size_t piece_offset)
{
    const struct capture *capture = &file->reader.capture;
    file->places =
        must(reallocarray(file->places, file->count + capture->count + 1, sizeof *file->places));
    for (size_t i = 0; i < capture->count; i++) {
        const struct snapshot *snapshot = &capture->snapshots[i];
        file->places[file->count++] = (struct position){
            .job_id = int_or(snapshot->job_id, -1),
            .offset = (uint32_t)(piece_offset + snapshot->offset),
            .length = (uint32_t)snapshot->length,
            .line = (uint32_t)snapshot->line,
        };
    }
}

static void find_snapshots(struct input_file *file)
{
    size_t size = file->size;
    struct reader *reader = &file->reader;
    struct piece piece = {0};
    bool goes_on = true;
    for (size_t offset = 0; goes_on && offset < size; offset += piece.length) {
        size_t length = (size_t)min((int64_t)(size - offset), LARGE_FILE_BYTES);
        if (!read_range(file, offset, length))
            return;
        piece.text = reader->buffer.bytes;
        piece.length = offset + length < size ? piece_length(piece.text, length) : length;
        goes_on = capture_parse_piece(&reader->capture, &reader->arena, &piece, file->name,
                                      &warnings_on_stderr);
        note_places(file, offset);
        scan_progress(offset, 2 * size);
        reader_clear(reader);
    }
    if (!piece.error_count && !file->count)
        print_error("%s:1: " NO_CAPTURE_HERE, file->name);
    file->scan->failed |= piece.error_count || !file->count;
}

static int by_job(const void *left, const void *right)
{
    const struct position *a = left, *b = right;
    int order = compare_numbers(a->job_id, b->job_id);
    return order ? order : compare_numbers(a->offset, b->offset);
}

static int by_first_appearance(const void *left, const void *right)
{
    const struct position *a = left, *b = right;
    int order = compare_numbers(a->job_offset, b->job_offset);
    return order ? order : compare_numbers(a->offset, b->offset);
}

static void group_by_job(struct position places[], size_t count)
{
    qsort(places, count, sizeof *places, by_job);
    for (size_t i = 0; i < count; i++) {
        bool same_job = i && places[i].job_id >= 0 && places[i].job_id == places[i - 1].job_id;
        places[i].job_offset = same_job ? places[i - 1].job_offset : places[i].offset;
    }
    qsort(places, count, sizeof *places, by_first_appearance);
}

/* The first pass has given the parser's warnings. */
static bool read_job(struct input_file *file, const struct position places[], size_t count)
{
    struct reader *reader = &file->reader;
    if (count > MAX_SNAPSHOTS_OF_A_JOB) {
        file->scan->failed = !print_error("%s:%u: a job has more than %d records, and is skipped",
                                          file->name, places->line, MAX_SNAPSHOTS_OF_A_JOB);
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        if (!read_range(file, places[i].offset, places[i].length))
            return false;
        struct piece piece = {reader->buffer.bytes, places[i].length, places[i].line - 1, 0};
        capture_parse_piece(&reader->capture, &reader->arena, &piece, file->name, NULL);
    }
    scan_deliver(file->scan, reader, &(struct delivery){.order = file->scan->order});
    return true;
}

static void scan_large_file(struct input_file *file)
{
    find_snapshots(file);
    if (file->count)
        group_by_job(file->places, file->count);
    for (size_t first = 0, end = 0; first < file->count; first = end) {
        while (end < file->count && file->places[end].job_offset == file->places[first].job_offset)
            end++;
        if (!read_job(file, file->places + first, end - first))
            break;
        scan_progress(file->count + first, 2 * file->count);
    }
    scan_progress(0, 0);
    free(file->places);
}

static const char *find_text(const struct buffer *text, const char *from, const char *wanted)
{
    return memmem(from, text->length - (size_t)(from - text->bytes), wanted, strlen(wanted));
}

bool holds_capture(const struct buffer *text)
{
    return find_text(text, text->bytes, HEADING) ||
           (find_text(text, text->bytes, "JobId=") && find_text(text, text->bytes, "JobState="));
}

bool holds_receipt(const struct buffer *text)
{
    return find_text(text, text->bytes, RECEIPT_MARK);
}

static bool job_of_last_receipt(struct job_id *job, struct arena *arena, const struct buffer *text)
{
    const char *last = NULL;
    for (const char *at = text->bytes; (at = find_text(text, at, RECEIPT_MARK));)
        last = at += strlen(RECEIPT_MARK);
    return last && job_id_take(job, arena, last);
}

/* A pipe can be read only once, so a long one is copied to `*copy`, up to just past the limit. */
static bool load_stream(struct input_file *file, int *copy)
{
    struct buffer *buffer = &file->reader.buffer;
    bool ended = false;
    while (!ended && file->size <= CAPTURE_MAX_BYTES) {
        ended = file_read(buffer, file->fd, LARGE_FILE_BYTES);
        if (!ended && (errno != EFBIG || !buffer->length))
            return false;
        file->size += buffer->length;
        if (ended && *copy < 0)
            return true;
        temp_file_append(copy, buffer->bytes, buffer->length);
    }
    errno = EFBIG;
    return ended;
}

static bool load(struct input_file *file, int *copy)
{
    struct stat status;
    if (fstat(file->fd, &status) < 0)
        return false;
    if (S_ISREG(status.st_mode) && status.st_size > (off_t)LARGE_FILE_BYTES)
        file->size = (size_t)status.st_size;
    else if (!load_stream(file, copy))
        return false;
    if (*copy >= 0)
        file->fd = *copy;
    return file->size <= LARGE_FILE_BYTES ||
           file_read_range(&file->reader.buffer, file->fd, file->size - LARGE_FILE_BYTES,
                           LARGE_FILE_BYTES);
}

static void scan_records(struct scan *scan, struct input_file *file)
{
    if (file->size > CAPTURE_MAX_BYTES) {
        errno = EFBIG;
        scan_report_errno(scan, file->name, CAPTURE_MAX_BYTES);
    } else if (file->size > LARGE_FILE_BYTES) {
        scan_large_file(file);
    } else {
        const struct buffer *text = &file->reader.buffer;
        scan_parse(scan, &file->reader, text->bytes, text->length, file->name);
        scan_deliver(scan, &file->reader, &(struct delivery){.order = scan->order});
    }
}

/* Many scripts print `scontrol show job` as they start, and that record says RUNNING for ever. It
 * is the best there is only where the store lacks the job. */
static void scan_loaded(struct scan *scan, struct input_file *file, maybe_int owner)
{
    struct arena arena = {0};
    struct job_id job;
    const struct buffer *text = &file->reader.buffer;
    bool has_receipt = job_of_last_receipt(&job, &arena, text);
    bool is_log =
        has_receipt || (job_id_of_log_name(&job, &arena, file->name) && store_open(false));
    bool may_hold_records =
        file->size > LARGE_FILE_BYTES ? file->size <= CAPTURE_MAX_BYTES : holds_capture(text);
    if (is_log && !may_hold_records) {
        job_find_or_explain(scan, &job, owner);
    } else if (!is_log || !job_find(scan, &job, owner)) {
        if (has_receipt)
            print_error("%s: no store here has job %.60s, so only the records in this log are read",
                        file->name, job.label);
        scan_records(scan, file);
    }
    arena_free(&arena);
}

void file_scan(struct scan *scan, int fd, const char *name, maybe_int owner)
{
    struct input_file file = {.scan = scan, .name = name, .fd = fd};
    int copy = -1;
    if (load(&file, &copy))
        scan_loaded(scan, &file, owner);
    else
        scan_report_errno(scan, name, CAPTURE_MAX_BYTES);
    if (copy >= 0)
        close(copy);
    reader_free(&file.reader);
}
