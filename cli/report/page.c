/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/page.h"

#include <unistd.h>

#include "cli/env/rights.h"
#include "cli/env/terminal.h"
#include "cli/env/users.h"
#include "cli/formats/html_profile.h"
#include "cli/report/coverage.h"
#include "cli/report/savings.h"
#include "cli/report/suspect_table.h"
#include "shared/core/capture/cause.h"

#define TITLE_COLUMNS 60
#define LEADING_USERS 3

static void add_name(struct prose *prose, const char *before, const char *name)
{
    prose_add(prose, "%s%s", before,
              human_text(name, terminal_charset_for(name), TITLE_COLUMNS).text);
}

static struct prose title_of(const struct overview *overview, const struct query *query)
{
    static const struct {
        size_t option;
        const char *words;
    } filters[] = {{QUERY_ACCOUNT, " in account "},
                   {QUERY_PARTITION, " in partition "},
                   {QUERY_NAME, " named "},
                   {QUERY_STATE, " in state "}};
    const char *const *options = query->invocation->options;
    const struct tally *clusters = &overview->of[FACET_CLUSTERS];
    const char *user = options[QUERY_ME] ? user_name(caller_uid()) : options[QUERY_USER];
    struct prose title = {"Jobs"};
    if (user && !text_is(user, "all"))
        add_name(&title, " of ", user);
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        if (options[filters[i].option])
            add_name(&title, filters[i].words, options[filters[i].option]);
    if (clusters->count == 1 && clusters->groups[0]->key.name)
        add_name(&title, " on ", clusters->groups[0]->key.name);
    return title;
}

static struct prose period_of(const struct overview *overview, const struct query *query)
{
    const struct sums *total = &overview->total;
    if (!total->runs)
        return coverage_of(query, false);
    const char *format = overview->has_pruned ? "%B %Y" : "%-d %B %Y";
    struct short_text first = units_local_time(overview->first_at.value, format, "");
    struct short_text last = units_local_time(overview->last_at.value, format, "");
    struct prose period = {""};
    if (overview->first_at.known && !text_is(first.text, last.text))
        prose_add(&period, "Runs from %s to %s.", first.text, last.text);
    else if (overview->first_at.known)
        prose_add(&period, "Runs of %s.", first.text);
    coverage_add_pruned(&period, query);
    if (query->scan.users_closed)
        prose_add(&period, " Some users' captures were closed to whoever made this page.");
    coverage_add_approximate(&period, total);
    return period;
}

static void add_concentration(struct prose *lead, const struct tally *users)
{
    double lost = 0, all = sums_lost(&users->total);
    if (users->count <= (size_t)2 * LEADING_USERS || !(all > 0))
        return;
    for (size_t i = 0; i < LEADING_USERS; i++)
        lost += sums_lost(&users->groups[i]->sums);
    prose_add(lead, " Of the %s users, %d account for %s of what was lost.",
              human_count((int64_t)users->count).text, LEADING_USERS,
              human_percent(lost / all).text);
}

static void print_lead(const struct overview *overview)
{
    const struct sums *total = &overview->total;
    maybe_real cpus = hours_efficiency(&total->waste.cpu),
               gpus = hours_efficiency(&total->waste.gpu);
    struct prose lead = {""};
    if (cpus.known) {
        prose_add(&lead, "Jobs used %s of the CPU time", human_percent(cpus.value).text);
        if (gpus.known)
            prose_add(&lead, " and %s of the GPU time", human_percent(gpus.value).text);
        prose_add(&lead, " that they held.");
    }
    if (total->cost.wasted_money.value >= COST_SMALLEST_MONEY)
        prose_add(&lead, " What they left unused cost about %s.",
                  page_figure(total, SUM_COST_LOST).text);
    double waiting = class_hours_waiting(&total->classes);
    if (waiting > total->waste.cpu.used.value / 100)
        prose_add(&lead, " Of the CPU time used, %s went to MPI and threading.",
                  human_percent(waiting / total->waste.cpu.used.value).text);
    add_concentration(&lead, &overview->of[FACET_USERS]);
    html_print_paragraph("lead", lead.text);
}

static void print_hours_tile(const char *title, const struct hours *hours)
{
    struct short_text held = human_amount(hours->allocated.value);
    struct html_tile tile = {.title = title, .figure = held.text, .share = hours_efficiency(hours)};
    if (tile.share.known)
        prose_add(&tile.note, "%s used", human_percent(tile.share.value).text);
    else
        prose_add(&tile.note, "use not measured");
    if (hours->allocated.value > 0)
        html_print_tile(&tile);
}

