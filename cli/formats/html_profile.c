/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/formats/html_profile.h"

#include "cli/env/terminal.h"
#include "cli/formats/html_charts.h"
#include "cli/formats/html_page.h"
#include "cli/view/charts.h"
#include "shared/user/receipt/profile_lines.h"
#include "shared/user/run/profile.h"
#include "shared/user/text/human.h"

#define NAME_COLUMNS 80

/* From the bottom of a chart up: what computes, then what waits, and last what is not known. */
static const enum cpu_class stacking[CLASS_COUNT] = {
    CLASS_OWN,    CLASS_MATH, CLASS_INTERPRETER, CLASS_COMPRESSION, CLASS_GPU,
    CLASS_KERNEL, CLASS_MPI,  CLASS_THREADS,     CLASS_UNKNOWN};

static double sum_of(const double amounts[CLASS_COUNT])
{
    double sum = 0;
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
        sum += amounts[each];
    return sum;
}

void html_print_class_bar(const double amounts[CLASS_COUNT])
{
    fputs("<div class=\"split\">", stdout);
    for (const enum cpu_class *each = stacking; each < stacking + CLASS_COUNT; each++) {
        if (!(amounts[*each] > 0))
            continue;
        double share = amounts[*each] / sum_of(amounts);
        printf("<i class=\"%s\" style=\"width:%.1f%%\" title=\"%s: ", class_words[*each],
               100 * share, class_title(*each));
        html_escape(human_percent(share).text);
        fputs("\"></i>", stdout);
    }
    fputs("</div>", stdout);
}

void html_print_class_legend(const double amounts[CLASS_COUNT])
{
    fputs("<p class=\"legend\">", stdout);
    for (const enum cpu_class *each = stacking; each < stacking + CLASS_COUNT; each++) {
        if (!(amounts[*each] > 0))
            continue;
        printf("<span><i class=\"key %s\"></i>%s ", class_words[*each], class_title(*each));
        html_element("b", human_percent(amounts[*each] / sum_of(amounts)).text);
        fputs("</span> ", stdout);
    }
    puts("</p>");
}

static void print_classes(const double ms[CLASS_COUNT], int64_t samples)
{
    printf("<figure><figcaption><b>CPU time by class</b><span>%s from %s samples</span>"
           "</figcaption>\n",
           samples < PROFILE_FIRM_SAMPLES ? "rough," : "estimated", human_count(samples).text);
    html_print_class_bar(ms);
    html_print_class_legend(ms);
    puts("</figure>");
}

/* The mean number of CPUs in each class, at each point. */
struct layers {
    size_t count;
    double edges[PROFILE_MAX_POINTS + 1]; /* as shares of the run */
    double cpus[PROFILE_MAX_POINTS][CLASS_COUNT];
    double most_cpus;
};

/* A last point of under half a step joins the one before, since its few samples would make a spike.
 */
static void fill_layers(struct layers *layers, const struct class_timeline *timeline,
                        int64_t span_s)
{
    size_t count = (size_t)min((int64_t)timeline->count,
                               max(1, (span_s + timeline->step_s / 2) / timeline->step_s));
    *layers = (struct layers){.count = count};
    for (size_t i = 0; i < count; i++) {
        int64_t from_s = (int64_t)i * timeline->step_s;
        size_t end = i + 1 < count ? i + 1 : timeline->count;
        int64_t to_s = min(span_s, (int64_t)end * timeline->step_s);
        for (size_t point = i; point < end; point++)
            for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
                layers->cpus[i][each] +=
                    (double)timeline->cpu_ms[point][each] / 1000 / (double)(to_s - from_s);
        layers->edges[i + 1] = (double)to_s / (double)span_s;
        if (sum_of(layers->cpus[i]) > layers->most_cpus)
            layers->most_cpus = sum_of(layers->cpus[i]);
    }
}

static void print_layers(const struct layers *layers, const struct plot_area *area, double top)
{
    double below[PROFILE_MAX_POINTS] = {0};
    for (const enum cpu_class *each = stacking; each < stacking + CLASS_COUNT; each++) {
        bool is_open = false;
        for (size_t i = 0; i < layers->count; i++) {
            double height = area->height * layers->cpus[i][*each] / top;
            if (!(height > 0))
                continue;
            if (!is_open)
                printf("<path class=\"%s\" d=\"", class_words[*each]);
            is_open = true;
            printf("M%.1f %.1fv-%.1fH%.1fv%.1fz", area->width * layers->edges[i],
                   area->top + area->height - below[i], height, area->width * layers->edges[i + 1],
                   height);
            below[i] += height;
        }
        if (is_open)
            printf("\"><title>%s</title></path>\n", class_title(*each));
    }
}

