/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/user/deliver/gather.h"

#include <poll.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/common/protocol/deadlines.h"
#include "plugin/common/protocol/locks.h"
#include "shared/user/run/fold.h"

#define FIRST_PAUSE_MS 5
#define LONGEST_PAUSE_MS 250
/* The receipt must still fit in what is left of the process's memory. */
#define PARTS_MAX_BYTES (14 * MIB)
/* The parts of so many nodes fit in that whole. */
#define WIDE_NODES 400

struct gathered {
    const struct task *task;
    struct walk walk;
    struct quota quota;
    struct reader reader;
    void *names; /* a tsearch tree of the files that were read */
};

static bool is_own(const struct run *run, const struct order *order)
{
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *usage = &run->per_node[i].usage;
        if (text_is(usage->node, order->node) && usage->first_seen.value == order->first_seen)
            return true;
    }
    return false;
}

const struct run *gather_own_run(struct arena *arena, const struct task *task,
                                 const struct capture *capture)
{
    struct runs runs = {0};
    runs_summarise(&runs, arena, capture, now_epoch(), NULL);
    for (size_t i = runs.count; i-- > 0;)
        if (is_own(runs.items + i, &task->order))
            return runs.items + i;
    return runs.count ? runs.items + runs.count - 1 : NULL;
}

static bool may_go_on(const struct gathered *gathered)
{
    const struct task *task = gathered->task;
    if (gathered->quota.is_exceeded || gathered->walk.has_stopped)
        return false;
    int64_t waited_ms = now_ms() - task->started_at;
    return waited_ms < task->order.parts_wait_ms ||
           (waited_ms < LATE_PARTS_MS &&
            locks_find_store_slow(task->order.gather_locks, geteuid()));
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

static bool is_finished_part(const char *file, int64_t job_id)
{
    (void)job_id;
    struct store_name name;
    return store_span_parse(&name, file) && name.end.known;
}

static bool is_head_of_job(const char *file, int64_t job_id)
{
    struct store_name name;
    return store_name_parse(&name, file) && name.job_id == job_id;
}

/* Adds each new file of a folder that is wanted. Returns how many there were. */
static size_t take_files(struct gathered *gathered, struct store_path path,
                         bool (*is_wanted)(const char *file, int64_t job_id))
{
    struct reader *reader = &gathered->reader;
    struct place place;
    size_t taken = 0;
    /* Another node makes the folder, and NFS would remember for a minute that it was missing. */
    int fresh = walk_open_fresh(gathered->walk.fd, path.text);
    if (fresh < 0 || close(fresh) < 0 || !place_enter(&place, &gathered->walk, path.text, NULL))
        return 0;
    for (size_t i = 0; i < place.listing.count && may_go_on(gathered); i++) {
        const char *name = place.listing.entries[i].name;
        if (!is_wanted(name, gathered->task->order.job_id) ||
            tfind(name, &gathered->names, compare_names) || !walk_read(reader, &place, name) ||
            !(name = arena_copy(&reader->arena, name, strlen(name))))
            continue;
        tsearch(name, &gathered->names, compare_names);
        const struct buffer *text = &reader->buffer;
        if (reader->folds)
            fold_parse(reader, text->bytes, text->length, name, NULL);
        else
            capture_parse(&reader->capture, &reader->arena, text->bytes, text->length, name, NULL);
        taken++;
    }
    place_leave(&place);
    return taken;
}

/* The nodes' clocks may differ, so a part's name cannot say whether it is of this run or of one
 * before a requeue. With all the job's heads at hand, the summary tells that as it does in the CLI.
 */
const struct run *gather_parts(const struct task *task, const struct run *own, int user_folder)
{
    static struct gathered gathered;
    static struct arena summary;
    const struct run *run = own;
    uint32_t job_id = task->order.job_id;
    if (!own->missing_count)
        return own;
    gathered =
        (struct gathered){.task = task, .walk = {.fd = user_folder, .owner = known_int(geteuid())}};
    quota_begin(&gathered.quota, QUOTA_JOB);
    gathered.quota.limit = PARTS_MAX_BYTES;
    reader_limit(&gathered.reader, &gathered.quota);
    gathered.reader.folds = own->missing_count > WIDE_NODES;
    size_t count = task->capture.count, size = count * sizeof(struct snapshot);
    struct snapshot *snapshots = malloc(size);
    if (!snapshots)
        return own;
    gathered.reader.capture =
        (struct capture){memcpy(snapshots, task->capture.snapshots, size), count, count};
    take_files(&gathered, store_bucket_path(job_id / STORE_BUCKET_SIZE), is_head_of_job);
    for (int64_t pause_ms = FIRST_PAUSE_MS; may_go_on(&gathered);
         pause_ms = min(pause_ms * 3 / 2, LONGEST_PAUSE_MS)) {
        if (take_files(&gathered, store_parts_path(job_id), is_finished_part)) {
            arena_reset(&summary);
            run = gather_own_run(&summary, task, &gathered.reader.capture);
        }
        if (!run || !run->missing_count)
            break;
        poll(NULL, 0, (int)pause_ms);
    }
    return run ? run : own;
}
