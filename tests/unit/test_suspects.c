/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Suspect nodes, in an invented month of a cluster of 1,000. MONTHS=100 tries that many seeds, and
 * prints the rates. */
#include <stdlib.h>

#include "cli/report/suspects.h"
#include "tests/unit/support.h"

#define NODES 1000
#define USERS 300
#define WORKS_EACH 3
#define RUNS 60000
#define BAD_OF_EACH 2
#define FORGER 999
#define HOUR_S 3600
#define MONTH_S (30 * SEC_PER_DAY)

static const struct partition {
    const char *name;
    int first, count;
    double failing; /* the most that a work fails by itself */
} partitions[] = {{"cpu", 0, 900, 0.15}, {"gpu", 900, 90, 0.4}, {"debug", 990, 10, 1}};

/* Two generations take 1.5 times as long. Only the second differs in what captures tell. */
static bool is_old(int node)
{
    return (node >= 100 && node < 300) || node % 100 == 7;
}

struct work {
    int uid, nodes;
    char name[16];
    const struct partition *partition;
    double usual_s, spread, failing, hanging;
    int64_t limit_s;
};

/* While it lasts, runs fail at once, so that the nodes which are free take one after another. */
struct incident {
    int64_t start, length_s;
    int first, count; /* the free nodes */
    int users_in;     /* one in this many users is hit */
    bool is_site_wide;
};

struct month {
    unsigned short seed[3];
    double harm[NODES][SYMPTOM_COUNT]; /* the share of its runs that a node spoils */
    struct work works[USERS * WORKS_EACH];
    int64_t jobs, now;
    struct incident incidents[3];
    struct placements placements;
};

static double uniform(struct month *month)
{
    return erand48(month->seed);
}

static int below(struct month *month, int limit)
{
    return (int)(uniform(month) * limit);
}

static void add(struct month *month, const struct work *work, int node, enum fate fate,
                double elapsed_s)
{
    static const enum outcome outcomes[] = {OUTCOME_SUCCEEDED, OUTCOME_FAILED, OUTCOME_FAILED,
                                            OUTCOME_FAILED, OUTCOME_STOPPED};
    char list[32];
    snprintf(list, sizeof list, work->nodes > 1 ? "n[%d-%d]" : "n%d", node, node + work->nodes - 1);
    static struct run_node nodes[64];
    for (int i = 0; i < work->nodes; i++)
        nodes[i].usage.node_mem_bytes = known_int(((node + i) % 100 == 7 ? 94 : 251) * GIB);
    struct run run = {.job_id = known_int(++month->jobs),
                      .uid = known_int(work->uid),
                      .start_at = known_int(month->now),
                      .nodes = known_int(work->nodes),
                      .elapsed_s = known_int((int64_t)elapsed_s),
                      .time_limit_s = known_int(work->limit_s),
                      .has_hung = known_int(fate == FATE_HUNG),
                      .outcome = outcomes[fate],
                      .cause = fate == FATE_TIMED_OUT ? CAUSE_TIMEOUT : CAUSE_NONE,
                      .per_node = nodes,
                      .per_node_count = (size_t)work->nodes};
    run.name = work->name;
    run.node_list = list;
    run.partition = work->partition->name;
    placements_add(&month->placements, &run);
}

static bool is_hit(const struct incident *incident, int64_t now, const struct work *work, int first)
{
    bool is_on_it =
        first < incident->first + incident->count && first + work->nodes > incident->first;
    return now >= incident->start && now < incident->start + incident->length_s &&
           work->uid % incident->users_in == 0 && (incident->is_site_wide || is_on_it);
}