static void print_runs_tile(const struct sums *total)
{
    struct short_text runs = human_count(total->runs);
    double failed = (double)total->failed / (double)total->runs;
    struct html_tile tile = {"Runs", runs.text, known_real(1 - failed), "plain", "failed", {""}};
    prose_add(&tile.note, "%s failed", human_percent(failed).text);
    html_print_tile(&tile);
}

static void print_cost_tile(const struct sums *total)
{
    const struct cost *cost = &total->cost;
    struct inert_text money = page_figure(total, SUM_COST);
    struct html_tile tile = {.title = "Cost", .figure = money.text};
    if (cost->wasted_money.known && cost->money.value > 0) {
        tile.share = known_real(1 - cost->wasted_money.value / cost->money.value);
        prose_add(&tile.note, "%s lost", page_figure(total, SUM_COST_LOST).text);
    }
    if (cost->money.known)
        html_print_tile(&tile);
}

static void print_energy_tile(const struct cost *cost)
{
    struct prose kwh = {""};
    prose_add(&kwh, "%s kWh", human_amount(cost->kwh.value).text);
    struct html_tile tile = {.title = cost->energy_basis == ENERGY_PARTIAL ? "Energy, at least"
                                                                           : "Energy",
                             .figure = kwh.text};
    if (cost->co2_kg.known)
        prose_add(&tile.note, "%s of CO2", cost_co2_text(cost->co2_kg.value).text);
    if (cost->kwh.known)
        html_print_tile(&tile);
}

static void print_tiles(const struct sums *total)
{
    puts("<div class=\"tiles\">");
    print_runs_tile(total);
    print_hours_tile("CPU-hours", &total->waste.cpu);
    print_hours_tile("GPU-hours", &total->waste.gpu);
    print_hours_tile("Memory, in GiB-hours", &total->waste.mem);
    print_cost_tile(total);
    print_energy_tile(&total->cost);
    puts("</div>");
}

static void print_share_lost(const struct group *group, const struct overview *overview)
{
    html_print_share("lost", sums_lost(&group->sums), sums_lost(&overview->total));
}

static void print_share_of_failures(const struct group *group, const struct overview *overview)
{
    html_print_share("failed", (double)group->sums.runs,
                     (double)overview->of[FACET_CAUSES].total.runs);
}

static void print_share_held(const struct group *group, const struct overview *overview)
{
    html_print_share("plain", sums_held(&group->sums),
                     sums_held(&overview->of[FACET_PROGRAMS].total));
}

static void print_wait_legend(const struct overview *overview)
{
    (void)overview;
    fputs("<p class=\"about legend\">", stdout);
    for (size_t i = 0; i < WAIT_BAND_COUNT; i++)
        printf("<span><i class=\"key w%zu\"></i>%s</span> ", i, wait_bands[i].words);
    puts("</p>");
}

static void print_wait_bands(const struct group *group, const struct overview *overview)
{
    (void)overview;
    const struct waits *waits = &group->sums.waits;
    double count = (double)max(1, waits->count);
    html_begin_cell("wide", 1 - (double)waits->in_band[0] / count);
    fputs("<div class=\"split\">", stdout);
    for (size_t i = 0; i < WAIT_BAND_COUNT; i++)
        if (waits->in_band[i])
            printf("<i class=\"w%zu\" style=\"width:%.1f%%\" title=\"%s: %s\"></i>", i,
                   100 * (double)waits->in_band[i] / count, wait_bands[i].words,
                   human_count(waits->in_band[i]).text);
    fputs("</div></td>", stdout);
}

