/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One rule keeps the count: a capture is removed only when the totals on disk cover its run, and a
 * run that they cover is never added again. So prune may stop anywhere, and be run any number of
 * times. */
#include "cli/maintenance/maintenance.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/maintenance/pack_writer.h"
#include "cli/read/find_runs.h"
#include "cli/read/possible.h"
#include "cli/read/totals.h"
#include "cli/read/user_scan.h"
#include "shared/user/history/cache.h"
#include "shared/user/text/human.h"

/* The nodes of a run do not end in the same second. */
#define SKEW_S 600
/* For a file that does not say when its run was last heard of. */
#define LONGEST_RUN_S (400 * SEC_PER_DAY)

struct pruner {
    struct folder_work *work;
    bool reindex_all;
    struct totals totals;
    struct totals_mark mark;
    int64_t regained; /* runs with captures, as old as those of the mark and not covered */
    int64_t presumed; /* runs that totals of format 1 seem to cover */
    int64_t set_aside;
    struct reader reader;

    /* Of the job in hand. */
    struct job_files old;
    int64_t first_kept_start;
    int64_t last_old_end;
};

static bool is_due(const struct run *run, int64_t cutoff)
{
    bool is_over = run->phase == PHASE_ENDED || run->phase == PHASE_SILENT;
    return is_over && int_or(run->filed_at, INT64_MAX) < cutoff;
}

static void count_run(void *context, const struct run *run, size_t order)
{
    (void)order;
    struct pruner *pruner = context;
    work_pulse(pruner->work);
    enum cover cover = totals_cover(&pruner->totals, run);
    pruner->regained += cover == NOT_COVERED && is_due(run, pruner->mark.cutoff);
    if (!is_due(run, pruner->work->cutoff))
        return;
    pruner->presumed += cover == PRESUMED_COVERED;
    if (cover == NOT_COVERED)
        totals_add_run(&pruner->totals, run);
}

/* False if some file could not be read, which has been named on stderr. */
static bool count_old_runs(struct pruner *pruner)
{
    struct folder_work *work = pruner->work;
    struct error error;
    pruner->mark = totals_marked(work->user.fd);
    if (!totals_read(&pruner->totals, work->user.fd, geteuid(), &error))
        return print_error("%s/" STORE_TOTALS ": %s", work->path, error.text);
    struct scan scan = {
        .visit = count_run, .context = pruner, .summaries = true, .has_the_lock = !work->dry_run};
    struct selection old = {.until = known_int(max(work->cutoff, pruner->mark.cutoff))};
    struct user_scan user_scan = work->user_scan;
    user_scan.scan = &scan;
    user_scan.delivery.selection = &old;
    find_runs(&user_scan);
    numbers_sort(&pruner->totals.added);
    errno = pruner->totals.list_error;
    if (errno)
        return work_fail(work, "read it", STORE_TOTALS);
    if ((int64_t)pruner->totals.list_count + pruner->regained < pruner->mark.runs)
        return print_error("%s/" STORE_TOTALS ": " TOTALS_ARE_OLDER
                           "; \"sreceipt doctor --verify\" has the cure",
                           work->path);
    return !scan.missed_a_file;
}

/* No count depends on the mark, so a full disk may go without it. */
static void mark_totals(const struct pruner *pruner)
{
    const struct user_folder *user = &pruner->work->user;
    struct totals_mark was = pruner->mark;
    int64_t runs = (int64_t)(pruner->totals.list_count + pruner->totals.added.count);
    struct store_path old, new;
    snprintf(old.text, sizeof old.text, TOTALS_MARK "%" PRId64 "-%" PRId64, was.runs, was.cutoff);
    snprintf(new.text, sizeof new.text, TOTALS_MARK "%" PRId64 "-%" PRId64, runs,
             max(was.cutoff, pruner->work->cutoff));
    if (runs > was.runs && renameat(user->fd, old.text, user->fd, new.text) < 0)
        mknodat(user->fd, new.text, S_IFREG | user->file_mode, 0);
}

