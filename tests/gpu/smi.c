/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/gpu/smi.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/core/util/child.h"

#define PATIENCE_MS 30000
#define LINE_BYTES 256
/* The index, the power, one or two temperatures, and the three metrics. */
#define DMON_COLUMNS 6
#define CSV "--format=csv,noheader,nounits"

static bool become_smi(const void *words)
{
    execvp("nvidia-smi", (char *const *)words);
    return false;
}

/* The last line that it prints, or nothing if it fails. */
static void ask(char line[LINE_BYTES], const char *const words[])
{
    struct buffer output = {0};
    struct child_work work = {become_smi, words, .errors = CHILD_ERRORS_DROPPED};
    *line = '\0';
    if (child_run(&work, &output, now_ms() + PATIENCE_MS) == CHILD_SUCCEEDED && output.length) {
        size_t end = output.length - (output.bytes[output.length - 1] == '\n'), start = end;
        while (start > 0 && output.bytes[start - 1] != '\n')
            start--;
        snprintf(line, LINE_BYTES, "%.*s", (int)(end - start), output.bytes + start);
    }
    free(output.bytes);
}
#define ASK(line, ...) ask(line, (const char *const[]){"nvidia-smi", __VA_ARGS__, NULL})

bool smi_find(struct smi_gpu *gpu, const char *id)
{
    ASK(gpu->description, "-i", id, "--query-gpu=uuid,name,driver_version", CSV);
    snprintf(gpu->uuid, sizeof gpu->uuid, "%.*s", (int)strcspn(gpu->description, ","),
             gpu->description);
    return after_prefix(gpu->uuid, "GPU-") != NULL;
}

/* What it does not know is "[N/A]" or "-". */
static maybe_real number_of(const char *word)
{
    if (!word)
        return UNKNOWN_REAL;
    if (strstr(word, "Active"))
        return known_real(strstr(word, "Not") ? 0 : 100);
    char *end = NULL;
    double value = strtod(word, &end);
    return end == word ? UNKNOWN_REAL : known_real(value);
}

static void add(struct smi_means *means, enum smi_figure figure, maybe_real number)
{
    means->sums[figure] += number.value;
    means->counts[figure] += number.known;
}

/* A field that it lacks fails its whole query, so those with new names have one of their own. */
void smi_sample(struct smi_means *means, const struct smi_gpu *gpu)
{
    static const char slowdowns[] =
        "--query-gpu=clocks_event_reasons.sw_power_cap,"
        "clocks_event_reasons.hw_slowdown,clocks_event_reasons.sw_thermal_slowdown";
    char line[LINE_BYTES], *rest = line;
    ASK(line, "-i", gpu->uuid, CSV,
        "--query-gpu=utilization.gpu,memory.used,memory.total,power.draw,enforced.power.limit");
    for (enum smi_figure figure = SMI_UTILISATION; figure <= SMI_LIMIT_WATTS; figure++)
        add(means, figure, number_of(strsep(&rest, ",")));

    ASK(line, "-i", gpu->uuid, CSV, slowdowns);
    rest = line;
    add(means, SMI_POWER_CAPPED, number_of(strsep(&rest, ",")));
    maybe_real by_hardware = number_of(strsep(&rest, ",")), by_heat = number_of(rest);
    add(means, SMI_THROTTLED, by_heat.value > 0 ? by_heat : by_hardware);
}

/* dmon puts GPM's metrics last, in the order of their numbers, and may have none for its first two
 * lines. */
void smi_sample_activity(struct smi_means *means, const struct smi_gpu *gpu)
{
    char line[LINE_BYTES];
    ASK(line, "dmon", "-i", gpu->uuid, "-s", "p", "-c", "5", "--gpm-metrics", "2,5,10");
    const char *last[3] = {0};
    size_t count = 0;
    for (char *rest = line, *word; *line != '#' && (word = strsep(&rest, " "));)
        if (*word) {
            memmove(last, last + 1, 2 * sizeof *last);
            last[2] = word;
            count++;
        }
    for (size_t i = 0; count >= DMON_COLUMNS && i < COUNT_OF(last); i++)
        add(means, SMI_SM + i, number_of(last[i]));
}

maybe_real smi_mean(const struct smi_means *means, enum smi_figure figure)
{
    if (figure != SMI_POWER_SHARE)
        return means->counts[figure] ? known_real(means->sums[figure] / means->counts[figure])
                                     : UNKNOWN_REAL;
    bool known = means->counts[SMI_WATTS] && means->sums[SMI_LIMIT_WATTS] > 0;
    return known ? known_real(100 * means->sums[SMI_WATTS] / means->sums[SMI_LIMIT_WATTS])
                 : UNKNOWN_REAL;
}
