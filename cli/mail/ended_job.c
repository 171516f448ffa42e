/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/mail/ended_job.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/read/slurm_scan.h"
#include "cli/read/store_scan.h"
#include "cli/sacct/sacct.h"
#include "shared/core/util/checksum.h"
#include "shared/core/util/clock.h"
#include "shared/user/store/walk.h"

#define FIRST_PAUSE_MS 50
#define LONGEST_PAUSE_MS 1000
/* Ids come round again, but not as soon as this. */
#define FRESH_S SEC_PER_DAY
/* The components of a heterogeneous job are submitted one after another. */
#define SUBMISSION_S 5
#define REPEAT_S 10
#define REPEAT_SLOTS 256

static maybe_int number_from(const char *variable)
{
    return units_parse_count(getenv(variable));
}

bool ended_job_from_slurm(struct ended_job *job, const char *subject)
{
    const char *type = getenv("SLURM_JOB_MAIL_TYPE"), *nodes = getenv("SLURM_JOB_NODELIST");
    maybe_int uid = number_from("SLURM_JOB_UID"), job_id = number_from("SLURM_JOB_ID");
    *job = (struct ended_job){
        .uid = uid.value,
        .job_id = job_id.value,
        .cluster = getenv("SLURM_CLUSTER_NAME"),
        .restart = number_from("SLURM_JOB_RESTART_COUNT"),
        .start_at = number_from("SLURM_JOB_START_TIME"),
        .has_started = !nodes || (*nodes && !text_is(nodes, "(null)")),
        .is_array = after_prefix(subject, "Slurm Array Summary ") != NULL,
        .task_count = number_from("SLURM_ARRAY_TASK_COUNT"),
        .has_requeued_tasks = text_is(strrchr(subject, ','), ", with requeued tasks"),
    };
    maybe_int task_id = number_from("SLURM_ARRAY_TASK_ID");
    if (!job->is_array && task_id.known) {
        job->array_job_id = number_from("SLURM_ARRAY_JOB_ID");
        job->task_id = task_id.value;
    }
    return (text_is(type, "Ended") || text_is(type, "Failed")) && job_id.known && uid.known &&
           uid.value < UINT32_MAX && (job->has_started || job->is_array);
}

/* Anyone may put a file in /tmp. One that others can open could also be locked by them. */
static bool is_private(int fd, size_t max_bytes)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_mode == (S_IFREG | 0600) && status.st_nlink == 1 &&
           status.st_uid == geteuid() && (size_t)status.st_size <= max_bytes;
}

