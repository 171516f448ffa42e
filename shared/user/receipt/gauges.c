/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/receipt/gauges.h"

#include <inttypes.h>

#include "shared/user/diagnose/traits.h"
#include "shared/user/receipt/profile_lines.h"
#include "shared/user/run/gpus.h"
#include "shared/user/text/human.h"

/* Less than these is not worth a word, whatever its share. */
#define NOTABLE_BYTES (16 * MIB)
#define NOTABLE_SYSTEM_US USEC_PER_SEC
#define NOTABLE_FAULTS 1000
#define NAME_COLUMNS 32

static struct inert_text name(const char *text, const struct receipt_style *style)
{
    return human_text(text, style->charset, NAME_COLUMNS);
}

static void describe_who(struct prose *who, const struct run *run,
                         const struct receipt_style *style)
{
    if (run->user)
        prose_add(who, "%s", name(run->user, style).text);
    else if (run->uid.known)
        prose_add(who, "uid %" PRId64, run->uid.value);
    if (run->account)
        prose_add(who, ", account %s", name(run->account, style).text);
}

static void describe_where(struct prose *where, const struct run *run,
                           const struct receipt_style *style)
{
    if (run->partition)
        prose_add(where, "partition %s, ", name(run->partition, style).text);
    if (run->nodes.known && (run->nodes.value > 1 || !run->node_list))
        prose_add(where, "%" PRId64 " node%s%s", run->nodes.value, human_plural(run->nodes.value),
                  run->node_list ? ": " : "");
    if (run->node_list)
        prose_add(where, "%s",
                  human_text(run->node_list, style->charset, style_fact_columns()).text);
    if (int_or(run->het_size, 1) > 1)
        prose_add(where, "%sone of %" PRId64 " components", *where->text ? "; " : "",
                  run->het_size.value);
}

/* Slurm makes a job eligible a moment after it is submitted, which is not worth a word. */
static void describe_wait(struct prose *when, const struct run *run)
{
    int64_t queue_s = int_or(run->queue_s, run->wait_s.value), held_s = run->wait_s.value - queue_s;
    if (queue_s)
        prose_add(when, ", after %s in the queue", human_duration(queue_s).text);
    else
        prose_add(when, ", with no wait in the queue");
    if (held_s > 2)
        prose_add(when, " (and %s before it was allowed to start)", human_duration(held_s).text);
}

static void describe_when(struct prose *when, const struct run *run,
                          const struct receipt_style *style)
{
    if (run->start_at.known)
        prose_add(when, "started %s", human_moment(run->start_at.value).text);
    else if (run->submit_at.known)
        prose_add(when, "submitted %s", human_moment(run->submit_at.value).text);
    if (run->start_at.known && run->wait_s.known)
        describe_wait(when, run);
    if (*when->text && int_or(run->restart, 0) > 0)
        prose_add(when, "; run %" PRId64 " of this job", run->restart.value + 1);
    if (run->phase != PHASE_ENDED && run->measured_at.known && !run->is_live)
        prose_add(when, "; these figures are %s old",
                  human_duration(max(0, style->now - run->measured_at.value)).text);
}

static void describe_path(struct prose *prose, const char *path, const struct receipt_style *style)
{
    if (path)
        prose_add(prose, "%s", human_path(path, style->charset, style_fact_columns()).text);
}

/* Outside sbatch the command is a program, which the table of programs names. */
static void describe_script(struct prose *script, const struct run *run,
                            const struct receipt_style *style)
{
    describe_path(script, run->batch ? run->command : NULL, style);
}

static void describe_log(struct prose *log, const struct run *run,
                         const struct receipt_style *style)
{
    describe_path(log, text_is(run->log_path, "/dev/null") ? NULL : run->log_path, style);
    if (run->log_is_gone)
        prose_add(log, " (gone)");
}

