#include "shared/run/run.h"

#include <inttypes.h>

struct copier {
    struct arena *arena;
    bool out_of_memory;
};

static void *copy_bytes(struct copier *copier, const void *bytes, size_t size)
{
    void *copy = size ? arena_copy(copier->arena, bytes, size) : NULL;
    copier->out_of_memory |= size && !copy;
    return copy;
}

static void copy_text(struct copier *copier, const char **text)
{
    if (*text)
        *text = copy_bytes(copier, *text, strlen(*text) + 1);
}

static void copy_node(struct copier *copier, struct node_usage *node)
{
    copy_text(copier, &node->node);
    node->steps = copy_bytes(copier, node->steps, node->step_count * sizeof *node->steps);
    node->gpus = copy_bytes(copier, node->gpus, node->gpu_count * sizeof *node->gpus);
    for (size_t i = 0; i < SERIES_COUNT; i++)
        copy_text(copier, &node->timeline.series[i]);
}

bool run_copy(struct run *copy, struct arena *arena, const struct run *run)
{
    struct copier copier = {arena, false};
    *copy = *run;
    const char **texts[] = {&copy->cluster,   &copy->array_range,   &copy->name,
                            &copy->user,      &copy->group,         &copy->account,
                            &copy->partition, &copy->node_list,     &copy->state,
                            &copy->reason,    &copy->missing_nodes, &copy->request.gpu_type,
                            &copy->command,   &copy->comment,       &copy->output};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        copy_text(&copier, texts[i]);
    struct run_node *nodes =
        copy_bytes(&copier, run->per_node, run->per_node_count * sizeof *run->per_node);
    for (size_t i = 0; nodes && i < run->per_node_count; i++)
        copy_node(&copier, &nodes[i].usage);
    copy->per_node = nodes;
    copy->fullest = nodes && run->fullest ? nodes + (run->fullest - run->per_node) : NULL;
    return !copier.out_of_memory;
}

struct short_text run_label(const struct run *run)
{
    struct short_text label = {"unknown"};
    if (run->array_job_id.known && run->array_task_id.known)
        snprintf(label.text, sizeof label.text, "%" PRId64 "_%" PRId64, run->array_job_id.value,
                 run->array_task_id.value);
    else if (run->het_job_id.known && run->het_offset.known)
        snprintf(label.text, sizeof label.text, "%" PRId64 "+%" PRId64, run->het_job_id.value,
                 run->het_offset.value);
    else if (run->job_id.known)
        snprintf(label.text, sizeof label.text, "%" PRId64, run->job_id.value);
    return label;
}

int run_compare_ids(const struct run *a, const struct run *b)
{
    int order = compare_numbers(int_or(a->array_job_id, int_or(a->het_job_id, a->job_id.value)),
                                int_or(b->array_job_id, int_or(b->het_job_id, b->job_id.value)));
    if (!order)
        order = compare_numbers(int_or(a->array_task_id, a->het_offset.value),
                                int_or(b->array_task_id, b->het_offset.value));
    return order ? order : compare_numbers(a->start_at.value, b->start_at.value);
}

const char *run_state(const struct run *run)
{
    return run->state ? run->state : "UNKNOWN";
}

bool run_is(const struct run *run, const char *state)
{
    return text_is(run->state, state);
}

/* Slurm reports a kill for memory as signal 125. */
bool run_was_killed_for_memory(const struct run *run)
{
    bool killed = run_is(run, "OUT_OF_MEMORY") || int_or(run->derived_exit_signal, 0) == 125;
    for (size_t i = 0; i < run->per_node_count; i++)
        killed |= int_or(run->per_node[i].usage.oom_kills, 0) > 0;
    return killed;
}

bool run_has_failed(const struct run *run)
{
    return run_is(run, "FAILED") || run_is(run, "TIMEOUT") || run_is(run, "NODE_FAIL") ||
           run_is(run, "BOOT_FAIL") || run_is(run, "DEADLINE") || run_was_killed_for_memory(run);
}

bool run_succeeded(const struct run *run)
{
    return run_is(run, "COMPLETED") && !run_was_killed_for_memory(run);
}

maybe_int run_node_limit(const struct run *run, const struct node_usage *node)
{
    if (node->mem_alloc_bytes.known)
        return node->mem_alloc_bytes;
    if (!run->mem_alloc_bytes.known || int_or(run->nodes, 0) <= 0)
        return UNKNOWN_INT;
    return known_int(run->mem_alloc_bytes.value / run->nodes.value);
}
