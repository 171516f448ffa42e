/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A quiet store may only mean a quiet cluster. So the controller is asked for the batch job that
 * each node started last, and those must have captures. */
#include "cli/doctor/checks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/pilot.h"
#include "cli/env/rights.h"
#include "cli/env/site.h"
#include "cli/env/subprocess.h"
#include "cli/read/store_scan.h"
#include "cli/read/totals.h"
#include "shared/core/slurm/hostlist.h"
#include "shared/user/text/human.h"

#define SQUEUE_SECONDS 15
#define MAX_NODES 256
/* A node that could not ask the controller names a capture by its own clock. */
#define CLOCK_SLACK_S 3600
/* It then dates the end by the script's, which comes before the controller's. */
#define END_SLACK_S 60

enum presence {
    CAPTURE_PRESENT,
    CAPTURE_MISSING,
    CAPTURE_UNSEEN, /* the caller may not look, or prune has taken any that there was */
};

struct started_job {
    int64_t id, uid, start_at;
    maybe_int end_at; /* its limit, while it runs */
    const char *node, *partition;
    enum presence presence;
};

struct started_jobs {
    size_t count;
    struct started_job items[MAX_NODES];
};

/* The newest come first. No field holds text that a user chose. */
static bool ask_controller(char **answer)
{
    static const char *const squeue[] = {
        "squeue",
        "--noheader",
        "--all",
        "--local",
        "--sort=-S,-i",
        "--states=R,CD,F,TO,OOM",
        ("--Format=BatchFlag:2,JobID:12,UserID:12,StartTime:24,EndTime:24,BatchHost:100,"
         "Partition:100"),
        NULL};
    setenv("SLURM_TIME_FORMAT", "%s", 1);
    return subprocess_run(answer, squeue, SQUEUE_SECONDS) == 0;
}

/* False unless the line is of a batch job. Others may run no step, and so be unknown to a node. */
static bool parse_job(struct started_job *job, char *line)
{
    int64_t is_batch = 0;
    int64_t *const numbers[] = {&is_batch, &job->id, &job->uid, &job->start_at};
    char *rest = NULL;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        maybe_int number = units_parse_count(strtok_r(i ? NULL : line, " ", &rest));
        if (!number.known)
            return false;
        *numbers[i] = number.value;
    }
    job->end_at = units_parse_count(strtok_r(NULL, " ", &rest));
    job->node = strtok_r(NULL, " ", &rest);
    job->partition = strtok_r(NULL, " ", &rest);
    return is_batch && job->node;
}

static bool has_node(const struct started_jobs *jobs, const char *node)
{
    for (size_t i = 0; i < jobs->count; i++)
        if (text_is(jobs->items[i].node, node))
            return true;
    return false;
}

/* A job that started before the plugin's line was last changed proves nothing. */
static void choose_jobs(struct started_jobs *jobs, char *answer, const struct store *store)
{
    struct stat line = {0};
    stat(site()->line_file, &line);
    bool sees_all = store_is_open_to_caller(store);
    while (answer && jobs->count < MAX_NODES) {
        struct started_job job = {.presence = CAPTURE_MISSING};
        if (parse_job(&job, strsep(&answer, "\n")) && job.start_at > line.st_mtime &&
            (sees_all || job.uid == caller_uid()) && !has_node(jobs, job.node) &&
            !pilot_leaves_out(known_int(job.uid), job.partition))
            jobs->items[jobs->count++] = job;
    }
}

static void note_run(void *context, const struct run *run, size_t order)
{
    (void)order;
    struct started_job *job = context;
    if (run->job_id.value == job->id && run->start_at.value >= job->start_at - CLOCK_SLACK_S)
        job->presence = CAPTURE_PRESENT;
}

/* prune goes by age, so it has passed this job if it has counted a run that ended as late. */
static void note_total(void *context, const struct run *group_key,
                       const struct monthly_total *total)
{
    (void)group_key;
    struct started_job *job = context;
    if (total->last_end_at >= max(job->start_at, int_or(job->end_at, INT64_MAX) - END_SLACK_S))
        job->presence = CAPTURE_UNSEEN;
}

