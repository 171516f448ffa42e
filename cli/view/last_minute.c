/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/view/last_minute.h"

#include <stdlib.h>

#include "shared/core/util/clock.h"
#include "shared/user/receipt/profile_lines.h"
#include "shared/user/run/profile.h"

#define PROGRAMS_SHOWN 4
#define CLASSES_SHOWN 4
#define NAME_COLUMNS 32
#define LOG_COLUMNS 140
/* Less than these is not worth a mention. */
#define SLIGHT_CPUS 0.01
#define SLIGHT_SHARE 0.05
#define SLIGHT_BYTES_PER_S 1024
#define NOTABLE_THREADS 0.5
#define SHORTEST_WAIT_S 10

static double gain(maybe_int earlier, maybe_int latest)
{
    return (double)max(0, int_or(latest, 0) - int_or(earlier, 0));
}

static void add_rate(maybe_real *sum, maybe_int earlier, maybe_int latest, double divisor)
{
    if (latest.known)
        *sum = known_real(sum->value + gain(earlier, latest) / divisor);
}

static const struct program_usage *program_named(const struct node_usage *node, const char *name)
{
    for (size_t i = 0; i < node->program_count; i++)
        if (text_is(node->programs[i].name, name))
            return &node->programs[i];
    return NULL;
}

static int by_use(const void *left, const void *right)
{
    const struct recent_program *a = left, *b = right;
    int order = compare_numbers((int64_t)(b->cpus / SLIGHT_CPUS), (int64_t)(a->cpus / SLIGHT_CPUS));
    return order ? order : compare_numbers(b->mem_bytes.value, a->mem_bytes.value);
}

/* A full list gives up its slightest. */
static void add_program(struct last_minute *minute, struct recent_program program)
{
    struct recent_program *row = minute->programs, *end = row + minute->program_count;
    while (row < end && !text_is(row->name, program.name))
        row++;
    if (row < end) {
        row->cpus += program.cpus;
        row->mem_bytes = maybe_add(row->mem_bytes, program.mem_bytes);
    } else if (minute->program_count < LAST_MINUTE_PROGRAMS) {
        minute->programs[minute->program_count++] = program;
    } else if (by_use(&program, end - 1) < 0) {
        end[-1] = program;
    }
    qsort(minute->programs, minute->program_count, sizeof program, by_use);
}

static void add_programs(struct last_minute *minute, const struct node_change *node, double us)
{
    for (size_t i = 0; i < node->latest->program_count; i++) {
        const struct program_usage *program = &node->latest->programs[i];
        const struct program_usage *before = program_named(node->earlier, program->name);
        double cpus = gain(before ? before->cpu_us : UNKNOWN_INT, program->cpu_us) / us;
        if (program->mem_now_bytes.known || cpus >= SLIGHT_CPUS)
            add_program(minute,
                        (struct recent_program){program->name, cpus, program->mem_now_bytes});
    }
}

static void add_classes(struct last_minute *minute, const struct node_change *node, double ms)
{
    struct profile earlier = profile_totals(&node->earlier->profile);
    struct profile latest = profile_totals(&node->latest->profile);
    minute->samples += (int64_t)gain(earlier.samples, latest.samples);
    for (enum cpu_class id = 0; id < CLASS_COUNT; id++)
        minute->class_cpus[id] += gain(earlier.class_ms[id], latest.class_ms[id]) / ms;
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
        minute->waiting[kind] += gain(earlier.wait_ms[kind], latest.wait_ms[kind]) / ms;
}

static double fullness(maybe_int bytes, maybe_int limit)
{
    return bytes.known ? (double)bytes.value / (double)max(1, int_or(limit, UNITS_MAX)) : -1;
}

