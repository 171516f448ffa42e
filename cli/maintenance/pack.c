/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Packing one user's folder, and unpacking it. A file is removed only once its bytes are on disk
 * elsewhere, so that a kill or a full disk can leave a capture in two places, but never in none. */
#include "cli/maintenance/maintenance.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/maintenance/pack_writer.h"
#include "cli/read/user_scan.h"

/* A look-up reads the whole table of a pack, and prune writes a pack again to cut it. */
#define FULL_PACK_BYTES ((size_t)64 * MIB)

/* A pack is taken into a new one of its month unless it is much larger than what is new. So a month
 * has few packs, and a capture is copied only a few times. */
#define ABSORBED_ANYWAY_BYTES ((size_t)1 * MIB)
#define NEVER_ABSORBED_BYTES ((size_t)32 * MIB)
#define USUAL_JOB_BYTES ((size_t)8 * KIB)

#define REMOVALS_AT_ONCE 512

/* A job's files in one place. */
struct planned_job {
    int64_t month; /* in which the job's last file ended, wherever that is */
    int64_t job_id;
    const struct pack *pack; /* NULL for its loose files */
    size_t entry;
};

/* The old loose jobs, and the packs that should go in with them. */
struct pack_plan {
    struct packs packs;
    bool *is_absorbed;        /* for each of those: all its jobs are in the plan */
    struct planned_job *jobs; /* by month, and then by id */
    size_t count;
    size_t capacity;
};

enum removal {
    STAYS,
    REMOVED,
    WAS_GONE,
};

/* A loose file that is in the pack being written. */
struct original {
    const char *path;
    int64_t job_id;
    ino_t inode;
    int64_t modified_at;
    size_t size;
    enum removal removal;
    int error; /* for which it stays, or 0 */
};

struct packer {
    struct folder_work *work;
    struct pack_writer writer;
    struct job_files files;
    struct place bucket;
    maybe_int bucket_number; /* known while `bucket` is entered */

    struct arena of_originals;
    struct original *originals;
    size_t count;
    size_t capacity;

    struct arena arena;
    struct numbers emptied;
    bool keeps_absorbed; /* not all of their jobs are in new packs */
};

static int64_t month_of(int64_t moment)
{
    struct tm fields;
    time_t when = (time_t)moment;
    return gmtime_r(&when, &fields) ? (int64_t)fields.tm_year * 12 + fields.tm_mon : INT64_MAX;
}

static void add_job(struct pack_plan *plan, struct planned_job job)
{
    if (plan->count == plan->capacity) {
        plan->capacity = 2 * plan->capacity + 64;
        plan->jobs = must(reallocarray(plan->jobs, plan->capacity, sizeof job));
    }
    plan->jobs[plan->count++] = job;
}

static bool is_old(void *last_end, struct place *place, const struct folder_entry *entry,
                   const struct store_name *name)
{
    (void)entry;
    *(maybe_int *)last_end = maybe_max(*(maybe_int *)last_end, name->end);
    return int_or(name->end, INT64_MAX) < work_of(place)->cutoff;
}

/* A job is packed whole or not at all, so that the pack's summary of it is right. */
static void plan_bucket(void *plan, struct place *bucket)
{
    for (size_t i = 0; i < bucket->listing.count; i = place_next_job(bucket, i)) {
        int64_t job_id = place_job_of(&bucket->listing.entries[i]);
        maybe_int last_end = UNKNOWN_INT;
        if (job_id >= 0 && each_loose_file(bucket, i, is_old, &last_end) && last_end.known)
            add_job(plan, (struct planned_job){month_of(last_end.value), job_id, NULL, 0});
    }
}

static void absorb(struct pack_plan *plan, size_t index)
{
    const struct pack *pack = &plan->packs.items[index];
    if (plan->is_absorbed[index] || pack->is_damaged)
        return;
    plan->is_absorbed[index] = true;
    for (size_t i = 0; i < pack->count; i = pack_next_job(pack, i))
        add_job(plan,
                (struct planned_job){month_of(pack->span.end), pack->entries[i].job_id, pack, i});
}

static void absorb_both(void *context, size_t one, size_t other, int64_t job_id)
{
    (void)job_id;
    struct pack_plan *plan = context;
    const struct pack *packs = plan->packs.items;
    if (!packs[one].is_damaged && !packs[other].is_damaged) {
        absorb(plan, one);
        absorb(plan, other);
    }
}