static bool write_totals(const struct pruner *pruner, const struct store_path *path)
{
    int fd = store_create(&pruner->work->user, path);
    if (fd < 0)
        return false;
    FILE *out = must(fdopen(fd, "w"));
    bool written =
        totals_write(out, &pruner->totals) && fflush(out) == 0 && !ferror(out) && fsync(fd) == 0;
    return fclose(out) == 0 && written;
}

/* The folder is synced in any case, since an earlier prune may have stopped just before that. */
static bool save_totals(const struct pruner *pruner)
{
    static const struct store_path temporary = {STORE_ROOT "/.totals"};
    struct folder_work *work = pruner->work;
    int user = work->user.fd;
    bool saved = true;
    if (pruner->totals.added.count) {
        unlinkat(user, temporary.text, 0);
        saved = write_totals(pruner, &temporary);
        /* The lock may not reach a prune on another host. */
        if (saved && totals_are_replaced(&pruner->totals, user)) {
            saved = false;
            errno = EBUSY;
        }
        saved = saved && renameat(user, temporary.text, user, STORE_TOTALS) == 0;
    }
    if (saved && sync_folder(user, STORE_ROOT)) {
        mark_totals(pruner);
        return true;
    }
    bool is_full = errno == ENOSPC || errno == EDQUOT;
    work_fail(work, "save the totals, so nothing is pruned", STORE_TOTALS);
    if (is_full)
        print_hint("free some space and prune again; indexes may go, as pack writes them anew: "
                   "rm %s/" STORE_PACKS "/*" STORE_INDEX_SUFFIX,
                   work->path);
    unlinkat(user, temporary.text, 0);
    return false;
}

static void begin_job(struct pruner *pruner)
{
    job_files_clear(&pruner->old);
    pruner->first_kept_start = INT64_MAX;
    pruner->last_old_end = pruner->work->cutoff - SKEW_S;
}

/* Ask for all of the job's heads first: a part goes with its head, and never while a run that it
 * could belong to is kept. */
static bool is_old(struct pruner *pruner, const struct store_name *name, bool is_part)
{
    int64_t end = int_or(name->end, INT64_MAX);
    if (is_part)
        return end < min(pruner->last_old_end + SKEW_S, pruner->first_kept_start);
    if (end < pruner->work->cutoff)
        pruner->last_old_end = max(pruner->last_old_end, end);
    else
        pruner->first_kept_start = min(pruner->first_kept_start, name->start);
    return end < pruner->work->cutoff;
}

/* The runs last until the next call. False if the files are damaged. */
static bool read_runs(struct runs *runs, struct reader *reader, const struct job_file files[],
                      size_t count)
{
    struct scan scan = {.quiet = true};
    reader_clear(reader);
    for (size_t i = 0; i < count; i++)
        scan_parse(&scan, reader, files[i].bytes, files[i].file.size, files[i].file.path.text);
    return runs_summarise(runs, &reader->arena, &reader->capture, time(NULL), NULL) && !scan.failed;
}

static bool copy_aside(struct folder_work *work, const struct job_file *file)
{
    struct store_path path;
    snprintf(path.text, sizeof path.text, STORE_DAMAGED "/%" PRId64 "/%.255s", file->name.job_id,
             basename(file->file.path.text));
    return work->dry_run ||
           store_write_file(&work->user, &path, file->bytes, file->file.size, true) ||
           work_fail(work, "write it", path.text);
}

/* Whether the old files of the job may be removed. They may not if a run came after the counting.
 * Where they are damaged, or of a run that no report counts, they are first copied aside. */
