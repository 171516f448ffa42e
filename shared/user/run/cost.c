/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/run/cost.h"

#include "shared/core/util/base.h"
#include "shared/user/text/human.h"

#define SECONDS_PER_HOUR 3600.0
#define MILLIJOULES_PER_KWH 3.6e9
#define GRAMS_PER_KG 1000.0
#define KG_PER_TONNE 1000.0
/* A node starts to watch a moment after the run starts. */
#define STARTUP_S 3
#define COVERED_TENTHS 9

static void add_known(maybe_real *total, maybe_real part)
{
    if (part.known)
        *total = known_real(total->value + part.value);
}

/* `share` is the part of `covered` that was used. A job can use more than it was given. */
static void split(struct hours *hours, double covered, maybe_real share)
{
    if (!share.known)
        return;
    double used = share.value < 1 ? covered * share.value : covered;
    hours->used = known_real(used);
    hours->wasted = known_real(covered - used);
}

/* In hours of `unit`. `released` is in seconds of single ones. */
static maybe_real held_hours(const struct run *run, maybe_int amount, double released, int64_t unit)
{
    double held = (double)amount.value * (double)run->elapsed_s.value - released;
    return amount.known ? known_real((held > 0 ? held : 0) / 3600 / (double)unit) : UNKNOWN_REAL;
}

struct waste waste_of(const struct run *run)
{
    struct waste waste = {0};
    if (run->phase == PHASE_PENDING || !run->elapsed_s.known)
        return waste;
    const struct released *released = &run->released;
    waste.cpu.allocated = held_hours(run, run->cpus, released->cpu_s, 1);
    waste.gpu.allocated = held_hours(run, run->gpus, released->gpu_s, 1);
    waste.mem.allocated = held_hours(run, run->mem_alloc_bytes, released->mem_byte_s, GIB);

    split(&waste.cpu, run->cpu_covered_s.value / 3600, run->cpu_efficiency);
    split(&waste.mem, held_hours(run, run->mem_covered_bytes, released->mem_byte_s, GIB).value,
          run->mem_total_efficiency);
    bool has_no_gpus = run->gpus.known && run->gpus.value == 0;
    split(&waste.gpu, run->gpu_covered_s.value / 3600,
          has_no_gpus && !run->gpu_utilisation.known ? known_real(0) : run->gpu_utilisation);
    return waste;
}

static void add_hours(struct hours *total, const struct hours *part)
{
    add_known(&total->allocated, part->allocated);
    add_known(&total->used, part->used);
    add_known(&total->wasted, part->wasted);
}

void waste_add(struct waste *total, const struct waste *part)
{
    add_hours(&total->cpu, &part->cpu);
    add_hours(&total->gpu, &part->gpu);
    add_hours(&total->mem, &part->mem);
}

double waste_cost(const struct waste *waste)
{
    return waste->cpu.wasted.value + waste->gpu.wasted.value * WASTE_GPU_WEIGHT +
           waste->mem.wasted.value * WASTE_GIB_WEIGHT;
}

maybe_real hours_efficiency(const struct hours *hours)
{
    double measured = hours->used.value + hours->wasted.value;
    return hours->used.known && measured > 0 ? known_real(hours->used.value / measured)
                                             : UNKNOWN_REAL;
}

/* While a job is suspended, its node works for another. */
static bool was_suspended(const struct run *run)
{
    return run_suspended_s(run) ||
           (run->start_at.known && run->end_at.known && run->elapsed_s.known &&
            run->end_at.value - run->start_at.value > run->elapsed_s.value + STARTUP_S);
}

static bool had_to_itself(const struct run *run, const struct node_usage *node)
{
    bool had_all_cpus = node->cpus.known && node->cpus.value == int_or(node->energy.node_cpus, -1);
    return (run->request.whole_node || had_all_cpus) && !run->request.shares_cpus &&
           !was_suspended(run);
}

static bool covers_the_run(const struct run *run, const struct run_node *node)
{
    int64_t due_s = run->phase == PHASE_ENDED ? int_or(run->elapsed_s, 0) : node->covered_s;
    return int_or(node->usage.energy.watched_s, 0) >= (due_s - STARTUP_S) / 10 * COVERED_TENTHS;
}

static void lower_to(struct energy *energy, enum energy_basis basis)
{
    if (basis > energy->basis)
        energy->basis = basis;
}

/* A capture can be edited, so a sum may be too large to be true. It then stays at the limit. */
static void add_part(maybe_int *sum, maybe_int part)
{
    *sum = maybe_add(*sum, part);
    sum->value = min(sum->value, UNITS_MAX);
}

static void add_host(struct energy *energy, const struct run *run, const struct run_node *node)
{
    bool is_whole = had_to_itself(run, &node->usage);
    maybe_int used = is_whole ? node->usage.energy.node_mj : node->usage.energy.share_mj;
    add_part(&energy->host_mj, used);
    add_part(&energy->total_mj, used);
    bool lacks_cpu_time = !is_whole && node->usage.gap != GAP_NONE;
    if (!used.known || lacks_cpu_time || !covers_the_run(run, node))
        lower_to(energy, ENERGY_PARTIAL);
    else if (!is_whole)
        lower_to(energy, ENERGY_SHARE);
}