static void play(struct month *month, const struct work *work, int first)
{
    bool fails = uniform(month) < work->failing, hangs = uniform(month) < work->hanging;
    bool is_slow = false, has_old = false;
    for (int node = first; node < first + work->nodes; node++) {
        fails |= uniform(month) < month->harm[node][SYMPTOM_FAILING];
        hangs |= uniform(month) < month->harm[node][SYMPTOM_HANGING];
        is_slow |= uniform(month) < month->harm[node][SYMPTOM_SLOW];
        has_old |= is_old(node);
    }
    for (size_t i = 0; i < COUNT_OF(month->incidents); i++)
        fails |= is_hit(&month->incidents[i], month->now, work, first);
    double noise = 1 + work->spread * (uniform(month) + uniform(month) - 1);
    double elapsed_s = work->usual_s * noise * (has_old ? 1.5 : 1) * (is_slow ? 1.6 : 1);
    if (fails)
        add(month, work, first, FATE_FAILED, elapsed_s * uniform(month));
    else if (hangs)
        add(month, work, first, below(month, 10) ? FATE_HUNG : FATE_TIMED_OUT, 4 * work->usual_s);
    else
        add(month, work, first, below(month, 30) ? FATE_SUCCEEDED : FATE_STOPPED, elapsed_s);
}

static void invent_works(struct month *month)
{
    for (int i = 0; i < USERS * WORKS_EACH; i++) {
        struct work *work = &month->works[i];
        int lot = below(month, 100);
        work->uid = 1000 + i / WORKS_EACH;
        snprintf(work->name, sizeof work->name, "model%c", 'a' + i % WORKS_EACH);
        work->partition = &partitions[lot < 80 ? 0 : lot < 92 ? 1 : 2];
        work->nodes = lot < 12 ? 2 << below(month, 4) : 1;
        work->usual_s = 30 << below(month, 10);
        work->spread = 0.05 + 0.85 * uniform(month) * uniform(month);
        work->failing =
            work->partition->failing * (lot < 80 ? uniform(month) : 1) * (0.5 + uniform(month) / 2);
        work->hanging = 0.06 * uniform(month) * uniform(month);
    }
}

static struct work any_work(struct month *month)
{
    return month->works[below(month, 1 + below(month, USERS * WORKS_EACH))];
}

/* The queue drains into the free nodes, at about 100 runs an hour. */
static void drain_queue(struct month *month, const struct incident *incident)
{
    for (int64_t runs = incident->length_s / 36; runs > 0; runs--) {
        struct work work = any_work(month);
        int node = incident->first + below(month, incident->count);
        month->now = incident->start + below(month, (int)incident->length_s);
        if (work.nodes == 1 && work.partition == partitions &&
            is_hit(incident, month->now, &work, node))
            add(month, &work, node, FATE_FAILED, 2);
    }
}

/* A few users have most runs. Slurm fills a partition from its first nodes, which are thus far
 * busier, and puts an array's tasks side by side. Some whole arrays are broken. */
static void play_month(struct month *month)
{
    while (month->jobs < RUNS) {
        struct work work = any_work(month);
        month->now = month->jobs * MONTH_S / RUNS;
        int places = work.partition->count - work.nodes + 1;
        int first = work.partition->first + below(month, below(month, 5) ? places : places / 8 + 1);
        if (!below(month, 100))
            work.failing = 1;
        for (int tasks = below(month, 40) ? 1 : 1 + below(month, 40); tasks > 0; tasks--)
            play(month, &work, first);
    }
    for (size_t i = 0; i < COUNT_OF(month->incidents); i++)
        drain_queue(month, &month->incidents[i]);
}

static struct month *new_month(int seed)
{
    struct month *month = calloc(1, sizeof *month);
    memcpy(month->seed, (unsigned short[]){7, (unsigned short)(seed * 40503), (unsigned short)seed},
           sizeof month->seed);
    invent_works(month);
    return month;
}

static void plant(struct month *month, double harm)
{
    for (enum symptom symptom = 0; symptom <= SYMPTOM_SLOW; symptom++)
        for (int planted = 0; planted < BAD_OF_EACH;) {
            int node = below(month, partitions[0].count);
            if (is_old(node) || month->harm[node][symptom] > 0)
                continue;
            month->harm[node][symptom] = symptom == SYMPTOM_SLOW ? 1 : harm;
            planted++;
        }
}

