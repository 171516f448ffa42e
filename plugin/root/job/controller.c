/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/job/controller.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/common/protocol/event.h"
#include "plugin/root/job/log.h"
#include "shared/core/slurm/conf_file.h"
#include "shared/core/slurm/hostlist.h"

/* The most by which the controller's clock is taken to be ahead of the node's. */
#define CLOCK_SKEW_S 300

enum batch_host {
    BATCH_NOWHERE,
    BATCH_HERE,
    BATCH_ELSEWHERE,
};

struct question {
    const struct node *node;
    const struct job_facts *facts;
};

/* The id of an array brings the records of all its tasks, where a SLUID brings one. Other jobs are
 * asked for by id, since a requeue changes the SLUID. */
static const char *sluid_to_ask_for(const struct job_facts *facts)
{
    return int_or(facts->array_job_id, 0) == facts->id ? facts->sluid : "";
}

static bool run_query(const void *argument)
{
    const struct question *question = argument;
    const struct node *node = question->node;
    struct conf_path program = conf_file_beside(node->program, "sreceipt-query");
    char job_id[16], conf[PATH_MAX + 16];
    snprintf(job_id, sizeof job_id, "%" PRIu32, question->facts->id);
    snprintf(conf, sizeof conf, "SLURM_CONF=%s", node->slurm_conf);
    const char *spool = fchdir(node->spool) == 0 ? "." : "";
    execle(program.text, program.text, job_id, node->name, spool, sluid_to_ask_for(question->facts),
           NULL, (char *const[]){*node->slurm_conf ? conf : NULL, NULL});
    printf("cannot run %s: %s\n", program.text, strerror(errno));
    return false;
}

void controller_ask(struct child *query, const struct node *node, const struct job_facts *facts)
{
    child_discard(query);
    child_start(query, &(struct child_work){run_query, &(struct question){node, facts},
                                            .keep = {node->spool}});
}

char *controller_answer(struct child *query)
{
    char *answer = query->succeeded && query->output.bytes ? strdup(query->output.bytes) : NULL;
    const char *reason =
        query->output.bytes && query->output.length ? query->output.bytes : "the query failed";
    if (!answer)
        log_error(TOPIC_CONTROLLER, "no record from the controller (%.*s); usage is still recorded",
                  (int)strcspn(reason, "\n"), reason);
    child_discard(query);
    return answer;
}

bool controller_has_forgotten(const struct child *query)
{
    return query->output.bytes && after_prefix(query->output.bytes, QUERY_UNKNOWN_JOB);
}

const struct snapshot *controller_parse(struct arena *arena, const char *answer)
{
    struct capture capture = {0};
    if (!answer || !capture_parse(&capture, arena, answer, strlen(answer), "answer", NULL))
        return NULL;
    return capture.snapshots;
}

/* A requeue gives a job a new time of submission, but counts as a restart. */
bool controller_means_another_job(const struct job *job, const char *answer)
{
    struct arena arena = {0};
    const struct snapshot *first = controller_parse(&arena, job->start_reply);
    const struct snapshot *latest = controller_parse(&arena, answer);
    bool is_another = false;
    if (latest) {
        const char *user = record_get(&latest->record, "UserId");
        const char *bracket = user ? strchr(user, '(') : NULL;
        int64_t submitted = first ? first->submit_at.value : job->facts.first_seen + CLOCK_SKEW_S;
        bool is_newer = latest->submit_at.value > submitted &&
                        text_is(record_get(&latest->record, "Restarts"), "0");
        is_another = is_newer || !bracket || strtoul(bracket + 1, NULL, 10) != job->facts.uid;
    }
    arena_free(&arena);
    return is_another;
}

/* A job that shrinks goes on without the nodes that it gives up, and they get an epilog. */
static bool has_released(struct arena *arena, const struct snapshot *snapshot, const char *node)
{
    const char *nodes = record_get(&snapshot->record, "NodeList");
    struct hostlist hosts;
    if (snapshot->kind == SNAPSHOT_END || !record_get(&snapshot->record, "ResizeTime") || !nodes ||
        !hostlist_expand(&hosts, arena, nodes))
        return false;
    for (size_t i = 0; i < hosts.count; i++)
        if (text_is(hosts.names[i], node))
            return false;
    return hosts.count > 0;
}

/* Only the first component of a heterogeneous job has the script. */
static bool has_script(const struct record *record)
{
    const char *offset = record_get(record, "HetJobOffset");
    return record_get(record, "BatchHost") && !text_is(record_get(record, "BatchFlag"), "0") &&
           !text_is(record_get(record, "JobState"), "PENDING") && (!offset || text_is(offset, "0"));
}

static enum batch_host batch_host_in(const char *answer, const struct node *node)
{
    struct arena arena = {0};
    const struct snapshot *snapshot = controller_parse(&arena, answer);
    enum batch_host place = BATCH_NOWHERE;
    if (snapshot && has_released(&arena, snapshot, node->name))
        place = BATCH_ELSEWHERE;
    else if (snapshot && has_script(&snapshot->record))
        place = text_is(record_get(&snapshot->record, "BatchHost"), node->name) ? BATCH_HERE
                                                                                : BATCH_ELSEWHERE;
    arena_free(&arena);
    return place;
}

static enum batch_host note_role(struct job *job, const struct node *node, const char *answer)
{
    enum batch_host place = job->facts.batch_stepd ? BATCH_HERE : batch_host_in(answer, node);
    if (place == BATCH_ELSEWHERE) {
        job->facts.is_head = false;
        job->facts.head_elsewhere = true;
    }
    return place;
}

void controller_note_start(struct job *job, const struct node *node, char *answer)
{
    note_role(job, node, answer);
    free(job->start_reply);
    job->start_reply = answer;
}

void controller_note_end(struct job *job, const struct node *node, const char *answer)
{
    if (note_role(job, node, answer) == BATCH_HERE && !job->facts.batch_stepd)
        meter_note_gap(&job->meter, GAP_STEP_UNSEEN);
}
