/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lines for a job's script. All else is a comment, so that the whole can be pasted. */
#include "cli/env/terminal.h"
#include "cli/formats/advice_format.h"
#include "cli/view/rerun.h"

static void comment(const char *text)
{
    prose_write(stdout, "# ", "# ", text);
}

static struct inert_text inert(const char *text)
{
    return human_text(text, terminal_charset_for(text), 60);
}

static void print_basis(const struct advised_work *advised)
{
    const struct run *model = advised->model;
    struct prose prose = {""};
    prose_add(&prose, "For job %s", run_label(model).text);
    if (*advised->work.name)
        prose_add(&prose, " (%s)", inert(advised->work.name).text);
    if (advised->name_cluster && model->cluster)
        prose_add(&prose, " on %s", inert(model->cluster).text);
    prose_add(&prose, ". ");
    advice_describe_basis(&prose, &advised->advice);
    if (advised->advice.has_partial_history)
        prose_add(&prose, " \"sreceipt pack\" rebuilds the history.");
    comment(prose.text);
}

static void print_suggestion(const struct advice *advice, enum resource resource)
{
    static const char *const replaces[] = {[ORIGIN_WRITTEN] = "Replaces",
                                           [ORIGIN_DEFAULT] = "The default is",
                                           [ORIGIN_CAP] = "Slurm gave"};
    const struct suggestion *suggestion = &advice->of[resource];
    struct prose prose = {""};
    if (!*suggestion->reason.text)
        return;
    prose_add(&prose, "%s: %s.", resource_label(resource), suggestion->reason.text);
    if (*suggestion->now.text && advice_needs_line(advice, resource))
        prose_add(&prose, " %s %s",
                  *suggestion->next.text ? replaces[suggestion->origin] : "Remove",
                  suggestion->now.text);
    else if (*suggestion->now.text && !strstr(suggestion->reason.text, NOT_LOWERED))
        prose_add(&prose, " No change.");
    puts("#");
    comment(prose.text);
    comment(suggestion->cap.text);
    comment(suggestion->remark.text);
    if (advice_prints_line(advice, resource))
        printf("#SBATCH %s\n", suggestion->next.text);
}

static void print(const struct advised_work *advised)
{
    fputs(advised->index ? "\n" : "", stdout);
    print_basis(advised);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        print_suggestion(&advised->advice, resource);
    fputs(*advised->advice.caution.text ? "#\n" : "", stdout);
    comment(advised->advice.caution.text);
    rerun_write(stdout, "# ", advised->runs, advised->model->array_job_id);
}

const struct advice_format advice_as_text = {.print = print};