static void look_for(struct started_job *job, const struct store *store)
{
    struct scan scan = {note_run, note_total, job, .summaries = true, .quiet = true};
    uid_t owner = (uid_t)job->uid;
    store_scan(&scan, store, &(struct uids){&owner, 1},
               &(struct selection){.job_id = known_int(job->id)});
    if (scan.users_closed || scan.was_overtaken)
        job->presence = CAPTURE_UNSEEN;
}

/* Returns the newest job that still has no capture, or NULL. */
static const struct started_job *look_for_missing(struct started_jobs *jobs,
                                                  const struct store *store)
{
    const struct started_job *newest = NULL;
    for (size_t n = 0; n < jobs->count; n++) {
        struct started_job *job = &jobs->items[n];
        if (job->presence != CAPTURE_MISSING)
            continue;
        look_for(job, store);
        if (job->presence == CAPTURE_MISSING && !newest)
            newest = job;
    }
    return newest;
}

static void say_missing(const struct started_jobs *jobs, const struct started_job *newest,
                        const struct store *store, bool is_made_by_hand)
{
    const char *names[MAX_NODES];
    struct hostlist nodes = {.names = names};
    for (size_t i = 0; i < jobs->count; i++)
        if (jobs->items[i].presence == CAPTURE_MISSING)
            names[nodes.count++] = jobs->items[i].node;
    const char *folded = hostlist_fold(&nodes, &check_arena);
    finding_say(FINDING_FAULT, "captures-stopped",
                "captures have stopped: job %" PRId64
                " has none, and the latest job has none on %s",
                newest->id, folded ? folded : newest->node);

    const char *folder = must(arena_printf(&check_arena, "%s/%" PRId64, store->path, newest->uid));
    if (is_made_by_hand && !file_status_at(AT_FDCWD, folder, &(struct stat){0}))
        finding_fix("on the file server: install -d -m 2750 -o %" PRId64 " -g STAFF_GROUP %s",
                    newest->uid, folder);
    else
        finding_fix("run this as root on %s, and look for \"sreceipt: job %" PRId64
                    "\" in its slurmd's log",
                    newest->node, newest->id);
}

static void check_jobs(struct started_jobs *jobs, const struct store *store)
{
    bool is_made_by_hand = caller_uid() == 0 && access(store->path, W_OK) < 0 && errno == EACCES;
    const struct started_job *missing = look_for_missing(jobs, store);
    if (missing && await_delivery(missing->start_at))
        missing = look_for_missing(jobs, store);
    int64_t present = 0;
    for (size_t i = 0; i < jobs->count; i++)
        present += jobs->items[i].presence == CAPTURE_PRESENT;
    if (missing) {
        say_missing(jobs, missing, store, is_made_by_hand);
    } else if (present) {
        finding_say(FINDING_OK, "captures",
                    "captures are arriving: the latest batch job has one on %" PRId64 " node%s",
                    present, human_plural(present));
    } else {
        finding_say(
            FINDING_NOTE, "captures-unchecked",
            "the controller knows no recent batch job by which to tell that captures arrive");
        finding_fix("sbatch --wait -o /dev/null --wrap true%s, and run this again",
                    pilot_in_words() ? " (inside the pilot)" : "");
    }
}

void check_arrivals(void)
{
    static struct started_jobs jobs;
    const struct store *store = store_open(false);
    /* A store that was named on the command line need not be this cluster's. */
    if (!store || !site()->line_count || !text_is(store->path, site()->settings.store))
        return;
    char *answer;
    if (ask_controller(&answer)) {
        choose_jobs(&jobs, answer, store);
        check_jobs(&jobs, store);
    } else {
        finding_say(FINDING_NOTE, "captures-unchecked",
                    "squeue does not answer, so it is not known whether captures arrive");
    }
}
