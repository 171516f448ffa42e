/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Notes on what the figures, or the request, leave out. */
#include <inttypes.h>

#include "shared/user/diagnose/note_rules.h"
#include "shared/user/run/failure.h"

static bool has_missing_nodes(const struct subject *subject)
{
    return subject->run->missing_count > 0;
}

static double write_missing_nodes(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    prose_add(prose, "No figures %sfrom %zu of the %" PRId64 " nodes",
              run->phase == PHASE_RUNNING ? "yet " : "", run->missing_count, run->nodes.value);
    if (run->missing_nodes)
        prose_add(prose, " (%s)", note_name(run->missing_nodes).text);
    prose_add(prose, ". The usage shown leaves them out.");
    return 0;
}

static const struct node_usage *unfinished_node(const struct run *run)
{
    for (size_t i = 0; run->ending == ENDING_CONTROLLER && i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        bool only_has_gap = node->gap != GAP_NONE && !int_or(node->stops_early, 0);
        if (!run->per_node[i].finished && usage_is_measured(node) && !only_has_gap)
            return node;
    }
    return NULL;
}

static bool stops_early(const struct subject *subject)
{
    return unfinished_node(subject->run) != NULL;
}

static double write_stops_early(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    const struct node_usage *node = unfinished_node(run);
    prose_add(prose, "The figures of %s stop %s into the run: the job used at least this much.",
              note_name(node->node).text,
              human_duration(max(0, node->measured_at.value - run->start_at.value)).text);
    return 0;
}

static size_t nodes_with(const struct run *run, enum gap gap, const char **first)
{
    size_t count = 0;
    for (size_t i = 0; i < run->per_node_count; i++)
        if (run->per_node[i].usage.gap == gap && count++ == 0)
            *first = run->per_node[i].usage.node;
    return count;
}

static bool has_gap(const struct subject *subject)
{
    const char *first;
    return nodes_with(subject->run, GAP_NONE, &first) < subject->run->per_node_count;
}

static double write_gap(struct prose *prose, const struct subject *subject)
{
    const char *joint = "Some use went unmeasured, because";
    for (enum gap gap = GAP_NONE + 1; gap < GAP_COUNT; gap++) {
        const char *first = NULL;
        size_t count = nodes_with(subject->run, gap, &first);
        if (!count)
            continue;
        prose_add(prose, "%s %s", joint, gap_reason(gap));
        if (subject->run->per_node_count > 1)
            prose_add(prose, " (%s%s)", note_name(first).text, count > 1 ? " and others" : "");
        joint = ", and";
    }
    prose_add(prose, ". The job used at least what is shown.");
    return 0;
}

static bool has_given_up_nodes(const struct subject *subject)
{
    return subject->run->released.cpu_s > 0;
}

static double write_shrunk(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    prose_add(prose,
              "It began with %" PRId64
              " nodes and gave some up as it ran. Each counts only for the "
              "time that the job held it.",
              run->nodes.value);
    return 0;
}

static bool is_from_slurm(const struct subject *subject)
{
    return subject->run->source != FROM_CAPTURE && subject->run->start_at.known;
}

static double write_from_slurm(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    if (run->source == FROM_SQUEUE) {
        prose_add(prose, "This is from Slurm's controller, which does not know what a job uses.");
        return 0;
    }
    prose_add(prose, "This is from sacct, and its figures are approximate. Its memory can miss a "
                     "peak or count file cache, so asking for less is never advised.");
    if (run_is(run, "FAILED") && !run->exit_signal.value && int_or(run->exit_code, 128) < 128)
        prose_add(prose,
                  " The exit code may really be %" PRId64
                  ": before Slurm 25.11, sacct takes 128 off high codes.",
                  run->exit_code.value + 128);
    if (run_was_killed_for_memory(run))
        prose_add(prose,
                  " If the script has --mem-per-cpu or --mem-per-gpu, --mem must replace it.");
    return 0;
}

static bool has_ignored_lines(const struct subject *subject)
{
    return subject->run->script.ignored_line.known;
}

static double write_ignored_lines(struct prose *prose, const struct subject *subject)
{
    prose_add(prose,
              "Slurm ignored the script's #SBATCH lines from line %" PRId64
              " on, because a command "
              "comes before them. Move them above the first command.",
              subject->run->script.ignored_line.value);
    return 0;
}

const struct note_rule gap_rules[] = {
    {"ignored-directives", NOTE_GAP, has_ignored_lines, write_ignored_lines},
    {"from-slurm", NOTE_GAP, is_from_slurm, write_from_slurm},
    {"missing-nodes", NOTE_GAP, has_missing_nodes, write_missing_nodes},
    {"figures-stop-early", NOTE_GAP, stops_early, write_stops_early},
    {"measurement-gap", NOTE_GAP, has_gap, write_gap},
    {"shrunk", NOTE_GAP, has_given_up_nodes, write_shrunk},
    {0},
};
