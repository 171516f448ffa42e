/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sreceipt-fit: reads the history of a job that sbatch is about to submit, and says what to change.
 * It runs as the user, and sbatch abandons it at a deadline. plugin/slurm/submit/protocol.h has its
 * input and output. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/slurm/submit/protocol.h"
#include "plugin/user/fit/question.h"
#include "shared/core/config/settings.h"
#include "shared/core/slurm/conf_file.h"
#include "shared/core/util/child.h"
#include "shared/core/util/files.h"
#include "shared/user/history/captures.h"
#include "shared/user/text/human.h"

#define NAME_COLUMNS 40
/* sbatch gives up first, which leaves the query to finish for the next submission. */
#define OUTLAST_SBATCH_MS 60000

/* False if the store cannot be used. A user who has no folder yet has an empty history. */
static bool load_history(struct work_history *history, const char *store, uint64_t work_key)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s/%u", store, geteuid());
    int folder = folder_open(AT_FDCWD, path);
    if (folder < 0)
        return errno == ENOENT && access(store, F_OK) == 0;
    bool is_own = fstat(folder, &status) == 0 && status.st_uid == geteuid();
    time_t now = time(NULL);
    if (is_own)
        history_load(history, folder, geteuid(), work_key, now);
    history_keep_between(history, now - HISTORY_WINDOW_S, INT64_MAX);
    close(folder);
    return is_own;
}

static const char *option(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

struct floor_question {
    const char *store;
    const struct queue *last;
};

static bool become_query(const void *argument)
{
    const struct floor_question *question = argument;
    struct conf_path program = conf_file_beside(program_invocation_name, "sreceipt-query");
    char folder[PATH_MAX], partition[24], qos[24];
    snprintf(folder, sizeof folder, "%s/%u/.limits-%s", question->store, geteuid(),
             option(QUESTION_CLUSTER));
    snprintf(partition, sizeof partition, "%" PRId64, int_or(question->last->partition, -1));
    snprintf(qos, sizeof qos, "%" PRId64, int_or(question->last->qos, -1));
    execl(program.text, program.text, "floor", folder, option("partition"), option("qos"),
          option("account"), partition, qos, NULL);
    return false;
}

/* A job below a minimum that was set since the last run would wait for ever, and leave no run to
 * learn from. Only this cluster's controller can be asked. */
static maybe_int floor_of_today(const struct settings *settings, const struct queue *last)
{
    if (!question_is_for_this_cluster())
        return UNKNOWN_INT;
    struct child_work work = {become_query, &(struct floor_question){settings->store, last},
                              .errors = CHILD_ERRORS_DROPPED};
    struct buffer output = {0};
    bool answered =
        child_run(&work, &output, now_ms() + settings->submit_wait_ms + OUTLAST_SBATCH_MS) ==
        CHILD_SUCCEEDED;
    maybe_int bytes = answered ? units_parse_count(output.bytes) : UNKNOWN_INT;
    free(output.bytes);
    return bytes;
}

static void note_changes(struct answer *answer, const struct fit *fit, enum fit_mode mode)
{
    struct change *memory = &answer->memory;
    if (mode != FIT_OFF && fit->memory.outcome == FIT_LOWERS) {
        snprintf(memory->option, sizeof memory->option, "%s", mem_form_option(fit->mem_form));
        snprintf(memory->value.text, sizeof memory->value.text, "%" PRId64 "M",
                 fit->memory.value / MIB);
        memory->typed = known_int(fit->memory.typed);
    }
    if (mode == FIT_ALL && fit->time.outcome == FIT_LOWERS)
        answer->time = (struct change){"time", units_slurm_duration(fit->time.value),
                                       known_int(fit->time.typed)};
}

/* Only the controller knows where a job that names no partition will go. */
static const char *pilot_obstacle(const struct pilot *pilot)
{
    if (pilot->is_closed)
        return "sreceipt is switched off by a mistake in its settings";
    const struct passwd *user = pilot->users ? getpwuid(geteuid()) : NULL;
    if (!pilot_has_user(pilot, geteuid(), user ? user->pw_name : NULL))
        return "sreceipt is in a pilot, which leaves your jobs out";
    if (!pilot_has_partitions(pilot, getenv("partition")))
        return "sreceipt is in a pilot, and the job does not ask for its partitions alone";
    return NULL;
}

/* Returns NULL, or why the job cannot be held against a history. */
static const char *consider(struct answer *answer, const struct settings *settings,
                            enum fit_mode mode)
{
    struct work work;
    struct submission submission;
    const char *obstacle = pilot_obstacle(&settings->pilot);
    if (!obstacle)
        obstacle = question_read(&work, &submission);
    if (obstacle)
        return obstacle;
    if (!work_recurs(&work))
        return "nothing tells this job from other work; give it a name of its own with -J";
    submission.site = settings_floors(settings);
    struct work_history history = {0};
    struct fit fit;
    bool decided = load_history(&history, settings->store, work.key) &&
                   fit_decide(&fit, &submission, &history);
    if (decided && mode != FIT_OFF && fit.memory.outcome == FIT_LOWERS) {
        submission.min_mem_bytes = floor_of_today(settings, &fit.queue);
        submission.floor_is_unknown = !submission.min_mem_bytes.known;
        decided = fit_decide(&fit, &submission, &history);
    }
    history_free(&history);
    if (!decided)
        return "the history could not be read";
    note_changes(answer, &fit, mode);
    struct prose line = fit_line(
        &fit, mode, human_text(work.name, CHARSET_ASCII, NAME_COLUMNS).text, &settings->policy);
    snprintf(answer->line, sizeof answer->line, "%s", line.text);
    return NULL;
}

int main(int argc, char *argv[])
{
    struct settings settings;
    settings_parse(&settings, (size_t)argc - 1, argv + 1, NULL);
    maybe_int mode = units_parse_count(getenv(QUESTION_MODE));
    if (!settings.store || !mode.known || mode.value > FIT_ALL) {
        fputs(FIT_PROGRAM " is run by sbatch. See sreceipt-plugin(8).\n", stderr);
        return 2;
    }
    struct answer answer = {0};
    const char *obstacle = consider(&answer, &settings, (enum fit_mode)mode.value);
    if (obstacle && mode.value != FIT_OFF)
        snprintf(answer.line, sizeof answer.line, "nothing was lowered: %s", obstacle);
    struct encoder message = {0};
    keyed_write_message(&message, MEMBERS(answer_members), &answer);
    bool sent = !message.failed && file_write(STDOUT_FILENO, message.out.bytes, message.out.length);
    free(message.out.bytes);
    return sent ? EXIT_SUCCESS : EXIT_FAILURE;
}
