/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/history/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "shared/user/store/walk.h"

#define SUFFIX ".runs"
/* Of an empty file that is made after its namesake and removed before it, so that a loss shows. */
#define WITNESS_SUFFIX ".made"
#define SHARDS 256
#define MAX_FILE_BYTES ((size_t)MIB)
/* Of one reading of one history. */
#define MAX_BYTES ((size_t)8 * MIB)
#define MAX_LISTING_BYTES ((size_t)2 * MIB)

/* A reader opens every file, and a merge rewrites the whole history: this weighs the two. */
#define FILES_BEFORE_MERGE 4
#define MAX_ROUNDS 6
#define NAMES_READ_AHEAD 16
/* It spares a burst of writers from all merging. Two can have it, and nothing depends on it. */
#define MERGE_LEASE ".merging"
#define MERGE_LEASE_S 60
/* A hidden file of this age was left by a writer that died. */
#define ABANDONED_S 3600

/* An empty file. Every run has been entered since it was made; see marked_since. */
static const struct store_path mark_path = {HISTORY_MARK};
/* Has an empty file for each kind of work, which tells a history that is lost from a new one. */
#define KINDS HISTORY_ROOT "/kinds"

/* One pass over a kind of work's folder. */
struct reading {
    struct walk walk;
    struct quota quota;
    struct place place;
    struct buffer buffer;
    struct buffer ahead[NAMES_READ_AHEAD]; /* by the listing; empty unless read in advance */
    size_t bytes;
    size_t files;      /* of the listing, so many were dealt with */
    const char *gap;   /* the newest of them that is damaged, or the witness of a lost one */
    int64_t gap_until; /* its runs ended before it was written */
    bool vanished;     /* a listed file was gone: a merge has put its runs into another */
};

void (*history_overlap)(size_t count, void (*work)(void *context, size_t index, size_t thread),
                        void *context);

static struct store_path folder_path(uint64_t work_key)
{
    return store_path_of(HISTORY_ROOT "/%02" PRIx64 "/%016" PRIx64, work_key % SHARDS, work_key);
}

static struct store_path kind_path(uint64_t work_key)
{
    return store_path_of(KINDS "/%016" PRIx64, work_key);
}

static maybe_int modified_at(int folder, const char *path)
{
    struct stat status;
    return file_status_at(folder, path, &status) ? known_int(status.st_mtime) : UNKNOWN_INT;
}

static bool has_suffix(const char *name, const char *suffix)
{
    return *name != '.' && text_is(strrchr(name, '.'), suffix);
}

static size_t count_with(const struct listing *listing, const char *suffix)
{
    size_t count = 0;
    for (size_t i = 0; i < listing->count; i++)
        count += has_suffix(listing->entries[i].name, suffix);
    return count;
}

static struct store_path with_suffix(const char *name, const char *suffix)
{
    return store_path_of("%.*s%s", (int)(strrchr(name, '.') - name), name, suffix);
}

/* A listing is sorted, so a file follows its witness. */
static bool follows_its_witness(const struct listing *listing, size_t index)
{
    return index && index < listing->count && has_suffix(listing->entries[index].name, SUFFIX) &&
           text_is(listing->entries[index - 1].name,
                   with_suffix(listing->entries[index].name, WITNESS_SUFFIX).text);
}

/* False if the folder is there, and cannot be listed. End the reading in any case. */
static bool begin_reading(struct reading *reading, int user_folder, uid_t owner, uint64_t work_key)
{
    *reading = (struct reading){.walk = {.fd = user_folder, .owner = known_int(owner)}};
    quota_begin(&reading->quota, QUOTA_JOB);
    reading->quota.limit = MAX_LISTING_BYTES;
    place_enter(&reading->place, &reading->walk, folder_path(work_key).text, &reading->quota);
    return !reading->walk.has_refused;
}

static void end_reading(struct reading *reading)
{
    place_leave(&reading->place);
    quota_end(&reading->quota);
    free(reading->buffer.bytes);
    for (size_t i = 0; i < NAMES_READ_AHEAD; i++)
        free(reading->ahead[i].bytes);
}

static bool read_runs(struct buffer *buffer, const struct reading *reading, const char *name)
{
    return file_read_owned(buffer, reading->place.fd, with_suffix(name, SUFFIX).text,
                           (uid_t)reading->walk.owner.value, MAX_FILE_BYTES);
}

