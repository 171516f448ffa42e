/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/run/profile.h"

/* The functions or mount points that are added up over the nodes. Those beyond are left out. */
#define MAX_CANDIDATES 64

const char *class_title(enum cpu_class cpu_class)
{
    static const char *const titles[CLASS_COUNT] = {
        [CLASS_UNKNOWN] = "unknown",
        [CLASS_OWN] = "own code",
        [CLASS_INTERPRETER] = "interpreter",
        [CLASS_MATH] = "math libraries",
        [CLASS_MPI] = "MPI",
        [CLASS_THREADS] = "threading",
        [CLASS_GPU] = "GPU calls",
        [CLASS_COMPRESSION] = "compression",
        [CLASS_KERNEL] = "kernel",
    };
    return titles[cpu_class];
}

int64_t run_profile_ms(const struct run *run)
{
    int64_t sum = 0;
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
        sum += run->class_ms[each];
    return sum;
}

maybe_real run_time_share(const struct run *run, int64_t cpu_ms)
{
    int64_t all_ms = run_profile_ms(run);
    if (!run_has_profile(run) || !all_ms)
        return UNKNOWN_REAL;
    return known_real((double)min(cpu_ms, all_ms) / (double)all_ms);
}

maybe_real run_class_share(const struct run *run, enum cpu_class cpu_class)
{
    return run_time_share(run, run->class_ms[cpu_class]);
}

static void add_time(int64_t *sum, int64_t ms)
{
    *sum = min(*sum + ms, UNITS_MAX / CLASS_COUNT);
}

/* All the CPU time of a node that has no profile is unknown. */
void run_merge_profile(struct run *run)
{
    int64_t unsampled_ms = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        struct profile totals = profile_totals(&node->profile);
        if (!totals.samples.known) {
            add_time(&unsampled_ms, int_or(node->cpu_us, 0) / 1000);
            continue;
        }
        run->profile_samples = maybe_add(run->profile_samples, totals.samples);
        for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
            add_time(&run->class_ms[each], totals.class_ms[each].value);
    }
    if (run->profile_samples.known)
        add_time(&run->class_ms[CLASS_UNKNOWN], unsampled_ms);

    /* Unknown time may have been spent waiting, so much of it leaves the question open. */
    maybe_real unknown = run_class_share(run, CLASS_UNKNOWN);
    if (!run->cpu_efficiency.known || !unknown.known || unknown.value > 0.5)
        return;
    int64_t all_ms = run_profile_ms(run);
    int64_t computing_ms = all_ms - run->class_ms[CLASS_MPI] - run->class_ms[CLASS_THREADS];
    run->cpu_compute_efficiency =
        known_real(run->cpu_efficiency.value * (double)computing_ms / (double)all_ms);
}

static void add_all(maybe_int sums[], const maybe_int parts[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] = maybe_add(sums[i], parts[i]);
}

static int64_t outside_mpi_ms(struct rank_time rank)
{
    return rank.cpu_ms.value - rank.mpi_ms.value;
}

static void add_ranks(struct run_profile *merged, const struct profile *part,
                      const struct node_usage *node)
{
    struct profile *totals = &merged->totals;
    bool is_first = !totals->ranks.known;
    totals->ranks = maybe_add(totals->ranks, part->ranks);
    totals->mpi_ranks = maybe_add(totals->mpi_ranks, part->mpi_ranks);
    totals->ranks_cpu_ms = maybe_add(totals->ranks_cpu_ms, part->ranks_cpu_ms);
    totals->ranks_mpi_ms = maybe_add(totals->ranks_mpi_ms, part->ranks_mpi_ms);
    if (is_first || part->stuck_s.value < totals->stuck_s.value)
        totals->stuck_s = part->stuck_s;
    if (is_first || outside_mpi_ms(part->busiest) > outside_mpi_ms(totals->busiest)) {
        totals->busiest = part->busiest;
        merged->busiest_node = node;
    }
    if (is_first || outside_mpi_ms(part->idlest) < outside_mpi_ms(totals->idlest)) {
        totals->idlest = part->idlest;
        merged->idlest_node = node;
    }
}

