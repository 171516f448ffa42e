#include "plugin/recorder/backlog.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/job/compose.h"
#include "plugin/os/clock.h"
#include "plugin/protocol/log.h"
#include "plugin/protocol/rendezvous.h"
#include "plugin/sinks/publish.h"
#include "plugin/spool/outbox.h"
#include "plugin/spool/state.h"
#include "shared/util/files.h"
#include "shared/util/units.h"

/* A job may hold a node for long without running anything on it. */
#define FORGOTTEN_S (60 * SEC_PER_DAY)
#define HANDOVER_MS 1000
#define MAX_REFUSALS 3

static bool spool_as_lost(struct job *job, const struct node *node)
{
    meter_drop_orphans(&job->meter, true);
    job->meter.state.stops_early |= !job->facts.batch_ended_at.known;
    struct moment moment = {.kind = SNAPSHOT_END, .now = now_epoch(), .ending = ENDING_LOST};
    char *text = compose(job, node, &moment);
    struct parcel parcel;
    bool spooled = text && outbox_put(&parcel, node->spool, &job->facts, text);
    if (spooled)
        outbox_release(&parcel, node->spool, false);
    free(text);
    return spooled;
}

void backlog_abandon(struct job *job, const struct node *node)
{
    if (!spool_as_lost(job, node))
        log_error(TOPIC_DROPPED,
                  "the end of its earlier run is lost: the spool %s does not take it",
                  node->settings.spool);
    job_free(job);
}

static bool has_died(const struct job *job)
{
    size_t dead = 0;
    for (size_t i = 0; i < job->meter.step_count; i++) {
        if (kill(job->meter.steps[i].state.stepd, 0) == 0)
            return job_predates_boot(job);
        dead += !step_is_extern(&job->meter.steps[i]);
    }
    return dead > 0 || job_predates_boot(job);
}

/* A job's file with no recorder: returns the lock of that job, or -1. */
static int lock_unattended(const struct node *node, const char *name, uint32_t *job_id)
{
    maybe_int id = units_take_count(&name);
    *job_id = (uint32_t)id.value;
    return id.known && *name == '.' ? lock_job(node->spool, *job_id, 0) : -1;
}

/* A job whose hooks found no recorder is still in their hands: its epilog will end it. */
static void sweep(const struct node *node, const char *name)
{
    static struct job job;
    uint32_t job_id = 0;
    struct stat status;
    int lock = lock_unattended(node, name, &job_id);
    if (lock < 0)
        return;
    bool forgotten =
        fstatat(node->spool, name, &status, 0) == 0 && now_epoch() - status.st_mtime > FORGOTTEN_S;
    bool loaded =
        text_is(strchr(name, '.') + 1, SUFFIX_STATE) && state_load(&job, node->spool, job_id);
    bool late = faccessat(node->spool, job_file(job_id, SUFFIX_LATE).name, F_OK, 0) == 0;
    if (loaded && (forgotten || (late ? job_predates_boot(&job) : has_died(&job)))) {
        if (spool_as_lost(&job, node))
            state_remove(node->spool, job_id);
    } else if (forgotten) {
        unlinkat(node->spool, name, 0);
    }
    job_free(&job);
    close(lock);
}

enum result {
    RESULT_DONE,
    RESULT_REFUSED,
    RESULT_HUNG,
};

static enum result deliver_parcel(const struct node *node, struct parcel *parcel)
{
    struct buffer text = {0};
    struct child publisher = {0};
    if (!outbox_claim(parcel, node->spool))
        return RESULT_DONE;
    /* A power cut can leave a file empty, which would hold up its user's others for ever. */
    bool empty = file_read(&text, parcel->fd, STORE_FILE_MAX_BYTES) && !*text.bytes;
    publish_start(&publisher, node, parcel->uid, parcel->gid, empty ? NULL : text.bytes);
    enum result result = !child_wait(&publisher, now_ms() + LINGER_MS) ? RESULT_HUNG
                         : publisher.succeeded || empty                ? RESULT_DONE
                                                                       : RESULT_REFUSED;
    outbox_release(parcel, node->spool, result == RESULT_DONE);
    child_discard(&publisher);
    free(text.bytes);
    return result;
}

/* A user's names sort together. After a few refusals, as from a full quota, or one hang, the rest
 * of that user's can wait. When a second user's hangs too, it is the store that does. */
static void deliver_all(const struct node *node, const struct listing *listing)
{
    uid_t uid = 0;
    int refusals = 0, hangs = 0;
    for (size_t i = 0; i < listing->count && hangs < 2; i++) {
        struct parcel parcel;
        if (!outbox_name_parse(&parcel, listing->entries[i].name))
            continue;
        refusals = parcel.uid == uid ? refusals : 0;
        uid = parcel.uid;
        if (refusals >= MAX_REFUSALS)
            continue;
        enum result result = deliver_parcel(node, &parcel);
        hangs += result == RESULT_HUNG;
        refusals = result == RESULT_DONE ? 0 : result == RESULT_HUNG ? MAX_REFUSALS : refusals + 1;
    }
}

static bool work_off(const void *argument)
{
    const struct node *node = argument;
    struct arena arena = {0};
    struct listing listing;
    if (lock_slot(node->spool, SLOT_BACKLOG, 0, now_ms() + HANDOVER_MS) < 0)
        return false;
    folder_list_at(&listing, &arena, node->spool, ".");
    for (size_t i = 0; i < listing.count; i++)
        sweep(node, listing.entries[i].name);
    folder_list_at(&listing, &arena, node->spool, ".");
    deliver_all(node, &listing);
    arena_free(&arena);
    return true;
}

static bool is_unattended(const struct node *node, const char *name)
{
    struct parcel parcel;
    uint32_t job_id = 0;
    int held = -1;
    if (outbox_name_parse(&parcel, name) && outbox_claim(&parcel, node->spool))
        held = parcel.fd;
    else if (!text_is(strrchr(name, '.'), "." SUFFIX_SOCKET))
        held = lock_unattended(node, name, &job_id);
    return held >= 0 && close(held) == 0;
}

void backlog_start(struct child *child, const struct node *node)
{
    struct arena arena = {0};
    struct listing listing;
    folder_list_at(&listing, &arena, node->spool, ".");
    size_t i = 0;
    while (i < listing.count && !is_unattended(node, listing.entries[i].name))
        i++;
    arena_free(&arena);
    if (i < listing.count)
        child_start(child, work_off, node, node->spool);
}
