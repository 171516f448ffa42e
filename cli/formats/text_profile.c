/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/formats/text_profile.h"

#include <inttypes.h>

#include "shared/user/receipt/profile_lines.h"
#include "shared/user/run/profile.h"

#define BRIEF_FUNCTIONS 5
#define ROW "  %5s %9s  %s\n"
#define FIGURE_COLUMNS 19

static size_t word_columns(void)
{
    return prose_columns() - FIGURE_COLUMNS;
}

static void print_row(FILE *out, const char *share, int64_t ms, const char *words)
{
    fprintf(out, ROW, share, human_cpu_time(min(ms, UNITS_MAX / 1000) * 1000).text,
            human_text(words, CHARSET_ASCII, word_columns()).text);
}

static void print_time(FILE *out, const struct run *run, int64_t cpu_ms, const char *words)
{
    if (cpu_ms)
        print_row(out, profile_percent(run, cpu_ms).text, cpu_ms, words);
}

/* The receipt's own line has the first one or two. */
void text_print_functions(FILE *out, const struct run *run, bool all)
{
    struct hot_functions hottest = run_hot_functions(run);
    size_t count = 0;
    while (count < hottest.count &&
           (all || (count < BRIEF_FUNCTIONS &&
                    hottest.items[count].cpu_ms.value >= run_profile_ms(run) / 50)))
        count++;
    if (!run_has_profile(run) || count < (all ? 1 : 3))
        return;
    fprintf(out, "\n" ROW, "SHARE", "CPUTIME", "FUNCTION");
    for (const struct hot_function *one = hottest.items; one < hottest.items + count; one++)
        fprintf(out, ROW, profile_percent(run, one->cpu_ms.value).text,
                human_cpu_time(min(one->cpu_ms.value, UNITS_MAX / 1000) * 1000).text,
                function_in_words(one, word_columns()).text);
}

static void print_classes(FILE *out, const struct run *run, const struct profile *totals)
{
    static const char *const works[KERNEL_WORK_COUNT] = {
        [KERNEL_READ] = "  reading",
        [KERNEL_WRITE] = "  writing",
        [KERNEL_FILES] = "  opening, making and removing files",
        [KERNEL_MEMORY] = "  page faults and mapping memory",
        [KERNEL_PROCESSES] = "  starting and ending processes",
    };
    fprintf(out, "\n" ROW, "SHARE", "CPUTIME", "CLASS");
    for (enum cpu_class each = CLASS_OWN; each < CLASS_COUNT; each++)
        print_time(out, run, run->class_ms[each], class_title(each));
    for (enum kernel_work work = 0; work < KERNEL_OTHER; work++)
        print_time(out, run, totals->kernel_ms[work].value, works[work]);
    print_time(out, run, run->class_ms[CLASS_UNKNOWN], class_title(CLASS_UNKNOWN));
    fprintf(out, "  (from %s samples)\n", human_count(run->profile_samples.value).text);
}

static void print_rank(FILE *out, struct rank_time time, const struct node_usage *node,
                       const char *which)
{
    struct prose words = {""};
    prose_add(&words, "%s", which);
    if (time.rank.known)
        prose_add(&words, ": rank %" PRId64, time.rank.value);
    if (node && node->node)
        prose_add(&words, " on %s", node->node);
    double share = (double)time.mpi_ms.value / (double)max(time.cpu_ms.value, time.mpi_ms.value);
    if (time.cpu_ms.value)
        print_row(out, human_percent(share).text, time.cpu_ms.value, words.text);
}

static void print_ranks(FILE *out, const struct run_profile *profile)
{
    const struct profile *totals = &profile->totals;
    struct prose all = {""};
    prose_add(&all, "all %s", human_count(totals->ranks.value).text);
    fprintf(out, "\n" ROW, "MPI", "CPUTIME", "RANKS");
    print_rank(out, (struct rank_time){UNKNOWN_INT, totals->ranks_cpu_ms, totals->ranks_mpi_ms},
               NULL, all.text);
    print_rank(out, totals->busiest, profile->busiest_node, "most work");
    print_rank(out, totals->idlest, profile->idlest_node, "least work");
}

static void print_waits(FILE *out, const struct run *run, const struct profile *totals)
{
    struct mount_waits mounts = run_mount_waits(run);
    bool has_heading = false;
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++) {
        if (!totals->wait_ms[kind].value)
            continue;
        if (!has_heading)
            fprintf(out, "\n" ROW, "", "WAITED", "FOR (all threads)");
        has_heading = true;
        print_row(out, "", totals->wait_ms[kind].value, wait_title(kind));
        for (size_t i = 0; kind == WAIT_FILESYSTEM && i < mounts.count; i++) {
            struct prose words = {""};
            prose_add(&words, "  in %s", mounts.items[i].mount);
            print_row(out, "", mounts.items[i].wait_ms.value, words.text);
        }
    }
}

void text_print_profile(FILE *out, const struct run *run)
{
    struct run_profile profile = run_profile(run);
    if (run_has_profile(run))
        print_classes(out, run, &profile.totals);
    if (run_has_profile(run) && profile.totals.mpi_ranks.value > 1)
        print_ranks(out, &profile);
    print_waits(out, run, &profile.totals);
}
