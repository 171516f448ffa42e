/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/view/scaling.h"

#include <inttypes.h>

#include "shared/user/diagnose/traits.h"
#include "shared/user/run/failure.h"
#include "shared/user/run/profile.h"
#include "shared/user/run/work.h"
#include "shared/user/text/human.h"

/* Slurm counts whole seconds, and a shorter run is mostly its start. */
#define MIN_ELAPSED_S 3
/* Of the CPU time that the wider run held. Less may be the chance of sampling. */
#define GROWTH_MIN_SHARE 0.1
/* Times that are as close as this are alike. */
#define NOISE 0.05
#define CROWDED_MIN_SHARE 0.2

static double held_s(const struct run *run)
{
    return (double)run->cpus.value * (double)run->elapsed_s.value;
}

static double idle_s(const struct run *run)
{
    double used_s = (double)run->cpu_us.value / (double)USEC_PER_SEC;
    double unwanted_s = held_s(run) * (1 - trait_cpu_wait_share(run)) - used_s;
    return unwanted_s > 0 ? unwanted_s : 0;
}

static double class_s(const struct run *run, enum cpu_class cpu_class)
{
    return (double)run->class_ms[cpu_class] / 1000;
}

static bool shows_its_time(const struct run *run)
{
    return run_succeeded(run) && !run->has_shrunk && int_or(run->cpus, 0) > 0 &&
           int_or(run->elapsed_s, 0) >= MIN_ELAPSED_S;
}

static bool differ(maybe_int a, maybe_int b)
{
    return a.known && b.known && a.value != b.value;
}

/* The jobs of a scaling test are often named by their size, so the program says more. */
static bool are_one_work(const struct run *a, const struct run *b)
{
    const struct program_usage *first = run_main_program(a), *second = run_main_program(b);
    if (first && second)
        return text_is(first->name, second->name);
    struct work works[2];
    work_of_run(&works[0], a);
    work_of_run(&works[1], b);
    return works[0].key == works[1].key;
}

static enum cpu_class class_that_grew(const struct run *fewer, const struct run *more)
{
    enum cpu_class grew = CLASS_UNKNOWN;
    if (!run_has_profile(fewer) || !run_has_profile(more))
        return grew;
    /* What the narrower run could not place may have been of any class. */
    double most_s = GROWTH_MIN_SHARE * held_s(more) + class_s(fewer, CLASS_UNKNOWN);
    for (enum cpu_class each = CLASS_UNKNOWN + 1; each < CLASS_COUNT; each++) {
        double growth_s = class_s(more, each) - class_s(fewer, each);
        if (growth_s > most_s) {
            most_s = growth_s;
            grew = each;
        }
    }
    return grew;
}

struct scaling scaling_of(const struct run *first, const struct run *second)
{
    if (!shows_its_time(first) || !shows_its_time(second) || !differ(first->cpus, second->cpus) ||
        int_or(first->gpus, 0) != int_or(second->gpus, 0) || !are_one_work(first, second))
        return (struct scaling){0};
    bool widens = first->cpus.value < second->cpus.value;
    const struct run *fewer = widens ? first : second, *more = widens ? second : first;
    bool are_measured =
        fewer->complete && more->complete && fewer->cpu_us.known && more->cpu_us.known;
    return (struct scaling){
        .found = true,
        .fewer = fewer,
        .more = more,
        .speedup = (double)fewer->elapsed_s.value / (double)more->elapsed_s.value,
        .cost = held_s(more) / held_s(fewer),
        .grew = are_measured ? class_that_grew(fewer, more) : CLASS_UNKNOWN,
        .idle_grew = are_measured && idle_s(more) - idle_s(fewer) > GROWTH_MIN_SHARE * held_s(more),
        .was_crowded = trait_cpu_wait_share(fewer) > CROWDED_MIN_SHARE ||
                       trait_cpu_wait_share(more) > CROWDED_MIN_SHARE,
        .may_differ = differ(fewer->script.text, more->script.text) ||
                      differ(fewer->script.arguments, more->script.arguments),
    };
}

static void add_growth(struct prose *prose, const char *what, double from_s, double to_s)
{
    prose_add(prose, ". %s grew from %s to %s", what, human_duration((int64_t)from_s).text,
              human_duration((int64_t)to_s).text);
}

void scaling_explain(struct prose *prose, const struct scaling *scaling)
{
    const struct run *fewer = scaling->fewer, *more = scaling->more;
    prose_add(prose, "On %" PRId64 " CPUs it ran ", more->cpus.value);
    if (scaling->speedup > 1 + NOISE)
        prose_add(prose, "%.1f times as fast as", scaling->speedup);
    else
        prose_add(prose, "%s than", scaling->speedup < 1 - NOISE ? "slower" : "no faster");
    prose_add(prose, " on %" PRId64 ", for ", fewer->cpus.value);
    if (scaling->cost > 1 + NOISE || scaling->cost < 1 - NOISE)
        prose_add(prose, "%s times the CPU-hours", human_amount(scaling->cost).text);
    else
        prose_add(prose, "about the same CPU-hours");
    prose_add(prose, " (%s parallel efficiency)", human_percent(1 / scaling->cost).text);
    if (scaling->grew != CLASS_UNKNOWN) {
        struct prose what = {""};
        prose_add(&what, "CPU time in %s", class_title(scaling->grew));
        add_growth(prose, what.text, class_s(fewer, scaling->grew), class_s(more, scaling->grew));
    }
    if (scaling->idle_grew)
        add_growth(prose, "Idle CPU time", idle_s(fewer), idle_s(more));
    if (scaling->was_crowded)
        prose_add(prose, ". A run often waited for a CPU, so this may say little of the program");
    if (scaling->may_differ)
        prose_add(prose, ". This holds only if both runs had the same input");
}