static bool release_old_files(struct pruner *pruner)
{
    const struct job_files *old = &pruner->old;
    if (!old->count || old->items->is_part)
        return true;
    struct runs runs = {0};
    bool is_sound = read_runs(&runs, &pruner->reader, old->items, old->count) && runs.count;
    for (size_t i = 0; i < runs.count; i++) {
        const struct run *run = &runs.items[i];
        if (numbers_have(&pruner->totals.added, totals_fingerprint(run)) ||
            totals_cover(&pruner->totals, run) != NOT_COVERED)
            continue;
        if (int_or(run->uid, -1) == geteuid() && !run_impossibility(run, time(NULL)))
            return false;
        is_sound = false;
    }
    for (size_t i = 0; !is_sound && i < old->count; i++) {
        if (!copy_aside(pruner->work, &old->items[i]))
            return false;
        pruner->set_aside++;
    }
    return true;
}

/* A node that dies leaves its file unfinished for ever. Its end is then the moment of its last
 * word, once the run can no longer be going on. */
static maybe_int end_of_unfinished(struct pruner *pruner, const struct job_file *file)
{
    struct runs runs = {0};
    read_runs(&runs, &pruner->reader, file, 1);
    const struct run *last = runs.count ? &runs.items[runs.count - 1] : NULL;
    if (!last || !last->filed_at.known)
        return known_int(file->name.start + LONGEST_RUN_S);
    return last->phase == PHASE_RUNNING ? UNKNOWN_INT : last->filed_at;
}