static const char *cause_title(const char *word)
{
    static const char *const titles[CAUSE_COUNT] = {
        [CAUSE_OUT_OF_MEMORY] = "Killed for memory",
        [CAUSE_TIMEOUT] = "Ran out of time",
        [CAUSE_CRASH] = "A program crashed",
        [CAUSE_DISK_FULL] = "A disk or quota was full",
        [CAUSE_EXCEPTION] = "An uncaught exception",
        [CAUSE_COMMAND_NOT_FOUND] = "A command was not found",
        [CAUSE_MODULE] = "A module was not found",
        [CAUSE_LIBRARY] = "A library was not found",
        [CAUSE_PERMISSION] = "Permission was denied",
        [CAUSE_GPU_MEMORY] = "A GPU ran out of memory",
        [CAUSE_JAVA_HEAP] = "Java's heap was full",
        [CAUSE_ALLOCATION] = "Memory was refused",
        [CAUSE_MPI] = "An MPI error",
        [CAUSE_SUBCOMMAND] = "A workflow's rule failed",
        [CAUSE_STEP] = "A step failed",
        [CAUSE_SIGNAL] = "Ended by a signal",
        [CAUSE_EXIT_CODE] = "An exit code, and no more is known",
        [CAUSE_NOT_STARTED] = "It could not start",
        [CAUSE_GPU_FAULT] = "A GPU failed",
        [CAUSE_NODE] = "A node failed",
        [CAUSE_DEADLINE] = "Its deadline passed",
    };
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (titles[cause] && text_is(word, cause_words[cause]))
            return titles[cause];
    return word;
}

static bool has_profiles(const struct overview *overview)
{
    return class_hours_placed(&overview->total.classes) > 0;
}

static void print_classes_of(const struct group *group, const struct overview *overview)
{
    (void)overview;
    double hours[CLASS_COUNT], used = group->sums.waste.cpu.used.value;
    sums_class_hours(hours, &group->sums);
    html_begin_cell("wide", used > 0 ? class_hours_waiting(&group->sums.classes) / used : 0);
    html_print_class_bar(hours);
    fputs("</td>", stdout);
}

static void print_all_classes(const struct overview *overview)
{
    double hours[CLASS_COUNT];
    sums_class_hours(hours, &overview->total);
    puts("<figure><figcaption><b>All jobs</b></figcaption>");
    html_print_class_bar(hours);
    html_print_class_legend(hours);
    puts("</figure>");
}

static bool has_compared_nodes(const struct overview *overview)
{
    return overview->suspects.nodes_compared > 0;
}

static void print_suspects(const struct overview *overview)
{
    html_print_paragraph("about", suspects_caption(&overview->suspects).text);
    if (overview->suspects.count)
        suspects_print_table(&overview->suspects,
                             (struct table){.format = &html_format, .embedded = true});
}

#define SUMS(...) .table.sums = ((const enum sum[]){SUM_RUNS, __VA_ARGS__, SUM_COUNT})
#define ALL_SUMS                                                                             \
    SUMS(SUM_FAILED, SUM_CPU_HOURS, SUM_CPU_USED, SUM_GPU_HOURS, SUM_GPU_USED, SUM_GIB_USED, \
         SUM_COST, SUM_COST_LOST, SUM_KWH, SUM_CO2)

static const struct section {
    const char *id, *title, *about;
    enum facet facet;
    size_t min_groups;
    struct page_table table;                          /* may be left zeroed */
    void (*print)(const struct overview *overview);   /* after the table; may be NULL */
    bool (*applies)(const struct overview *overview); /* may be NULL */
} sections[] = {
    {"trend", "Use over time", NULL, FACET_HOURS, 1, .print = page_print_trend},
    {"users", "Users who can save most",
     "Those who lost most come first, each with the sbatch options for the costliest work "
     "that a request can mend.",
     FACET_USERS, 2, SUMS(SUM_CPU_USED, SUM_CPU_COMPUTE, SUM_GPU_USED, SUM_GIB_USED, SUM_COST_LOST),
     .table.first = {"Share of all loss", print_share_lost},
     .table.last = {"Where to start", page_print_first_step}},
    {"work", "Jobs that can save most",
     "The options are for the job's #SBATCH lines. They allow for the most that any recent run "
     "needed, "
     "and a run that failed never lowers one.",
     FACET_KINDS, 1, SUMS(SUM_CPU_LOST, SUM_GPU_LOST, SUM_GIB_LOST, SUM_COST_LOST),
     .table.last = {"What to ask for", page_print_advice}},
    {"classes", "Where the CPU time went",
     "A CPU that waits in MPI or a threading runtime is busy, but does not compute. The share "
     "computing is of only the runs that have a profile; the time of the others is unknown.",
     FACET_ACCOUNTS, 1, SUMS(SUM_CPU_HOURS, SUM_CPU_USED, SUM_CPU_COMPUTE),
     .table.last = {"CPU time by class", print_classes_of}, .print = print_all_classes,
     .applies = has_profiles},
    {"failures", "Failures",
     "The hours are all that these runs held. A run that was cancelled did not fail.", FACET_CAUSES,
     1, SUMS(SUM_CPU_HOURS, SUM_GPU_HOURS, SUM_COST), .table.words = cause_title,
     .table.last = {"Share of failures", print_share_of_failures}},
    {"nodes", "Suspect nodes", .print = print_suspects, .applies = has_compared_nodes},
    {"waits", "Queue waits", "A wait begins when the job is free to start.", FACET_PARTITIONS, 1,
     SUMS(SUM_CPU_HOURS, SUM_CPU_USED, SUM_MEAN_WAIT, SUM_LONGEST_WAIT),
     .table.last = {"Runs by their wait", print_wait_bands}, .print = print_wait_legend},
    {"gpus", "GPUs", "A GPU counts as used while it is busy with any work.", FACET_GPUS, 1,
     SUMS(SUM_GPU_HOURS, SUM_GPU_USED, SUM_GPU_LOST, SUM_MEAN_WAIT, SUM_COST_LOST, SUM_KWH)},
    {"programs", "Programs", "A program answers for what its job held while it ran.",
     FACET_PROGRAMS, 1, SUMS(SUM_CPU_HOURS, SUM_CPU_USED, SUM_GPU_HOURS, SUM_GPU_USED),
     .table.unknown = "not recorded",
     .table.last = {"Share of all that was held", print_share_held}},
    {"accounts", "Accounts", NULL, FACET_ACCOUNTS, 2, ALL_SUMS},
    {"clusters", "Clusters", NULL, FACET_CLUSTERS, 2, ALL_SUMS},
};

