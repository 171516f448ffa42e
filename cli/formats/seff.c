/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A run with the labels and units of Slurm's seff, for scripts that read those. */
#include <inttypes.h>

#include "cli/env/terminal.h"
#include "cli/formats/formats.h"

static struct inert_text inert(const char *text)
{
    return human_text(text, terminal_charset_for(text), 100);
}

/* Its units count in 1024s, and are labelled as if they did not. */
static struct short_text size(int64_t bytes)
{
    const char *unit = bytes ? "KMGTPE" : "M";
    double amount = (double)bytes / 1024;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    struct short_text words;
    snprintf(words.text, sizeof words.text, "%.2f %cB", amount, *unit);
    return words;
}

static void print_cpu(const struct run *run)
{
    int64_t held_s = 0;
    bool fits = !__builtin_mul_overflow(run->cpus.value, run->elapsed_s.value, &held_s);
    if (fits && run->cpu_efficiency.known && run->cpu_covered_s.value < (double)held_s)
        held_s = (int64_t)(run->cpu_covered_s.value + 0.5);
    struct short_text held = units_slurm_duration(fits ? held_s : 0);
    int64_t used_s = (run->cpu_us.value + USEC_PER_SEC / 2) / USEC_PER_SEC;
    printf("CPU Utilized: %s\n", run->cpu_us.known ? units_slurm_duration(used_s).text : "unknown");
    if (run->cpu_efficiency.known)
        printf("CPU Efficiency: %.2f%% of %s core-walltime\n", 100 * run->cpu_efficiency.value,
               held.text);
    else
        printf("CPU Efficiency: unknown of %s core-walltime\n", held.text);
}

static void print_memory(const struct run *run)
{
    maybe_int held =
        run->mem_total_efficiency.known ? run->mem_covered_bytes : run->mem_alloc_bytes;
    struct short_text limit = held.known ? size(held.value) : (struct short_text){"unknown"};
    printf("Memory Utilized: %s%s\n",
           run->mem_peak_bytes.known ? size(run->mem_peak_bytes.value).text : "unknown",
           run->approximate ? " (approximate)" : "");
    if (run->mem_total_efficiency.known)
        printf("Memory Efficiency: %.2f%% of %s\n", 100 * run->mem_total_efficiency.value,
               limit.text);
    else
        printf("Memory Efficiency: unknown of %s\n", limit.text);
}

static void print_run(struct document *document, const struct run *run)
{
    fputs(document->count ? "\n" : "", stdout);
    printf("Job ID: %s\n", run_label(&(struct run){.job_id = run->job_id}).text);
    if (run->array_task_id.known)
        printf("Array Job ID: %s\n", run_label(run).text);
    printf("Cluster: %s\n", inert(run->cluster).text);
    printf("User/Group: %s/%s\n", inert(run->user).text, inert(run->group).text);
    printf("State: %s", inert(run_state(run)).text);
    if (run->exit_code.known)
        printf(" (exit code %" PRId64 ")", run->exit_code.value);
    if (int_or(run->cpus, 1) == 1 || !int_or(run->nodes, 0))
        printf("\nCores: %s\n", run->cpus.known ? human_count(run->cpus.value).text : "unknown");
    else
        printf("\nNodes: %" PRId64 "\nCores per node: %" PRId64 "\n", run->nodes.value,
               run->cpus.value / run->nodes.value);
    if (run->phase == PHASE_PENDING) {
        puts("Efficiency not available for jobs in the PENDING state.");
        return;
    }
    print_cpu(run);
    printf("Job Wall-clock time: %s\n",
           run->elapsed_s.known ? units_slurm_duration(run->elapsed_s.value).text : "unknown");
    print_memory(run);
}

const struct format seff_format = {
    .name = "seff",
    .help = "print the layout of seff",
    .print_run = print_run,
    .last_run_only = true,
};