/* Each lasts from half an hour to half a day, leaves the same few nodes free, and hits all users,
 * a third or a fifth. */
static void plan_outages(struct month *month)
{
    int first = below(month, 800);
    for (int i = 0; i < (int)COUNT_OF(month->incidents); i++)
        month->incidents[i] = (struct incident){below(month, MONTH_S - SEC_PER_DAY),
                                                HOUR_S / 2 * (1 + below(month, 24)),
                                                first,
                                                1 + below(month, 5),
                                                1 + 2 * i,
                                                true};
}

/* Many works that fail on one node, and on no other. */
static void frame(struct month *month, int uid, int node)
{
    struct work work = {uid, 1, "", &partitions[0], 600, 0, 0, 0, 0};
    for (int i = 0; i < 20; i++) {
        snprintf(work.name, sizeof work.name, "forged%c", 'a' + i);
        for (int other = 0; other < 100; other++)
            add(month, &work, 400 + other, FATE_SUCCEEDED, 600);
        for (int task = 0; task < 10; task++) {
            add(month, &work, node, FATE_FAILED, 1);
            add(month, &work, node, FATE_HUNG, 6000);
            add(month, &work, node, FATE_SUCCEEDED, 5000);
        }
    }
}

static void break_array(struct month *month, const struct work *work, int node)
{
    for (int task = 0; task < 1000; task++)
        add(month, work, node, FATE_FAILED, 2);
}

struct score {
    int found[SYMPTOM_COUNT];
    int accused; /* good nodes */
};

/* Frees the month. */
static void score_month(struct score *score, struct month *month)
{
    struct suspects suspects = suspects_among(&month->placements);
    for (const struct suspect *at = suspects.items; at && at < suspects.items + suspects.count;
         at++) {
        const double *harm = month->harm[strtol(at->node->name + 1, NULL, 10)];
        score->found[at->symptom] += harm[at->symptom] > 0;
        if (harm[SYMPTOM_FAILING] + harm[SYMPTOM_HANGING] + harm[SYMPTOM_SLOW] > 0)
            continue;
        score->accused++;
        print_message("%s is called %s\n", at->node->name, symptom_words[at->symptom]);
    }
    placements_free(&month->placements);
    free(month);
}

static struct score score_of_months(int months, double harm)
{
    struct score score = {0};
    for (int seed = 1; seed <= months; seed++) {
        struct month *month = new_month(seed);
        if (harm > 0)
            plant(month, harm);
        plan_outages(month);
        play_month(month);
        for (int i = 0; i < 10; i++)
            break_array(month, &month->works[below(month, 100)], below(month, 800));
        frame(month, FORGER, below(month, 400));
        score_month(&score, month);
    }
    return score;
}

/* Those nodes eat jobs for some hours, in a month that also has two outages. */
static struct score score_of_black_holes(int months, int nodes, int hours)
{
    struct score score = {0};
    for (int seed = 1; seed <= months; seed++) {
        struct month *month = new_month(seed);
        int first = below(month, 800);
        plan_outages(month);
        month->incidents[2] = (struct incident){
            below(month, MONTH_S - SEC_PER_DAY), hours * HOUR_S, first, nodes, 1, false};
        play_month(month);
        for (int node = first; node < first + nodes; node++)
            month->harm[node][SYMPTOM_FAILING] = 1;
        score_month(&score, month);
    }
    return score;
}

TEST(a_node_or_rack_that_eats_jobs_for_a_day_is_told_from_an_outage)
{
    for (int nodes = 1; nodes <= 16; nodes *= 16) {
        struct score score = score_of_black_holes(1, nodes, 24);
        assert_int_equal(score.found[SYMPTOM_FAILING], nodes);
        assert_int_equal(score.accused, 0);
    }
}

