/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/user_scan.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/read/store.h"
#include "shared/user/history/captures.h"
#include "shared/user/run/summary.h"

#define MAX_TRIES 8
#define MAX_PACKS 4096
#define MAX_PIECE_BYTES ((size_t)2 * MIB)

/* By a hash of the uid. */
static atomic_bool has_unread_runs[1 << 16];

void user_scan_note_unread(struct user_scan *user)
{
    user->faults++;
    has_unread_runs[(uint64_t)user->delivery.owner.value % COUNT_OF(has_unread_runs)] = true;
}

bool user_may_have_unread_runs(int64_t uid)
{
    const struct store *store = store_open(false);
    int folder = store ? store_open_user(store, (uid_t)uid) : -1;
    bool has_pruned = folder >= 0 && history_outlasts_captures(folder);
    if (folder >= 0)
        close(folder);
    return has_pruned || has_unread_runs[(uint64_t)uid % COUNT_OF(has_unread_runs)];
}

/* A scan shows only its first few faults, but it always says that a folder was given up. */
static void report(void *context, const char *path, const char *cause, bool is_damage)
{
    struct scan *scan = ((struct user_scan *)context)->scan;
    user_scan_note_unread(context);
    if (!scan->quiet && text_is(cause, WALK_GIVES_UP)) {
        scan->failed = scan->missed_a_file = true;
        scan->left_out++;
        print_error("%s: %s", path, cause);
    } else {
        (is_damage ? scan_report_damage : scan_report)(scan, path, cause);
    }
}

void user_scan_begin(struct user_scan *user)
{
    user->walk = (struct walk){.fd = user->fd,
                               .path = user->path,
                               .owner = user->delivery.owner,
                               .refuse = report,
                               .context = user,
                               .has_the_lock = user->scan->has_the_lock};
}

bool pack_entry_is_selected(const struct pack_entry *entry, const struct selection *selection)
{
    if (entry->member_mark == PACK_MARK_HEADLESS)
        return selection_has_parts(selection, entry->job_id);
    struct store_name head = {.job_id = entry->job_id,
                              .member_mark = (char)entry->member_mark,
                              .group_id = entry->group_id,
                              .member = entry->member,
                              .start = entry->start,
                              .end = known_int(entry->end)};
    return selection_has_name(selection, &head);
}

void pack_report_job(struct scan *scan, const struct pack *pack, const struct pack_entry *entry)
{
    struct error cause;
    bool is_damaged = errno == EBADMSG;
    error_set(&cause, "cannot read job %u: %s", entry->job_id,
              is_damaged ? "the pack is damaged" : strerror(errno));
    (is_damaged ? scan_report_damage : scan_report)(scan, pack->path, cause.text);
}

/* A piece may end inside a file, with which the next then begins. */
bool pack_parse_job(struct scan *scan, struct reader *reader, const struct pack *pack,
                    const struct pack_entry *entry, atomic_bool *has_gone)
{
    struct pack_entry piece = *entry;
    bool is_sound = true;
    for (size_t left = entry->length, taken = 0; left; left -= taken, piece.offset += taken) {
        struct packed_files files;
        piece.length = left < MAX_PIECE_BYTES ? left : MAX_PIECE_BYTES;
        if (!reader_may_hold(reader, piece.length))
            break;
        int error = packed_files_open(&files, &reader->buffer, pack, &piece) ? 0 : errno;
        if (error == ESTALE && has_gone) {
            *has_gone = true;
            break;
        }
        for (taken = 0; packed_files_next(&files); taken += tar_extent(&files.file)) {
            char name[PATH_MAX + sizeof files.file.path + 3];
            char *end = mempcpy(name, pack->path, strnlen(pack->path, PATH_MAX));
            stpcpy(stpcpy(stpcpy(end, "("), basename(files.file.path.text)), ")");
            is_sound &= scan_parse(scan, reader, files.bytes, files.file.size, name);
        }
        if (error && (!taken || piece.length == left)) {
            errno = error;
            pack_report_job(scan, pack, entry);
            return false;
        }
    }
    return is_sound;
}

struct opening {
    struct user_scan *user;
    struct quota *quota;
    struct place folder;
    const char **paths;
    struct pack *packs;
    int *errors; /* 0 for each that is open */
    size_t count;
};

/* Each thread may hold a year of some user's packs open. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool overlaps(const struct pack_span *a, const struct pack_span *b)
{
    return a->first_id <= b->last_id && b->first_id <= a->last_id && a->start <= b->end &&
           b->start <= a->end;
}

/* A long listing could miss both a new pack and the old ones that it replaces. */
static bool list_steadily(struct place *folder, struct walk *walk, struct quota *quota)
{
    bool entered = place_enter(folder, walk, STORE_PACKS, quota);
    for (int tries = 0;
         entered && folder->listing.count > FOLDER_NAMES_AT_ONCE && tries < MAX_TRIES; tries++) {
        struct listing earlier = folder->listing;
        folder->arena.allowance = quota ? &quota->allowance : NULL;
        if (lseek(folder->fd, 0, SEEK_SET) < 0 ||
            !folder_list_all(&folder->listing, &folder->arena, folder->fd))
            folder->listing = earlier;
        folder->arena.allowance = NULL;
        if (listings_are_equal(&folder->listing, &earlier))
            break;
    }
    return entered;
}