struct energy energy_of(const struct run *run)
{
    struct energy energy = {.basis = ENERGY_MEASURED};
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        add_host(&energy, run, &run->per_node[i]);
        for (size_t j = 0; j < node->gpu_count; j++)
            add_part(&energy.total_mj, node->gpus[j].energy_mj);
    }
    bool lacks_a_gpu = int_or(run->gpus, 0) > 0 && !run->gpu_energy_mj.known;
    if (run->missing_count || lacks_a_gpu || run->gpu_short_watch_s.known)
        lower_to(&energy, ENERGY_PARTIAL);
    return energy.total_mj.known ? energy : (struct energy){0};
}

const char *energy_basis_name(enum energy_basis basis)
{
    static const char *const names[] = {
        [ENERGY_MEASURED] = "measured", [ENERGY_SHARE] = "share", [ENERGY_PARTIAL] = "partial"};
    return names[basis];
}

static maybe_real product(maybe_real a, maybe_real b)
{
    return a.known && b.known ? known_real(a.value * b.value) : UNKNOWN_REAL;
}

static maybe_real quotient(maybe_real dividend, double divisor)
{
    return dividend.known && divisor > 0 ? known_real(dividend.value / divisor) : UNKNOWN_REAL;
}

static maybe_real real_of(maybe_int number)
{
    return number.known ? known_real((double)number.value) : UNKNOWN_REAL;
}

/* The part of the bill that paid for what was not used. Where a site sets no weights, Slurm bills
 * the CPUs alone. Its weights are not in a job's record, so elsewhere ours stand in for them. */
static maybe_real wasted_share(const struct run *run)
{
    struct waste waste = waste_of(run);
    if (run->cpus.known && run->billing.value == run->cpus.value)
        return quotient(waste.cpu.wasted, waste.cpu.allocated.value);
    bool gpus_are_measured = waste.gpu.wasted.known && waste.gpu.allocated.value > 0;
    if (!waste.cpu.wasted.known && !waste.mem.wasted.known && !gpus_are_measured)
        return UNKNOWN_REAL;
    struct waste if_unused = {.cpu.wasted = waste.cpu.allocated,
                              .gpu.wasted = waste.gpu.allocated,
                              .mem.wasted = waste.mem.allocated};
    maybe_real share = quotient(known_real(waste_cost(&waste)), waste_cost(&if_unused));
    return share.value > 1 ? known_real(1) : share;
}

struct cost cost_of(const struct run *run, const struct policy *policy)
{
    struct cost cost = {0};
    if (run->phase == PHASE_PENDING || !run->start_at.known)
        return cost;
    /* A job that gave up nodes is billed for the share of its CPUs that it held at each moment. */
    maybe_real seconds = real_of(run->elapsed_s);
    if (int_or(run->cpus, 0) > 0)
        seconds.value -= run->released.cpu_s / (double)run->cpus.value;
    maybe_real hours = quotient(seconds, SECONDS_PER_HOUR);
    cost.billing_hours = product(real_of(run->billing), hours);
    cost.wasted_billing_hours = product(cost.billing_hours, wasted_share(run));
    cost.money = product(cost.billing_hours, policy->price.amount);
    cost.wasted_money = product(cost.wasted_billing_hours, policy->price.amount);

    struct energy energy = energy_of(run);
    cost.energy_basis = energy.basis;
    cost.kwh = quotient(real_of(energy.total_mj), MILLIJOULES_PER_KWH);
    cost.co2_kg = quotient(product(cost.kwh, policy->co2_g_per_kwh), GRAMS_PER_KG);
    return cost;
}

static bool lacks_energy(const struct cost *cost)
{
    return !cost->kwh.known && cost->billing_hours.value > 0;
}

void cost_add(struct cost *total, const struct cost *part)
{
    if ((total->kwh.known && lacks_energy(part)) || (part->kwh.known && lacks_energy(total)))
        total->energy_basis = ENERGY_PARTIAL;
    else if (part->energy_basis > total->energy_basis)
        total->energy_basis = part->energy_basis;
    add_known(&total->billing_hours, part->billing_hours);
    add_known(&total->wasted_billing_hours, part->wasted_billing_hours);
    add_known(&total->money, part->money);
    add_known(&total->wasted_money, part->wasted_money);
    add_known(&total->kwh, part->kwh);
    add_known(&total->co2_kg, part->co2_kg);
}

struct short_text cost_money_text(double money, const struct price *price)
{
    struct short_text amount = human_money(money), result;
    const char *digits = after_prefix(amount.text, "<");
    snprintf(result.text, sizeof result.text, "%s%s%.22s%s%s", digits ? "<" : "", price->prefix,
             digits ? digits : amount.text, *price->suffix ? " " : "", price->suffix);
    return result;
}

struct short_text cost_energy_text(double kwh)
{
    double millijoules = kwh * MILLIJOULES_PER_KWH + 0.5;
    return human_energy(millijoules < (double)INT64_MAX ? (int64_t)millijoules : INT64_MAX);
}

struct short_text cost_co2_text(double kg)
{
    struct short_text result;
    if (kg < 1)
        snprintf(result.text, sizeof result.text, "%.24s g", human_amount(kg * GRAMS_PER_KG).text);
    else if (kg < KG_PER_TONNE)
        snprintf(result.text, sizeof result.text, "%.24s kg", human_amount(kg).text);
    else
        snprintf(result.text, sizeof result.text, "%.24s t", human_amount(kg / KG_PER_TONNE).text);
    return result;
}