TEST(the_nodes_that_were_free_in_an_outage_are_not_blamed_for_it)
{
    assert_int_equal(score_of_months(3, 0).accused, 0);
}

TEST(planted_nodes_are_found_and_no_good_one_is_accused)
{
    struct score score = score_of_months(2, 0.7);
    assert_int_equal(score.accused, 0);
    for (enum symptom symptom = 0; symptom <= SYMPTOM_SLOW; symptom++)
        assert_int_equal(score.found[symptom], 2 * BAD_OF_EACH);
}

/* No honest run speaks for this node. */
static int accused_by(int users)
{
    struct month *month = new_month(1);
    struct score score = {0};
    for (int i = 0; i < users; i++)
        frame(month, FORGER + i, 0);
    month->harm[0][SYMPTOM_FAILING] = 1;
    score_month(&score, month);
    assert_int_equal(score.accused, 0);
    return score.found[SYMPTOM_FAILING];
}

TEST(it_takes_several_users_to_name_a_node)
{
    assert_int_equal(accused_by(1), 0);
    assert_int_equal(accused_by(2), 0);
    assert_int_equal(accused_by(5), 1);
}

/* Each user's few runs elsewhere happen to succeed, as they mostly will. */
TEST(the_busiest_node_is_not_blamed_for_having_most_failures)
{
    struct month *month = new_month(1);
    struct score score = {0};
    for (int uid = 1; uid <= 100; uid++) {
        struct work work = {uid, 1, "model", &partitions[0], 600, 0.1, 0.04, 0.04, 0};
        for (int run = 0; run < 110; run++)
            play(month, &work, run < 100 ? 10 : 11 + below(month, 40));
    }
    score_month(&score, month);
    assert_int_equal(score.accused, 0);
}

TEST(the_nodes_that_share_jobs_with_a_bad_one_are_not_blamed)
{
    struct month *month = new_month(1);
    struct score score = {0};
    month->harm[50][SYMPTOM_FAILING] = 0.9;
    for (int uid = 1; uid <= 40; uid++) {
        struct work work = {uid, 16, "model", &partitions[0], 600, 0.1, 0.02, 0, 0};
        for (int run = 0; run < 200; run++)
            play(month, &work, below(month, 500));
    }
    score_month(&score, month);
    assert_int_equal(score.found[SYMPTOM_FAILING], 1);
    assert_int_equal(score.accused, 0);
}

TEST(a_whole_rack_that_fails_is_named_and_one_that_is_slow_is_listed_apart)
{
    struct month *month = new_month(1);
    for (int node = 20; node < 30; node++)
        month->harm[node][SYMPTOM_FAILING] = month->harm[node + 40][SYMPTOM_SLOW] = 1;
    for (int uid = 1; uid <= 30; uid++)
        for (int node = 10; node < 100; node++)
            play(month, &(struct work){uid, 1, "model", &partitions[0], 600, 0.1, 0, 0, 0}, node);
    assert_string_equal(suspects_among(&month->placements).slow_together, "n[60-69]");
    struct score score = {0};
    score_month(&score, month);
    assert_int_equal(score.found[SYMPTOM_FAILING], 10);
    assert_int_equal(score.found[SYMPTOM_SLOW] + score.accused, 0);
}

TEST(the_node_that_gets_everybodys_short_trials_is_not_blamed_for_them)
{
    struct month *month = new_month(1);
    struct score score = {0};
    for (int uid = 1; uid <= 40; uid++) {
        struct work work = {uid, 1, "model", &partitions[0], 600, 0.1, 0.02, 0, SEC_PER_DAY};
        for (int run = 0; run < 50; run++)
            play(month, &work, 10 + below(month, 80));
        work.failing = 0.6;
        work.limit_s = 600;
        for (int run = 0; run < 5; run++)
            play(month, &work, 10);
    }
    score_month(&score, month);
    assert_int_equal(score.accused, 0);
}

