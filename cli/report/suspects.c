/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A user's runs are not independent, since one mistake fails a whole array. So each user gives a
 * node one figure: how many times more often their work had the symptom there than elsewhere. On a
 * sound node its mean is at most 1, and so is that of any product of (1 - w + w * figure) over
 * users, which is a likelihood ratio. By Markov's inequality that reaches T with a chance of 1/T.
 */
#include "cli/report/suspects.h"

#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/env/parallel.h"
#include "cli/report/bursts.h"
#include "shared/core/slurm/hostlist.h"

#define FAR_MORE 2.0
/* With it, no fewer than three users can name a node, and five among 1,000 nodes. */
#define MAX_EXCESS 50.0
#define SLOW_FACTOR 1.25
#define MIN_TIMED_S 60
/* One user may have forged it. */
#define MIN_USERS 2
#define TEST_COUNT SYMPTOM_GPU_FAULT
#define NEIGHBOURS 10
#define NEIGHBOURS_ALIKE 4
#define ALIKE_EXCESS 1.5

const char *const symptom_words[SYMPTOM_COUNT] = {"failing", "hanging", "slow", "gpu-fault"};

/* About the share of its runs that a bad node spoils. The test averages over these. */
#define WEIGHT_COUNT 3
static const double weights[WEIGHT_COUNT] = {0.1, 0.35, 0.8};

struct evidence {
    int64_t runs, affected, excused; /* of the work in hand; each is part of the one before */
    int64_t works;                   /* of the user in hand */
    double works_excess;

    struct suspect found;
    long double ratios[WEIGHT_COUNT]; /* a double would overflow at 200 users */
    double excess_sum, excess_largest;
};

struct span {
    const struct placement *first, *end;
};

struct test {
    enum symptom symptom;
    struct evidence *nodes;
    long double *first_strengths; /* all 0 in the first round; then 0 unless it was significant */
    uint32_t *visited;            /* room for every node */
    uint32_t *times;              /* room for every placement */
};

enum sign {
    SIGN_UNKNOWN,
    SIGN_ABSENT,
    SIGN_PRESENT,
};

static enum sign sign_of(const struct placement *run, enum symptom symptom, int64_t usual_s)
{
    bool is_late = run->fate == FATE_TIMED_OUT || run->elapsed_s > SLOW_FACTOR * (double)usual_s;
    bool is_slow = is_late && run->fate != FATE_FAILED && run->fate != FATE_HUNG;
    if (symptom == SYMPTOM_SLOW && usual_s < MIN_TIMED_S)
        return SIGN_UNKNOWN;
    if (symptom == SYMPTOM_SLOW
            ? is_slow
            : run->fate == (symptom == SYMPTOM_FAILING ? FATE_FAILED : FATE_HUNG))
        return SIGN_PRESENT;
    return run->fate == FATE_SUCCEEDED ? SIGN_ABSENT : SIGN_UNKNOWN;
}

/* The median of the runs that succeeded, by bisection. 0 if there is none. */
static int64_t usual_s_of(struct span work, uint32_t times[])
{
    size_t count = 0;
    uint32_t low = 0, high = 0;
    for (const struct placement *run = work.first; run < work.end; run++)
        if (run->fate == FATE_SUCCEEDED)
            high |= times[count++] = run->elapsed_s;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        size_t within = 0;
        for (size_t i = 0; i < count; i++)
            within += times[i] <= middle;
        high = within > count / 2 ? middle : high;
        low = within > count / 2 ? low : middle + 1;
    }
    return low;
}

/* A run that had a suspect among its nodes says nothing of the others. Returns how many nodes it
 * has put in `visited`. */
static size_t count_runs(const struct test *test, struct span work)
{
    int64_t usual_s = test->symptom == SYMPTOM_SLOW ? usual_s_of(work, test->times) : 0;
    size_t count = 0;
    for (const struct placement *run = work.first, *end; run < work.end; run = end) {
        enum sign sign = sign_of(run, test->symptom, usual_s);
        long double strongest = 0;
        for (end = run; end < work.end && end->run == run->run; end++)
            if (test->first_strengths[end->node] > strongest)
                strongest = test->first_strengths[end->node];
        for (; sign != SIGN_UNKNOWN && run < end; run++) {
            struct evidence *node = &test->nodes[run->node];
            if (test->first_strengths[run->node] < strongest)
                continue;
            if (!node->runs++)
                test->visited[count++] = run->node;
            node->affected += sign == SIGN_PRESENT;
            node->excused += sign == SIGN_PRESENT && run->is_excused;
        }
    }
    return count;
}

static double share_affected(const struct evidence *node)
{
    return (double)node->affected / (double)node->runs;
}

/* Each other node counts once in the rate elsewhere, however many runs it had. One more is taken to
 * be wholly affected, without which a rate from few nodes would too often be 0. Work that goes
 * wrong on most nodes is left out for all alike, since to choose by the others would bias it. So
 * would leaving excused runs out of the rate elsewhere. */