/* What sbatch --fit lowered. */
static void describe_fit(struct prose *fit, const struct run *run,
                         const struct receipt_style *style)
{
    (void)style;
    const struct request *request = &run->request;
    if (request->typed_mem_bytes.known && request->mem_bytes.known)
        prose_add(fit, "--%s from %s to %s", mem_form_option(request->mem_form),
                  units_slurm_size(request->typed_mem_bytes.value / MIB).text,
                  units_slurm_size(request->mem_bytes.value / MIB).text);
    if (request->typed_time_s.known && run->time_limit_s.known)
        prose_add(fit, "%s--time from %s to %s", *fit->text ? ", " : "",
                  request->typed_time_s.value == TIME_UNLIMITED
                      ? "UNLIMITED"
                      : units_slurm_duration(request->typed_time_s.value).text,
                  units_slurm_duration(run->time_limit_s.value).text);
    if (*fit->text && run_went_wrong(run))
        prose_add(fit, "; --fit lowers nothing more until this job has succeeded");
}

/* A fact that is left with no words is not shown. */
static const struct {
    const char *label;
    void (*describe)(struct prose *prose, const struct run *run, const struct receipt_style *style);
    enum gauge_rank rank;
} fact_rules[] = {
    {"Who", describe_who, RANK_WHO},    {"Where", describe_where, RANK_WHERE},
    {"When", describe_when, RANK_WHEN}, {"Script", describe_script, RANK_SCRIPT},
    {"Log", describe_log, RANK_LOG},    {"Fitted", describe_fit, RANK_ALWAYS_SHOWN},
};

_Static_assert(COUNT_OF(fact_rules) <= GAUGES_MAX, "raise GAUGES_MAX");

void facts_of(struct gauges *facts, const struct run *run, const struct receipt_style *style)
{
    facts->count = 0;
    for (size_t i = 0; i < COUNT_OF(fact_rules); i++) {
        struct gauge *fact = &facts->items[facts->count];
        *fact = (struct gauge){.label = fact_rules[i].label, .rank = fact_rules[i].rank};
        fact_rules[i].describe(&fact->prose, run, style);
        facts->count += *fact->prose.text != '\0';
    }
}

static void describe_money(struct prose *prose, const struct cost *cost, const struct price *price)
{
    prose_add(prose, "%s", cost_money_text(cost->money.value, price).text);
    if (cost->wasted_money.value >= COST_SMALLEST_MONEY)
        prose_add(prose, ", about %s unused",
                  cost_money_text(cost->wasted_money.value, price).text);
}

/* Without a price, billing units are news only where they are not simply the CPUs. */
static void describe_bill(struct prose *prose, const struct run *run, const struct cost *cost,
                          const struct price *price)
{
    if (cost->money.known)
        describe_money(prose, cost, price);
    else if (cost->billing_hours.known && run->billing.value != run->cpus.value)
        prose_add(prose, "%s billing-hours", human_amount(cost->billing_hours.value).text);
}

static void describe_energy(struct prose *prose, const struct cost *cost, bool is_only_of_gpus)
{
    prose_add(prose, "%s%s%s", *prose->text ? "; " : "",
              cost->energy_basis == ENERGY_PARTIAL ? "at least " : "",
              cost_energy_text(cost->kwh.value).text);
    if (cost->energy_basis == ENERGY_SHARE)
        prose_add(prose, " (a share)");
    else if (is_only_of_gpus)
        prose_add(prose, " (GPUs)");
    if (cost->co2_kg.known)
        prose_add(prose, ", %s CO2", cost_co2_text(cost->co2_kg.value).text);
}

const char *cost_line_describe(struct prose *line, const struct run *run,
                               const struct policy *policy)
{
    struct cost cost = cost_of(run, policy);
    describe_bill(line, run, &cost, &policy->price);
    const char *label = *line->text ? "Cost" : "Energy";
    /* The line on GPUs already has their energy. */
    bool has_host = energy_of(run).host_mj.known;
    if (has_host || cost.co2_kg.known)
        describe_energy(line, &cost, !has_host);
    return label;
}

