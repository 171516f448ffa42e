/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/scan.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/rights.h"
#include "cli/env/users.h"
#include "cli/read/possible.h"
#include "cli/read/second_visit.h"
#include "cli/read/summaries.h"
#include "cli/read/totals.h"
#include "shared/core/util/clock.h"
#include "shared/user/foreign/foreign.h"
#include "shared/user/run/fold.h"

#define MAX_FAULTS_SAID 8
#define PROGRESS_AFTER_MS 700
#define PROGRESS_EVERY_MS 200

static pthread_mutex_t visiting = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;

void readers_free(struct reader readers[PARALLEL_THREADS])
{
    for (size_t i = 0; i < PARALLEL_THREADS; i++)
        reader_free(&readers[i]);
}

static bool is_too_large(const struct reader *reader)
{
    return reader->quota && reader->quota->is_exceeded;
}

struct speaker {
    struct scan *scan;
    const struct reader *reader; /* may be NULL */
};

/* A job that passes its quota is named once, by the walker. */
static void say_fault(void *context, const char *text)
{
    const struct speaker *speaker = context;
    struct scan *scan = speaker->scan;
    if (scan->quiet || (speaker->reader && is_too_large(speaker->reader)))
        return;
    size_t said = scan->faults_said++;
    if (said < MAX_FAULTS_SAID)
        print_error("%s", text);
    else if (said == MAX_FAULTS_SAID)
        print_error("further faults are not shown%s",
                    scan->users_read ? "; \"sreceipt doctor --verify\" names them" : "");
}

void scan_report_damage(struct scan *scan, const char *name, const char *cause)
{
    scan->failed = true;
    scan->left_out++;
    warning_add(&(struct warnings){say_fault, &(struct speaker){scan, NULL}}, "%s: %s", name,
                cause);
}

void scan_report(struct scan *scan, const char *name, const char *cause)
{
    /* The first may be of a whole folder, and must not drown among damaged files. */
    if (!atomic_exchange(&scan->missed_a_file, true) && scan->faults_said >= MAX_FAULTS_SAID)
        scan->faults_said = MAX_FAULTS_SAID - 1;
    scan_report_damage(scan, name, cause);
}

void scan_report_errno(struct scan *scan, const char *name, size_t limit)
{
    struct error cause;
    bool is_damage = walk_explain_errno(&cause, limit);
    (is_damage ? scan_report_damage : scan_report)(scan, name, cause.text);
}

bool scan_parse(struct scan *scan, struct reader *reader, const char *text, size_t length,
                const char *name)
{
    struct warnings warnings = {say_fault, &(struct speaker){scan, reader}};
    bool is_sound = reader->folds ? fold_parse(reader, text, length, name, &warnings)
                                  : capture_parse_any(&reader->capture, &reader->arena, text,
                                                      length, name, &warnings);
    if (is_sound || is_too_large(reader))
        return true;
    scan->failed = true;
    scan->left_out++;
    return false;
}

/* Users can edit their own captures, so in the store it is the folder that says whose they are.
 * Looking a name up takes as long as showing a job, which users are spared for their own. */
static void name_owner(struct run *run, uid_t owner, const struct selection *selection)
{
    if (!run->user || !selection || !selection->job_id.known || owner != caller_uid())
        run->user = user_label(owner);
}

static void deliver_run(struct scan *scan, struct run *run, const struct delivery *delivery)
{
    if (delivery->selection && !selection_has_run(delivery->selection, run))
        return;
    if (delivery->totals && totals_cover(delivery->totals, run) != NOT_COVERED)
        return;
    const char *reason = delivery->owner.known && int_or(run->uid, -1) != delivery->owner.value
                             ? "it claims another owner"
                             : run_impossibility(run, time(NULL));
    if (reason) {
        struct error what;
        error_set(&what, "job %s%s%s is left out", run_label(run).text,
                  delivery->owner.known ? " in the folder of " : "",
                  delivery->owner.known ? user_label((uid_t)delivery->owner.value) : "");
        scan_report_damage(scan, what.text, reason);
        return;
    }
    if (delivery->owner.known)
        name_owner(run, (uid_t)delivery->owner.value, delivery->selection);
    run->is_from_store = delivery->owner.known;
    scan->visited++;
    scan->visit(scan->context, run,
                delivery->order + (delivery->in_order_of_ids ? (uint32_t)run->job_id.value : 0));
}

void scan_deliver_runs(struct scan *scan, struct run runs[], size_t count,
                       const struct delivery *delivery)
{
    second_visits_hold();
    pthread_mutex_lock(&visiting);
    for (size_t i = 0; i < count; i++)
        deliver_run(scan, &runs[i], delivery);
    pthread_mutex_unlock(&visiting);
    second_visits_make();
}

void scan_deliver(struct scan *scan, struct reader *reader, const struct delivery *delivery)
{
    struct runs runs = {0};
    struct warnings warnings = {say_fault, &(struct speaker){scan, reader}};
    bool is_sound = runs_summarise(&runs, &reader->arena, &reader->capture, time(NULL), &warnings);
    if (!is_too_large(reader)) {
        scan->failed |= !is_sound;
        if (is_sound && delivery->summaries)
            summaries_append(delivery->summaries, &reader->capture, &runs);
        scan_deliver_runs(scan, runs.items, runs.count, delivery);
    }
    reader_clear(reader);
}

void scan_deliver_total(struct scan *scan, const struct monthly_total *total, uid_t owner)
{
    struct run group_key = totals_group_key(total);
    group_key.uid = known_int(owner);
    pthread_mutex_lock(&visiting);
    group_key.user = user_label(owner);
    const char *reason = total_impossibility(total, time(NULL));
    if (reason) {
        struct error what;
        error_set(&what, "a total for %.20s in the folder of %s is left out",
                  total->keys[TOTAL_MONTH], group_key.user);
        scan_report_damage(scan, what.text, reason);
    } else {
        scan->visit_total(scan->context, &group_key, total);
    }
    pthread_mutex_unlock(&visiting);
}

void scan_progress(size_t done, size_t total)
{
    static int64_t next_ms;
    static bool shown;
    int64_t now = now_ms();
    pthread_mutex_lock(&visiting);
    if (done == total) {
        fputs(shown ? "\r                    \r" : "", stderr);
        shown = false;
    } else if (!next_ms) {
        next_ms = now + PROGRESS_AFTER_MS;
    } else if (now >= next_ms) {
        next_ms = now + PROGRESS_EVERY_MS;
        if ((shown = isatty(STDERR_FILENO)))
            fprintf(stderr, "\rReading: %zu%%\r", 100 * done / total);
    }
    pthread_mutex_unlock(&visiting);
}