/* This puts a job back into one place, after a kill, a late part or the reuse of its id. */
static void absorb_those_that_share_a_job(struct pack_plan *plan)
{
    size_t loose_count = plan->count;
    for (size_t i = 0; i < plan->packs.count; i++)
        for (size_t j = 0; j < loose_count && !plan->is_absorbed[i]; j++)
            if (pack_entry_of(&plan->packs.items[i], plan->jobs[j].job_id))
                absorb(plan, i);
    packs_each_shared_job(&plan->packs, absorb_both, plan);
}

static void absorb_small_ones(struct pack_plan *plan)
{
    for (size_t count_before = 0; plan->count > count_before;) {
        count_before = plan->count;
        for (size_t i = 0; i < plan->packs.count; i++) {
            const struct pack *pack = &plan->packs.items[i];
            if (plan->is_absorbed[i] || pack->size >= NEVER_ABSORBED_BYTES)
                continue;
            int64_t month = month_of(pack->span.end);
            size_t new_bytes = 0;
            for (size_t j = 0; j < plan->count; j++)
                new_bytes += plan->jobs[j].month == month ? USUAL_JOB_BYTES : 0;
            if (new_bytes && (pack->size < ABSORBED_ANYWAY_BYTES || pack->size < new_bytes))
                absorb(plan, i);
        }
    }
}

static int by_id_with_the_latest_first(const void *left, const void *right)
{
    const struct planned_job *a = left, *b = right;
    int order = compare_numbers(a->job_id, b->job_id);
    return order ? order : compare_numbers(b->month, a->month);
}

static int by_month_and_id(const void *left, const void *right)
{
    const struct planned_job *a = left, *b = right;
    int order = compare_numbers(a->month, b->month);
    return order ? order : compare_numbers(a->job_id, b->job_id);
}

static void make_plan(struct pack_plan *plan, struct folder_work *work)
{
    *plan = (struct pack_plan){0};
    walk_tree(&work->walk, STORE_JOBS, !work->dry_run, plan_bucket, plan);
    packs_open(&plan->packs, &work->user_scan, EVERY_PACK);
    plan->is_absorbed = must(calloc(plan->packs.count + 1, sizeof *plan->is_absorbed));
    absorb_those_that_share_a_job(plan);
    absorb_small_ones(plan);
    if (!plan->count)
        return;
    qsort(plan->jobs, plan->count, sizeof *plan->jobs, by_id_with_the_latest_first);
    for (size_t i = 1; i < plan->count; i++)
        if (plan->jobs[i].job_id == plan->jobs[i - 1].job_id)
            plan->jobs[i].month = plan->jobs[i - 1].month;
    qsort(plan->jobs, plan->count, sizeof *plan->jobs, by_month_and_id);
}

static bool enter_bucket(struct packer *packer, int64_t number)
{
    if (int_or(packer->bucket_number, -1) == number)
        return true;
    if (packer->bucket_number.known)
        place_leave(&packer->bucket);
    bool entered =
        place_enter(&packer->bucket, &packer->work->walk, store_bucket_path(number).text, NULL);
    packer->bucket_number = entered ? known_int(number) : UNKNOWN_INT;
    return entered;
}

static bool add_loose_file(void *context, struct place *place, const struct folder_entry *entry,
                           const struct store_name *name)
{
    static struct scan skipped; /* these fail nothing */
    struct job_files *files = context;
    struct store_path path = place_path_of(place, entry->name);
    size_t count = files->count;
    if (int_or(name->end, INT64_MAX) >= work_of(place)->cutoff || !tar_path_fits(path.text) ||
        !store_path_parse(&(struct store_name){0}, path.text) ||
        max(name->job_id, max(name->group_id, name->member)) > PACK_MAX_ID ||
        !job_files_add_loose(files, place, entry->name, name))
        return false;
    if (files->count == count)
        scan_report_damage(
            &skipped, must(arena_printf(&place->arena, "%s/%s", work_of(place)->path, path.text)),
            "skipped, as it is too large, or no plain file of the folder's owner");
    return true;
}

/* All of the job's loose files, or none. */
static void add_loose_job(struct packer *packer, int64_t job_id)
{
    struct place *bucket = &packer->bucket;
    size_t count_before = packer->files.count;
    if (!enter_bucket(packer, job_id / STORE_BUCKET_SIZE))
        return;
    struct listing own = place_files_of(bucket, job_id);
    if (own.count && !each_loose_file(bucket, (size_t)(own.entries - bucket->listing.entries),
                                      add_loose_file, &packer->files))
        packer->files.count = count_before;
}

