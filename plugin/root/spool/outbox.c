/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/spool/outbox.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/common/protocol/locks.h"
#include "plugin/root/job/log.h"
#include "shared/core/store/spool.h"
#include "shared/core/util/clock.h"
#include "shared/core/util/files.h"
#include "shared/core/util/units.h"

#define BLOCK_BYTES 4096
#define TRIM_WAIT_MS 300

struct spooled outbox_entry(const struct job_facts *facts)
{
    struct spooled entry = {.uid = facts->uid, .gid = facts->gid, .fd = -1};
    snprintf(entry.name, sizeof entry.name, "%u-%u-%" PRIu32 "-%" PRId64 SPOOL_WAITING_SUFFIX,
             facts->uid, facts->gid, facts->id, (int64_t)facts->first_seen);
    return entry;
}

bool outbox_name_parse(struct spooled *entry, const char *name)
{
    const char *at = name;
    maybe_int uid = units_take_count(&at);
    at += *at == '-';
    maybe_int gid = units_take_count(&at);
    *entry = (struct spooled){.uid = (uid_t)uid.value, .gid = (gid_t)gid.value, .fd = -1};
    KEEP_TEXT(entry->name, name);
    return uid.known && gid.known && text_is(strchr(entry->name, '.'), SPOOL_WAITING_SUFFIX);
}

/* The entry's name with another suffix. */
static struct spooled renamed(struct spooled entry, const char *suffix)
{
    size_t stem = strcspn(entry.name, ".");
    snprintf(entry.name + stem, sizeof entry.name - stem, "%s", suffix);
    return entry;
}

bool outbox_put(struct spooled *entry, int spool, const struct job_facts *facts, const char *text)
{
    *entry = outbox_entry(facts);
    struct spooled draft = renamed(*entry, OUTBOX_DRAFT_SUFFIX);
    entry->fd = openat(spool, draft.name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (entry->fd < 0)
        return false;
    if (flock(entry->fd, LOCK_EX | LOCK_NB) == 0 && file_write(entry->fd, text, strlen(text)) &&
        renameat(spool, draft.name, spool, entry->name) == 0)
        return true;
    int saved_errno = errno;
    unlinkat(spool, draft.name, 0);
    outbox_release(entry);
    errno = saved_errno;
    return false;
}

void outbox_sync(const struct spooled *entry, int spool)
{
    if (entry->fd >= 0 && fdatasync(entry->fd) == 0)
        fsync(spool);
}

bool outbox_claim(struct spooled *entry, int spool)
{
    entry->fd = openat(spool, entry->name, O_RDONLY | O_CLOEXEC);
    if (entry->fd < 0)
        return false;
    struct stat status;
    bool locked = flock(entry->fd, LOCK_EX | LOCK_NB) == 0;
    if (locked && fstat(entry->fd, &status) == 0 && status.st_nlink > 0)
        return true;
    outbox_release(entry);
    errno = locked ? ENOENT : EWOULDBLOCK;
    return false;
}

void outbox_release(struct spooled *entry)
{
    if (entry->fd >= 0)
        close(entry->fd);
    entry->fd = -1;
}

void outbox_remove(struct spooled *entry, int spool)
{
    if (entry->fd >= 0)
        unlinkat(spool, entry->name, 0);
    outbox_release(entry);
}

void outbox_set_aside(struct spooled *entry, int spool)
{
    if (entry->fd >= 0)
        renameat(spool, entry->name, spool, renamed(*entry, SPOOL_TORN_SUFFIX).name);
    outbox_release(entry);
}

/* Unknown if not even an empty file can be made. */
static maybe_int add_to_lost(int spool)
{
    int fd = openat(spool, SPOOL_LOST, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return UNKNOWN_INT;
    struct stat status;
    bool counted = flock(fd, LOCK_EX) == 0 && fstat(fd, &status) == 0 &&
                   ftruncate(fd, status.st_size + 1) == 0;
    close(fd);
    return counted ? known_int(status.st_size + 1) : UNKNOWN_INT;
}

void outbox_count_lost(const struct node *node)
{
    log_error(TOPIC_DROPPED,
              "its capture is lost: neither the store nor the spool takes it; at least %" PRId64
              " lost on this node so far",
              int_or(add_to_lost(node->spool), 1));
}

struct waiting {
    const char *name;
    uid_t uid;
    int64_t bytes; /* 0 once it is dropped */
    int64_t written_us;
};

static int by_user_then_age(const void *left, const void *right)
{
    const struct waiting *a = left, *b = right;
    int order = compare_numbers(a->uid, b->uid);
    return order ? order : compare_numbers(a->written_us, b->written_us);
}

static size_t list_waiting(struct waiting **waiting, struct arena *arena, int spool)
{
    struct listing listing;
    size_t count = 0;
    if (!folder_list_at(&listing, arena, spool, ".") ||
        !(*waiting = arena_alloc(arena, listing.count, sizeof **waiting)))
        return 0;
    for (size_t i = 0; i < listing.count; i++) {
        struct spooled entry;
        struct stat status;
        const char *name = listing.entries[i].name;
        if (outbox_name_parse(&entry, name) && fstatat(spool, name, &status, 0) == 0)
            (*waiting)[count++] = (struct waiting){
                name, entry.uid, (status.st_size / BLOCK_BYTES + 1) * BLOCK_BYTES,
                status.st_mtim.tv_sec * USEC_PER_SEC + status.st_mtim.tv_nsec / 1000};
    }
    qsort(*waiting, count, sizeof **waiting, by_user_then_age);
    return count;
}

/* The oldest of the user who has most; NULL if all fits. */
static struct waiting *next_victim(struct waiting waiting[], size_t count, int64_t cap)
{
    struct waiting *victim = NULL, *oldest = NULL;
    int64_t total = 0, own = 0, largest = 0;
    for (size_t i = 0; i < count; i++) {
        if (!waiting[i].bytes)
            continue;
        if (!oldest || oldest->uid != waiting[i].uid) {
            oldest = &waiting[i];
            own = 0;
        }
        total += waiting[i].bytes;
        own += waiting[i].bytes;
        if (own > largest) {
            largest = own;
            victim = oldest;
        }
    }
    return total > cap ? victim : NULL;
}

static int64_t count_dropped(int lock, int64_t more)
{
    char text[24] = "";
    const char *digits = pread(lock, text, sizeof text - 1, 0) > 0 ? text : "";
    int64_t total = units_take_count(&digits).value + more;
    int length = snprintf(text, sizeof text, "%" PRId64 "\n", total);
    return pwrite(lock, text, (size_t)length, 0) == length ? total : more;
}

void outbox_trim(const struct node *node)
{
    int lock = lock_slot(node->spool, SLOT_TRIM, 0, now_ms() + TRIM_WAIT_MS);
    if (lock < 0)
        return;
    struct arena arena = {0};
    struct waiting *waiting = NULL, *victim = NULL;
    size_t count = list_waiting(&waiting, &arena, node->spool);
    const char *last = NULL;
    int64_t dropped = 0;
    while ((victim = next_victim(waiting, count, node->settings.spool_max_bytes))) {
        dropped += unlinkat(node->spool, victim->name, 0) == 0;
        victim->bytes = 0;
        last = victim->name;
    }
    if (dropped)
        log_error(TOPIC_DROPPED,
                  "the spool is at its cap (spool_max=): dropped %" PRId64
                  " of the oldest captures, "
                  "the last %s; %" PRId64 " dropped on this node so far",
                  dropped, last, count_dropped(lock, dropped));
    arena_free(&arena);
    close(lock);
}