static void read_ahead(void *context, size_t index, size_t thread)
{
    (void)thread;
    struct reading *reading = context;
    const char *name = reading->place.listing.entries[index].name;
    if (has_suffix(name, SUFFIX) && !read_runs(&reading->ahead[index], reading, name))
        reading->ahead[index].length = 0;
}

/* `name` is that of the file, or of its witness. */
static bool read_file(struct reading *reading, struct work_history *history, const char *name)
{
    bool is_ahead = reading->files < NAMES_READ_AHEAD && reading->ahead[reading->files].length;
    struct buffer *buffer = is_ahead ? &reading->ahead[reading->files] : &reading->buffer;
    int folder = reading->place.fd;
    size_t count = history->count;
    bool is_read = is_ahead || read_runs(buffer, reading, name);
    reading->bytes += is_read ? buffer->length : 0;
    if (is_read && history_decode(history, buffer->bytes, buffer->length))
        return history->count < HISTORY_CROWD || history_trim(history);
    history->count = count;
    bool is_damaged = errno == EBADMSG || errno == EFBIG || errno == EPERM || errno == ELOOP;
    if (!is_damaged && errno != ENOENT && errno != ESTALE)
        return false;
    maybe_int written_at = modified_at(folder, name);
    reading->vanished |= !written_at.known;
    if (written_at.known && (!reading->gap || written_at.value > reading->gap_until)) {
        reading->gap = name;
        reading->gap_until = written_at.value;
    }
    return true;
}

/* Adds the listed files to the history, or as many as the limit allows. */
static bool read_files(struct reading *reading, struct work_history *history)
{
    const struct listing *listing = &reading->place.listing;
    if (history_overlap && count_with(listing, SUFFIX) > 1)
        history_overlap((size_t)min((int64_t)listing->count, NAMES_READ_AHEAD), read_ahead,
                        reading);
    for (; reading->files < listing->count && reading->bytes < MAX_BYTES; reading->files++) {
        const char *name = listing->entries[reading->files].name;
        bool is_lone_witness =
            has_suffix(name, WITNESS_SUFFIX) && !follows_its_witness(listing, reading->files + 1);
        if ((has_suffix(name, SUFFIX) || is_lone_witness) && !read_file(reading, history, name))
            return false;
    }
    return history_trim(history);
}

/* A mark is dated back by HISTORY_REBUILT_S to say that those runs are there too. A copy of it has
 * a later change time, which nobody can set, so a restored cache counts from its restoring. */
static int64_t marked_since(int user_folder)
{
    struct stat status;
    if (!file_status_at(user_folder, mark_path.text, &status))
        return INT64_MAX;
    bool is_dated_back = llabs(status.st_ctime - HISTORY_REBUILT_S - status.st_mtime) <= 1;
    return is_dated_back ? status.st_mtime : status.st_ctime;
}

/* The mark is read first, since it is written last. A kind is noted after its first file is
 * written, so one that is noted and has no file in a later listing is lost. */
void history_read(struct work_history *history, int user_folder, uid_t owner, uint64_t work_key)
{
    int64_t since = marked_since(user_folder);
    bool again = true;
    history->whole_since = INT64_MAX;
    for (int round = 0; again && round < MAX_ROUNDS; round++) {
        struct reading reading;
        /* A longer listing takes several calls, and a merge between them could hide its runs. */
        bool is_read = begin_reading(&reading, user_folder, owner, work_key) &&
                       reading.place.listing.count <= FOLDER_NAMES_AT_ONCE &&
                       read_files(&reading, history) &&
                       reading.files == reading.place.listing.count;
        again = is_read &&
                (reading.vanished || (!count_with(&reading.place.listing, SUFFIX) &&
                                      modified_at(user_folder, kind_path(work_key).text).known));
        if (is_read && !again)
            history->whole_since = max(since, reading.gap ? reading.gap_until + 1 : 0);
        end_reading(&reading);
    }
}

static bool remove_file(int folder, const char *path)
{
    return unlinkat(folder, path, 0) == 0 || errno == ENOENT;
}

int history_mark_open(const struct user_folder *folder, bool is_new)
{
    if (is_new)
        return store_create(folder, &mark_path);
    return file_open_owned(folder->fd, mark_path.text, geteuid(), &(struct stat){0});
}

/* The first call learns the time by the clock of the store's server. */
bool history_mark_as_whole(int mark)
{
    struct stat status;
    if (futimens(mark, NULL) < 0 || fstat(mark, &status) < 0)
        return false;
    struct timespec since = {status.st_ctime - HISTORY_REBUILT_S, 0};
    return futimens(mark, (struct timespec[]){since, since}) == 0;
}

