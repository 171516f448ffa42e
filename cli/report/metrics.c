/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/metrics.h"

#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/env/site.h"
#include "cli/read/spool_state.h"
#include "cli/report/coverage.h"
#include "cli/report/suspects.h"
#include "cli/report/tally.h"
#include "shared/core/capture/cause.h"
#include "shared/user/text/prose.h"

#define MAX_GROUPS 4096
#define MAX_SERIES 64
#define LABEL_COLUMNS 64
#define HOUR 3600.0

/* How well the plugin saw the runs. */
struct health {
    maybe_int newest_at;
    int64_t running;
    int64_t silent;
    int64_t unanswered;
    int64_t lost;
    int64_t missing_nodes;
    int64_t gaps[GAP_COUNT]; /* in nodes' reports */
};

struct metrics {
    struct tally places; /* `key.name` is the partition, and `key.user` the cluster */
    struct tally causes;
    struct tally gpus;
    struct placements placements;
    struct health health;
};

static bool identify_place(struct group_key *key, struct arena *arena, const struct run *run)
{
    (void)arena;
    *key = (struct group_key){.name = run->partition, .user = run->cluster};
    return true;
}

static void add_health(struct health *health, const struct run *run)
{
    health->newest_at = maybe_max(health->newest_at, maybe_max(run->measured_at, run->start_at));
    health->running += run->phase == PHASE_RUNNING;
    health->silent += run->phase == PHASE_SILENT;
    health->unanswered += run->ending == ENDING_UNANSWERED;
    health->lost += run->ending == ENDING_LOST;
    health->missing_nodes += run->phase == PHASE_ENDED && run->missing_count;
    for (size_t i = 0; i < run->per_node_count; i++)
        health->gaps[run->per_node[i].usage.gap]++;
}

static void add_run(void *context, const struct run *run, size_t order)
{
    (void)order;
    struct metrics *metrics = context;
    struct sums sums = sums_of(run, &site()->settings.policy);
    tally_add(&metrics->places, run, &sums);
    tally_add(&metrics->causes, run, &sums);
    tally_add(&metrics->gpus, run, &sums);
    placements_add(&metrics->placements, run);
    add_health(&metrics->health, run);
}

static void describe(const char *name, const char *help)
{
    printf("# HELP sreceipt_%s %s\n# TYPE sreceipt_%s gauge\n", name, help, name);
}

static void print_sample(const char *name, const char *labels, double value)
{
    printf("sreceipt_%s%s%s%s %.15g\n", name, *labels ? "{" : "", labels, *labels ? "}" : "",
           value);
}

static void print_gauge(const char *name, const char *help, int64_t value)
{
    describe(name, help);
    print_sample(name, "", (double)value);
}

static void add_label(struct prose *labels, const char *name, const char *value)
{
    struct inert_text inert = human_text(value ? value : "", CHARSET_ASCII, LABEL_COLUMNS);
    prose_add(labels, "%s%s=\"", *labels->text ? "," : "", name);
    for (const char *at = inert.text; *at; at++)
        prose_add(labels, "%s%c", strchr("\\\"", *at) ? "\\" : "", *at);
    prose_add(labels, "\"");
}

static void print_labelled(const char *name, const char *label, const char *word, int64_t value)
{
    struct prose labels = {""};
    add_label(&labels, label, word);
    print_sample(name, labels.text, (double)value);
}

struct samples {
    size_t count;
    struct {
        struct prose labels;
        struct sums sums;
    } items[MAX_SERIES + 1];
};

/* Names can be equal once they are cut, and a file with two series of one name is refused whole. */
static struct samples *series_of(struct tally *tally, const char *user_label,
                                 const char *name_label)
{
    struct samples *series = must(calloc(1, sizeof *series));
    tally_sort_fairly(tally, MAX_SERIES);
    for (size_t i = 0; i < tally->count; i++) {
        struct group_key key = i < MAX_SERIES
                                   ? tally->groups[i]->key
                                   : (struct group_key){.name = TALLY_OTHERS, .user = TALLY_OTHERS};
        struct prose labels = {""};
        if (user_label)
            add_label(&labels, user_label, key.user);
        add_label(&labels, name_label, key.name);
        size_t place = 0;
        while (place < series->count && !text_is(series->items[place].labels.text, labels.text))
            place++;
        series->count += place == series->count;
        series->items[place].labels = labels;
        sums_add(&series->items[place].sums, &tally->groups[i]->sums);
    }
    return series;
}

