/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/checks.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/rights.h"
#include "cli/maintenance/pack_writer.h"
#include "cli/read/possible.h"
#include "cli/read/store.h"
#include "cli/read/totals.h"
#include "shared/user/foreign/foreign.h"
#include "shared/user/history/cache.h"
#include "shared/user/run/summary.h"
#include "shared/user/store/pack.h"
#include "shared/user/text/human.h"

#define MAX_NAMED_IN_FOLDER 10
#define MAX_NAMED 100

#define SET_ASIDE "mkdir -p " STORE_DAMAGED " && mv --backup=t %s " STORE_DAMAGED
#define PACK_AGAIN "sreceipt pack --older-than 30d"

struct verifier {
    struct walk walk;
    uid_t uid;
    struct reader reader;
    const char *pack; /* the path of the one in hand, or NULL */
    int64_t faults_here;
    int64_t faults;
    int64_t named;
    int64_t captures;
    int64_t packs;
};

/* Users choose names, so in a command each odd byte becomes a wildcard. */
static struct store_path for_shell(const char *path)
{
    struct store_path word;
    snprintf(word.text, sizeof word.text, "%s", path);
    for (char *at = word.text; *at; at++)
        *at = (char)(isalnum((unsigned char)*at) || strchr("/._+-", *at) ? *at : '?');
    return word;
}

/* `path` starts in the user's folder, and so does the command. */
static void name_fault(struct verifier *verifier, const char *id, const char *path,
                       const char *cause, const char *advice, const char *command)
{
    verifier->faults++;
    if (verifier->faults_here++ >= MAX_NAMED_IN_FOLDER || verifier->named == MAX_NAMED)
        return;
    verifier->named++;
    finding_say(FINDING_FAULT, id, "%s/%s: %s", verifier->walk.path, path, cause);
    if (command)
        finding_fix("%sas uid %u: cd %s && %s", advice, verifier->uid,
                    for_shell(verifier->walk.path).text, command);
    else
        finding_fix("%s", advice);
}

/* `files` is a word for the shell. */
static void name_bad_files(struct verifier *verifier, const char *id, const char *path,
                           const char *cause, const char *files)
{
    struct error command;
    error_set(&command, SET_ASIDE, files);
    if (verifier->pack)
        name_fault(verifier, id, verifier->pack, cause, "verify again after this, ",
                   "sreceipt pack --unpack");
    else
        name_fault(verifier, id, path, cause, "restore it from a backup, or else ", command.text);
}

static void name_refusal(void *context, const char *whole_path, const char *cause, bool is_damage)
{
    struct verifier *verifier = context;
    const char *path = whole_path + strlen(verifier->walk.path);
    path += *path == '/';
    if (is_damage)
        name_bad_files(verifier, "stray-file", path, cause, for_shell(path).text);
    else
        name_fault(verifier, "unreadable", path, cause,
                   "let the folder's owner read it, or move it out of the store", NULL);
}

static void keep_complaint(void *context, const char *message)
{
    struct error *complaint = context;
    if (!*complaint->text)
        error_set(complaint, "%s", message);
}

static void verify_capture(struct verifier *verifier, const char *path, const char *text,
                           size_t length)
{
    struct reader *reader = &verifier->reader;
    struct error complaint = {""};
    verifier->captures++;
    if (!capture_parse_any(&reader->capture, &reader->arena, text, length, basename(path),
                           &(struct warnings){keep_complaint, &complaint}))
        name_bad_files(verifier, "capture-damaged", path, complaint.text, for_shell(path).text);
}

/* Of the job that has been read. Without its heads, no report reads its parts. */
static void verify_runs(struct verifier *verifier, int64_t job_id)
{
    struct reader *reader = &verifier->reader;
    struct runs runs = {0};
    struct error complaint = {""}, heads;
    if (walk_accepts_job(&verifier->walk, reader, job_id))
        runs_summarise(&runs, &reader->arena, &reader->capture, time(NULL),
                       &(struct warnings){keep_complaint, &complaint});
    for (size_t i = 0; i < runs.count; i++) {
        const struct run *run = &runs.items[i];
        const char *reason = int_or(run->uid, -1) != verifier->uid
                                 ? "it claims another owner"
                                 : run_impossibility(run, time(NULL));
        if (reason)
            error_set(&complaint, "job %s cannot have happened: %s", run_label(run).text, reason);
    }
    bool has_head = false;
    for (size_t i = 0; i < reader->capture.count; i++)
        has_head |= reader->capture.snapshots[i].role != ROLE_PART;
    error_set(&heads, "%s/%" PRId64 ".*.txt", store_bucket_path(job_id / STORE_BUCKET_SIZE).text,
              job_id);
    if (has_head && *complaint.text)
        name_bad_files(verifier, "run-impossible", heads.text, complaint.text, heads.text);
    reader_clear(reader);
}