const char *cost_line_describe_total(struct prose *line, const struct cost *total,
                                     const struct price *price)
{
    if (total->money.known)
        describe_money(line, total, price);
    if (total->kwh.known)
        describe_energy(line, total, false);
    return total->money.known ? "Cost" : "Energy";
}

static const char *at_least(const struct run *run)
{
    for (size_t i = 0; i < run->per_node_count; i++)
        if (run->per_node[i].usage.gap != GAP_NONE)
            return "at least ";
    return "";
}

static const char *unmeasured(const struct run *run)
{
    if (run_never_started(run))
        return " requested";
    return run->phase == PHASE_RUNNING && run->per_node_count && !run->approximate
               ? "; use not measured yet"
               : "; use not measured";
}

static void describe_time(struct gauge *gauge, const struct run *run)
{
    struct short_text limit = human_duration(run->time_limit_s.value);
    if (run_never_started(run) || !run->elapsed_s.known) {
        prose_add(&gauge->prose, "%s%s", run->time_limit_s.known ? limit.text : "no limit",
                  unmeasured(run));
    } else if (int_or(run->time_limit_s, 0) > 0) {
        gauge->ratio = run->time_efficiency;
        prose_add(&gauge->prose, "%s of %s", human_duration(run->elapsed_s.value).text, limit.text);
    } else {
        prose_add(&gauge->prose, "%s%s", human_duration(run->elapsed_s.value).text,
                  run->cpus.known ? ", with no limit" : "");
    }
}

static void describe_cpu(struct gauge *gauge, const struct run *run)
{
    gauge->ratio = run->cpu_efficiency;
    if (run->cpu_us.known)
        prose_add(&gauge->prose, "%s%s of CPU time%s", at_least(run),
                  human_cpu_time(run->cpu_us.value).text, run->cpus.known ? " on " : "");
    if (run->cpus.known)
        prose_add(&gauge->prose, "%" PRId64 " CPU%s", run->cpus.value,
                  human_plural(run->cpus.value));
    if (!run->cpu_us.known) {
        prose_add(&gauge->prose, "%s", run->cpus.known ? unmeasured(run) : "not measured");
        return;
    }
    /* A profile has the kernel among its classes. */
    if (!run->cpu_compute_efficiency.known &&
        run->cpu_system_us.value > max(NOTABLE_SYSTEM_US, run->cpu_us.value / 5))
        prose_add(&gauge->prose, ", %s of it in the kernel",
                  human_cpu_time(run->cpu_system_us.value).text);
    if (trait_threads(run) > 1)
        prose_add(&gauge->prose, " (hyperthreads: %s fills every core)",
                  human_percent(1 / (double)trait_threads(run)).text);
}

static void describe_computing(struct gauge *gauge, const struct run *run)
{
    gauge->ratio = run->cpu_compute_efficiency;
    profile_describe_computing(&gauge->prose, run);
}

static void describe_classes(struct gauge *gauge, const struct run *run)
{
    profile_describe_classes(&gauge->prose, run, style_fact_columns());
}

static void describe_functions(struct gauge *gauge, const struct run *run)
{
    profile_describe_functions(&gauge->prose, run, style_fact_columns());
}

static void describe_waits(struct gauge *gauge, const struct run *run)
{
    profile_describe_waits(&gauge->prose, run, style_fact_columns());
}