static bool is_shown(const struct section *section, const struct overview *overview)
{
    return overview->of[section->facet].count >= section->min_groups &&
           (!section->applies || section->applies(overview));
}

static void print_sections(const struct overview *overview)
{
    const struct section *end = sections + COUNT_OF(sections);
    fputs("<nav>", stdout);
    for (const struct section *section = sections; section < end; section++)
        if (is_shown(section, overview))
            printf("<a href=\"#%s\">%s</a>", section->id, section->title);
    puts("</nav>");
    for (const struct section *section = sections; section < end; section++) {
        if (!is_shown(section, overview))
            continue;
        printf("<section id=\"%s\"><h2>%s</h2>\n", section->id, section->title);
        if (section->about)
            printf("<p class=\"about\">%s</p>\n", section->about);
        if (section->table.sums)
            page_print_table(&section->table, overview, section->facet);
        if (section->print)
            section->print(overview);
        puts("</section>");
    }
}

static void print_footer(const struct overview *overview)
{
    printf(
        "<footer>Hours are those that jobs held. Used and lost cover only what was measured, "
        "and memory counts as used up to each run's peak. To rank losses, a GPU-hour counts as "
        "%d CPU-hours and a GiB-hour as %g. A CPU that spun in a deadlock, for an overloaded rank "
        "or in idle threads counts as unused. ",
        WASTE_GPU_WEIGHT, WASTE_GIB_WEIGHT);
    if (overview->of[FACET_KINDS].has_dropped || overview->of[FACET_PROGRAMS].has_dropped)
        fputs(
            "There were too many different jobs or programs to follow them all, so the figures of "
            "each may lack its first few runs. ",
            stdout);
    if (overview->advise_since.known)
        printf("Advice is based on %d days of runs. ", SAVINGS_DAYS);
    if (overview->has_pruned)
        fputs("Pruned runs have no job name, cause, wait, GPU model or program. ", stdout);
    printf("<div>Made by sreceipt " SRECEIPT_VERSION " at %s.</div></footer>\n",
           human_moment(time(NULL)).text);
}

void page_print(const struct overview *overview, const struct query *query, bool is_whole)
{
    struct prose title = title_of(overview, query);
    html_begin(title.text, &page_script);
    html_element("h1", title.text);
    fputs("<p class=\"about\">", stdout);
    html_escape(period_of(overview, query).text);
    struct prose faults = {""};
    coverage_add_left_out(&faults, query);
    if (!is_whole)
        printf("<span class=\"bad\">%s</span>",
               *faults.text ? faults.text : " Some captures could not be read.");
    puts("</p>");
    if (overview->total.runs) {
        print_lead(overview);
        print_tiles(&overview->total);
        print_sections(overview);
    }
    print_footer(overview);
    html_end(&page_script);
    coverage_warn(query, overview->total.runs > 0);
}