static void verify_files(void *context, const struct place *place, struct listing files,
                         bool are_parts)
{
    (void)are_parts;
    struct verifier *verifier = context;
    const struct buffer *text = &verifier->reader.buffer;
    for (size_t i = 0; i < files.count; i++)
        if (walk_read(&verifier->reader, place, files.entries[i].name))
            verify_capture(verifier, place_path_of(place, files.entries[i].name).text, text->bytes,
                           text->length);
}

static void verify_bucket(void *context, struct place *bucket)
{
    struct verifier *verifier = context;
    for (size_t i = 0; i < bucket->listing.count; i++) {
        int64_t job_id = place_job_of(&bucket->listing.entries[i]);
        if (job_id < 0 || (i && job_id == place_job_of(&bucket->listing.entries[i - 1])))
            continue;
        struct quota quota;
        quota_begin(&quota, QUOTA_JOB);
        quota.limit = QUOTA_WHOLE_JOB_BYTES;
        reader_limit(&verifier->reader, &quota);
        walk_job(bucket, job_id, &quota, verify_files, verifier);
        verify_runs(verifier, job_id);
        quota_end(&quota);
    }
}

/* False if the pack has gone, as an open one can on NFS. */
static bool verify_packed_job(struct verifier *verifier, const struct pack *pack,
                              const struct pack_entry *entry)
{
    struct reader *reader = &verifier->reader;
    struct packed_files files = {0};
    struct quota quota;
    quota_begin(&quota, QUOTA_JOB);
    quota.limit = QUOTA_WHOLE_JOB_BYTES;
    reader_limit(reader, &quota);
    bool has_failed = reader_may_hold(reader, entry->length) &&
                      !packed_files_open(&files, &reader->buffer, pack, entry);
    bool has_gone = has_failed && errno == ESTALE;
    if (has_failed && !has_gone)
        walk_refuse(&verifier->walk, verifier->pack, PACK_MAX_BYTES);
    while (packed_files_next(&files))
        verify_capture(verifier, files.file.path.text, files.bytes, files.file.size);
    verify_runs(verifier, entry->job_id);
    quota_end(&quota);
    return !has_gone;
}

/* It must be what pack would write now. One that is missing, or of another release, does no harm.
 */
static bool index_is_sound(const struct verifier *verifier, int folder, const char *name,
                           struct pack *pack)
{
    struct buffer found = {0}, wanted = {0};
    struct pack_index_header header = {0};
    bool is_sound = true;
    if (file_read_owned(&found, folder, name, verifier->uid, pack->size)) {
        memcpy(&header, found.bytes, min(found.length, sizeof header));
        bool is_of_another_release =
            header.index_size == found.length && header.summary_layout != summary_layout();
        if (!is_of_another_release && pack->count)
            pack_compose_index(&wanted, NULL, pack);
        is_sound = is_of_another_release || (wanted.length && wanted.length == found.length &&
                                             memcmp(wanted.bytes, found.bytes, found.length) == 0);
    } else {
        is_sound = errno == ENOENT || errno == ESTALE;
    }
    free(found.bytes);
    free(wanted.bytes);
    return is_sound;
}

static void verify_pack(struct verifier *verifier, const struct place *packs, const char *name)
{
    struct store_path path = place_path_of(packs, name), index = store_index_name(name);
    struct store_path index_path = place_path_of(packs, index.text);
    struct error cure;
    struct pack pack;
    struct quota quota;
    error_set(&cure, "rm -f %s && " PACK_AGAIN, for_shell(index_path.text).text);
    quota_begin(&quota, QUOTA_FOLDER);
    bool is_open = pack_open(&pack, packs->fd, path.text, known_int(verifier->uid), 0, &quota);
    verifier->packs += is_open;
    if (!is_open || !pack_check(&pack)) {
        if (errno != ENOENT && errno != ESTALE)
            walk_refuse(&verifier->walk, path.text, PACK_MAX_BYTES);
    } else if (pack.is_damaged) {
        name_fault(verifier, "pack-damaged", path.text, "cut short or damaged", "", cure.text);
    } else {
        int64_t faults = verifier->faults;
        verifier->pack = path.text;
        bool is_there = true;
        for (size_t i = 0; is_there && i < pack.count && !verifier->walk.has_stopped;
             i = pack_next_job(&pack, i))
            is_there = verify_packed_job(verifier, &pack, &pack.entries[i]);
        verifier->pack = NULL;
        if (is_there && verifier->faults == faults &&
            !index_is_sound(verifier, packs->fd, index.text, &pack))
            name_fault(verifier, "index-damaged", index_path.text, "it does not match its pack", "",
                       cure.text);
    }
    if (is_open)
        pack_close(&pack);
    quota_end(&quota);
}