static void print_classes_over_time(const struct run *run)
{
    const struct plot_area area = {.top = 18, .width = 500, .height = 190};
    int64_t span_s = int_or(run->elapsed_s, 0);
    struct class_timeline timeline;
    run_class_timeline(&timeline, run);
    if (timeline.count < 2 || span_s <= 0)
        return;
    struct layers layers;
    fill_layers(&layers, &timeline, span_s);
    maybe_int limit = run->missing_count ? UNKNOWN_INT : run->cpus;
    double cpus = (double)max(1, limit.value);
    double top = layers.most_cpus > cpus ? layers.most_cpus : cpus;
    printf(
        "<figure class=\"stack\"><figcaption><b>Over time</b><span>busy CPUs, by class</span>"
        "</figcaption>\n<svg viewBox=\"0 0 %g %g\" role=\"img\" aria-label=\"Classes over time\">\n"
        "<rect class=\"well\" y=\"%g\" width=\"%g\" height=\"%g\"/>\n",
        area.width, area.top + area.height + 20, area.top, area.width, area.height);
    print_layers(&layers, &area, top);
    if (limit.known) {
        double y = area.top + area.height * (1 - cpus / top);
        printf("<line x2=\"%g\" y1=\"%.1f\" y2=\"%.1f\"/><text x=\"%g\" y=\"13\" "
               "text-anchor=\"end\">limit %s CPU%s</text>\n",
               area.width, y, y, area.width, human_count(limit.value).text,
               human_plural(limit.value));
    }
    html_print_time_axis(&area, span_s);
    puts("</svg></figure>");
}

static void print_name(const char *name)
{
    html_escape(human_text(name, terminal_charset_for(name), NAME_COLUMNS).text);
}

static void print_functions(const struct run *run)
{
    struct hot_functions functions = run_hot_functions(run);
    if (!functions.count)
        return;
    puts("<div class=\"card table functions\"><table>\n<thead><tr><th>Hottest functions</th>"
         "<th>Share of CPU time</th></tr></thead>\n<tbody>");
    for (const struct hot_function *at = functions.items; at < functions.items + functions.count;
         at++) {
        fputs("<tr><td>", stdout);
        print_name(*at->name ? at->name : "unnamed code");
        fputs(" <small>", stdout);
        print_name(at->library);
        printf("%s</small></td>", at->cpu_class == CLASS_KERNEL ? ", in the kernel" : "");
        html_print_share(class_words[at->cpu_class], (double)at->cpu_ms.value,
                         (double)run_profile_ms(run));
        puts("</tr>");
    }
    puts("</tbody></table></div>");
}

static void print_wait(const char *what, const char *mount, int64_t ms, const struct run *run)
{
    printf("<tr><td>%s", what);
    if (mount)
        print_name(mount);
    printf("</td><td class=\"n\">%s</td><td class=\"n\">",
           human_cpu_time(1000 * min(ms, PROFILE_MAX_MS)).text);
    html_escape(human_amount((double)ms / 1000 / (double)max(1, run->elapsed_s.value)).text);
    puts("</td></tr>");
}

static void print_waits(const struct run *run, const struct profile *totals)
{
    struct mount_waits mounts = run_mount_waits(run);
    puts("<div class=\"card table\"><table>\n<thead><tr><th>Threads waited for</th>"
         "<th class=\"n\">Time, summed</th><th class=\"n\">Threads, on average</th></tr></thead>\n"
         "<tbody>");
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++) {
        if (totals->wait_ms[kind].value > 0)
            print_wait(wait_title(kind), NULL, totals->wait_ms[kind].value, run);
        for (size_t i = 0; kind == WAIT_FILESYSTEM && i < mounts.count; i++)
            print_wait("&emsp;of that, ", mounts.items[i].mount, mounts.items[i].wait_ms.value,
                       run);
    }
    puts("</tbody></table></div>");
}

void html_print_profile(const struct run *run)
{
    struct profile totals = run_profile(run).totals;
    bool has_waits = false;
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
        has_waits |= totals.wait_ms[kind].value > 0;
    if (!run_has_profile(run) && !has_waits)
        return;
    puts("<h2>Where the time went</h2>");
    if (run_has_profile(run)) {
        double ms[CLASS_COUNT] = {0};
        class_ms_add(ms, run);
        print_classes(ms, run->profile_samples.value);
    }
    fputs("<div class=\"plots\"><div>", stdout);
    if (run_has_profile(run))
        print_classes_over_time(run);
    if (has_waits)
        print_waits(run, &totals);
    puts("</div>");
    if (run_has_profile(run))
        print_functions(run);
    puts("</div>");
}

void html_print_tasks_profile(const struct array *array)
{
    if (array->profile_samples < PROFILE_MIN_SAMPLES)
        return;
    puts("<h2>Where the tasks' time went</h2>");
    print_classes(array->class_ms, array->profile_samples);
}
