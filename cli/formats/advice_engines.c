/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Settings for the processes of Nextflow and the rules of Snakemake. Both are programs, so no byte
 * of a job's name is printed unless it is known to be harmless. */
#include <ctype.h>
#include <inttypes.h>

#include "cli/formats/advice_format.h"
#include "shared/user/advice/advice.h"
#include "shared/user/advice/rounding.h"
#include "shared/user/text/human.h"

static bool is_word_byte(char byte)
{
    return byte > 0 && byte <= '~' && (isalnum((unsigned char)byte) || byte == '_');
}

static void print_evidence(const char *prefix, const struct evidence *evidence)
{
    printf("%s From %zu run%s", prefix, evidence->runs, human_plural((int64_t)evidence->runs));
    if (evidence->successes < evidence->runs)
        printf(" (%zu cut short)", evidence->runs - evidence->successes);
    if (evidence->memory.working.node_bytes.known)
        printf(", peak %s", human_size(evidence->memory.working.node_bytes.value).text);
    if (evidence->time.longest_s.known)
        printf(", longest %s", human_duration(evidence->time.longest_s.value).text);
    puts(".");
}

/* A selector is a pattern for a process's full name. A job's name has "_" for each ":" of that. */
static void print_selector(const char *process)
{
    fputs("    withName: '", stdout);
    for (; *process; process++) {
        if (*process == '_')
            fputs("[_:]", stdout);
        else
            putchar(is_word_byte(*process) ? *process : '.');
    }
    puts("' {");
}

static void print_directive(const char *name, const int64_t values[ATTEMPT_COUNT], const char *unit)
{
    if (!values[0])
        return;
    printf("        %s = { ", name);
    for (int i = 0; i + 1 < ATTEMPT_COUNT; i++)
        printf("task.attempt == %d ? %" PRId64 ".%s : ", i + 1, values[i], unit);
    printf("%" PRId64 ".%s }\n", values[ATTEMPT_COUNT - 1], unit);
}

/* Only sizes: what is retried, and how often, is the pipeline's own choice. */
static void print_process(const struct advised_work *advised)
{
    struct attempts attempts = attempts_of(&advised->advice, advised->model);
    print_evidence("    //", &advised->advice.evidence);
    print_selector(advised->work.name);
    print_directive("memory", attempts.node_mib, "MB");
    print_directive("time", attempts.minutes, "min");
    puts("    }");
}

static void close_processes(size_t count)
{
    fputs(count ? "}\n" : "", stdout);
}

const struct advice_format advice_for_nextflow = {
    .engine = "Nextflow",
    .source = WORK_NEXTFLOW,
    .task_depth = 2,
    .opening = "// Save this as sreceipt.config, and add to nextflow run: -c sreceipt.config\n"
               "// A task gets more at each attempt, if the pipeline's errorStrategy retries it.\n"
               "process {\n",
    .print = print_process,
    .close = close_processes,
};

static void print_resource(const char *name, const int64_t values[ATTEMPT_COUNT], int64_t divisor)
{
    if (!values[0])
        return;
    printf("        \"%s\": [", name);
    for (size_t i = 0; i < ATTEMPT_COUNT; i++)
        printf("%s%" PRId64, i ? ", " : "", divide_up(values[i], divisor));
    puts("],");
}

static void print_rule(const struct advised_work *advised)
{
    const struct run *model = advised->model;
    struct attempts attempts = attempts_of(&advised->advice, model);
    print_evidence("    #", &advised->advice.evidence);
    fputs("    \"", stdout);
    for (const char *byte = advised->work.name; *byte; byte++)
        printf(is_word_byte(*byte) ? "%c" : "\\x%02x", (unsigned char)*byte);
    puts("\": {");
    /* Where a rule has both, Snakemake asks by the CPU. */
    if (model->request.mem_form == MEM_PER_CPU && !model->request.mem_is_default)
        print_resource("mem_mb_per_cpu", attempts.node_mib,
                       max(1, int_or(model->cpus, 1) / max(1, int_or(model->nodes, 1))));
    else
        print_resource("mem_mb", attempts.node_mib, 1);
    print_resource("runtime", attempts.minutes, 1);
    puts("    },");
}

/* Before Snakemake 8, --set-resources takes only constants, so a profile could not grow them.
 * A rule's mem= would override mem_mb, in the releases that keep the two apart. */
static void close_rules(size_t count)
{
    if (count)
        fputs("}\n\n\n"
              "def sreceipt_by_attempt(values):\n"
              "    return lambda wildcards, attempt: values[min(attempt, len(values)) - 1]\n\n\n"
              "for sreceipt_rule in workflow.rules:\n"
              "    for key, values in SRECEIPT.get(sreceipt_rule.name, {}).items():\n"
              "        for other in (\"mem\", \"mem_mib\"):\n"
              "            if key == \"mem_mb\" and other in sreceipt_rule.resources:\n"
              "                del sreceipt_rule.resources[other]\n"
              "        sreceipt_rule.resources[key] = sreceipt_by_attempt(values)\n",
              stdout);
}

const struct advice_format advice_for_snakemake = {
    .engine = "Snakemake",
    .source = WORK_SNAKEMAKE,
    .opening =
        "# Save this as sreceipt.smk, and end the Snakefile with: include: \"sreceipt.smk\"\n"
        "# Each list has a value for each attempt, so run snakemake with --retries 2.\n"
        "SRECEIPT = {\n",
    .print = print_rule,
    .close = close_rules,
};
