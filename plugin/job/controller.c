#include "plugin/job/controller.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/protocol/log.h"
#include "shared/capture/capture.h"
#include "shared/slurm/conf_file.h"

struct question {
    const struct node *node;
    uint32_t job_id;
};

static bool run_query(const void *argument)
{
    const struct question *question = argument;
    const struct node *node = question->node;
    struct conf_path program = conf_file_beside(node->program, "sreceipt-query");
    char job_id[16], conf[PATH_MAX + 16];
    snprintf(job_id, sizeof job_id, "%" PRIu32, question->job_id);
    snprintf(conf, sizeof conf, "SLURM_CONF=%s", node->slurm_conf);
    execle(program.text, program.text, job_id, node->name, NULL,
           (char *const[]){*node->slurm_conf ? conf : NULL, NULL});
    printf("cannot run %s: %s\n", program.text, strerror(errno));
    return false;
}

void controller_ask(struct child *query, const struct node *node, uint32_t job_id)
{
    child_discard(query);
    child_start(query, run_query, &(struct question){node, job_id}, -1);
}

char *controller_answer(struct child *query)
{
    char *answer = query->succeeded && query->output ? strdup(query->output) : NULL;
    const char *reason = query->output && query->length ? query->output : "the query failed";
    if (!answer)
        log_error(TOPIC_CONTROLLER, "no record from the controller (%.*s); usage is still recorded",
                  (int)strcspn(reason, "\n"), reason);
    child_discard(query);
    return answer;
}

/* Only the first component of a heterogeneous job has the script. */
static enum batch_host batch_host_in(const char *answer, const struct node *node)
{
    struct arena arena = {0};
    struct capture capture = {0};
    enum batch_host place = BATCH_NOWHERE;
    if (answer && capture_parse(&capture, &arena, answer, strlen(answer), "answer", NULL)) {
        const struct record *record = &capture.snapshots[0].record;
        const char *host = record_get(record, "BatchHost");
        const char *offset = record_get(record, "HetJobOffset");
        if (host && !text_is(record_get(record, "BatchFlag"), "0") &&
            !text_is(record_get(record, "JobState"), "PENDING") &&
            (!offset || text_is(offset, "0")))
            place = text_is(host, node->name) ? BATCH_HERE : BATCH_ELSEWHERE;
    }
    arena_free(&arena);
    return place;
}

enum batch_host controller_note_role(struct job *job, const struct node *node, const char *answer)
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
    controller_note_role(job, node, answer);
    free(job->start_reply);
    job->start_reply = answer;
}