struct metric {
    const char *name, *help;
    enum sum sum;
    double factor; /* to Prometheus's units */
};

static const struct metric of_places[] = {
    {"runs", "Runs that ended, or were last seen, in the period.", SUM_RUNS, 1},
    {"failed_runs", "Those of them that failed.", SUM_FAILED, 1},
    {"cpu_held_seconds", "CPU time that they held.", SUM_CPU_HOURS, HOUR},
    {"cpu_wasted_seconds", "CPU time that they were measured not to use.", SUM_CPU_LOST, HOUR},
    {"cpu_used_ratio", "The share used of the CPU time that was measured.", SUM_CPU_USED, 1},
    {"cpu_compute_ratio", "That without MPI and threading, of the runs that have a profile.",
     SUM_CPU_COMPUTE, 1},
    {"gpu_held_seconds", "GPU time that they held.", SUM_GPU_HOURS, HOUR},
    {"gpu_wasted_seconds", "GPU time that they were measured not to use.", SUM_GPU_LOST, HOUR},
    {"gpu_used_ratio", "The share used of the GPU time that was measured.", SUM_GPU_USED, 1},
    {"memory_held_byte_seconds", "Memory that they held.", SUM_GIB_HOURS, (HOUR * GIB)},
    {"memory_wasted_byte_seconds", "Memory above their peaks.", SUM_GIB_LOST, (HOUR * GIB)},
    {"memory_used_ratio", "The share used of the memory that was measured.", SUM_GIB_USED, 1},
    {"cost", "Their cost, in the site's currency.", SUM_COST, 1},
    {"wasted_cost", "The part of it that paid for what was not used.", SUM_COST_LOST, 1},
    {"energy_joules", "The energy that was measured.", SUM_KWH, (1000 * HOUR)},
    {"co2_grams", "The CO2 of that energy.", SUM_CO2, 1000},
    {"mean_wait_seconds", "Their mean wait in the queue.", SUM_MEAN_WAIT, 1},
    {"longest_wait_seconds", "Their longest wait in the queue.", SUM_LONGEST_WAIT, 1},
};

static const struct metric of_gpus[] = {
    {"gpu_model_held_seconds", "GPU time held, by model.", SUM_GPU_HOURS, HOUR},
    {"gpu_model_wasted_seconds", "GPU time not used, by model.", SUM_GPU_LOST, HOUR},
};

/* What is unknown has no sample. */
static void print_series(const struct samples *series, const struct metric metrics[], size_t count)
{
    for (const struct metric *metric = metrics; metric < metrics + count; metric++) {
        size_t printed = 0;
        for (size_t i = 0; i < series->count; i++) {
            struct cell cell = sums_cell(&series->items[i].sums, metric->sum);
            if (!cell_is_known(&cell))
                continue;
            if (!printed++)
                describe(metric->name, metric->help);
            print_sample(metric->name, series->items[i].labels.text,
                         metric->factor *
                             (cell.real.known ? cell.real.value : (double)cell.whole.value));
        }
    }
}

static void print_classes(const struct samples *series)
{
    describe("cpu_class_seconds", "CPU time that they used, by where it went.");
    for (size_t i = 0; i < series->count; i++)
        for (enum cpu_class each = 0; each < CLASS_COUNT; each++) {
            const struct sums *sums = &series->items[i].sums;
            maybe_real hours = class_hours_in(&sums->classes, &sums->waste.cpu, each);
            struct prose labels = series->items[i].labels;
            add_label(&labels, "class", class_words[each]);
            if (hours.known)
                print_sample("cpu_class_seconds", labels.text, HOUR * hours.value);
        }
}

static void print_causes(const struct tally *causes)
{
    describe("failures", "Failed runs, by cause.");
    for (enum cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++) {
        const struct group *group =
            tally_find(causes, (struct group_key){.name = cause_words[cause]});
        print_labelled("failures", "cause", cause_words[cause], group ? group->sums.runs : 0);
    }
}