static void compare_work(const struct test *test, struct span work)
{
    size_t count = count_runs(test, work);
    double shares = 0;
    for (size_t i = 0; i < count; i++)
        shares += share_affected(&test->nodes[test->visited[i]]);
    for (size_t i = 0; i < count; i++) {
        struct evidence *node = &test->nodes[test->visited[i]];
        double others = shares - share_affected(node), elsewhere = (others + 1) / (double)count;
        node->runs -= node->excused;
        node->affected -= node->excused;
        if (node->runs && count > FAR_MORE && shares < (double)count / FAR_MORE) {
            node->works++;
            node->works_excess += share_affected(node) / elsewhere;
            node->found.runs += node->runs;
            node->found.runs_affected += node->affected;
            node->found.runs_expected += (double)node->runs * others / (double)(count - 1);
        }
        node->runs = node->affected = node->excused = 0;
    }
}

static double factor_of(double excess, size_t weight)
{
    return 1 - weights[weight] + weights[weight] * excess;
}

static void close_user(struct evidence *node)
{
    double excess = node->works_excess / (double)node->works;
    excess = excess < MAX_EXCESS ? excess : MAX_EXCESS;
    for (size_t i = 0; i < WEIGHT_COUNT; i++)
        node->ratios[i] = (node->found.users ? node->ratios[i] : 1) * factor_of(excess, i);
    node->found.users++;
    node->found.users_affected += excess > 0;
    node->excess_sum += excess;
    node->excess_largest = excess > node->excess_largest ? excess : node->excess_largest;
    node->works_excess = 0;
    node->works = 0;
}

/* Speed is compared only between nodes of one make. Failures are not, since a broken node may not
 * tell its make. */
static bool is_same_work(const struct placement *a, const struct placement *b, enum symptom symptom)
{
    return a->work == b->work && (symptom == SYMPTOM_FAILING || a->hardware == b->hardware);
}

static void hear_user(const struct test *test, struct span user)
{
    for (struct span work = {user.first, user.first}; work.first < user.end;
         work.first = work.end) {
        while (work.end < user.end && is_same_work(work.first, work.end, test->symptom))
            work.end++;
        compare_work(test, work);
    }
    for (const struct placement *run = user.first; run < user.end; run++)
        if (test->nodes[run->node].works)
            close_user(&test->nodes[run->node]);
}

static void hear_users(const struct test *test, const struct placements *placements)
{
    const struct placement *end = placements->items + placements->count;
    memset(test->nodes, 0, placements->node_count * sizeof *test->nodes);
    for (struct span user = {placements->items, placements->items}; user.first < end;
         user.first = user.end) {
        while (user.end < end && user.end->uid == user.first->uid)
            user.end++;
        hear_user(test, user);
    }
}

/* These two leave out the user who speaks most against the node, who may have forged it all. */
static long double strength_of(const struct evidence *node)
{
    long double sum = 0;
    for (size_t i = 0; i < WEIGHT_COUNT; i++)
        sum += node->ratios[i] / factor_of(node->excess_largest > 1 ? node->excess_largest : 1, i);
    return sum / WEIGHT_COUNT;
}

static double excess_of(const struct evidence *node)
{
    return (node->excess_sum - node->excess_largest) / (double)(node->found.users - 1);
}

/* A name that only one user has may be invented. */
static size_t list_compared(uint32_t compared[], const struct test *test,
                            const struct placements *placements)
{
    size_t count = 0;
    for (size_t i = 0; i < placements->node_count; i++)
        if (test->nodes[placements->nodes[i]->index].found.users > 1)
            compared[count++] = placements->nodes[i]->index;
    return count;
}

/* Whether several of the next nodes, in the direction of `step`, are slower than elsewhere
 * too. A generation of nodes is numbered in a row, and captures may not tell it from the next. */
static bool is_like_neighbours(const struct test *test, const uint32_t compared[], size_t count,
                               size_t place, int step)
{
    size_t alike = 0;
    for (size_t i = 0; i < NEIGHBOURS && (place += (size_t)step) < count; i++)
        alike += excess_of(&test->nodes[compared[place]]) > ALIKE_EXCESS;
    return alike >= NEIGHBOURS_ALIKE;
}

struct verdicts {
    struct suspect of[SYMPTOM_COUNT]; /* those of the tests are zeroed unless it is named */
    uint32_t last_uid;
    bool is_compared[TEST_COUNT];
    bool is_alike;
};

