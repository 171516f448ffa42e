#include "cli/read/scan.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/users.h"
#include "shared/capture/foreign.h"

#define PROGRESS_AFTER_MS 700
#define PROGRESS_EVERY_MS 200

static pthread_mutex_t turn = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;

void readers_free(struct reader readers[PARALLEL_THREADS])
{
    for (size_t i = 0; i < PARALLEL_THREADS; i++) {
        arena_free(&readers[i].arena);
        free(readers[i].buffer.bytes);
    }
}

void scan_report_errno(struct scan *scan, const char *name, size_t limit)
{
    scan->failed = true;
    if (errno == EFBIG)
        print_error("%s: larger than the limit of %zu MiB", name, limit / MIB);
    else if (errno == EPERM || errno == ELOOP)
        print_error("%s: not a plain file of the folder's owner, so it is not read", name);
    else
        print_error("%s: %s", name, strerror(errno));
}

void scan_parse(struct scan *scan, struct reader *reader, const char *name)
{
    if (!capture_parse_any(&reader->capture, &reader->arena, reader->buffer.bytes,
                           reader->buffer.length, name, &warnings_on_stderr))
        scan->failed = true;
}

/* Users can edit their own captures, so in the store it is the folder that says whose they are. */
static bool establish_owner(struct run *run, maybe_int owner)
{
    static uid_t self = (uid_t)-1;
    if (!owner.known)
        return true;
    if (int_or(run->uid, -1) != owner.value)
        return print_error("job %s in the folder of uid %u claims another owner, and is left out",
                           run_label(run).text, (uid_t)owner.value);
    self = self == (uid_t)-1 ? geteuid() : self;
    const char *name = !run->user || owner.value != self ? user_name((uid_t)owner.value) : NULL;
    run->user = name ? name : run->user;
    return true;
}

void scan_deliver(struct scan *scan, struct reader *reader, const struct delivery *delivery)
{
    struct runs runs = {0};
    if (!runs_summarise(&runs, &reader->arena, &reader->capture, time(NULL), &warnings_on_stderr))
        scan->failed = true;
    pthread_mutex_lock(&turn);
    for (struct run *run = runs.items; runs.count && run < runs.items + runs.count; run++) {
        if (delivery->wanted && !delivery->wanted(delivery->context, run))
            continue;
        if (!establish_owner(run, delivery->owner)) {
            scan->failed = true;
            continue;
        }
        run->is_from_store = delivery->owner.known;
        scan->visited++;
        scan->visit(scan->context, run, delivery->order);
    }
    pthread_mutex_unlock(&turn);
    reader->capture = (struct capture){0};
    arena_reset(&reader->arena);
}

void scan_progress(size_t done, size_t total)
{
    static int64_t next_ms;
    static bool shown;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    int64_t now = (int64_t)clock.tv_sec * 1000 + clock.tv_nsec / 1000000;
    pthread_mutex_lock(&turn);
    if (done == total) {
        fputs(shown ? "\r                    \r" : "", stderr);
        shown = false;
    } else if (!next_ms) {
        next_ms = now + PROGRESS_AFTER_MS;
    } else if (now >= next_ms) {
        next_ms = now + PROGRESS_EVERY_MS;
        if ((shown = isatty(STDERR_FILENO)))
            fprintf(stderr, "\rReading: %zu%%\r", 100 * done / total);
    }
    pthread_mutex_unlock(&turn);
}