struct run_profile run_profile(const struct run *run)
{
    struct run_profile merged = {.totals.samples = run->profile_samples};
    for (enum cpu_class each = 0; each < CLASS_COUNT && run->profile_samples.known; each++)
        merged.totals.class_ms[each] = known_int(run->class_ms[each]);
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        struct profile part = profile_totals(&node->profile);
        add_all(merged.totals.kernel_ms, part.kernel_ms, KERNEL_WORK_COUNT);
        add_all(merged.totals.wait_ms, part.wait_ms, WAIT_KIND_COUNT);
        if (part.ranks.value)
            add_ranks(&merged, &part, node);
    }
    return merged;
}

struct mount_waits run_mount_waits(const struct run *run)
{
    struct mount_wait all[MAX_CANDIDATES] = {0};
    size_t count = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        struct mount_waits own = profile_mounts(&run->per_node[i].usage.profile);
        for (const struct mount_wait *wait = own.items; wait < own.items + own.count; wait++) {
            size_t at = 0;
            while (at < count && strcmp(all[at].mount, wait->mount) != 0)
                at++;
            if (at < count)
                all[at].wait_ms = maybe_add(all[at].wait_ms, wait->wait_ms);
            else if (count < MAX_CANDIDATES)
                all[count++] = *wait;
        }
    }
    return mount_waits_choose(all, count);
}

struct hot_functions run_hot_functions(const struct run *run)
{
    struct hot_function all[MAX_CANDIDATES] = {0};
    struct hot_functions hottest = {0};
    size_t count = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        struct hot_functions own = profile_functions(&run->per_node[i].usage.profile);
        count = (size_t)min((int64_t)count, MAX_CANDIDATES - PROFILE_MAX_FUNCTIONS);
        for (const struct hot_function *one = own.items; one < own.items + own.count; one++) {
            size_t at = 0;
            while (at < count && hot_function_compare(&all[at], one) != 0)
                at++;
            if (at < count)
                all[at].cpu_ms = maybe_add(all[at].cpu_ms, one->cpu_ms);
            else
                all[count++] = *one;
        }
        hottest = hot_functions_choose(all, count);
    }
    return hottest;
}

/* A point of the node's goes to those of the run's that it overlaps, which are no shorter. */
static void add_points(struct class_timeline *timeline, const struct class_timeline *own,
                       int64_t lag_s)
{
    for (size_t i = 0; i < own->count; i++) {
        int64_t start_s = lag_s + (int64_t)i * own->step_s;
        size_t first = (size_t)(start_s / timeline->step_s);
        int64_t beyond_s = max(0, start_s % timeline->step_s + own->step_s - timeline->step_s);
        for (enum cpu_class each = 0; each < CLASS_COUNT; each++) {
            int64_t ms = own->cpu_ms[i][each];
            int64_t beyond_ms = first + 1 < timeline->count
                                    ? (int64_t)((double)ms * (double)beyond_s / (double)own->step_s)
                                    : 0;
            add_time(&timeline->cpu_ms[first][each], ms - beyond_ms);
            if (beyond_ms)
                add_time(&timeline->cpu_ms[first + 1][each], beyond_ms);
        }
    }
}

void run_class_timeline(struct class_timeline *timeline, const struct run *run)
{
    struct class_timeline own;
    int64_t step_s = 0, last_s = 0;
    *timeline = (struct class_timeline){0};
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        profile_timeline(&own, &node->profile);
        if (!own.count)
            continue;
        step_s = max(step_s, own.step_s);
        last_s = max(last_s, node_lag_s(run, node) + (int64_t)(own.count - 1) * own.step_s);
    }
    if (!step_s)
        return;
    while (last_s / step_s >= PROFILE_MAX_POINTS)
        step_s *= 2;
    timeline->step_s = step_s;
    timeline->count = (size_t)(last_s / step_s) + 1;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        profile_timeline(&own, &node->profile);
        add_points(timeline, &own, node_lag_s(run, node));
    }
}

enum cpu_class class_take_largest(double amounts[CLASS_COUNT])
{
    enum cpu_class largest = 0;
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
        largest = amounts[each] > amounts[largest] ? each : largest;
    amounts[largest] = -1;
    return largest;
}