/* The nodes that share jobs with a bad one look bad too, until a second round clears them. */
static void judge(struct verdicts verdicts[], const struct test *test,
                  const struct placements *placements)
{
    uint32_t *compared = test->visited;
    hear_users(test, placements);
    size_t count = list_compared(compared, test, placements), significant = 0;
    long double threshold = (long double)count * TEST_COUNT / SUSPECTS_FALSE_ALARM;
    for (size_t i = 0; i < count; i++) {
        long double strength = strength_of(&test->nodes[compared[i]]);
        verdicts[compared[i]].is_compared[test->symptom] = true;
        test->first_strengths[compared[i]] = strength >= threshold ? strength : 0;
        significant += strength >= threshold;
    }
    if (!significant)
        return;
    hear_users(test, placements);
    count = list_compared(compared, test, placements);
    for (size_t i = 0; i < count; i++) {
        const struct evidence *node = &test->nodes[compared[i]];
        if (test->first_strengths[compared[i]] < threshold || strength_of(node) < threshold ||
            excess_of(node) < FAR_MORE)
            continue;
        if (test->symptom == SYMPTOM_SLOW && (is_like_neighbours(test, compared, count, i, -1) ||
                                              is_like_neighbours(test, compared, count, i, 1)))
            verdicts[compared[i]].is_alike = true;
        else
            verdicts[compared[i]].of[test->symptom] = node->found;
    }
}

static void count_gpu_faults(struct verdicts verdicts[], const struct placements *placements)
{
    for (size_t i = 0; i < placements->count; i++) {
        const struct placement *run = &placements->items[i];
        struct verdicts *node = &verdicts[run->node];
        struct suspect *faults = &node->of[SYMPTOM_GPU_FAULT];
        bool has_fault = run->fate == FATE_GPU_FAULT;
        if (!faults->runs++ || run->uid != node->last_uid) {
            /* A user's faults come first, since they have no work. */
            faults->users++;
            faults->users_affected += has_fault;
        }
        faults->runs_affected += has_fault;
        node->last_uid = run->uid;
    }
}

static int by_cluster_and_number(const void *left, const void *right)
{
    const struct placed_node *a = *(const struct placed_node *const *)left,
                             *b = *(const struct placed_node *const *)right;
    int order = strcmp(a->cluster, b->cluster);
    return order ? order : strverscmp(a->name, b->name);
}

static struct suspects collect(const struct verdicts verdicts[], struct placements *placements)
{
    struct suspects suspects = {0};
    struct arena *arena = &placements->arena;
    struct hostlist alike = {must(arena_alloc(arena, placements->node_count, sizeof(char *))), 0};
    size_t capacity = 0;
    for (size_t i = 0; i < placements->node_count; i++) {
        const struct verdicts *verdict = &verdicts[placements->nodes[i]->index];
        const bool *is_compared = verdict->is_compared;
        suspects.nodes_compared += is_compared[SYMPTOM_FAILING] || is_compared[SYMPTOM_HANGING] ||
                                   is_compared[SYMPTOM_SLOW];
        if (verdict->is_alike)
            alike.names[alike.count++] = placements->nodes[i]->name;
        for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
            struct suspect suspect = verdict->of[symptom];
            if (suspect.users_affected < MIN_USERS)
                continue;
            suspect.node = placements->nodes[i];
            suspect.symptom = symptom;
            suspects.items =
                must(arena_grow(arena, suspects.items, suspects.count, &capacity, sizeof suspect));
            suspects.items[suspects.count++] = suspect;
        }
    }
    if (alike.count && !(suspects.slow_together = hostlist_fold(&alike, arena)))
        must(NULL);
    return suspects;
}

struct trial {
    const struct placements *placements;
    struct verdicts *verdicts; /* each symptom has its own fields, so that threads can share them */
};

static void try_symptom(void *context, size_t symptom, size_t thread)
{
    (void)thread;
    const struct trial *trial = context;
    if (symptom == SYMPTOM_GPU_FAULT) {
        count_gpu_faults(trial->verdicts, trial->placements);
        return;
    }
    struct arena arena = {0};
    size_t count = trial->placements->node_count;
    struct test test = {.symptom = (enum symptom)symptom,
                        .nodes = must(arena_alloc(&arena, count, sizeof *test.nodes)),
                        .first_strengths = must(arena_alloc(&arena, count, sizeof(long double))),
                        .visited = must(arena_alloc(&arena, count, sizeof *test.visited)),
                        .times = must(calloc(trial->placements->count + 1, sizeof *test.times))};
    judge(trial->verdicts, &test, trial->placements);
    free(test.times);
    arena_free(&arena);
}

struct suspects suspects_among(struct placements *placements)
{
    size_t count = placements->node_count;
    if (!count)
        return (struct suspects){0};
    placements_sort(placements);
    bursts_excuse(placements);
    qsort(placements->nodes, count, sizeof(struct placed_node *), by_cluster_and_number);
    struct arena arena = {0};
    struct verdicts *verdicts = must(arena_alloc(&arena, count, sizeof *verdicts));
    parallel_for(SYMPTOM_COUNT, try_symptom, &(struct trial){placements, verdicts});
    struct suspects suspects = collect(verdicts, placements);
    arena_free(&arena);
    return suspects;
}