static void note_original(struct packer *packer, const struct job_file *file)
{
    struct arena *arena = &packer->of_originals;
    const char *path = file->file.path.text;
    packer->originals = must(arena_grow(arena, packer->originals, packer->count, &packer->capacity,
                                        sizeof *packer->originals));
    packer->originals[packer->count++] = (struct original){
        .path = must(arena_copy(arena, path, strlen(path))),
        .job_id = file->name.job_id,
        .inode = file->inode,
        .modified_at = file->file.modified_at,
        .size = file->file.size,
    };
}

/* False if the pack could not be written. */
static bool write_job(struct packer *packer, const struct planned_job places[], size_t count)
{
    struct job_files *files = &packer->files;
    job_files_clear(files);
    for (size_t i = 0; i < count; i++) {
        const struct pack *pack = places[i].pack;
        if (pack)
            packer->keeps_absorbed |=
                !job_files_add_packed(files, packer->work, pack, &pack->entries[places[i].entry]);
    }
    if (files->extent > PACK_MAX_JOB_BYTES) {
        packer->keeps_absorbed = true;
        return true;
    }
    for (size_t i = 0; i < count; i++)
        if (!places[i].pack)
            add_loose_job(packer, places[i].job_id);
    job_files_settle(files);
    for (const struct job_file *file = files->items;
         files->count && file < files->items + files->count; file++) {
        if (packer->work->dry_run && file->is_loose)
            work_count(packer->work, file->file.path.text);
        if (packer->work->dry_run)
            continue;
        if (!pack_writer_add(&packer->writer, file))
            return false;
        if (file->is_loose)
            note_original(packer, file);
    }
    return true;
}

/* A node that learns an ending late writes its capture again, under the same name. That one stays
 * loose, and goes into the next pack. */
static enum removal remove_original(int user_folder, struct original *original)
{
    struct stat status;
    bool exists = fstatat(user_folder, original->path, &status, AT_SYMLINK_NOFOLLOW) == 0;
    if (exists && (status.st_ino != original->inode || status.st_mtime != original->modified_at ||
                   (size_t)status.st_size != original->size))
        return STAYS;
    if (exists && unlinkat(user_folder, original->path, 0) == 0)
        return REMOVED;
    original->error = errno == ENOENT ? 0 : errno;
    return original->error ? STAYS : WAS_GONE;
}

struct removals {
    int user_folder;
    struct original *originals;
    size_t count;
};

/* Readers count on a job's parts to outlast its heads; see bucket.h. So one thread has each job. */
static void remove_job(void *context, size_t index, size_t thread)
{
    (void)thread;
    const struct removals *some = context;
    struct original *first = &some->originals[index], *end = some->originals + some->count;
    if (index && first[-1].job_id == first->job_id)
        return;
    for (struct original *at = first; at < end && at->job_id == first->job_id; at++)
        if ((at->removal = remove_original(some->user_folder, at)) == STAYS)
            return;
}

/* A removal mostly waits for the disk or the server, so threads overlap them. */
static void remove_originals(struct packer *packer)
{
    struct folder_work *work = packer->work;
    int64_t staying_job = -1;
    for (size_t i = 0; i < packer->count; i++) {
        struct original *original = &packer->originals[i];
        if (i % REMOVALS_AT_ONCE == 0) {
            struct removals some = {work->user.fd, original,
                                    (size_t)min((int64_t)(packer->count - i), REMOVALS_AT_ONCE)};
            for (; some.count && some.originals->job_id == staying_job; some.count--)
                some.originals++;
            parallel_for(some.count, remove_job, &some);
        }
        if (original->removal == REMOVED)
            work_count(work, original->path);
        if (original->removal == STAYS)
            staying_job = original->job_id;
        if ((errno = original->error))
            work_fail(work, "remove it", original->path);
        int64_t bucket = original->job_id / STORE_BUCKET_SIZE;
        if (!i || bucket != original[-1].job_id / STORE_BUCKET_SIZE)
            must(numbers_add(&packer->emptied, &packer->arena, bucket));
    }
    arena_reset(&packer->of_originals);
    packer->originals = NULL;
    packer->count = packer->capacity = 0;
}

