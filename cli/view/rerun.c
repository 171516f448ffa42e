/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The record does not say which options stood in the script and which on sbatch's command line, so
 * the command repeats all that shape the job. */
#include "cli/view/rerun.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/text_stream.h"
#include "shared/user/advice/advice.h"
#include "shared/user/run/failure.h"
#include "shared/user/run/work.h"
#include "shared/user/text/human.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%"

static void put_quoted(FILE *out, const char *text, size_t length)
{
    if (length && strspn(text, PLAIN) >= length) {
        fwrite(text, 1, length, out);
        return;
    }
    bool escapes = false;
    for (size_t i = 0; i < length; i++)
        escapes |= text[i] < ' ' || text[i] > '~' || text[i] == '\'';
    fputs(escapes ? "$'" : "'", out);
    for (size_t i = 0; i < length; i++) {
        if (escapes && (text[i] < ' ' || text[i] > '~' || strchr("'\\!", text[i])))
            fprintf(out, "\\x%02x", (unsigned char)text[i]);
        else
            fputc(text[i], out);
    }
    fputc('\'', out);
}

static void put_text(FILE *out, const char *option, const char *text)
{
    if (!text)
        return;
    fprintf(out, " --%s=", option);
    put_quoted(out, text, strlen(text));
}

static void put_if_several(FILE *out, const char *option, maybe_int count)
{
    if (int_or(count, 1) > 1)
        fprintf(out, " --%s=%" PRId64, option, count.value);
}

/* In the order of the tasks. Its items are the caller's to free. */
static struct run_list find_failed(const struct run_list *runs, int64_t array_job_id)
{
    struct kept_run *tasks = must(calloc(runs->count + 1, sizeof *tasks));
    size_t members = 0, found = 0;
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].is_task && runs->items[i].group_id == array_job_id)
            tasks[members++] = runs->items[i];
    qsort(tasks, members, sizeof *tasks, kept_compare_ids);
    for (size_t i = 0; i < members; i++) {
        bool is_last = i + 1 == members || tasks[i + 1].member != tasks[i].member;
        if (is_last && tasks[i].went_wrong)
            tasks[found++] = tasks[i];
    }
    return (struct run_list){runs->collection, tasks, found};
}

static void put_tasks(FILE *out, const struct run_list *failed, const struct run *model)
{
    const struct kept_run *tasks = failed->items;
    for (size_t first = 0, last = 0; first < failed->count; first = ++last) {
        while (last + 1 < failed->count && tasks[last + 1].member == tasks[last].member + 1)
            last++;
        fprintf(out, "%s%" PRId64, first ? "," : " --array=", tasks[first].member);
        if (last > first)
            fprintf(out, "-%" PRId64, tasks[last].member);
    }
    int64_t throttle = int_or(model->array_throttle, 0);
    if (throttle > 0 && (size_t)throttle < failed->count)
        fprintf(out, "%%%" PRId64, throttle);
}

/* A default needs no option, and might clash with one in the script. */
static void put_requests(FILE *out, const struct run_list *failed, const struct run *model)
{
    const struct request *request = &model->request;
    struct advice advice;
    advice_from(&advice, &(struct advice_input){.model = model,
                                                .run_at = run_list_at,
                                                .list = failed,
                                                .run_count = failed->count,
                                                .raise_only = true});
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const struct suggestion *suggestion = &advice.of[resource];
        bool is_written = suggestion->origin != ORIGIN_DEFAULT &&
                          !text_is(suggestion->next.text, "--cpus-per-task=1");
        if (*suggestion->next.text && (is_written || advice_needs_line(&advice, resource)))
            fprintf(out, " %s", suggestion->next.text);
    }
    const char *cpus = advice.of[RESOURCE_CPUS].next.text;
    put_if_several(out, "nodes", request->nodes);
    /* The record does not say whether its tasks had to share a node, as threads must. */
    if (int_or(model->nodes, 0) == 1 && int_or(request->tasks, 1) > 1)
        fputs(" --nodes=1", out);
    if (!after_prefix(cpus, "--ntasks="))
        put_if_several(out, "ntasks", request->tasks);
    if (!after_prefix(cpus, "--ntasks-per-node="))
        put_if_several(out, "ntasks-per-node", request->tasks_per_node);
}

static bool has_script(const struct run *run)
{
    return run->command && (*run->command == '/' || *run->command == '.') &&
           !after_prefix(run->command, "/dev/") && !after_prefix(run->command, "/proc/");
}

/* A tool's script takes its work from files that are made for one submission. A script that is
 * missing from a folder that is there has been removed, and is not just on another machine. */
