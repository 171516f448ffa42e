/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/sacct/sacct.h"

#include "cli/env/message.h"
#include "cli/sacct/fields.h"
#include "shared/core/slurm/tres.h"
#include "shared/user/run/outcome.h"

#define JOB_DEADLINE_S 10
#define WEEK_DEADLINE_S 120

/* slurmdbd builds its whole answer in memory, and a site can limit how long a period may be.
 * A query takes a second more on each side, and must still be within seven days. */
#define WEEK_S (7 * SEC_PER_DAY - 2)
#define MAX_WEEKS 106
/* sacct takes the epoch itself for no time at all. */
#define LONG_AGO (365 * SEC_PER_DAY)

/* A run that spans weeks is in the answer for each, and is taken from the one in which it ended. */
struct span {
    int64_t from;
    int64_t before;
};

#define ALL_TIME ((struct span){0, INT64_MAX})

/* Puts a job's row together with those of its steps, which follow it. */
struct assembler {
    struct run_sink *sink;
    enum run_source source;
    struct span ends;
    struct delimiter delimiter;
    struct arena words; /* of the command */
    struct arena arena; /* of the job in hand */
    size_t rows;
    struct snapshot job; /* its job_id is unknown before the first */
    struct step_totals steps;
};

/* A running job's totals lack the steps that still run. */
static void give_usage(struct snapshot *job, const struct node_usage *usage)
{
    const struct record *record = &job->record;
    if (phase_of_state(record_get(record, "JobState")) != PHASE_ENDED || !usage->steps_run.known)
        return;
    const char *tres = record_get(record, "AllocTRES");
    job->usage = *usage;
    job->usage.node = record_get(record, "NodeList");
    job->usage.measured_at = units_parse_time(record_get(record, "EndTime"));
    job->usage.cpus = units_parse_count(tres_get(tres, "cpu").text);
    job->usage.mem_alloc_bytes = units_parse_size(tres_get(tres, "mem").text, MIB);
}

/* A job that changes its size gets a new row, whose times start again. */
static bool has_resized(struct run_sink *sink, const struct run *run)
{
    for (size_t i = 0; i < sink->resized_count; i++)
        if (sink->resized[i] == run->job_id.value)
            return true;
    if (run_is(run, STATE_RESIZED) && sink->resized_count < COUNT_OF(sink->resized))
        sink->resized[sink->resized_count++] = run->job_id.value;
    return run_is(run, STATE_RESIZED);
}

static void deliver(struct assembler *assembler)
{
    struct snapshot *job = &assembler->job;
    int64_t end = int_or(units_parse_time(record_get(&job->record, "EndTime")), INT64_MAX - 1);
    if (!job->job_id.known || end < assembler->ends.from || end >= assembler->ends.before)
        return;
    /* Another cluster of a federation ran the job, and has the row that counts. */
    if (text_is(record_get(&job->record, "JobState"), "REVOKED"))
        return;
    give_usage(job, &assembler->steps.usage);
    struct runs runs = {0};
    if (!runs_summarise(&runs, &assembler->arena, &(struct capture){job, 1, 1}, time(NULL),
                        &warnings_on_stderr))
        assembler->sink->has_bad_values = true;
    for (size_t i = 0; i < runs.count; i++) {
        runs.items[i].source = assembler->source;
        runs.items[i].approximate = true;
        runs.items[i].has_shrunk = has_resized(assembler->sink, &runs.items[i]);
        run_judge(&runs.items[i]);
        assembler->sink->visit(assembler->sink->context, &runs.items[i]);
    }
}

static bool add_row(void *context, char *const printed[])
{
    struct assembler *assembler = context;
    struct job_row row = fields_row(assembler->source, printed);
    const char *after_id = row.of[FIELD_ID];
    maybe_int id = units_take_count(&after_id);
    assembler->rows++;
    if (id.known && *after_id == '.') {
        if (id.value == int_or(assembler->job.job_id, -1))
            steps_add(&assembler->steps, &row);
        return true;
    }
    deliver(assembler);
    arena_reset(&assembler->arena);
    assembler->job = (struct snapshot){.file = assembler->source == FROM_SACCT ? "sacct" : "squeue",
                                       .line = assembler->rows};
    assembler->steps.usage =
        (struct node_usage){.first_seen = units_parse_time(row.of[FIELD_START])};
    return fields_snapshot(&assembler->job, &assembler->arena, &row);
}

