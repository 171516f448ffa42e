/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one way through a user's folder, for readers, `pack`, `prune` and a job's end alike. It
 * follows no link, takes only the owner's plain files, and bounds what any folder can cost.
 * docs/format.md has the layout and the limits. Threads may share a walk. These calls can hang
 * with the store's filesystem. */
#ifndef SRECEIPT_SHARED_USER_STORE_WALK_H
#define SRECEIPT_SHARED_USER_STORE_WALK_H

#include "shared/core/capture/capture.h"
#include "shared/core/util/files.h"
#include "shared/user/store/layout.h"
#include "shared/user/store/quota.h"

/* Set the members that are needed, and leave the others zero. */
struct walk {
    int fd;
    const char *path; /* for messages; may be NULL */
    maybe_int owner;  /* unknown for a copy of a store, in which any readable file will do */
    /* Hears of what is left out; may be NULL. `is_damage` if no other try would read it better, and
     * it holds no run. */
    void (*refuse)(void *context, const char *path, const char *cause, bool is_damage);
    void *context;
    bool has_the_lock; /* so no pack or prune removes anything meanwhile */

    _Atomic bool has_refused;
    _Atomic bool has_stopped; /* nothing more is opened; the caller may set it too */
    _Atomic int64_t wasted_bytes;
};

/* Why a file was not read, and whether that is damage. `limit` is the one that EFBIG stands for. */
bool walk_explain_errno(struct error *cause, size_t limit);
/* Says that `path`, which starts in the user's folder, is left out for that cause. */
void walk_refuse(struct walk *walk, const char *path, size_t limit);

#define WALK_GIVES_UP "too much in this folder is damaged or oversized, so the rest is not read"

/* Counts work on what no honest folder holds. After too much of it, the walk stops and says so. */
void walk_waste(struct walk *walk, size_t bytes);

/* With an `owner`, only a plain file of theirs is taken. Returns -1 with errno set. */
int walk_open_file(int folder, const char *name, maybe_int owner, struct stat *status);

/* As folder_open_below, for a folder that may just have been made on another host. */
int walk_open_fresh(int parent, const char *path);

/* A folder below the user's, open and listed. It must not be moved. */
struct place {
    struct walk *walk;
    int fd;
    const char *path;       /* starts in the user's folder */
    struct listing listing; /* with hidden names; those of one job follow each other */
    struct arena arena;
    struct quota own_quota;
};

/* The names count against `quota`; for NULL, against one of the place's own, at QUOTA_BUCKET.
 * False if there is no such folder, which leaves errno ENOENT, or if it is refused. The place is
 * then empty, and need not be left. */
bool place_enter(struct place *place, struct walk *walk, const char *path, struct quota *quota);
bool place_enter_below(struct place *place, const struct place *parent, const char *name,
                       struct quota *quota);
void place_leave(struct place *place);

/* For a place that was listed by hand: puts each job's names together. */
void place_sort(const struct place *place);

/* The path of something in it, from the user's folder. */
struct store_path place_path_of(const struct place *place, const char *name);
/* The entries of a bucket that belong to this job. */
struct listing place_files_of(const struct place *bucket, int64_t job_id);
/* The job of a bucket's entry; -1 if it has none. */
int64_t place_job_of(const struct folder_entry *entry);

/* A set of numbers, such as those of buckets. A zeroed one is empty. */
struct numbers {
    int64_t *items;
    size_t count;
    size_t capacity;
};

/* Returns where the number is, or NULL when the arena's memory runs out. */
int64_t *numbers_add(struct numbers *numbers, struct arena *arena, int64_t number);
/* Also drops repeats. */
void numbers_sort(struct numbers *numbers);
/* They must be sorted. */
bool numbers_have(const struct numbers *numbers, int64_t number);

/* Adds the names in the place that are numbers from `first` to `last`: the shelves of STORE_JOBS,
 * the buckets of a shelf or a day. If there are too many, the walk stops. */
void place_add_numbers(const struct place *place, struct numbers *numbers, struct arena *arena,
                       int64_t first, int64_t last);

/* Adds the buckets that exist, among those from `first` to `last`. */
void walk_buckets(struct numbers *buckets, struct arena *arena, struct walk *walk, int64_t first,
                  int64_t last);

/* Calls `each` for every folder that is two numbered folders below `top`: a bucket below
 * STORE_JOBS, a day below STORE_DAYS. With `removes_empty`, removes those that are then empty. */
void walk_tree(struct walk *walk, const char *top, bool removes_empty,
               void (*each)(void *context, struct place *leaf), void *context);

/* An empty file, TOTALS_MARK "RUNS-CUTOFF", says that the totals have listed so many runs, which
 * ended before then. A restore puts older totals over newer ones, but leaves this name. */
#define TOTALS_MARK STORE_TOTALS "."
struct totals_mark {
    int64_t runs, cutoff;
};

/* The one with most runs; zeroed if there is none. Ask before the totals are read. */
struct totals_mark totals_marked(int user_folder);

/* Whether every loose run is in the index of days. */
bool walk_has_day_index(const struct walk *walk);

/* Calls `each` with the loose captures of one job: those in its folder of parts, whose names count
 * against `quota`, and then its heads. `sreceipt pack` publishes a pack, then removes heads, and
 * parts last; so if the heads are still there in their turn, nothing was missed. False if the
 * folder of parts was listed in `bucket`, and has gone. */
typedef void walk_files_fn(void *context, const struct place *place, struct listing files,
                           bool are_parts);
bool walk_job(const struct place *bucket, int64_t job_id, struct quota *quota, walk_files_fn *each,
              void *context);

/* One thread's memory for captures. A zeroed one is ready. */
struct reader {
    struct arena arena;
    struct buffer buffer;
    struct capture capture;
    struct quota *quota; /* may be NULL */
    bool folds;          /* see shared/user/run/fold.h; the array of snapshots is then malloc's */
    size_t unfolded_bytes;
};

/* Holds the reader to `quota`, until it is cleared. */
void reader_limit(struct reader *reader, struct quota *quota);
/* Whether its quota lets it read so many bytes more, at once. */
bool reader_may_hold(struct reader *reader, size_t length);
/* Forgets the capture. */
void reader_clear(struct reader *reader);
void reader_free(struct reader *reader);

/* Reads a capture's text into the reader's buffer. False if it has gone, which leaves errno ENOENT,
 * if it is refused, or if the reader's quota is exceeded. */
bool walk_read(struct reader *reader, const struct place *place, const char *name);

/* Call it when a job has been read into `reader`, which has a quota. False if that was exceeded;
 * the job is then refused. */
bool walk_accepts_job(struct walk *walk, const struct reader *reader, int64_t job_id);

#endif
