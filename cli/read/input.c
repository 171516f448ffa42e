#include "cli/read/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/read/folder_scan.h"
#include "cli/read/store_scan.h"

#define RECEIPT_MARK "\n-- more: sreceipt "

/* Reads a job's id at the start of `text`, and returns what follows it; NULL if there is none. */
static const char *take_job(struct selection *job, const char *text)
{
    *job = (struct selection){.job_id = units_take_count(&text)};
    if ((*text == '_' || *text == '+') && text[1] >= '0' && text[1] <= '9') {
        job->member_mark = *text++;
        job->member = int_or(units_take_count(&text), UNITS_MAX);
    }
    return job->job_id.known ? text : NULL;
}

/* A step, as squeue and sacct print it, stands for its job. */
static bool names_job(struct selection *job, const char *operand)
{
    const char *rest = take_job(job, operand);
    return rest && (!*rest || text_is(rest, ".batch") || text_is(rest, ".extern") ||
                    (*rest == '.' && units_parse_count(rest + 1).known));
}

static bool names_log(struct selection *job, const char *path)
{
    const char *id = after_prefix(basename(path), "slurm-");
    const char *rest = id ? take_job(job, id) : NULL;
    return text_is(rest, ".out") || text_is(rest, ".err");
}

static bool find_job(struct scan *scan, const struct store *store, const struct selection *job,
                     maybe_int owner)
{
    size_t before = scan->visited;
    uid_t first = (uid_t)int_or(owner, geteuid());
    store_scan(scan, store, &(struct uids){&first, 1}, job);
    if (scan->visited > before || owner.known || !store_is_open_to_caller(store))
        return scan->visited > before;
    struct arena arena = {0};
    struct uids users;
    size_t others = 0;
    scan->failed |= !store_users(&users, &arena, store);
    for (size_t i = 0; i < users.count; i++)
        if (users.items[i] != first)
            users.items[others++] = users.items[i];
    users.count = others;
    store_scan(scan, store, &users, job);
    arena_free(&arena);
    return scan->visited > before;
}

static void scan_job(struct scan *scan, const struct selection *job, maybe_int owner)
{
    const struct store *store = store_open(true);
    if (store && find_job(scan, store, job, owner))
        return;
    scan->failed = true;
    if (!store)
        return;
    char id[48];
    int length = snprintf(id, sizeof id, "%" PRId64, job->job_id.value);
    if (job->member_mark)
        snprintf(id + length, sizeof id - (size_t)length, "%c%" PRId64, job->member_mark,
                 job->member);
    print_error("no capture of job %s in %s", id, store->path);
    print_hint("It may still be pending: squeue -j %s", id);
    print_hint("It may never have started, or its capture was pruned: sacct -j %s", id);
    print_hint("It may be someone else's: only they and support staff can read it.");
    print_hint("To see your own jobs: sreceipt list --since 30d");
}

static void scan_bare_log(struct scan *scan, const char *path)
{
    struct selection job;
    if (names_log(&job, path) && store_open(false))
        scan_job(scan, &job, UNKNOWN_INT);
}

/* A log of any name says whose it is in its receipt. */
static bool has_receipt(struct selection *job, const struct buffer *text)
{
    const char *last = NULL, *end = text->bytes + text->length;
    for (const char *at = text->bytes;
         (at = memmem(at, (size_t)(end - at), RECEIPT_MARK, strlen(RECEIPT_MARK)));)
        last = at += strlen(RECEIPT_MARK);
    return last && take_job(job, last);
}

static void scan_file(struct scan *scan, int fd, const char *name, maybe_int owner)
{
    struct reader reader = {0};
    struct selection job;
    if (!file_read(&reader.buffer, fd, CAPTURE_MAX_BYTES)) {
        scan_report_errno(scan, name, CAPTURE_MAX_BYTES);
    } else if (!holds_capture(&reader.buffer) && (has_receipt(&job, &reader.buffer) ||
                                                  (names_log(&job, name) && store_open(false)))) {
        scan_job(scan, &job, owner);
    } else {
        scan_parse(scan, &reader, name);
        scan_deliver(scan, &reader, &(struct delivery){0});
    }
    arena_free(&reader.arena);
    free(reader.buffer.bytes);
}

static void scan_path(struct scan *scan, const char *path, maybe_int owner)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0) {
        scan_report_errno(scan, path, 0);
        if (errno == ENOENT && !strpbrk(path, "./"))
            print_hint(
                "It is no job id (123, 123_4, 123+1) or command either; see sreceipt --help.");
    } else if (S_ISDIR(status.st_mode)) {
        size_t before = scan->visited;
        folder_scan(scan, path, scan_bare_log);
        if (scan->visited == before && !scan->failed)
            scan->failed = !print_error("%s: no captures in this folder", path);
    } else {
        scan_file(scan, fd, path, owner);
    }
    if (fd >= 0)
        close(fd);
}

void input_scan(struct scan *scan, const char *operand, maybe_int owner)
{
    struct selection job;
    bool is_job = names_job(&job, operand), is_log = !is_job && names_log(&job, operand);
    if (text_is(operand, "-"))
        scan_file(scan, STDIN_FILENO, "standard input", owner);
    else if ((is_job || is_log) && access(operand, F_OK) < 0)
        scan_job(scan, &job, owner);
    else if (!(is_job || is_log) || !store_open(false) ||
             !find_job(scan, store_open(false), &job, owner))
        scan_path(scan, operand, owner);
}