/* A cache that cannot be changed is put out of its readers' way. */
void history_cache_unmark(const struct user_folder *folder)
{
    if (!remove_file(folder->fd, mark_path.text))
        renameat(folder->fd, HISTORY_ROOT, folder->fd, HISTORY_ROOT ".unusable");
}

/* With no `history`, the file is empty, and so marks a gap. */
static bool write_file(const struct user_folder *folder, uint64_t work_key,
                       const struct work_history *history, bool sync)
{
    uint64_t unique = 0;
    if (getrandom(&unique, sizeof unique, 0) != sizeof unique)
        return false;
    struct encoder encoder = {0};
    if (history)
        history_encode(&encoder, history);
    struct store_path path =
        store_path_of("%s/%016" PRIx64 SUFFIX, folder_path(work_key).text, unique);
    bool written = !encoder.failed &&
                   store_write_file(folder, &path, encoder.out.bytes, encoder.out.length, sync);
    free(encoder.out.bytes);
    path = with_suffix(path.text, WITNESS_SUFFIX);
    return written && store_touch(folder, path);
}

/* A new file is not synced. One that a crash leaves empty is a gap, which is safe. */
bool history_append(const struct user_folder *folder, uint64_t work_key,
                    const struct work_history *runs)
{
    struct store_path kind = kind_path(work_key);
    bool is_noted = modified_at(folder->fd, kind.text).known;
    struct reading reading;
    bool is_lost = begin_reading(&reading, folder->fd, geteuid(), work_key) && is_noted &&
                   !count_with(&reading.place.listing, SUFFIX);
    end_reading(&reading);
    return (!is_lost || write_file(folder, work_key, NULL, false)) &&
           write_file(folder, work_key, runs, false) && (is_noted || store_touch(folder, kind));
}

/* What a merge leaves out. */
struct forgetting {
    int64_t cutoff; /* the runs that ended before this */
    bool gaps;      /* for a rebuild, which fills them */
};

static bool is_older(int folder, const char *name, int64_t seconds)
{
    return int_or(modified_at(folder, name), INT64_MAX) < time(NULL) - seconds;
}

/* A sound file whose witness is still to come must stay, or that would tell of a loss. */
static bool remove_merged(const struct reading *reading, const char *kept, bool clears_gaps)
{
    const struct listing *listing = &reading->place.listing;
    int folder = reading->place.fd;
    bool removed = true;
    for (size_t i = 0; removed && i < reading->files; i++) {
        const char *name = listing->entries[i].name;
        bool is_due =
            has_suffix(name, WITNESS_SUFFIX) ||
            (has_suffix(name, SUFFIX) && (clears_gaps || follows_its_witness(listing, i) ||
                                          is_older(folder, name, ABANDONED_S)));
        if (is_due && !(kept && text_is(with_suffix(name, "").text, with_suffix(kept, "").text)))
            removed = remove_file(folder, name);
    }
    return removed;
}

/* Replaces the files by one, and the newest that is a gap. The new one is synced first, so that no
 * crash leaves the removals without it. */
static bool merge(const struct user_folder *folder, uint64_t work_key, struct reading *reading,
                  struct forgetting forgetting)
{
    struct work_history history = {0};
    const struct listing *listing = &reading->place.listing;
    bool merged = read_files(reading, &history);
    size_t count = history.count;
    history_keep_between(&history, forgetting.cutoff, INT64_MAX);
    bool changes =
        history.count < count || !count || reading->gap || count_with(listing, SUFFIX) > 1;
    for (size_t i = 0; forgetting.gaps && i < history.count; i++) {
        changes |= history.entries[i].hides_kills.known;
        history.entries[i].hides_kills = UNKNOWN_INT;
    }
    bool keeps_gap = reading->gap && !forgetting.gaps && reading->gap_until >= forgetting.cutoff;
    if (merged && history.count && changes)
        merged = write_file(folder, work_key, &history, true);
    else if (merged && !history.count && !keeps_gap && !reading->vanished)
        merged = remove_file(folder->fd, kind_path(work_key).text);
    if (merged && changes)
        merged = remove_merged(reading, keeps_gap ? reading->gap : NULL,
                               reading->gap && forgetting.gaps);
    history_free(&history);
    return merged;
}