/* The last job of a broken answer may lack steps, and is left out. */
static enum answer ask(struct assembler *assembler, const char *const arguments[],
                       int64_t deadline_s, struct error *error)
{
    enum answer answer =
        rows_read(&(struct row_query){.arguments = arguments,
                                      .delimiter = assembler->delimiter.text,
                                      .field_count = fields_count(assembler->source),
                                      .deadline_s = rows_deadline_or(deadline_s),
                                      .visit = add_row,
                                      .context = assembler},
                  error);
    if (answer == ANSWER_WHOLE)
        deliver(assembler);
    arena_free(&assembler->arena);
    arena_free(&assembler->words);
    return answer;
}

/* `choice` has the options that say which jobs. */
static enum answer ask_sacct(struct assembler *assembler, const char *const choice[4],
                             int64_t deadline_s, struct error *error)
{
    struct arena *words = &assembler->words;
    const char *const arguments[] = {
        "sacct",
        "--noheader",
        "--parsable",
        "--noconvert",
        "--duplicates",
        must(arena_printf(words, "--delimiter=%s", assembler->delimiter.text)),
        must(arena_printf(words, "--format=%s", fields_list(words, FROM_SACCT, ""))),
        choice[0],
        choice[1],
        choice[2],
        choice[3],
        NULL,
    };
    return ask(assembler, arguments, deadline_s, error);
}

enum answer sacct_read_job(struct run_sink *sink, const char *id, struct error *error)
{
    struct assembler assembler = {sink, FROM_SACCT, ALL_TIME, .delimiter = delimiter_new()};
    const char *choice[4] = {"--allusers", must(arena_printf(&assembler.words, "--jobs=%s", id))};
    return ask_sacct(&assembler, choice, JOB_DEADLINE_S, error);
}

enum answer squeue_read_job(struct run_sink *sink, const char *id, struct error *error)
{
    struct assembler assembler = {sink, FROM_SQUEUE, ALL_TIME, .delimiter = delimiter_new()};
    struct arena *words = &assembler.words;
    const char *suffix = must(arena_printf(words, ":0%s", assembler.delimiter.text));
    const char *const arguments[] = {
        "squeue",
        "--noheader",
        "--all",
        "--states=all",
        "--noconvert",
        must(arena_printf(words, "--Format=%s", fields_list(words, FROM_SQUEUE, suffix))),
        must(arena_printf(words, "--jobs=%s", id)),
        NULL,
    };
    return ask(&assembler, arguments, JOB_DEADLINE_S, error);
}

static struct short_text time_option(const char *name, time_t when)
{
    struct short_text option;
    struct tm utc = {0};
    gmtime_r(&when, &utc);
    size_t length = (size_t)snprintf(option.text, sizeof option.text, "--%s=", name);
    strftime(option.text + length, sizeof option.text - length, "%Y-%m-%dT%H:%M:%S", &utc);
    return option;
}

static enum answer ask_for_week(struct run_sink *sink, const struct sacct_period *period,
                                struct span week, bool is_last, struct error *error)
{
    struct span ends = {week.from, is_last ? INT64_MAX : week.before};
    struct assembler assembler = {sink, FROM_SACCT, ends, .delimiter = delimiter_new()};
    /* A second more on each side, so that no edge depends on how sacct compares. */
    struct short_text from = time_option("starttime", week.from - 1);
    struct short_text to = time_option("endtime", week.before + 1);
    const char *users = period->users
                            ? must(arena_printf(&assembler.words, "--user=%s", period->users))
                            : "--allusers";
    const char *clusters =
        period->clusters ? must(arena_printf(&assembler.words, "--clusters=%s", period->clusters))
                         : NULL;
    return ask_sacct(&assembler, (const char *[]){from.text, to.text, users, clusters},
                     WEEK_DEADLINE_S, error);
}

/* Of a period with more than MAX_WEEKS, the first query takes in all that is older. */
enum answer sacct_read_period(struct run_sink *sink, const struct sacct_period *period,
                              struct error *error)
{
    int64_t since = max(LONG_AGO, int_or(period->since, 0));
    int64_t until = min(int_or(period->until, INT64_MAX), time(NULL)) + 1;
    int64_t weeks = (until - since + WEEK_S - 1) / WEEK_S, first = max(0, weeks - MAX_WEEKS);
    enum answer answer = ANSWER_WHOLE;
    for (int64_t i = first; i < weeks && answer == ANSWER_WHOLE; i++) {
        struct span week = {i == first ? since : since + i * WEEK_S,
                            min(until, since + (i + 1) * WEEK_S)};
        if (period->progress)
            period->progress((size_t)(i - first), (size_t)(weeks - first));
        answer = ask_for_week(sink, period, week, i + 1 == weeks, error);
    }
    if (period->progress)
        period->progress(1, 1);
    return answer;
}