static void describe_memory(struct gauge *gauge, const struct run *run)
{
    struct prose *prose = &gauge->prose;
    struct short_text limit = human_size(run->mem_alloc_bytes.value);
    if (!run->mem_peak_bytes.known) {
        prose_add(prose, "%s%s", run->mem_alloc_bytes.known ? limit.text : "no stated limit",
                  unmeasured(run));
        return;
    }
    gauge->ratio = run->mem_efficiency;
    if (run->approximate && gauge->ratio.value >= 1) {
        prose_add(prose, "about %s, at its limit of %s", human_size(run->mem_peak_bytes.value).text,
                  limit.text);
        return;
    }
    prose_add(prose, "%s", at_least(run));
    if (run->per_node_count > 1 && gauge->ratio.known) {
        const struct node_usage *node = &run->fullest->usage;
        prose_add(prose, "%s of %s on %s, the fullest node; %s in all",
                  human_size(node->mem_peak_bytes.value).text,
                  human_size(run_node_limit(run, node).value).text,
                  human_text(node->node, CHARSET_ASCII, 30).text,
                  human_size(run->mem_peak_bytes.value).text);
    } else {
        prose_add(prose, "%s%s", run->approximate ? "about " : "",
                  human_size(run->mem_peak_bytes.value).text);
        maybe_int held =
            run->fullest ? run_node_limit(run, &run->fullest->usage) : run->mem_alloc_bytes;
        if (held.known)
            prose_add(prose, " of %s", human_size(held.value).text);
    }
    int64_t cache = run->mem_peak_with_cache_bytes.value - run->mem_peak_bytes.value;
    if (cache > max(NOTABLE_BYTES, run->mem_peak_bytes.value / 10))
        prose_add(prose, " (%s with file cache)",
                  human_size(run->mem_peak_with_cache_bytes.value).text);
}

/* Nearly all of most jobs' memory is heap, and then there is nothing to say. */
static void describe_memory_kinds(struct gauge *gauge, const struct run *run)
{
    const struct {
        const char *name;
        maybe_int bytes;
    } parts[] = {{"heap", run->mem_heap_bytes},
                 {"shared or tmpfs", run->mem_shared_bytes},
                 {"kernel", run->mem_kernel_bytes}};
    int64_t notable = max(NOTABLE_BYTES, run->mem_peak_bytes.value / 5);
    bool is_mixed = run->mem_shared_bytes.value > notable || run->mem_kernel_bytes.value > notable;
    for (size_t i = 0; is_mixed && i < COUNT_OF(parts); i++)
        if (parts[i].bytes.value >= MIB)
            prose_add(&gauge->prose, "%s%s %s", *gauge->prose.text ? ", " : "",
                      human_size(parts[i].bytes.value).text, parts[i].name);
    /* Every program maps a few libraries. */
    if (run->mem_mapped_bytes.value > max(4 * NOTABLE_BYTES, notable))
        prose_add(&gauge->prose, "%s%s of mapped files besides", is_mixed ? "; " : "",
                  human_size(run->mem_mapped_bytes.value).text);
}

static void describe_gpus(struct gauge *gauge, const struct run *run)
{
    if (int_or(run->gpus, 0) <= 0) {
        prose_add(&gauge->prose, "%s", run->request.gpus.known ? "none requested" : "");
        return;
    }
    const struct gpu_usage *first = NULL;
    maybe_int peak = UNKNOWN_INT;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        first = first || !node->gpu_count ? first : node->gpus;
        for (size_t j = 0; j < node->gpu_count; j++)
            peak = maybe_max(peak, node->gpus[j].mem_peak_bytes);
    }
    const char *model = first && *first->model ? first->model : run->request.gpu_type;
    int64_t count = run->gpus.value;
    gauge->ratio = run->gpu_utilisation;
    if (model)
        prose_add(&gauge->prose, "%" PRId64 " x %s", count,
                  human_text(model, CHARSET_ASCII, 40).text);
    else
        prose_add(&gauge->prose, "%" PRId64 " GPU%s", count, human_plural(count));
    if (peak.known)
        prose_add(&gauge->prose, ", memory up to %s", human_size(peak.value).text);
    else if (first && int_or(first->host_memory, 0))
        prose_add(&gauge->prose, ", memory shared with the host");
    if (run->gpu_energy_mj.known)
        prose_add(&gauge->prose, ", %s", human_energy(run->gpu_energy_mj.value).text);
    if (first && first->sharing != GPU_WHOLE)
        prose_add(&gauge->prose, first->sharing == GPU_MIG
                                     ? "; a MIG slice has no figures for utilisation or energy"
                                     : "; shared with other jobs, so its use is not this job's");
    else if (!gauge->ratio.known)
        prose_add(&gauge->prose, "%s", unmeasured(run));
    else if (run->gpu_short_watch_s.known)
        prose_add(&gauge->prose, "; watched for only %s",
                  human_duration(run->gpu_short_watch_s.value).text);
}