static void add_node(struct last_minute *minute, const struct node_change *node)
{
    const struct node_usage *earlier = node->earlier, *latest = node->latest;
    int64_t length_ms = max(1, latest->measured_ms.value - earlier->measured_ms.value);
    double ms = (double)length_ms;
    minute->length_s = max(minute->length_s, max(1, length_ms / MS_PER_SEC));
    add_rate(&minute->cpus, earlier->cpu_us, latest->cpu_us, ms * 1000);
    add_rate(&minute->read_bytes_per_s, earlier->read_bytes, latest->read_bytes, ms / 1000);
    add_rate(&minute->write_bytes_per_s, earlier->write_bytes, latest->write_bytes, ms / 1000);
    minute->cpus_allocated = maybe_add(minute->cpus_allocated, latest->cpus);
    if (fullness(latest->mem_now_bytes, latest->mem_alloc_bytes) >
        fullness(minute->mem_bytes, minute->mem_alloc_bytes)) {
        minute->mem_bytes = latest->mem_now_bytes;
        minute->mem_alloc_bytes = latest->mem_alloc_bytes;
        minute->fullest_node = latest->node;
    }
    add_programs(minute, node, ms * 1000);
    add_classes(minute, node, ms);
}

static maybe_real gpu_utilisation(const struct look *look)
{
    double busy_ms = 0, watched_ms = 0;
    for (size_t i = 0; i < look->change_count; i++) {
        const struct node_change *node = &look->changes[i];
        double devices = (double)node->latest->gpu_count;
        busy_ms += devices * gain(node->earlier->gpu_busy_ms, node->latest->gpu_busy_ms);
        watched_ms += devices * gain(node->earlier->gpu_watched_ms, node->latest->gpu_watched_ms);
    }
    return watched_ms > 0 ? known_real(busy_ms / watched_ms) : UNKNOWN_REAL;
}

void last_minute_of(struct last_minute *minute, const struct run *run, const struct look *look)
{
    *minute = (struct last_minute){
        .run = run, .nodes = look->change_count, .gpu_utilisation = gpu_utilisation(look)};
    for (size_t i = 0; i < look->change_count; i++)
        add_node(minute, &look->changes[i]);
    if ((int64_t)minute->nodes == run->nodes.value)
        minute->cpus_allocated = run->cpus;
}

maybe_real last_minute_share(const struct last_minute *minute, enum cpu_class cpu_class)
{
    double total = 0;
    for (enum cpu_class id = 0; id < CLASS_COUNT; id++)
        total += minute->class_cpus[id];
    return minute->samples >= PROFILE_MIN_SAMPLES && total > 0
               ? known_real(minute->class_cpus[cpu_class] / total)
               : UNKNOWN_REAL;
}

struct prose last_minute_title(const struct last_minute *minute)
{
    struct prose title = {""};
    prose_add(&title, "Job %s in the last %s", run_label(minute->run).text,
              human_duration(minute->length_s).text);
    if ((int64_t)minute->nodes < minute->run->nodes.value)
        prose_add(&title, ", on %zu of its %s nodes", minute->nodes,
                  human_count(minute->run->nodes.value).text);
    return title;
}

static struct prose *add_gauge(struct gauges *gauges, const char *label, maybe_real ratio)
{
    gauges->items[gauges->count] = (struct gauge){.label = label, .ratio = ratio};
    return &gauges->items[gauges->count++].prose;
}

static maybe_real share_of(double part, maybe_int whole)
{
    return int_or(whole, 0) > 0 ? known_real(part / (double)whole.value) : UNKNOWN_REAL;
}

static void describe_programs(struct prose *line, const struct last_minute *minute,
                              enum charset charset)
{
    for (size_t i = 0; i < minute->program_count && i < PROGRAMS_SHOWN; i++) {
        const struct recent_program *program = &minute->programs[i];
        prose_add(line, "%s%s: ", i ? ";\n" : "",
                  human_text(program->name, charset, NAME_COLUMNS).text);
        if (program->cpus >= SLIGHT_CPUS)
            prose_add(line, "%s CPUs", human_amount(program->cpus).text);
        else
            prose_add(line, "idle");
        if (program->mem_bytes.known)
            prose_add(line, ", %s", human_size(program->mem_bytes.value).text);
        else if (!text_is(program->name, PROGRAM_OTHERS))
            prose_add(line, ", ended");
    }
}

