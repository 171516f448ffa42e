/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/recorder/backlog.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/common/protocol/deadlines.h"
#include "plugin/common/protocol/locks.h"
#include "plugin/common/protocol/rendezvous.h"
#include "plugin/root/job/log.h"
#include "plugin/root/recorder/delivery.h"
#include "plugin/root/recorder/recovery.h"
#include "plugin/root/spool/outbox.h"
#include "shared/core/capture/capture.h"
#include "shared/core/store/owners.h"
#include "shared/core/store/spool.h"
#include "shared/core/util/files.h"
#include "shared/core/util/units.h"

/* A job may hold a node for long without running anything on it. */
#define FORGOTTEN_S (60 * SEC_PER_DAY)
#define MAX_REFUSALS 3

static bool has_suffix(const char *name, const char *suffix)
{
    return text_is(strrchr(name, '.'), suffix);
}

static bool is_older_than(const struct node *node, const char *name, int64_t seconds)
{
    struct stat status;
    return fstatat(node->spool, name, &status, 0) == 0 && now_epoch() - status.st_mtime > seconds;
}

/* A job's file with no recorder: returns the lock of that job, or -1. */
static int lock_unattended(const struct node *node, const char *name, uint32_t *job_id)
{
    maybe_int id = units_take_count(&name);
    *job_id = (uint32_t)id.value;
    return id.known && *name == '.' ? lock_job(node->spool, *job_id, 0) : -1;
}

static void sweep_job_file(const struct node *node, const char *name)
{
    uint32_t job_id = 0;
    int lock = lock_unattended(node, name, &job_id);
    if (lock < 0)
        return;
    bool is_forgotten = is_older_than(node, name, FORGOTTEN_S);
    if (has_suffix(name, "." SUFFIX_STATE) || has_suffix(name, "." SUFFIX_OVER))
        recovery_sweep_state(node, job_id, is_forgotten);
    else if (is_forgotten)
        unlinkat(node->spool, name, 0);
    close(lock);
}

/* No recorder lives through its watchdog's time with a draft open. */
static void sweep(const struct node *node, const char *name)
{
    bool is_draft = has_suffix(name, OUTBOX_DRAFT_SUFFIX);
    if (is_draft || has_suffix(name, SPOOL_TORN_SUFFIX)) {
        if (is_older_than(node, name, is_draft ? WATCHDOG_S : FORGOTTEN_S))
            unlinkat(node->spool, name, 0);
    } else if (!has_suffix(name, SPOOL_UNANSWERED_SUFFIX)) {
        sweep_job_file(node, name);
    }
}

/* A controller that fails one query is spared the rest. */
static void ask_for_endings(const struct node *node, const struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++) {
        const char *name = listing->entries[i].name;
        if (has_suffix(name, SPOOL_UNANSWERED_SUFFIX) && !recovery_ask_again(node, name))
            return;
    }
}

enum attempt {
    ATTEMPT_DONE,
    ATTEMPT_REFUSED,
    ATTEMPT_HUNG,
};

/* A capture is synced only once it has to wait, so a power cut can leave one empty or cut short. */
static bool is_whole(const struct buffer *text)
{
    struct arena arena = {0};
    struct capture capture = {0};
    bool whole = capture_parse(&capture, &arena, text->bytes, text->length, "capture", NULL) &&
                 capture.count > 0 && capture.snapshots[capture.count - 1].kind == SNAPSHOT_END;
    arena_free(&arena);
    return whole;
}

static enum attempt publish_text(const struct node *node, const struct spooled *entry,
                                 const char *text)
{
    struct delivery delivery = {0};
    delivery_start(&delivery,
                   &(struct delivery_request){node, entry->uid, entry->gid, .capture = text});
    delivery_open_store(&delivery);
    enum attempt result =
        delivery_await_end(&delivery, now_ms() + LINGER_MS) ? ATTEMPT_REFUSED : ATTEMPT_HUNG;
    if (delivery_has_published(&delivery))
        result = ATTEMPT_DONE;
    delivery_discard(&delivery);
    return result;
}

static enum attempt publish_entry(const struct node *node, struct spooled *entry)
{
    if (!outbox_claim(entry, node->spool))
        return ATTEMPT_DONE;
    struct buffer text = {0};
    enum attempt result = ATTEMPT_DONE;
    if (!file_read(&text, entry->fd, STORE_FILE_MAX_BYTES) || !is_whole(&text)) {
        log_error(TOPIC_DROPPED, "%s in the spool is damaged, and has been set aside", entry->name);
        outbox_set_aside(entry, node->spool);
    } else {
        result = publish_text(node, entry, text.bytes);
    }
    if (result == ATTEMPT_DONE)
        outbox_remove(entry, node->spool);
    outbox_sync(entry, node->spool);
    outbox_release(entry);
    free(text.bytes);
    return result;
}