static void add_share(struct prose *prose, const char *name, maybe_real share)
{
    if (share.known)
        prose_add(prose, "%s%s %s", *prose->text ? ", " : "", name,
                  human_percent(share.value).text);
}

static void describe_gpu_work(struct gauge *gauge, const struct run *run)
{
    if (run->gpu_utilisation.known && run->gpu_utilisation.value <= 0)
        return;
    maybe_real power = RUN_GPU_MEAN(run, power_permille);
    add_share(&gauge->prose, "SMs", RUN_GPU_MEAN(run, sm_permille));
    add_share(&gauge->prose, "tensor", RUN_GPU_MEAN(run, tensor_permille));
    add_share(&gauge->prose, "bandwidth", RUN_GPU_MEAN(run, bandwidth_permille));
    add_share(&gauge->prose, "power", power);
    prose_add(&gauge->prose, "%s", power.known ? " of its limit" : "");
}

static void describe_io(struct gauge *gauge, const struct run *run)
{
    if (!run->read_bytes.known || !run->write_bytes.known)
        return;
    prose_add(&gauge->prose, "read %s, wrote %s", human_size(run->read_bytes.value).text,
              human_size(run->write_bytes.value).text);
    /* The kernel counts every read and write, and tells only which writes went to storage. */
    int64_t written = run->write_bytes.value, stored = run->stored_bytes.value;
    if (run->stored_bytes.known && max(written, stored) > NOTABLE_BYTES)
        prose_add(&gauge->prose, " (%s %s)", human_size(stored).text,
                  stored < written / 2 ? "to files; the rest may be pipes" : "to files");
    if (run->major_faults.value > NOTABLE_FAULTS)
        prose_add(&gauge->prose, ", %s major faults", human_count(run->major_faults.value).text);
}

/* A gauge that is left with no words is not shown. */
static const struct {
    const char *label;
    void (*describe)(struct gauge *gauge, const struct run *run);
    enum gauge_rank rank;
    bool is_of_the_profile;
} rules[] = {
    {"Time", describe_time, RANK_ALWAYS_SHOWN, false},
    {"CPU", describe_cpu, RANK_ALWAYS_SHOWN, false},
    {"Compute", describe_computing, RANK_COMPUTING, false},
    {"Spent", describe_classes, RANK_CLASSES, true},
    {"Hottest", describe_functions, RANK_FUNCTIONS, true},
    {"Waited", describe_waits, RANK_WAITS, true},
    {"Memory", describe_memory, RANK_ALWAYS_SHOWN, false},
    {"Held as", describe_memory_kinds, RANK_MEMORY_KINDS, false},
    {"GPU", describe_gpus, RANK_ALWAYS_SHOWN, false},
    {"GPU use", describe_gpu_work, RANK_GPU_WORK, false},
    {"I/O", describe_io, RANK_IO, false},
};

_Static_assert(COUNT_OF(rules) < GAUGES_MAX, "raise GAUGES_MAX");

void gauges_of(struct gauges *gauges, const struct run *run, const struct policy *policy)
{
    gauges->count = 0;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        struct gauge *gauge = &gauges->items[gauges->count];
        *gauge = (struct gauge){.label = rules[i].label,
                                .rank = rules[i].rank,
                                .is_of_the_profile = rules[i].is_of_the_profile};
        rules[i].describe(gauge, run);
        gauges->count += *gauge->prose.text != '\0';
    }
    struct gauge *last = &gauges->items[gauges->count];
    *last = (struct gauge){0};
    last->label = cost_line_describe(&last->prose, run, policy);
    gauges->count += *last->prose.text != '\0';
}