static void describe_classes(struct prose *line, const struct last_minute *minute)
{
    double left[CLASS_COUNT];
    memcpy(left, minute->class_cpus, sizeof left);
    prose_add(line, "%s", minute->samples < PROFILE_FIRM_SAMPLES ? "about " : "");
    for (size_t told = 0; told < CLASSES_SHOWN; told++) {
        enum cpu_class most = class_take_largest(left);
        double share = last_minute_share(minute, most).value;
        if (share < SLIGHT_SHARE)
            return;
        prose_add(line, "%s%s %s%s", told ? ", " : "", human_percent(share).text,
                  class_preposition(most), class_title(most));
    }
}

/* As on the receipt, only a wait for files is told beside work that goes on. */
static void add_wait(struct gauges *gauges, const struct last_minute *minute)
{
    static const enum wait_kind by_interest[] = {WAIT_FILESYSTEM, WAIT_NETWORK, WAIT_PIPE,
                                                 WAIT_TIMER, WAIT_LOCK};
    size_t count = minute->cpus.value < SLIGHT_SHARE ? COUNT_OF(by_interest) : 1;
    for (size_t i = 0; i < count && minute->length_s >= SHORTEST_WAIT_S; i++)
        if (minute->waiting[by_interest[i]] >= NOTABLE_THREADS) {
            prose_add(add_gauge(gauges, "Waited", UNKNOWN_REAL), "for %s",
                      wait_title(by_interest[i]));
            return;
        }
}

static void add_use(struct gauges *gauges, const struct last_minute *minute)
{
    if (minute->cpus.known) {
        struct prose *line =
            add_gauge(gauges, "CPU", share_of(minute->cpus.value, minute->cpus_allocated));
        prose_add(line, "%s", human_amount(minute->cpus.value).text);
        if (minute->cpus_allocated.known)
            prose_add(line, " of %s", human_count(minute->cpus_allocated.value).text);
        prose_add(line, " CPU%s busy", human_plural(minute->cpus_allocated.value));
    }
    if (minute->mem_bytes.known) {
        struct prose *line = add_gauge(
            gauges, "Memory", share_of((double)minute->mem_bytes.value, minute->mem_alloc_bytes));
        prose_add(line, "%s", human_size(minute->mem_bytes.value).text);
        if (minute->mem_alloc_bytes.known)
            prose_add(line, " of %s", human_size(minute->mem_alloc_bytes.value).text);
        prose_add(line, " now");
        if (minute->run->nodes.value > 1 && minute->fullest_node)
            prose_add(line, ", on %s",
                      human_text(minute->fullest_node, CHARSET_ASCII, NAME_COLUMNS).text);
    }
    if (minute->gpu_utilisation.known)
        prose_add(add_gauge(gauges, "GPU", minute->gpu_utilisation), "busy");
    double read = minute->read_bytes_per_s.value, written = minute->write_bytes_per_s.value;
    if (read + written >= SLIGHT_BYTES_PER_S)
        prose_add(add_gauge(gauges, "I/O", UNKNOWN_REAL), "reads %s/s, writes %s/s",
                  human_size((int64_t)read).text, human_size((int64_t)written).text);
}

void last_minute_gauges(struct gauges *gauges, const struct last_minute *minute,
                        const struct receipt_style *style)
{
    gauges->count = 0;
    if (minute->program_count)
        describe_programs(add_gauge(gauges, "Running", UNKNOWN_REAL), minute, style->charset);
    add_use(gauges, minute);
    if (last_minute_share(minute, CLASS_OWN).known)
        describe_classes(add_gauge(gauges, "Spent", UNKNOWN_REAL), minute);
    add_wait(gauges, minute);
    if (minute->run->last_line)
        prose_add(add_gauge(gauges, "Printed", UNKNOWN_REAL), "%s",
                  human_text(minute->run->last_line, style->charset, LOG_COLUMNS).text);
}
