/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Scores the reading of logs on a folder of labelled ones: `make score-logs LOGS=DIR`.
 *
 * Each line of DIR/labels.tsv has a file's name and then, after tabs, either "healthy" or the texts
 * of which the quoted cause must hold one. A failed log is read as that of a job that exited with
 * 1, and again with 0. Nothing else is known of the job, and its script is empty. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/core/util/units.h"
#include "shared/user/diagnose/log_file.h"
#include "shared/user/diagnose/log_quote.h"
#include "shared/user/diagnose/log_tail.h"
#include "shared/user/run/outcome.h"

static struct arena arena;
static char script[32];

/* A shell's messages name their job, and those of another job do not count. */
static maybe_int job_id_in(int fd, int64_t size)
{
    struct log_tail tail = log_tail_read(fd, 0, size);
    const char *end = memmem(tail.text, tail.length, "/slurm_script: ", strlen("/slurm_script: "));
    while (end && end > tail.text && isdigit((unsigned char)end[-1]))
        end--;
    return end ? units_take_count(&end) : UNKNOWN_INT;
}

static struct run diagnose(int fd, int exit_code)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        abort();
    struct run run = {.state = exit_code ? "FAILED" : "COMPLETED",
                      .phase = PHASE_ENDED,
                      .batch = true,
                      .command = script,
                      .job_id = job_id_in(fd, status.st_size),
                      .exit_code = known_int(exit_code),
                      .elapsed_s = known_int(1),
                      .end_at = known_int(status.st_mtime)};
    run.logged_cause = log_find_cause(fd, 0, &run);
    run_judge(&run);
    log_quote_from(&run, &arena, fd);
    return run;
}

static bool holds_one_of(const char *quote, const char *texts)
{
    for (size_t length; quote && *texts; texts += length + (texts[length] == '\t')) {
        length = strcspn(texts, "\t");
        if (memmem(quote, strlen(quote), texts, length))
            return true;
    }
    return false;
}

static void show_miss(const char *name, const char *what, const struct run *run)
{
    printf("%s: %s: %s\n", name, what, log_quote_for_receipt(run).text);
}

static struct {
    int failed, healthy, accused;
    int right[2], wrong[2], shown[2]; /* by exit code */
} score;

static void score_failed(const char *name, int fd, const char *texts)
{
    score.failed++;
    for (int code = 1; code >= 0; code--) {
        struct run run = diagnose(fd, code);
        bool is_right = holds_one_of(run.cause_line, texts);
        score.right[code] += is_right;
        score.wrong[code] += !is_right && run.cause_line;
        score.shown[code] += is_right || holds_one_of(log_quote_for_receipt(&run).text, texts);
        if (!is_right)
            show_miss(name, code ? "missed with exit 1" : "missed with exit 0", &run);
    }
}

static void score_healthy(const char *name, int fd)
{
    struct run run = diagnose(fd, 0);
    score.healthy++;
    score.accused += run.logged_cause.line_offset.known;
    if (run.logged_cause.line_offset.known)
        show_miss(name, "accused", &run);
}

static int fail(const char *what)
{
    perror(what);
    return 2;
}

int main(int argc, char **argv)
{
    FILE *labels = argc == 2 && chdir(argv[1]) == 0 ? fopen("labels.tsv", "r") : NULL;
    if (!labels)
        return fail("labels.tsv");
    snprintf(script, sizeof script, "/proc/self/fd/%d", memfd_create("script", 0));
    for (char name[4096]; fgets(name, sizeof name, labels);) {
        name[strcspn(name, "\r\n")] = '\0';
        if (!*name)
            continue;
        char *label = strchr(name, '\t');
        errno = EINVAL;
        if (!label || !label[1])
            return fail(name);
        *label++ = '\0';
        int fd = open(name, O_RDONLY);
        if (fd < 0)
            return fail(name);
        if (text_is(label, "healthy"))
            score_healthy(name, fd);
        else
            score_failed(name, fd, label);
        close(fd);
        arena_free(&arena);
    }
    fclose(labels);
    for (int code = 1; code >= 0; code--)
        printf("exit %d: the deciding line in %d of %d failed logs, and another in %d; "
               "the receipt shows it in %d\n",
               code, score.right[code], score.failed, score.wrong[code], score.shown[code]);
    printf("healthy: %d of %d accused\n", score.accused, score.healthy);
    return score.accused || score.right[0] + score.right[1] < 2 * score.failed;
}
