/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/run/programs.h"

#include <stdlib.h>

/* A program's name is its command's, and then perhaps its script's. */
static bool is_one_of(const struct program_usage *program, const char *const commands[])
{
    for (; *commands; commands++) {
        const char *rest = after_prefix(program->name, *commands);
        if (rest && (!*rest || *rest == ' '))
            return true;
    }
    return false;
}

bool program_is_shell(const struct program_usage *program)
{
    static const char *const shells[] = {
        "sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish", PROGRAM_JOB_SCRIPT, NULL};
    return is_one_of(program, shells);
}

bool program_only_waits(const struct program_usage *program)
{
    static const char *const waiters[] = {"sleep",        "srun",        "time",  "tee",
                                          "timeout",      "orted",       "prted", "hydra_pmi_proxy",
                                          PROGRAM_OTHERS, PROGRAM_BRIEF, NULL};
    return program_is_shell(program) || program_launches_ranks(program) ||
           is_one_of(program, waiters);
}

bool program_is_utility(const struct program_usage *program)
{
    static const char *const utilities[] = {
        "grep",    "egrep",   "fgrep", "zgrep",  "sh zgrep", "rg",       "diff",       "cmp",
        "test",    "[",       "expr",  "false",  "which",    "sh which", "pgrep",      "pkill",
        "kill",    "killall", "ping",  "nc",     "ls",       "stat",     "du",         "rm",
        "rmdir",   "mkdir",   "ln",    "chmod",  "chgrp",    "cat",      "readlink",   "tput",
        "tty",     "stty",    "id",    "getent", "git",      "flock",    "mountpoint", "scontrol",
        "scancel", "squeue",  "sacct", "sstat",  "sreceipt", NULL};
    return is_one_of(program, utilities);
}

bool program_runs_many(const struct program_usage *program)
{
    static const char *const runners[] = {"xargs", "find", "parallel", "perl parallel", NULL};
    return is_one_of(program, runners);
}

bool program_is_monitor(const struct program_usage *program)
{
    static const char *const monitors[] = {"nvidia-smi",
                                           "rocm-smi",
                                           "dcgmi",
                                           "top",
                                           "htop",
                                           "ps",
                                           "free",
                                           "vmstat",
                                           "iostat",
                                           "mpstat",
                                           "pidstat",
                                           "sar",
                                           "sadc",
                                           "watch",
                                           "tail",
                                           "inotifywait",
                                           "ssh",
                                           "ssh-agent",
                                           "gpg-agent",
                                           "dbus-daemon",
                                           "Xvfb",
                                           "squashfuse",
                                           "squashfuse_ll",
                                           "fuse-overlayfs",
                                           "nvidia-cuda-mps",
                                           NULL};
    return is_one_of(program, monitors) || strcasestr(program->name, "monitor") ||
           strstr(program->name, "tensorboard");
}

bool program_reaches_nodes(const struct program_usage *program)
{
    static const char *const remote[] = {"ssh", "rsh", "pdsh", "charmrun", NULL};
    return program_launches_ranks(program) || is_one_of(program, remote);
}

bool program_runs_containers(const struct program_usage *program)
{
    static const char *const clients[] = {"docker", "docker-compose", "nerdctl", NULL};
    return is_one_of(program, clients);
}

bool program_launches_ranks(const struct program_usage *program)
{
    static const char *const launchers[] = {"orterun", "prterun", NULL};
    /* Also as mpirun.mpich and mpiexec.hydra. */
    return after_prefix(program->name, "mpirun") || after_prefix(program->name, "mpiexec") ||
           is_one_of(program, launchers);
}

bool program_name_is_java(const char *name)
{
    return name && (text_is(name, "java") || after_prefix(name, "java "));
}

bool program_has_failed(const struct program_usage *program)
{
    return int_or(program->oom_kills, 0) || int_or(program->exit_signal, 0) ||
           int_or(program->exit_code, 0);
}

static maybe_int smaller(maybe_int a, maybe_int b)
{
    return !a.known || (b.known && b.value < a.value) ? b : a;
}

static void absorb(struct program_usage *total, const struct program_usage *part)
{
    total->start_s = smaller(total->start_s, part->start_s);
    total->end_s = maybe_max(total->end_s, part->end_s);
    total->processes = maybe_add(total->processes, part->processes);
    total->threads_peak = maybe_add(total->threads_peak, part->threads_peak);
    total->cpus_allowed = maybe_add(total->cpus_allowed, part->cpus_allowed);
    total->cpu_wait_us = maybe_add(total->cpu_wait_us, part->cpu_wait_us);
    maybe_int oom_kills = maybe_add(total->oom_kills, part->oom_kills);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        total->figures[figure] =
            figure_combine_nodes(figure, total->figures[figure], part->figures[figure]);
    total->oom_kills = oom_kills; /* a kill on one node stands, whatever the others know */
    program_keep_worse_ending(total, part->exit_code, part->exit_signal);
    /* A node on which it has not ended has an invocation too. */
    total->invocations = known_int(int_or(total->invocations, 1) + int_or(part->invocations, 1));
    total->last_status = UNKNOWN_INT;
    total->failures = maybe_add(total->failures, part->failures);
    total->script_failures = maybe_add(total->script_failures, part->script_failures);
    total->script_failures_s = maybe_add(total->script_failures_s, part->script_failures_s);
    total->largest_bytes = maybe_max(total->largest_bytes, part->largest_bytes);
    total->stack_limit_bytes = maybe_max(total->stack_limit_bytes, part->stack_limit_bytes);
    total->address_limit_bytes = maybe_max(total->address_limit_bytes, part->address_limit_bytes);
    total->cpu_limit_s = maybe_max(total->cpu_limit_s, part->cpu_limit_s);
    total->leftover = (enum leftover)max(total->leftover, part->leftover);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct program_usage *)left)->name,
                  ((const struct program_usage *)right)->name);
}

static int by_start(const void *left, const void *right)
{
    const struct program_usage *a = left, *b = right;
    int order = compare_numbers(int_or(a->start_s, INT64_MAX), int_or(b->start_s, INT64_MAX));
    return order ? order : by_name(a, b);
}

static void append_node(struct program_usage all[], size_t *count, const struct run *run,
                        const struct node_usage *node)
{
    int64_t lag_s = node_lag_s(run, node);
    for (size_t i = 0; i < node->program_count; i++) {
        struct program_usage *program = &all[(*count)++];
        *program = node->programs[i];
        program->start_s.value += program->start_s.known ? lag_s : 0;
        program->end_s.value += program->end_s.known ? lag_s : 0;
    }
}

bool run_merge_programs(struct run *run, struct arena *arena)
{
    size_t capacity = 0, count = 0, kept = 0;
    for (size_t i = 0; i < run->per_node_count; i++)
        capacity += run->per_node[i].usage.program_count;
    if (!capacity)
        return true;
    struct program_usage *all = arena_alloc(arena, capacity, sizeof *all);
    if (!all)
        return false;
    for (size_t i = 0; i < run->per_node_count; i++)
        append_node(all, &count, run, &run->per_node[i].usage);
    qsort(all, count, sizeof *all, by_name);
    for (size_t i = 0; i < count; i++) {
        if (kept && by_name(&all[kept - 1], &all[i]) == 0)
            absorb(&all[kept - 1], &all[i]);
        else
            all[kept++] = all[i];
    }
    qsort(all, kept, sizeof *all, by_start);
    run->programs = all;
    run->program_count = kept;
    return true;
}
