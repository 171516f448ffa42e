/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The wording of what sbatch says on a terminal. */
#include "shared/user/history/fit.h"

#include "shared/user/text/human.h"

/* A smaller saving is not worth interrupting anyone for. */
#define LARGE_SAVING_BYTES (512 * MIB)
#define LARGE_SAVING_S 1800

/* One of the two requests, with its figures as people and as sbatch write them. */
struct subject {
    const struct fit_verdict *verdict;
    const char *option;
    const char *verb;
    const char *killed;
    const char *flag;
    struct short_text used, typed, typed_for_sbatch, value_for_sbatch;
    bool is_large_saving;
};

static bool saves(const struct fit_verdict *verdict, int64_t low_percent, int64_t min_saving)
{
    return verdict->outcome == FIT_LOWERS && verdict->typed - verdict->value >= min_saving &&
           verdict->used < verdict->typed / 100 * low_percent;
}

static struct subject memory_subject(const struct fit *fit, const struct policy *policy)
{
    const struct fit_verdict *verdict = &fit->memory;
    struct subject subject = {
        .verdict = verdict,
        .option = mem_form_option(fit->mem_form),
        .verb = "used",
        .killed = "ran out of memory",
        .flag = "--fit",
        .used = human_size(verdict->used),
        .typed = human_size(verdict->typed),
        .typed_for_sbatch = units_slurm_size(verdict->typed / MIB),
        .value_for_sbatch = units_slurm_size(verdict->value / MIB),
        .is_large_saving = saves(verdict, policy->mem_low_percent, LARGE_SAVING_BYTES),
    };
    if (fit->mem_form != MEM_PER_NODE)
        snprintf(subject.typed.text, sizeof subject.typed.text, "%.20s a %s",
                 human_size(verdict->typed).text, fit->mem_form == MEM_PER_CPU ? "CPU" : "GPU");
    return subject;
}

static struct subject time_subject(const struct fit *fit, const struct policy *policy)
{
    const struct fit_verdict *verdict = &fit->time;
    struct subject subject = {
        .verdict = verdict,
        .option = "time",
        .verb = "took",
        .killed = "ran out of time",
        .flag = "--fit=all",
        .used = human_duration(verdict->used),
        .typed = human_duration(verdict->typed),
        .typed_for_sbatch = units_slurm_duration(verdict->typed),
        .value_for_sbatch = units_slurm_duration(verdict->value),
        .is_large_saving = saves(verdict, policy->time_low_percent, LARGE_SAVING_S),
    };
    if (verdict->typed == TIME_UNLIMITED) {
        subject.typed = (struct short_text){"unlimited time"};
        subject.typed_for_sbatch = (struct short_text){"UNLIMITED"};
    }
    return subject;
}

static void warn(struct prose *line, const struct subject *subject, const char *work)
{
    if (subject->verdict->killed)
        prose_add(line, "a recent run of %s %s with no less than this job's %s", work,
                  subject->killed, subject->typed.text);
    else
        prose_add(line, "a recent run of %s %s %s, and this job asks for %s", work, subject->verb,
                  subject->used.text, subject->typed.text);
    prose_add(line, "; --%s=%s is safer", subject->option, subject->value_for_sbatch.text);
}

static void offer(struct prose *line, const struct subject *subject, const char *work)
{
    prose_add(line, "your last %zu runs of %s %s at most %s of %s; %s would ask for %s",
              subject->verdict->successes, work, subject->verb, subject->used.text,
              subject->typed.text, subject->flag, subject->value_for_sbatch.text);
}

static void report_fitted(struct prose *line, const struct subject subjects[], size_t count,
                          const char *work)
{
    size_t runs = 0;
    for (size_t i = 0; i < count; i++) {
        const struct subject *subject = &subjects[i];
        if (subject->verdict->outcome != FIT_LOWERS)
            continue;
        prose_add(line, "%s --%s from %s to %s", runs ? " and" : "lowered", subject->option,
                  subject->typed_for_sbatch.text, subject->value_for_sbatch.text);
        runs = runs ? runs : subject->verdict->successes;
    }
    if (runs)
        prose_add(line, ", from your last %zu runs of %s", runs, work);
}

static void report_kept(struct prose *line, const struct fit_verdict *verdict, enum fit_mode mode,
                        const char *work)
{
    prose_add(line, "nothing was lowered: ");
    if (verdict->outcome == FIT_UNSTATED)
        prose_add(line, "the job states no amount of %s to lower",
                  mode == FIT_ALL ? "memory or time" : "memory");
    else if (verdict->outcome == FIT_HELD)
        prose_add(line, "%s", verdict->why);
    else
        prose_add(line, "your last %zu runs of %s leave nothing to save", verdict->successes, work);
}

struct prose fit_line(const struct fit *fit, enum fit_mode mode, const char *work,
                      const struct policy *policy)
{
    const struct subject subjects[] = {memory_subject(fit, policy), time_subject(fit, policy)};
    struct prose line = {""};
    if (mode != FIT_OFF)
        report_fitted(&line, subjects, mode == FIT_ALL ? 2 : 1, work);
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        if (subjects[i].verdict->outcome == FIT_LIKELY_KILL) {
            prose_add(&line, "%s", *line.text ? "; " : "");
            warn(&line, &subjects[i], work);
            break;
        }
    }
    for (size_t i = 0; mode == FIT_OFF && !*line.text && i < COUNT_OF(subjects); i++)
        if (subjects[i].is_large_saving)
            offer(&line, &subjects[i], work);
    if (mode != FIT_OFF && !*line.text) {
        bool only_time = mode == FIT_ALL && fit->memory.outcome == FIT_UNSTATED;
        report_kept(&line, only_time ? &fit->time : &fit->memory, mode, work);
    }
    return line;
}