static void print_suspects(struct suspects suspects)
{
    describe("suspect_nodes", "Nodes on which several users' runs go wrong, by the symptom.");
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        int64_t count = 0;
        for (size_t i = 0; i < suspects.count; i++)
            count += suspects.items[i].symptom == symptom;
        print_labelled("suspect_nodes", "symptom", symptom_words[symptom], count);
    }
}

static void print_health(const struct health *health)
{
    if (health->newest_at.known)
        print_gauge("last_capture_timestamp_seconds", "When the newest capture was made.",
                    health->newest_at.value);
    print_gauge("running_runs", "Runs that have not ended.", health->running);
    describe("incomplete_runs", "Runs that the plugin did not see whole, by what is missing.");
    print_labelled("incomplete_runs", "reason", "silent", health->silent);
    print_labelled("incomplete_runs", "reason", "ending-unanswered", health->unanswered);
    print_labelled("incomplete_runs", "reason", "ending-lost", health->lost);
    print_labelled("incomplete_runs", "reason", "missing-nodes", health->missing_nodes);
    describe("gaps", "Reports of nodes whose figures are lower bounds, by the reason.");
    for (enum gap gap = GAP_NONE + 1; gap < GAP_COUNT; gap++)
        print_labelled("gaps", "reason", gap_words[gap], health->gaps[gap]);
}

static void print_spool(struct spool_state spool, time_t now)
{
    describe("spool_captures", "Captures of this host that are not in the store, by the reason.");
    print_labelled("spool_captures", "state", "waiting", spool.waiting);
    print_labelled("spool_captures", "state", "dropped", spool.dropped);
    print_labelled("spool_captures", "state", "lost", spool.lost);
    print_labelled("spool_captures", "state", "torn", spool.torn);
    print_gauge("spool_oldest_waiting_seconds", "How long a capture has waited for the store.",
                spool.waiting ? now - spool.oldest_waiting_at : 0);
    print_gauge("spool_unanswered_endings",
                "Endings that the controller has yet to tell this host.", spool.unanswered);
}

static void print_metrics(struct metrics *metrics, const struct query *query,
                          const struct spool_state *spool, bool is_whole)
{
    time_t now = time(NULL);
    struct samples *places = series_of(&metrics->places, "cluster", "partition");
    struct samples *gpus = series_of(&metrics->gpus, NULL, "model");
    print_series(places, of_places, COUNT_OF(of_places));
    print_classes(places);
    print_series(gpus, of_gpus, COUNT_OF(of_gpus));
    free(places);
    free(gpus);
    print_causes(&metrics->causes);
    print_suspects(suspects_among(&metrics->placements));
    print_health(&metrics->health);
    if (spool)
        print_spool(*spool, now);
    print_gauge("report_success", "1 if every capture could be read.", is_whole);
    print_gauge("report_left_out", "Files and runs that are unreadable or impossible.",
                (int64_t)query->scan.left_out);
    print_gauge("report_closed_users", "Users whose captures the report may not read.",
                (int64_t)query->scan.users_closed);
    print_gauge("report_timestamp_seconds", "When this report was made.", now);
    if (query->period.since.known)
        print_gauge("report_period_seconds", "The length of the period that it covers.",
                    int_or(query->period.until, now) - query->period.since.value);
    coverage_warn(query, metrics->places.count > 0);
}

bool metrics_report(struct query *query)
{
    static const struct grouping places = {.identify = identify_place, .order = ORDER_MOST_HELD};
    /* These outlast a new start, by when root has been given up. */
    static struct spool_state spool;
    static bool has_spool;
    has_spool = has_spool || (site()->line_count &&
                              spool_state_of_host(&spool, site()->settings.spool, time(NULL)));
    struct metrics metrics = {.places = tally_of(&places, MAX_GROUPS),
                              .causes = tally_of(grouping_named("cause"), 0),
                              .gpus = tally_of(grouping_named("gpu"), MAX_GROUPS)};
    query->visit = add_run;
    bool is_whole = query_run(query, &metrics);
    if (!query->scan.was_overtaken)
        print_metrics(&metrics, query, has_spool ? &spool : NULL, is_whole);
    tally_free(&metrics.places);
    tally_free(&metrics.causes);
    tally_free(&metrics.gpus);
    placements_free(&metrics.placements);
    return is_whole;
}