/* The days before the cutoff have left the index, also those of a run that reaches past it. */
static bool index_head(void *context, struct place *place, const struct folder_entry *entry,
                       const struct store_name *name)
{
    const struct pruner *pruner = context;
    struct folder_work *work = work_of(place);
    struct stat status;
    if (!name->node && (pruner->reindex_all || name->start < work->cutoff) &&
        fstatat(place->fd, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(status.st_mode) &&
        !store_index_days(&work->user, name->job_id, name->start, int_or(name->end, name->start)))
        work_fail(work, "index a run", STORE_DAYS);
    return !name->node;
}

static bool gather_if_old(void *context, struct place *place, const struct folder_entry *entry,
                          const struct store_name *name)
{
    struct pruner *pruner = context;
    struct job_files *old = &pruner->old;
    struct store_name closed = *name;
    size_t count = old->count;
    bool may_be_old = int_or(name->end, name->start) < pruner->work->cutoff + SKEW_S;
    if (may_be_old && !job_files_add_loose(old, place, entry->name, name))
        return false;
    if (old->count == count)
        closed.end = UNKNOWN_INT;
    else if (!closed.end.known)
        closed.end = end_of_unfinished(pruner, &old->items[count]);
    if (!is_old(pruner, &closed, name->node))
        old->count = count;
    return true;
}

/* Parts go before their heads, so that they never seem a run of their own. */
static void prune_bucket(void *context, struct place *bucket)
{
    struct pruner *pruner = context;
    struct folder_work *work = pruner->work;
    for (size_t i = 0; i < bucket->listing.count; i = place_next_job(bucket, i)) {
        begin_job(pruner);
        bool goes = each_loose_file(bucket, i, gather_if_old, pruner) && release_old_files(pruner);
        for (size_t n = pruner->old.count; goes && n-- > 0;)
            goes = work_remove_capture(work, pruner->old.items[n].file.path.text);
        if (!work->dry_run)
            each_loose_file(bucket, i, index_head, pruner);
    }
}

/* False if the files that stay could not be written. */
static bool prune_packed_job(struct pruner *pruner, struct pack_writer *writer,
                             const struct job_files *files)
{
    begin_job(pruner);
    for (size_t i = 0; i < files->count; i++)
        if (is_old(pruner, &files->items[i].name, files->items[i].is_part))
            job_files_add(&pruner->old, files->items[i]);
    size_t going = release_old_files(pruner) ? pruner->old.count : 0;
    for (size_t i = 0, gone = 0; i < files->count; i++) {
        const char *path = files->items[i].file.path.text;
        if (gone < going && text_is(path, pruner->old.items[gone].file.path.text)) {
            work_count(pruner->work, path);
            gone++;
        } else if (!pruner->work->dry_run && !pack_writer_add(writer, &files->items[i])) {
            return false;
        }
    }
    return true;
}

/* What stays goes into a new pack. */
static void prune_pack(struct pruner *pruner, const struct pack *pack)
{
    struct folder_work *work = pruner->work;
    struct pack_writer writer = {.work = work};
    struct job_files files = {0};
    int64_t count_before = work->captures;
    bool done = !pack->is_damaged;
    for (size_t entry = 0; done && entry < pack->count; entry = pack_next_job(pack, entry)) {
        job_files_clear(&files);
        done = job_files_add_packed(&files, work, pack, &pack->entries[entry]);
        job_files_settle(&files);
        done = done && prune_packed_job(pruner, &writer, &files);
    }
    job_files_free(&files);
    bool has_rest = writer.size > 0;
    if (done && !work->dry_run)
        done = pack_writer_publish(&writer) && pack_remove(work, pack);
    if (done && has_rest)
        pack_write_index(work, writer.path.text);
    if (!done)
        work->captures = count_before;
    pack_writer_abandon(&writer);
}

/* Those that go whole come first, to make room for those that are written again. */
static void prune_packs(struct pruner *pruner)
{
    struct packs packs;
    int64_t cutoff = pruner->work->cutoff;
    packs_open(&packs, &pruner->work->user_scan, (struct pack_span){0, INT64_MAX, 0, cutoff});
    for (size_t i = 0; i < packs.count; i++)
        if (packs.items[i].span.end < cutoff)
            prune_pack(pruner, &packs.items[i]);
    for (size_t i = 0; i < packs.count; i++) {
        const struct pack *pack = &packs.items[i];
        bool has_old_job = false;
        for (size_t j = 0; j < pack->count; j++)
            has_old_job |= pack->entries[j].end < cutoff;
        if (has_old_job && pack->span.end >= cutoff)
            prune_pack(pruner, pack);
    }
    packs_close(&packs);
}

static void remove_captures(struct pruner *pruner)
{
    struct folder_work *work = pruner->work;
    pruner->reindex_all = faccessat(work->user.fd, STORE_DAYS_COMPLETE, F_OK, 0) < 0;
    tidy_days(work, NULL);
    walk_tree(&work->walk, STORE_JOBS, !work->dry_run, prune_bucket, pruner);
    if (!work->dry_run && pruner->reindex_all && !work->scan.failed)
        store_index_complete(&work->user);
    prune_packs(pruner);
    tidy_packs(work);
    tidy_jobs(work, &(struct numbers){0});
    if (!work->dry_run && !history_prune(&work->user, work->cutoff))
        work_fail(work, "prune the histories", HISTORY_ROOT);
    if (pruner->presumed)
        print_error("%s: took %s old run%s for counted already, as totals of an earlier release "
                    "cover that time but do not list their runs",
                    work->path, human_count(pruner->presumed).text, human_plural(pruner->presumed));
    if (pruner->set_aside)
        print_error("%s: damaged captures are set aside in " STORE_DAMAGED
                    ", and its totals may lack runs or figures",
                    work->path);
}

void prune_folder(struct folder_work *work)
{
    struct pruner pruner = {.work = work};
    tidy_packs(work);
    bool packs_are_sound = damage_mend_packs(work, work->cutoff);
    if (!count_old_runs(&pruner) || !packs_are_sound) {
        print_error("%s is not pruned, since runs would be lost from its totals; mend or move away "
                    "what is named above",
                    work->path);
        work->scan.failed = true;
    } else if (work->dry_run || save_totals(&pruner)) {
        remove_captures(&pruner);
    }
    totals_free(&pruner.totals);
    job_files_free(&pruner.old);
    reader_free(&pruner.reader);
}
