/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/slurm/submit/ask.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "plugin/common/compat/slurm_compat.h"
#include "plugin/slurm/submit/sbatch.h"
#include "plugin/slurm/submit/sibling.h"
#include "shared/core/util/child.h"

/* The script, the cluster, the mode, the queue, PATH, and two that lead to slurm.conf. */
#define OTHER_ENTRIES 7

static const struct passed_option {
    const char *name;
    bool has_default; /* sbatch works out a value where the user gave none */
} passed_options[] = {
    {"job-name", true},
    {"chdir", true},
    {"ntasks", true},
    {"comment", false},
    {"output", false},
    {"wrap", false},
    {"export-file", false},
    {"clusters", false},
    {"cluster", false},
    {"partition", false},
    {"qos", false},
    {"account", false},
    {"mem", false},
    {"mem-per-cpu", false},
    {"mem-per-gpu", false},
    {"time", false},
    {"time-min", false},
    {"signal", false},
    {"exclusive", false},
    {"nodes", false},
    {"cpus-per-task", false},
    {"ntasks-per-node", false},
    {"tasks-per-node", false},
    {"ntasks-per-gpu", false},
    {"overcommit", false},
    {"gres", false},
    {"gpus", false},
    {"gpus-per-node", false},
    {"cpus-per-gpu", false},
};

struct environment {
    struct arena *arena;
    const char **entries;
    size_t count;
    bool out_of_memory;
};

static void pass(struct environment *environment, const char *key, const char *value)
{
    if (!value)
        return;
    const char *entry = arena_printf(environment->arena, "%s=%s", key, value);
    environment->entries[environment->count++] = entry;
    environment->out_of_memory |= !entry;
}

const char **question_environment(struct arena *arena, enum fit_mode mode)
{
    struct environment environment = {
        .arena = arena,
        .entries = arena_alloc(arena, COUNT_OF(passed_options) + OTHER_ENTRIES + 1, sizeof(char *)),
    };
    const char *script = NULL;
    if (!environment.entries || !sbatch_first_operand(&script))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(passed_options); i++) {
        const char *name = passed_options[i].name;
        if (passed_options[i].has_default || sbatch_option_is_set(name))
            pass(&environment, name, sbatch_option(name));
    }
    pass(&environment, QUESTION_SCRIPT, script);
    pass(&environment, "PATH", getenv("PATH"));
    pass(&environment, "SLURM_CONF", getenv("SLURM_CONF"));
    pass(&environment, "SLURM_CONF_SERVER", getenv("SLURM_CONF_SERVER"));
    pass(&environment, QUEUE_VARIABLE, getenv(QUEUE_VARIABLE));
    pass(&environment, QUESTION_CLUSTER, slurm_conf.cluster_name);
    pass(&environment, QUESTION_MODE, (char[]){(char)('0' + mode), '\0'});
    environment.entries[environment.count] = NULL;
    return environment.out_of_memory ? NULL : environment.entries;
}

static bool become_program(const void *argument)
{
    const struct question *question = argument;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    struct arena arena = {0};
    const char **environment = question_environment(&arena, question->mode);
    const char **arguments =
        arena_alloc(&arena, (size_t)question->word_count + 2, sizeof *arguments);
    if (!environment || !arguments)
        return false;
    struct sibling_path program = sibling_path(FIT_PROGRAM);
    arguments[0] = program.text;
    for (int i = 0; i < question->word_count; i++)
        arguments[i + 1] = question->words[i];
    execve(program.text, (char *const *)arguments, (char *const *)environment);
    return false;
}

/* A workflow engine reads sbatch's output to its end, so a stuck child must not hold that open. */
bool ask_about_submission(struct answer *answer, const struct question *question)
{
    struct child_work work = {become_program, question, .input = "", .errors = CHILD_ERRORS_DROPPED,
                              .max_output_bytes = ANSWER_MAX_BYTES};
    struct buffer output = {0};
    child_run(&work, &output, now_ms() + question->wait_ms);
    bool answered = output.length && keyed_read_message(output.bytes, output.length,
                                                        MEMBERS(answer_members), answer);
    free(output.bytes);
    return answered;
}