static void verify_totals(struct verifier *verifier)
{
    struct totals totals = {0};
    struct error error, cure;
    int64_t marked = totals_marked(verifier->walk.fd).runs;
    if (!totals_read(&totals, verifier->walk.fd, verifier->uid, &error) ||
        !totals_check_list(&totals, &error))
        name_bad_files(verifier, "totals-damaged", STORE_TOTALS, error.text, STORE_TOTALS "*");
    else if ((int64_t)totals.list_count < marked)
        name_fault(verifier, "totals-older", STORE_TOTALS, TOTALS_ARE_OLDER,
                   "restore the newest copy, or restore those runs' captures and prune again, or "
                   "else accept the loss, ",
                   "rm " TOTALS_MARK "[0-9]*");
    /* From the end, so that each cure leaves the numbers of the other lines as they are. */
    for (size_t i = totals.count; i-- > 0;) {
        const struct monthly_total *total = totals.items[i];
        const char *reason = total_impossibility(total, time(NULL));
        if (!reason)
            continue;
        error_set(&error, "line %zu cannot be true: %s", total->line, reason);
        error_set(&cure, "sed -i %zud " STORE_TOTALS, total->line);
        name_fault(verifier, "totals-impossible", STORE_TOTALS, error.text,
                   "correct the line, or else ", cure.text);
    }
    totals_free(&totals);
}

/* A history's files are two folders below HISTORY_ROOT. */
static void verify_histories(struct verifier *verifier, const struct place *place, int depth)
{
    for (size_t i = 0; i < place->listing.count && !verifier->walk.has_stopped; i++) {
        const struct folder_entry *entry = &place->listing.entries[i];
        const struct buffer *bytes = &verifier->reader.buffer;
        struct work_history history = {0};
        struct place below;
        if (*entry->name == '.')
            continue;
        if (depth < 2 && isxdigit((unsigned char)*entry->name) &&
            strlen(entry->name) == (depth ? 16 : 2) &&
            place_enter_below(&below, place, entry->name, NULL)) {
            verify_histories(verifier, &below, depth + 1);
            place_leave(&below);
        } else if (depth == 2 && text_is(strrchr(entry->name, '.'), ".runs") &&
                   walk_read(&verifier->reader, place, entry->name) &&
                   !history_decode(&history, bytes->bytes, bytes->length)) {
            name_fault(verifier, "history-damaged", place_path_of(place, entry->name).text,
                       "damaged, or of an earlier release", "",
                       "rm -rf " HISTORY_ROOT " && " PACK_AGAIN);
        }
        history_free(&history);
    }
}

static void verify_folder(struct verifier *verifier)
{
    struct place place;
    verify_totals(verifier);
    walk_tree(&verifier->walk, STORE_JOBS, false, verify_bucket, verifier);
    if (place_enter(&place, &verifier->walk, STORE_PACKS, NULL)) {
        for (size_t i = 0; i < place.listing.count && !verifier->walk.has_stopped; i++)
            if (store_pack_name_parse(&(struct pack_span){0}, place.listing.entries[i].name))
                verify_pack(verifier, &place, place.listing.entries[i].name);
        place_leave(&place);
    }
    if (place_enter(&place, &verifier->walk, HISTORY_ROOT, NULL)) {
        verify_histories(verifier, &place, 0);
        place_leave(&place);
    }
}

void check_contents(void)
{
    const struct store *store = store_open(false);
    struct arena arena = {0};
    struct uids users;
    root_give_up();
    if (!store || !store_users(&users, &arena, store)) {
        finding_say(FINDING_FAULT, "store-unreadable", "the store cannot be listed");
        finding_fix("run \"sreceipt doctor\"");
        return;
    }
    if (!users.count)
        finding_say(FINDING_FAULT, "store-empty", "%s " STORE_IS_EMPTY, store->path);
    struct verifier verifier = {0};
    int64_t folders = 0;
    for (size_t i = 0; i < users.count; i++) {
        uid_t uid = verifier.uid = users.items[i];
        verifier.faults_here = 0;
        verifier.walk = (struct walk){
            .path = must(arena_printf(&arena, "%s/%u", store->path, uid)),
            .owner = known_int(uid),
            .refuse = name_refusal,
            .context = &verifier,
        };
        verifier.walk.fd = store_open_user(store, uid);
        if (verifier.walk.fd >= 0) {
            verify_folder(&verifier);
            close(verifier.walk.fd);
            folders++;
        } else if (errno != EACCES || !caller_uid() || uid == caller_uid()) {
            name_fault(&verifier, "unreadable", "", strerror(errno), "run \"sreceipt doctor\"",
                       NULL);
        }
    }
    if (verifier.faults > verifier.named) {
        finding_say(FINDING_FAULT, "more-damage", "%s more, which are not named",
                    human_count(verifier.faults - verifier.named).text);
        finding_fix("mend those above, and verify again");
    }
    finding_say(verifier.faults ? FINDING_NOTE : FINDING_OK, "verified",
                "read %s capture%s and %s pack%s, in %s of the %s users' folders",
                human_count(verifier.captures).text, human_plural(verifier.captures),
                human_count(verifier.packs).text, human_plural(verifier.packs),
                human_count(folders).text, human_count((int64_t)users.count).text);
    reader_free(&verifier.reader);
    arena_free(&arena);
}
