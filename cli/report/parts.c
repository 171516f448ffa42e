/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/parts.h"

#include "cli/env/message.h"
#include "shared/core/slurm/hostlist.h"
#include "shared/user/run/failure.h"

/* A run with more models of GPU than this has the rest counted as of no known model. */
#define MAX_MODELS 32

static struct parts room_for(struct arena *arena, size_t count)
{
    return (struct parts){must(arena_alloc(arena, count + 1, sizeof(struct part))), 0};
}

static struct part *add_even(struct parts *parts, const char *key, double size)
{
    struct part *part = &parts->items[parts->count++];
    *part = (struct part){.key = key, .of = {{.size = size}, {.size = size}, {.size = size}}};
    return part;
}

static void add_device(struct portion *portion, const struct gpu_usage *gpu)
{
    double busy = portion->used.value * portion->size + (double)gpu->util_permille.value / 1000;
    portion->size++;
    if (portion->used.known || gpu->util_permille.known)
        portion->used = known_real(busy / portion->size);
}

static double each_node(const struct run *run, maybe_int amount)
{
    return (double)amount.value / (double)max(1, run->nodes.value);
}

static struct part unreported_node(const struct run *run, const char *name)
{
    return (struct part){.key = name,
                         .of = {[PART_CPU].size = each_node(run, run->cpus),
                                [PART_GPU].size = each_node(run, run->gpus),
                                [PART_MEMORY].size = each_node(run, run->mem_alloc_bytes)}};
}

static struct part reported_node(const struct run *run, const struct run_node *node, bool has_rows)
{
    const struct node_usage *usage = &node->usage;
    struct part part = unreported_node(run, usage->node);
    if (usage->cpus.known)
        part.of[PART_CPU].size = (double)usage->cpus.value;
    if (usage->mem_alloc_bytes.known)
        part.of[PART_MEMORY].size = (double)usage->mem_alloc_bytes.value;
    part.of[PART_CPU].used = node->cpu_efficiency;
    part.of[PART_MEMORY].used = node->mem_efficiency;
    if (has_rows)
        part.of[PART_GPU].size = 0;
    for (size_t i = 0; i < usage->gpu_count; i++)
        add_device(&part.of[PART_GPU], &usage->gpus[i]);
    for (size_t i = 0; run->has_shrunk && run->elapsed_s.value && i < PART_RESOURCE_COUNT; i++)
        part.of[i].size *= (double)node->covered_s / (double)run->elapsed_s.value;
    return part;
}

static size_t devices_seen(const struct run *run)
{
    size_t count = 0;
    for (size_t i = 0; i < run->per_node_count; i++)
        count += run->per_node[i].usage.gpu_count;
    return count;
}

struct parts parts_by_node(struct arena *arena, const struct run *run)
{
    size_t reported = !run->approximate && run->per_node_count && run->per_node->usage.node
                          ? run->per_node_count
                          : 0;
    const char *list = reported ? run->missing_nodes : run->node_list;
    struct hostlist others = {0};
    if (list && !hostlist_expand(&others, arena, list))
        others.count = 0;
    struct parts parts = room_for(arena, reported + others.count);
    bool has_rows = devices_seen(run) > 0;
    for (size_t i = 0; i < reported; i++)
        parts.items[parts.count++] = reported_node(run, &run->per_node[i], has_rows);
    for (size_t i = 0; i < others.count; i++)
        parts.items[parts.count++] = unreported_node(run, others.names[i]);
    if (!parts.count)
        add_even(&parts, NULL, 1);
    return parts;
}

static struct part *part_for_model(struct parts *parts, const char *model)
{
    for (size_t i = 0; i < parts->count; i++)
        if (parts->items[i].key == model || text_is(parts->items[i].key, model))
            return &parts->items[i];
    return add_even(parts, model, 0);
}

/* A device that no driver named goes by the type that the job asked Slurm for. */
struct parts parts_by_gpu_model(struct arena *arena, const struct run *run)
{
    if (!run->gpus.value && !devices_seen(run))
        return (struct parts){0};
    struct parts parts = room_for(arena, MAX_MODELS);
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        for (size_t n = 0; n < node->gpu_count; n++) {
            const struct gpu_usage *gpu = &node->gpus[n];
            const char *model = *gpu->model ? gpu->model : run->request.gpu_type;
            struct part *part = part_for_model(&parts, parts.count < MAX_MODELS ? model : NULL);
            add_device(&part->of[PART_GPU], gpu);
            part->of[PART_CPU].size = part->of[PART_MEMORY].size = part->of[PART_GPU].size;
        }
    }
    if (!parts.count)
        add_even(&parts, run->request.gpu_type, 1);
    return parts;
}