TEST(a_flood_of_one_users_runs_and_names_takes_bounded_room_and_hides_nothing)
{
    struct month *month = new_month(1);
    struct score score = {0};
    struct work wide = {FORGER - 1, 64, "flood", &partitions[0], 600, 0, 0, 0, 0};
    for (int i = 0; i < 10000; i++)
        add(month, &wide, NODES + 64 * (i % 16 ? i % 100 : i), FATE_SUCCEEDED, 600);
    assert_in_range(month->placements.count, 1, 1 << 18);
    assert_in_range(month->placements.node_count, 1, 8192);
    for (int i = 0; i < 6; i++)
        frame(month, FORGER + i, 0);
    month->harm[0][SYMPTOM_FAILING] = 1;
    score_month(&score, month);
    assert_int_equal(score.found[SYMPTOM_FAILING], 1);
}

static uint64_t sample_of_many_runs(bool backwards)
{
    static struct month month;
    month = (struct month){0};
    const int count = 60000;
    for (int i = 0; i < count; i++) {
        int id = backwards ? count - 1 - i : i;
        struct work work = {id < count / 2 ? id % 3 : id % 200, 1 + id % 16, "sim", partitions,
                            .limit_s = 0};
        month.jobs = id;
        add(&month, &work, id % 800, FATE_SUCCEEDED, 100);
    }
    placements_sort(&month.placements);
    assert_in_range(month.placements.count, 190000, 196608);
    uint64_t sum = 0;
    for (size_t i = 0; i < month.placements.count; i++)
        sum = sum * 31 + month.placements.items[i].run + month.placements.items[i].uid;
    placements_free(&month.placements);
    return sum;
}

TEST(the_sample_of_too_many_runs_is_the_same_in_any_order)
{
    assert_int_equal(sample_of_many_runs(false), sample_of_many_runs(true));
}

static int print_rates(int months)
{
    static const double harms[] = {0, 0.3, 0.5, 0.7};
    for (size_t i = 0; i < COUNT_OF(harms); i++) {
        struct score score = score_of_months(months, harms[i]);
        printf("Bad nodes spoil %.0f%% of runs: of %d of each, found %d failing, %d hanging and %d "
               "slow; accused %d good nodes\n",
               100 * harms[i], harms[i] > 0 ? months * BAD_OF_EACH : 0,
               score.found[SYMPTOM_FAILING], score.found[SYMPTOM_HANGING],
               score.found[SYMPTOM_SLOW], score.accused);
    }
    static const int holes[][2] = {{1, 24}, {1, 4}, {1, 1}, {16, 24}};
    for (size_t i = 0; i < COUNT_OF(holes); i++) {
        struct score score = score_of_black_holes(months, holes[i][0], holes[i][1]);
        printf("%d nodes eat jobs for %d hours: of %d, found %d; accused %d good nodes\n",
               holes[i][0], holes[i][1], months * holes[i][0], score.found[SYMPTOM_FAILING],
               score.accused);
    }
    return 0;
}

int main(void)
{
    if (getenv("MONTHS"))
        return print_rates((int)units_parse_count(getenv("MONTHS")).value);
    const struct CMUnitTest tests[] = {
        CASE(planted_nodes_are_found_and_no_good_one_is_accused),
        CASE(the_nodes_that_were_free_in_an_outage_are_not_blamed_for_it),
        CASE(a_node_or_rack_that_eats_jobs_for_a_day_is_told_from_an_outage),
        CASE(it_takes_several_users_to_name_a_node),
        CASE(the_busiest_node_is_not_blamed_for_having_most_failures),
        CASE(the_nodes_that_share_jobs_with_a_bad_one_are_not_blamed),
        CASE(a_whole_rack_that_fails_is_named_and_one_that_is_slow_is_listed_apart),
        CASE(the_node_that_gets_everybodys_short_trials_is_not_blamed_for_them),
        CASE(a_flood_of_one_users_runs_and_names_takes_bounded_room_and_hides_nothing),
        CASE(the_sample_of_too_many_runs_is_the_same_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