static bool finish_pack(struct packer *packer)
{
    if (!packer->writer.size)
        return true;
    if (!pack_writer_publish(&packer->writer))
        return false;
    remove_originals(packer);
    pack_write_index(packer->work, packer->writer.path.text);
    return true;
}

static bool write_packs(struct packer *packer, const struct pack_plan *plan)
{
    for (size_t first = 0, end = 0; first < plan->count; first = end) {
        while (end < plan->count && plan->jobs[end].job_id == plan->jobs[first].job_id)
            end++;
        bool ends_month = end == plan->count || plan->jobs[end].month != plan->jobs[first].month;
        if (!write_job(packer, plan->jobs + first, end - first) ||
            ((ends_month || packer->writer.size >= FULL_PACK_BYTES) && !finish_pack(packer)))
            return false;
    }
    return true;
}

static void settle_old_packs(const struct packer *packer, const struct pack_plan *plan)
{
    for (size_t i = 0; i < plan->packs.count; i++) {
        const struct pack *pack = &plan->packs.items[i];
        if (plan->is_absorbed[i] && !packer->keeps_absorbed)
            pack_remove(packer->work, pack);
        /* Without its index, a pack that proved damaged is mended the next time. */
        else if (pack->index_fd < 0 ? !pack->is_damaged : plan->is_absorbed[i])
            pack_write_index(packer->work, pack_path(pack).text);
    }
}

void pack_folder(struct folder_work *work)
{
    struct packer packer = {.work = work, .writer.work = work};
    struct pack_plan plan;
    int mark = work->dry_run ? -1 : histories_check(work);
    tidy_packs(work);
    damage_mend_packs(work, 0);
    make_plan(&plan, work);
    bool written = write_packs(&packer, &plan);
    if (written && !work->dry_run)
        settle_old_packs(&packer, &plan);
    packs_close(&plan.packs);
    free(plan.is_absorbed);
    free(plan.jobs);
    if (packer.bucket_number.known)
        place_leave(&packer.bucket);
    if (!work->dry_run) {
        numbers_sort(&packer.emptied);
        tidy_jobs(work, &packer.emptied);
        tidy_days(work, &packer.emptied);
        histories_renew(work, mark);
    }
    job_files_free(&packer.files);
    arena_free(&packer.of_originals);
    arena_free(&packer.arena);
}

static bool restore(const struct user_folder *user, const struct job_file *file)
{
    const struct store_name *name = &file->name;
    const struct store_path *path = &file->file.path;
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = file->file.modified_at}};
    if (!file->is_part &&
        (!store_index_days(user, name->job_id, name->start, int_or(name->end, name->start)) ||
         (name->member_mark && !store_index_member(user, name))))
        return false;
    if (faccessat(user->fd, path->text, F_OK, 0) == 0)
        return true;
    return store_write_file(user, path, file->bytes, file->file.size, true) &&
           utimensat(user->fd, path->text, times, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool restore_all(struct folder_work *work, struct job_files *files, const struct pack *pack)
{
    for (size_t entry = 0; entry < pack->count; entry = pack_next_job(pack, entry)) {
        job_files_clear(files);
        if (!job_files_add_packed(files, work, pack, &pack->entries[entry]))
            return false;
        for (size_t n = 0; n < files->count; n++) {
            const struct job_file *file = &files->items[n];
            if (!work->dry_run && !restore(&work->user, file))
                return work_fail(work, "write it", file->file.path.text);
            work_count(work, file->file.path.text);
        }
    }
    return !pack->is_damaged;
}

void unpack_folder(struct folder_work *work)
{
    struct job_files files = {0};
    struct packs packs;
    damage_mend_packs(work, INT64_MAX);
    packs_open(&packs, &work->user_scan, EVERY_PACK);
    for (size_t i = 0; i < packs.count; i++) {
        if (!restore_all(work, &files, &packs.items[i]) || work->dry_run)
            continue;
        /* The date tells readers that runs have moved. The kernel's own may be too coarse. */
        struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
        clock_gettime(CLOCK_REALTIME, &times[1]);
        if (syncfs(work->user.fd) == 0 && futimens(work->user.fd, times) == 0)
            pack_remove(work, &packs.items[i]);
        else
            work_fail(work, "sync it", STORE_JOBS);
    }
    packs_close(&packs);
    job_files_free(&files);
    tidy_packs(work);
}