/* A program answers for the job's resources for as long as it ran. */
static void add_program(struct parts *parts, const struct run *run,
                        const struct program_usage *program)
{
    double span_s = (double)max(1, program->end_s.value - program->start_s.value);
    double cpu_s = (double)program->cpu_us.value / (double)USEC_PER_SEC;
    double held_s = span_s * (double)max(1, run->cpus.value);
    struct portion *cpu = &add_even(parts, program->name, span_s)->of[PART_CPU];
    cpu->size = held_s > cpu_s ? held_s : cpu_s;
    cpu->used = known_real(cpu_s / cpu->size);
}

/* A shell spans the whole job, and so would take half the blame for what it started. So would the
 * row for the remainder, which therefore answers only for the CPU time that it used. */
struct parts parts_by_program(struct arena *arena, const struct run *run)
{
    struct parts parts = room_for(arena, run->program_count);
    const struct program_usage *others = NULL, *busiest = NULL;
    for (size_t i = 0; i < run->program_count; i++) {
        const struct program_usage *program = &run->programs[i];
        if (text_is(program->name, PROGRAM_OTHERS))
            others = program;
        else if (!program_only_waits(program))
            add_program(&parts, run, program);
        else if (!busiest || program->cpu_us.value > busiest->cpu_us.value)
            busiest = program;
    }
    if (!parts.count && (busiest || others))
        add_even(&parts, (busiest ? busiest : others)->name, 1);
    else if (!parts.count)
        add_even(&parts, NULL, 1);
    else if (others && others->cpu_us.value >= USEC_PER_SEC)
        add_even(&parts, others->name, 0)->of[PART_CPU] =
            (struct portion){(double)others->cpu_us.value / (double)USEC_PER_SEC, known_real(1)};
    return parts;
}

static struct hours *hours_in(struct sums *sums, enum part_resource resource)
{
    if (resource == PART_CPU)
        return &sums->waste.cpu;
    return resource == PART_GPU ? &sums->waste.gpu : &sums->waste.mem;
}

struct weights {
    double all, used, wasted, unmeasured;
};

static struct weights weights_of(const struct portion *portion)
{
    double size = portion->size, share = portion->used.value < 1 ? portion->used.value : 1;
    return portion->used.known ? (struct weights){size, size * share, size * (1 - share), 0}
                               : (struct weights){size, 0, 0, size};
}

static double fraction(double part, double whole, double otherwise)
{
    return whole > 0 ? part / whole : otherwise;
}

static maybe_real times(maybe_real amount, double factor)
{
    return (maybe_real){amount.value * factor, amount.known};
}

static void share_hours(const struct parts *parts, enum part_resource resource, struct hours whole)
{
    struct weights sum = {0};
    for (size_t i = 0; i < parts->count; i++) {
        struct weights own = weights_of(&parts->items[i].of[resource]);
        sum = (struct weights){sum.all + own.all, sum.used + own.used, sum.wasted + own.wasted,
                               sum.unmeasured + own.unmeasured};
    }
    double measured = sum.used + sum.wasted;
    double rest = whole.allocated.value - whole.used.value - whole.wasted.value;
    for (size_t i = 0; i < parts->count; i++) {
        struct weights own = weights_of(&parts->items[i].of[resource]);
        double plain = fraction(own.all, sum.all, 1 / (double)parts->count);
        double of_measured = fraction(own.used + own.wasted, measured, plain);
        struct hours *hours = hours_in(&parts->items[i].sums, resource);
        hours->used = times(whole.used, fraction(own.used, sum.used, of_measured));
        hours->wasted = times(whole.wasted, fraction(own.wasted, sum.wasted, of_measured));
        double held = hours->used.value + hours->wasted.value +
                      rest * fraction(own.unmeasured, sum.unmeasured, plain);
        hours->allocated = (maybe_real){held > 0 ? held : 0, whole.allocated.known};
    }
}

void parts_share(const struct parts *parts, const struct sums *whole)
{
    for (size_t i = 0; i < parts->count; i++)
        parts->items[i].sums = *whole;
    if (parts->count < 2)
        return;
    share_hours(parts, PART_CPU, whole->waste.cpu);
    share_hours(parts, PART_GPU, whole->waste.gpu);
    share_hours(parts, PART_MEMORY, whole->waste.mem);
    for (size_t i = 0; i < parts->count; i++) {
        struct sums *sums = &parts->items[i].sums;
        struct cost *cost = &sums->cost;
        sums->classes = (struct class_hours){0};
        double held = fraction(sums_held(sums), sums_held(whole), 1 / (double)parts->count);
        double lost = fraction(waste_cost(&sums->waste), waste_cost(&whole->waste), held);
        cost->billing_hours = times(cost->billing_hours, held);
        cost->money = times(cost->money, held);
        cost->kwh = times(cost->kwh, held);
        cost->co2_kg = times(cost->co2_kg, held);
        cost->wasted_billing_hours = times(cost->wasted_billing_hours, lost);
        cost->wasted_money = times(cost->wasted_money, lost);
        if (cost->energy_basis == ENERGY_MEASURED)
            cost->energy_basis = ENERGY_SHARE;
    }
}