/* Others go on writing during a merge and leave their files to it, so it looks again. */
void history_merge_if_due(const struct user_folder *folder, uint64_t work_key)
{
    bool again = true;
    for (int round = 0; again && round < MAX_ROUNDS; round++) {
        struct reading reading;
        again = begin_reading(&reading, folder->fd, geteuid(), work_key) &&
                count_with(&reading.place.listing, WITNESS_SUFFIX) > FILES_BEFORE_MERGE;
        int work = reading.place.fd;
        if (again && is_older(work, MERGE_LEASE, MERGE_LEASE_S))
            unlinkat(work, MERGE_LEASE, AT_REMOVEDIR);
        again = again && mkdirat(work, MERGE_LEASE, 0750) == 0;
        if (again) {
            again = merge(folder, work_key, &reading, (struct forgetting){0});
            unlinkat(work, MERGE_LEASE, AT_REMOVEDIR);
        }
        end_reading(&reading);
    }
}

/* Calls `each` with the key of every history, and of every kind that is noted, and returns whether
 * all calls were true. Removing a folder fails while it holds anything. */
typedef bool each_work_fn(const struct user_folder *folder, uint64_t work_key, const void *context);
static bool each_work(const struct user_folder *folder, each_work_fn *each, const void *context)
{
    struct place root, place;
    struct walk walk = {.fd = folder->fd, .has_the_lock = true};
    bool all = true;
    place_enter(&root, &walk, HISTORY_ROOT, NULL);
    for (size_t i = 0; i < root.listing.count; i++) {
        const char *name = root.listing.entries[i].name;
        if (strlen(name) != 2 && !text_is(name, basename(KINDS)))
            continue;
        place_enter_below(&place, &root, name, NULL);
        for (size_t j = 0; j < place.listing.count; j++) {
            char *end = NULL;
            uint64_t work_key = strtoull(place.listing.entries[j].name, &end, 16);
            all &= *end || each(folder, work_key, context);
        }
        place_leave(&place);
        unlinkat(root.fd, name, AT_REMOVEDIR);
    }
    place_leave(&root);
    return all && !walk.has_refused;
}

static bool work_is_whole(const struct user_folder *folder, uint64_t work_key, const void *context)
{
    (void)context;
    struct work_history history = {0};
    history_read(&history, folder->fd, geteuid(), work_key);
    bool is_whole = history_is_whole(&history, time(NULL) - HISTORY_WINDOW_S, INT64_MAX);
    history_free(&history);
    return is_whole;
}

bool history_cache_is_whole(const struct user_folder *folder)
{
    return marked_since(folder->fd) <= time(NULL) - HISTORY_WINDOW_S &&
           each_work(folder, work_is_whole, NULL);
}

/* A history that has lost its files stays noted, unless it is being rebuilt. */
static bool forget_in_work(const struct user_folder *folder, uint64_t work_key, const void *context)
{
    const struct forgetting *forgetting = context;
    struct reading reading;
    bool done = begin_reading(&reading, folder->fd, geteuid(), work_key);
    const struct place *work = &reading.place;
    if (done && (count_with(&work->listing, SUFFIX) || forgetting->gaps))
        done = merge(folder, work_key, &reading, *forgetting);
    for (size_t i = 0; i < work->listing.count; i++) {
        const char *name = work->listing.entries[i].name;
        bool is_lease = text_is(name, MERGE_LEASE);
        if (*name == '.' && (is_lease || has_suffix(name + 1, SUFFIX)) &&
            is_older(work->fd, name, ABANDONED_S))
            unlinkat(work->fd, name, is_lease ? AT_REMOVEDIR : 0);
    }
    end_reading(&reading);
    unlinkat(folder->fd, folder_path(work_key).text, AT_REMOVEDIR);
    return done;
}

/* Entries stay, since one is written before its capture, which the rebuild may not yet see. */
int history_rebuild_begin(const struct user_folder *folder)
{
    bool is_ready = remove_file(folder->fd, mark_path.text) &&
                    each_work(folder, forget_in_work, &(struct forgetting){.gaps = true});
    return is_ready && store_touch(folder, mark_path) ? history_mark_open(folder, false) : -1;
}

bool history_prune(const struct user_folder *folder, int64_t cutoff)
{
    struct forgetting old = {.cutoff = min(cutoff, time(NULL) - HISTORY_WINDOW_S)};
    return each_work(folder, forget_in_work, &old);
}