/* A user's names sort together. After a few refusals, as from a full quota, or one hang, the rest
 * of that user's can wait. When a second user's hangs too, it is the store that does. */
static void publish_all(const struct node *node, const struct listing *listing)
{
    uid_t uid = 0;
    int refusals = 0, hangs = 0;
    for (size_t i = 0; i < listing->count && hangs < 2; i++) {
        struct spooled entry;
        if (!outbox_name_parse(&entry, listing->entries[i].name))
            continue;
        if (entry.uid != uid)
            refusals = 0;
        uid = entry.uid;
        if (refusals >= MAX_REFUSALS)
            continue;
        enum attempt result = publish_entry(node, &entry);
        refusals = result == ATTEMPT_DONE ? 0 : refusals + 1;
        if (result == ATTEMPT_HUNG) {
            refusals = MAX_REFUSALS;
            hangs++;
        }
    }
}

static void sweep_all(const struct node *node, const struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        sweep(node, listing->entries[i].name);
}

/* Each stage leaves files for the next. Captures go out before the controller is asked too, since
 * that can take long. */
static bool drain(const void *argument)
{
    static void (*const stages[])(const struct node *, const struct listing *) = {
        sweep_all, publish_all, ask_for_endings, publish_all};
    const struct node *node = argument;
    log_reset();
    if (lock_slot(node->spool, SLOT_BACKLOG, 0, now_ms() + HANDOVER_MS) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        struct arena arena = {0};
        struct listing listing;
        if (folder_list_at(&listing, &arena, node->spool, "."))
            stages[i](node, &listing);
        arena_free(&arena);
    }
    fputs(log_take(), stdout);
    return true;
}

/* True of a file that a later pass can be expected to remove. */
static bool is_waiting(const struct node *node, const char *name)
{
    struct spooled entry;
    if (!outbox_name_parse(&entry, name))
        return has_suffix(name, SPOOL_UNANSWERED_SUFFIX) || has_suffix(name, "." SUFFIX_OVER);
    bool is_free = outbox_claim(&entry, node->spool);
    outbox_release(&entry);
    return is_free;
}

static bool needs_a_look(const struct node *node, const char *name)
{
    if (has_suffix(name, "." SUFFIX_SOCKET) || has_suffix(name, "." SUFFIX_LOOK))
        return false;
    if (has_suffix(name, SPOOL_TORN_SUFFIX))
        return is_older_than(node, name, FORGOTTEN_S);
    if (has_suffix(name, OUTBOX_DRAFT_SUFFIX))
        return is_older_than(node, name, WATCHDOG_S);
    if (is_waiting(node, name))
        return true;
    uint32_t job_id = 0;
    int lock = lock_unattended(node, name, &job_id);
    return lock >= 0 && close(lock) == 0;
}

static bool spool_has(const struct node *node, bool (*test)(const struct node *, const char *name))
{
    struct arena arena = {0};
    struct listing listing = {0};
    bool found = false;
    folder_list_at(&listing, &arena, node->spool, ".");
    for (size_t i = 0; i < listing.count && !found; i++)
        found = test(node, listing.entries[i].name);
    arena_free(&arena);
    return found;
}

void backlog_start(struct child *child, const struct node *node)
{
    child_discard(child);
    if (spool_has(node, needs_a_look))
        child_start(child, &(struct child_work){drain, node, .keep = {node->spool}});
}

bool backlog_wait(struct child *child, int64_t deadline)
{
    if (!child_wait(child, deadline))
        return false;
    if (child->output.length)
        log_error(TOPIC_BACKLOG, "%.*s", (int)strcspn(child->output.bytes, "\n"),
                  child->output.bytes);
    child_discard(child);
    return true;
}

static void retry_until_drained(const struct node *node, int64_t since)
{
    do {
        int64_t pause_ms = deadline_retry_pause_ms(now_ms() - since);
        alarm((unsigned)((pause_ms + BACKLOG_PASS_MS) / MS_PER_SEC + WATCHDOG_S));
        poll(NULL, 0, (int)pause_ms);
        struct child child = {0};
        backlog_start(&child, node);
        backlog_wait(&child, now_ms() + BACKLOG_PASS_MS);
        child_discard(&child);
    } while (now_ms() - since < RETRY_LIMIT_MS && spool_has(node, is_waiting));
}

/* A recorder that finds the slot taken relies on its holder, who therefore looks once more after
 * giving it up. */
void backlog_stay(const struct node *node)
{
    int64_t since = now_ms();
    while (now_ms() - since < RETRY_LIMIT_MS && spool_has(node, is_waiting)) {
        int slot = lock_slot(node->spool, SLOT_RETRIER, 0, 0);
        if (slot < 0)
            return;
        retry_until_drained(node, since);
        close(slot);
    }
}
