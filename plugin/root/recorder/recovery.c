/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/recorder/recovery.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/common/protocol/deadlines.h"
#include "plugin/root/job/compose.h"
#include "plugin/root/job/controller.h"
#include "plugin/root/spool/outbox.h"
#include "plugin/root/spool/state.h"

static bool spool_capture(const struct job *job, const struct node *node, const char *end_reply)
{
    char *text = compose_end(job, node, end_reply);
    struct spooled entry;
    bool spooled = text && outbox_put(&entry, node->spool, &job->facts, text);
    if (spooled)
        outbox_release(&entry);
    free(text);
    return spooled;
}

bool recovery_close_run(struct job *job, const struct node *node)
{
    if (!job->facts.ended_at.known) {
        meter_drop_orphans(&job->meter, true);
        job->meter.state.stops_early |= !job->facts.batch_ended_at.known;
        job->facts.ended_at = known_int(now_epoch());
        job->facts.is_lost = true;
    }
    if (!spool_capture(job, node, NULL))
        return false;
    if (job->facts.is_head && state_save(job, node->spool))
        state_keep_unanswered(node->spool, &job->facts);
    return true;
}

static bool have_steps_died(const struct job *job)
{
    size_t dead = 0;
    for (size_t i = 0; i < job->meter.step_count; i++) {
        if (step_is_alive(&job->meter.steps[i]))
            return false;
        dead += !step_is_extern(&job->meter.steps[i]);
    }
    return dead > 0;
}

/* The last hook may have started one more recorder, which gets the time to take the lock. */
static bool has_had_last_hook(const struct node *node, uint32_t job_id)
{
    struct stat status;
    return fstatat(node->spool, job_file(job_id, SUFFIX_OVER).name, &status, 0) == 0 &&
           now_epoch() - status.st_mtime > SUCCESSION_MS / MS_PER_SEC;
}

/* A job whose hooks found no recorder is still in their hands: its epilog will end it. */
static bool is_beyond_its_hooks(const struct job *job, const struct node *node)
{
    if (job_predates_boot(job) || has_had_last_hook(node, job->facts.id))
        return true;
    return !job_file_exists(node->spool, job->facts.id, SUFFIX_LATE) && have_steps_died(job);
}

void recovery_sweep_state(const struct node *node, uint32_t job_id, bool is_forgotten)
{
    static struct job job;
    if (!state_load(&job, node->spool, job_id)) {
        if (is_forgotten || has_had_last_hook(node, job_id))
            state_remove(node->spool, job_id);
    } else if (is_forgotten || is_beyond_its_hooks(&job, node)) {
        if (recovery_close_run(&job, node))
            state_remove(node->spool, job_id);
    }
    job_free(&job);
}

enum inquiry {
    INQUIRY_NONE,
    INQUIRY_NOT_YET,
    INQUIRY_FINAL, /* the ending is spooled, or will never be known */
};

static enum inquiry ask(struct job *job, const struct node *node)
{
    struct child query = {0};
    controller_ask(&query, node, &job->facts);
    child_wait(&query, now_ms() + LINGER_MS);
    enum inquiry answer = INQUIRY_NOT_YET;
    if (!query.succeeded) {
        answer = controller_has_forgotten(&query) ? INQUIRY_FINAL : INQUIRY_NONE;
    } else if (controller_means_another_job(job, query.output.bytes)) {
        answer = INQUIRY_FINAL;
    } else if (!compose_lacks_ending(job, node, query.output.bytes)) {
        controller_note_end(job, node, query.output.bytes);
        answer = spool_capture(job, node, query.output.bytes) ? INQUIRY_FINAL : INQUIRY_NOT_YET;
    }
    child_discard(&query);
    return answer;
}

/* Whoever has claimed the run's earlier capture is publishing it, and must be done first. */
static enum inquiry ask_unless_claimed(struct job *job, const struct node *node)
{
    struct spooled earlier = outbox_entry(&job->facts);
    if (!outbox_claim(&earlier, node->spool) && errno == EWOULDBLOCK)
        return INQUIRY_NOT_YET;
    enum inquiry answer = ask(job, node);
    outbox_release(&earlier);
    return answer;
}

bool recovery_ask_again(const struct node *node, const char *name)
{
    static struct job job;
    bool is_worth_asking = state_load_file(&job, node->spool, name) && job.facts.ended_at.known &&
                           now_epoch() - job.facts.ended_at.value < ASK_AGAIN_S;
    enum inquiry answer = is_worth_asking ? ask_unless_claimed(&job, node) : INQUIRY_FINAL;
    if (answer == INQUIRY_FINAL)
        unlinkat(node->spool, name, 0);
    job_free(&job);
    return answer != INQUIRY_NONE;
}