static bool can_be_resubmitted(const struct run *run)
{
    struct work work;
    work_of_run(&work, run);
    if (work_is_of_an_engine(&work) || text_is(run->name, "submitit"))
        return false;
    if (!has_script(run))
        return true;
    char path[PATH_MAX];
    bool is_relative = *run->command == '.' && run->work_dir;
    snprintf(path, sizeof path, "%s/%.*s", is_relative ? run->work_dir : "",
             (int)work_script_length(run), run->command);
    char *name = strrchr(path, '/') + 1;
    if (strstr(name, "submission_file_"))
        return false;
    if (access(path, F_OK) == 0 || errno != ENOENT)
        return true;
    *name = '\0';
    return access(path, F_OK) != 0;
}

static void put_labels(FILE *out, const struct run *run)
{
    const char *slash =
        has_script(run) ? memrchr(run->command, '/', work_script_length(run)) : NULL;
    const char *after_name = slash && run->name ? after_prefix(slash + 1, run->name) : NULL;
    bool is_default = after_name && after_name == run->command + work_script_length(run);
    put_text(out, "job-name", is_default || text_is(run->name, "wrap") ? NULL : run->name);
    put_text(out, "partition", int_or(run->limits.partition_given, 1) ? run->partition : NULL);
    put_text(out, "account", int_or(run->limits.account_given, 1) ? run->account : NULL);
    put_text(out, "qos", int_or(run->limits.qos_given, 0) ? run->qos : NULL);
    put_text(out, "constraint", run->constraint);
}

/* Before Slurm 23.02 the record has the arguments too, with spaces between them. */
static void put_script(FILE *out, const struct run *run)
{
    char here[PATH_MAX];
    bool is_here = getcwd(here, sizeof here) && text_is(run->work_dir, here);
    put_text(out, "chdir", is_here ? NULL : run->work_dir);
    if (!has_script(run))
        return;
    fputc(' ', out);
    /* sbatch looks for the script before it changes the directory. */
    if (*run->command == '.' && run->work_dir && !is_here) {
        put_quoted(out, run->work_dir, strlen(run->work_dir));
        fputc('/', out);
    }
    size_t length = work_script_length(run);
    put_quoted(out, run->command, length);
    for (const char *word = run->command + length; *word == ' '; word += length) {
        length = strcspn(++word, " ");
        fputc(' ', out);
        put_quoted(out, word, length);
    }
}

struct rerun rerun_of(const struct run_list *runs, maybe_int array_job_id)
{
    struct rerun rerun = {0};
    if (!array_job_id.known)
        return rerun;
    struct arena arena = {0};
    struct run_list failed = find_failed(runs, array_job_id.value);
    const struct run *model =
        failed.count ? collection_load(failed.collection, failed.items, &arena) : NULL;
    if (model && can_be_resubmitted(model)) {
        rerun.tasks = failed.count;
        struct text_stream stream;
        FILE *out = text_stream_open(&stream);
        fputs("sbatch", out);
        put_tasks(out, &failed, model);
        put_requests(out, &failed, model);
        put_labels(out, model);
        put_script(out, model);
        text_stream_close(&stream);
        rerun.command = stream.text;
        rerun.has_script = has_script(model);
    }
    free(failed.items);
    arena_free(&arena);
    return rerun;
}

/* Quoted text holds no quote of its own. */
static size_t word_length(const char *command)
{
    size_t length = 0;
    for (bool quoted = false; command[length] && (quoted || command[length] != ' '); length++)
        quoted ^= command[length] == '\'';
    return length;
}

static void put_continued(FILE *out, const char *command)
{
    static const char continuation[] = " \\\n   ";
    size_t column = (size_t)fprintf(out, " ");
    for (size_t length; *command; command += length + (command[length] == ' ')) {
        length = word_length(command);
        if (column + strlen(" ") + length + strlen(" \\") > prose_columns()) {
            fputs(continuation, out);
            column = strlen(strchr(continuation, '\n') + 1);
        }
        column += (size_t)fprintf(out, " %.*s", (int)length, command);
    }
    fputc('\n', out);
}

void rerun_write(FILE *out, const char *prefix, const struct run_list *runs, maybe_int array_job_id)
{
    struct rerun rerun = rerun_of(runs, array_job_id);
    if (!rerun.tasks)
        return;
    struct prose heading = {""};
    if (rerun.tasks == 1)
        prose_add(&heading, "To rerun only the task that failed");
    else
        prose_add(&heading, "To rerun only the %zu tasks that failed", rerun.tasks);
    prose_add(&heading, rerun.has_script ? " (add any arguments or --export):"
                                         : ", add your script or --wrap to:");
    fprintf(out, "%.*s\n", (int)strcspn(prefix, " "), prefix);
    prose_write(out, prefix, prefix, heading.text);
    if (*prefix)
        fprintf(out, "%s  %s\n", prefix, rerun.command);
    else
        put_continued(out, rerun.command);
    free(rerun.command);
}