static void choose_packs(struct opening *opening, struct packs *packs,
                         const struct pack_span *wanted)
{
    struct place *folder = &opening->folder;
    size_t count = folder->listing.count;
    if (count > (size_t)2 * MAX_PACKS) {
        scan_report(opening->user->scan,
                    must(arena_printf(&folder->arena, "%s/" STORE_PACKS, opening->user->path)),
                    "too many names, so it is not read");
        walk_waste(folder->walk, GIB);
        return;
    }
    opening->paths = must(arena_alloc(&folder->arena, count, sizeof *opening->paths));
    for (size_t i = 0; i < count; i++) {
        struct pack_span span;
        const char *name = folder->listing.entries[i].name;
        if (store_pack_name_parse(&span, name) && overlaps(&span, wanted))
            opening->paths[opening->count++] = must(
                arena_printf(&folder->arena, "%s/" STORE_PACKS "/%s", opening->user->path, name));
    }
    if (opening->count)
        packs->middle_id = place_job_of(
            &(struct folder_entry){.name = basename(opening->paths[opening->count / 2])});
}

static void open_one(void *context, size_t index, size_t thread)
{
    (void)thread;
    struct opening *opening = context;
    struct pack *pack = &opening->packs[index];
    struct walk *walk = opening->folder.walk;
    errno = ECANCELED;
    if (walk->has_stopped || !pack_open(pack, opening->folder.fd, opening->paths[index],
                                        walk->owner, summary_layout(), opening->quota))
        opening->errors[index] = errno;
    else if (pack->is_damaged)
        walk_waste(walk, MIB);
}

static void report_faults(const struct opening *opening)
{
    for (size_t i = 0; i < opening->count; i++) {
        errno = opening->errors[i];
        if (errno || opening->packs[i].is_damaged)
            user_scan_note_unread(opening->user);
        if (errno && errno != ECANCELED)
            scan_report_errno(opening->user->scan, opening->paths[i], PACK_MAX_BYTES);
        else if (!errno && opening->packs[i].is_damaged)
            scan_report_damage(opening->user->scan, opening->paths[i], PACK_IS_DAMAGED);
    }
}

/* False if a pack went between its listing and its opening, unless this is the `last_try`. */
static bool try_packs(struct packs *packs, struct opening opening, const struct pack_span *wanted,
                      bool last_try)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!list_steadily(&opening.folder, &opening.user->walk, opening.quota))
        return true;
    choose_packs(&opening, packs, wanted);
    if (opening.count > 1)
        pthread_once(&once, allow_many_files);
    packs->items = opening.packs = must(calloc(opening.count + 1, sizeof *opening.packs));
    opening.errors =
        must(arena_alloc(&opening.folder.arena, opening.count, sizeof *opening.errors));
    parallel_for(opening.count, open_one, &opening);
    bool settled = true, fits = !opening.quota || !opening.quota->is_exceeded;
    for (size_t i = 0; fits && !last_try && i < opening.count; i++)
        settled &= opening.errors[i] != ENOENT && opening.errors[i] != ESTALE;
    if (settled && fits)
        report_faults(&opening);
    for (size_t i = 0; i < opening.count; i++)
        if (!opening.errors[i])
            packs->items[packs->count++] = opening.packs[i];
    place_leave(&opening.folder);
    return settled;
}

bool packs_open_within(struct packs *packs, struct user_scan *user, struct pack_span wanted,
                       struct quota *quota)
{
    *packs = (struct packs){0};
    if (quota && quota->is_exceeded)
        return false;
    struct opening opening = {.user = user, .quota = quota};
    for (int tries = 1; user->fd >= 0 && !try_packs(packs, opening, &wanted, tries == MAX_TRIES);
         tries++)
        packs_close(packs);
    if (!quota || !quota->is_exceeded)
        return true;
    packs_close(packs);
    return false;
}

void packs_open(struct packs *packs, struct user_scan *user, struct pack_span wanted)
{
    user_scan_begin(user);
    packs_open_within(packs, user, wanted, NULL);
}

void packs_refuse(struct user_scan *user, const struct quota *quota)
{
    scan_report(user->scan, user->path,
                "too many packed runs share their ids, so their packs are not read");
    user_scan_note_unread(user);
    walk_waste(&user->walk, quota->used);
}

void packs_close(struct packs *packs)
{
    for (size_t i = 0; i < packs->count; i++)
        pack_close(&packs->items[i]);
    free(packs->items);
    *packs = (struct packs){.middle_id = packs->middle_id};
}

void packs_each_shared_job(const struct packs *packs,
                           void (*each)(void *context, size_t one, size_t other, int64_t job_id),
                           void *context)
{
    for (size_t one = 0; one < packs->count; one++) {
        for (size_t other = one + 1; other < packs->count; other++) {
            const struct pack *a = &packs->items[one], *b = &packs->items[other];
            if (!a->count || !b->count)
                continue;
            size_t i = pack_find(a, b->entries->job_id), j = pack_find(b, a->entries->job_id);
            while (i < a->count && j < b->count) {
                int order = compare_numbers(a->entries[i].job_id, b->entries[j].job_id);
                if (order == 0)
                    each(context, one, other, a->entries[i].job_id);
                i += order <= 0;
                j += order >= 0;
            }
        }
    }
}