/* The file has a slot for each of the last few such mails: a checksum, and a time. */
bool ended_job_is_repeat(const struct ended_job *job, const char *subject, const char *store)
{
    if (!job->is_array || job->has_started)
        return false;
    struct short_text path;
    snprintf(path.text, sizeof path.text, "/tmp/sreceipt-mail.%u", geteuid());
    int fd = open(path.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    uint64_t sum = checksum(checksum(0, store, strlen(store)), subject, strlen(subject));
    uint64_t sent[2] = {0}, now[2] = {sum, (uint64_t)time(NULL)};
    off_t place = (off_t)(sum % REPEAT_SLOTS * sizeof sent);
    bool is_repeat = is_private(fd, REPEAT_SLOTS * sizeof sent) && flock(fd, LOCK_EX) == 0 &&
                     pread(fd, sent, sizeof sent, place) >= 0 &&
                     pwrite(fd, now, sizeof now, place) > 0 && sent[0] == sum &&
                     now[1] - sent[1] <= REPEAT_S;
    close(fd);
    return is_repeat;
}

static bool is_wanted(const struct ended_job *job, const struct run *run)
{
    if (job->cluster && run->cluster && strcasecmp(job->cluster, run->cluster) != 0)
        return false;
    if (job->is_array)
        return int_or(run->array_job_id, -1) == job->job_id;
    if (job->restart.known && int_or(run->restart, job->restart.value) != job->restart.value)
        return false;
    /* Slurm sends one mail for all the components of a heterogeneous job. */
    return int_or(run->job_id, -1) == job->job_id || int_or(run->het_job_id, -1) == job->job_id;
}

struct search {
    const struct ended_job *job;
    struct collection *runs;
    int64_t submitted_at;
    int64_t earliest_submitted_at;
    int64_t last_seen;
};

/* A requeue gives a run a later time of submission, so only first runs tell when the job's was. */
static void add_if_wanted(void *context, const struct run *run, size_t order)
{
    struct search *search = context;
    if (!is_wanted(search->job, run))
        return;
    if (!search->job->is_array || !run->restart.value)
        search->submitted_at = max(search->submitted_at, int_or(run->submit_at, 0));
    search->earliest_submitted_at =
        min(search->earliest_submitted_at, int_or(run->submit_at, INT64_MAX));
    search->last_seen = max(search->last_seen, run_last_seen(run));
    collection_add(search->runs, run, order);
}

/* Leaves out earlier jobs that had its id. */
static void keep_the_job(struct search *search)
{
    struct collection *runs = search->runs;
    const struct ended_job *job = search->job;
    int64_t since = search->submitted_at - SUBMISSION_S;
    if (search->earliest_submitted_at < since) {
        size_t kept = 0;
        search->last_seen = 0;
        for (size_t i = 0; i < runs->count; i++) {
            const struct run *run = collection_at(runs, i);
            if (int_or(run->submit_at, since) >= since) {
                runs->items[kept++] = runs->items[i];
                search->last_seen = max(search->last_seen, run_last_seen(run));
            }
        }
        runs->count = kept;
    }
    int64_t oldest =
        job->is_array || !job->start_at.known ? time(NULL) - FRESH_S : job->start_at.value;
    if (search->last_seen < oldest)
        runs->count = 0;
}

/* False if another look would fail too. */
static bool look(struct collection *runs, const struct store *store, const struct ended_job *job)
{
    uid_t uid = (uid_t)job->uid;
    struct search search = {job, runs, .earliest_submitted_at = INT64_MAX};
    struct scan scan = {.visit = add_if_wanted, .context = &search};
    struct selection selection = {.job_id = known_int(job->job_id)};
    char task[sizeof(struct short_text)];
    if (job->array_job_id.known) {
        snprintf(task, sizeof task, "%" PRId64, job->task_id);
        selection = (struct selection){job->array_job_id, .member_mark = '_', .members = task};
    }
    collection_free(runs);
    store_scan(&scan, store, &(struct uids){&uid, 1}, &selection);
    keep_the_job(&search);
    if (runs->count)
        qsort(runs->items, runs->count, sizeof *runs->items, kept_compare_ids);
    if (scan.users_closed)
        return print_error("%s/%u is closed to SlurmUser, who must be in the store's group",
                           store->path, uid);
    return !scan.failed;
}

/* An ending that the controller did not give in time is asked for again, and an array has not
 * ended before a task that was requeued has run again. */
static bool is_final(const struct run *run, const struct ended_job *job)
{
    if (run_never_started(run))
        return true;
    if (job->is_array && run_is(run, "REQUEUED"))
        return false;
    return run->ending == ENDING_LOST || (run->complete && run->ending != ENDING_UNANSWERED);
}

static bool is_last_run(const struct collection *runs, size_t index)
{
    const struct kept_run *kept = &runs->items[index];
    return index + 1 == runs->count || kept[1].group_id != kept->group_id ||
           kept[1].member != kept->member;
}

/* A task can fail and then be requeued, which the capture of that run does not show. These are the
 * last runs of the requeued tasks that the controller still knows. */
struct reruns {
    struct arena arena;
    struct numbers keys;
};

static int64_t rerun_key(const struct run *run)
{
    return min(run->array_task_id.value, INT32_MAX) * (UINT16_MAX + 1) +
           min(run->restart.value, UINT16_MAX);
}

static void note_rerun(void *context, const struct run *run)
{
    struct reruns *reruns = context;
    if (run->restart.value && !run_never_started(run))
        must(numbers_add(&reruns->keys, &reruns->arena, rerun_key(run)));
}

static void ask_for_reruns(struct reruns *reruns, const struct ended_job *job)
{
    struct error ignored;
    squeue_read_job(&(struct run_sink){.visit = note_rerun, .context = reruns},
                    must(arena_printf(&reruns->arena, "%" PRId64, job->job_id)), &ignored);
    numbers_sort(&reruns->keys);
}

static bool lacks_rerun(struct collection *runs, const struct ended_job *job,
                        const struct reruns *reruns)
{
    size_t found = 0;
    bool has_none = job->has_requeued_tasks;
    for (size_t i = 0; job->has_requeued_tasks && i < runs->count; i++) {
        const struct run *run = collection_at(runs, i);
        has_none &= !run->restart.value;
        found += is_last_run(runs, i) && numbers_have(&reruns->keys, rerun_key(run));
    }
    return has_none || found < reruns->keys.count;
}

static bool shows_a_failure(const struct collection *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        if (is_last_run(runs, i) && runs->items[i].went_wrong)
            return true;
    return false;
}

static bool is_all_there(struct collection *runs, const struct ended_job *job,
                         const struct reruns *reruns)
{
    int64_t members = 0, expected = job->is_array ? int_or(job->task_count, 1) : 1;
    bool knows_unstarted = false;
    for (size_t i = 0; i < runs->count; i++) {
        const struct run *run = collection_at(runs, i);
        if (is_last_run(runs, i) && !is_final(run, job))
            return false;
        members += is_last_run(runs, i);
        expected = max(expected, int_or(run->het_size, 1));
        if (job->is_array)
            expected = max(expected, int_or(run->script.array_size, 1));
        knows_unstarted |= run_never_started(run);
    }
    /* The task that has the array's id starts last. If it never did, only Slurm can say how many
     * did. */
    return (!job->has_started && !knows_unstarted) ||
           (members >= expected && !lacks_rerun(runs, job, reruns));
}

static bool any_has_ended(struct collection *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        if (collection_at(runs, i)->phase == PHASE_ENDED)
            return true;
    return false;
}

/* Tasks that were cancelled while they waited leave no capture to wait for. The controller is asked
 * once a task's end has told the array's size, and again only while its answer helps. */
static bool has_arrived(struct collection *runs, const struct ended_job *job,
                        const struct reruns *reruns, bool *may_ask)
{
    size_t captured = runs->count;
    if (job->is_array && *may_ask && any_has_ended(runs)) {
        collection_add_unstarted(runs, true);
        *may_ask = runs->count > captured;
    }
    return is_all_there(runs, job, reruns);
}

enum arrival ended_job_await(struct collection *runs, const struct ended_job *job, int64_t seconds)
{
    int64_t deadline_ms = now_ms() + seconds * 1000, pause_ms = FIRST_PAUSE_MS;
    const struct store *store = store_open(true);
    bool is_readable = store, may_ask = true;
    struct reruns reruns = {0};
    slurm_scan_allow(NULL);
    if (is_readable && job->is_array && job->has_requeued_tasks)
        ask_for_reruns(&reruns, job);
    while (is_readable && (is_readable = look(runs, store, job)) &&
           !has_arrived(runs, job, &reruns, &may_ask)) {
        int64_t left_ms = deadline_ms - now_ms();
        if (left_ms <= 0)
            break;
        poll(NULL, 0, (int)min(pause_ms, left_ms));
        pause_ms = min(2 * pause_ms, LONGEST_PAUSE_MS);
    }
    bool may_mislead = job->is_array && shows_a_failure(runs) && lacks_rerun(runs, job, &reruns);
    arena_free(&reruns.arena);
    if (any_has_ended(runs) && !may_mislead)
        return ARRIVAL_FOUND;
    return is_readable ? ARRIVAL_NONE : ARRIVAL_UNREADABLE;
}
