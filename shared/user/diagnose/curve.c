/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/curve.h"

/* The clocks of the node and the controller, and the prolog's time, make a timeline a little longer
 * than the run. One that is longer still has time suspended in it that its node did not notice. */
#define CLOCK_SLACK_S 120
#define LONGEST_STEP_S (365 * SEC_PER_DAY)

struct period curve_period(const struct curve *curve, struct stretch stretch)
{
    int64_t from_s = curve->origin_s + (int64_t)stretch.first * curve->step_s;
    int64_t to_s = min(curve->end_s, curve->origin_s + (int64_t)stretch.end * curve->step_s);
    return (struct period){stretch.end > stretch.first, max(0, from_s), max(0, to_s - from_s)};
}

static int64_t node_origin_s(const struct run *run, const struct node_usage *node)
{
    return int_or(node->first_seen, run->start_at.value) - run->start_at.value;
}

static bool has_timeline(const struct node_usage *node)
{
    return int_or(node->timeline.step_s, 0) > 0 && node->timeline.step_s.value <= LONGEST_STEP_S &&
           node->timeline.series[SERIES_CPU];
}

static int64_t node_end_s(const struct run *run, const struct node_usage *node)
{
    int64_t step_s = node->timeline.step_s.value, count = 1;
    for (const char *at = node->timeline.series[SERIES_CPU]; *at; at++)
        count += *at == ',';
    int64_t end_s = node_origin_s(run, node) + step_s * min(count, TIMELINE_MAX_POINTS);
    int64_t measured_s = int_or(node->measured_at, INT64_MAX / 2) - run->start_at.value -
                         int_or(node->suspended_s, 0);
    return max(end_s - step_s + 1, min(end_s, measured_s));
}

/* False if the nodes' timelines do not tell of the whole job. */
static bool lay_out(struct curve *curve, const struct run *run)
{
    if (!run->start_at.known || !run->elapsed_s.known || run->missing_count)
        return false;
    int64_t origin_s = INT64_MAX, end_s = INT64_MIN, step_s = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        if (node->cpu_source == SOURCE_NO_STEPS)
            continue;
        if (!has_timeline(node) || (run->phase == PHASE_ENDED && !run->per_node[i].finished))
            return false;
        origin_s = min(origin_s, node_origin_s(run, node));
        end_s = max(end_s, node_end_s(run, node));
        step_s = max(step_s, node->timeline.step_s.value);
    }
    /* A node's timeline stops soon after its last step. Only a batch job always has one. */
    if (!run->batch)
        end_s = max(end_s, run->elapsed_s.value);
    /* While it runs, the nodes publish at different times. */
    if (run->phase != PHASE_ENDED && run->measured_at.known)
        end_s = min(end_s, run->measured_at.value - run->start_at.value);
    if (!step_s || end_s <= origin_s || end_s - origin_s > run->elapsed_s.value + CLOCK_SLACK_S)
        return false;
    while (end_s - origin_s > step_s * TIMELINE_MAX_POINTS)
        step_s *= 2;
    *curve = (struct curve){.origin_s = origin_s, .step_s = step_s, .end_s = end_s};
    curve->count = (size_t)((end_s - origin_s + step_s - 1) / step_s);
    return true;
}

/* Spreads a node's point over those of the curve that it overlaps. */
static void add_point(struct curve *curve, int64_t from_s, int64_t to_s, maybe_real value)
{
    for (size_t i = (size_t)((from_s - curve->origin_s) / curve->step_s); i < curve->count; i++) {
        struct period point = curve_period(curve, (struct stretch){i, i + 1});
        int64_t start_s = curve->origin_s + (int64_t)i * curve->step_s;
        int64_t overlap_s = min(to_s, start_s + point.length_s) - max(from_s, start_s);
        if (overlap_s <= 0)
            return;
        curve->unknown[i] |= !value.known;
        curve->values[i] += value.value * (double)overlap_s / (double)point.length_s;
    }
}

static void add_node(struct curve *curve, const struct run *run, const struct node_usage *node,
                     enum series series)
{
    struct points points = timeline_points(&node->timeline, series);
    if (!points.count)
        return;
    bool is_amount = series == SERIES_READ || series == SERIES_WRITE || series == SERIES_LOG;
    int64_t step_s = node->timeline.step_s.value, end_s = node_end_s(run, node);
    int64_t from_s = node_origin_s(run, node);
    for (size_t i = 0; i < points.count && from_s < end_s; i++, from_s += step_s) {
        int64_t to_s = min(from_s + step_s, end_s);
        maybe_real value = {(double)points.items[i].value, points.items[i].known};
        if (is_amount)
            value.value /= (double)(to_s - from_s);
        add_point(curve, from_s, to_s, value);
    }
}

struct curve curve_of(const struct run *run, enum series series)
{
    struct curve curve = {0};
    if (!lay_out(&curve, run))
        return curve;
    for (size_t i = 0; i < run->per_node_count; i++)
        if (run->per_node[i].usage.cpu_source != SOURCE_NO_STEPS)
            add_node(&curve, run, &run->per_node[i].usage, series);
    return curve;
}

struct stretch curve_longest_within(const struct curve *curve, double low, double high)
{
    struct stretch longest = {0, 0};
    for (size_t i = 0, first = 0; i < curve->count; i++) {
        if (curve->unknown[i] || curve->values[i] < low || curve->values[i] > high)
            first = i + 1;
        else if (i + 1 - first >= longest.end - longest.first)
            longest = (struct stretch){first, i + 1};
    }
    return longest;
}

static void add_classes(struct curve *curve, const struct run *run, const struct node_usage *node,
                        unsigned classes)
{
    struct class_timeline sampled;
    profile_timeline(&sampled, &node->profile);
    int64_t from_s = node_origin_s(run, node), end_s = node_end_s(run, node);
    for (size_t i = 0; i < sampled.count && from_s < end_s; i++, from_s += sampled.step_s) {
        int64_t to_s = min(from_s + sampled.step_s, end_s);
        double ms = 0;
        for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
            ms += classes >> each & 1 ? (double)sampled.cpu_ms[i][each] : 0;
        add_point(curve, from_s, to_s, known_real(ms / (double)max(1, to_s - from_s)));
    }
}

struct curve curve_of_classes(const struct run *run, unsigned classes)
{
    struct curve curve = {0};
    if (!lay_out(&curve, run))
        return curve;
    for (size_t i = 0; i < run->per_node_count; i++)
        if (run->per_node[i].usage.cpu_source != SOURCE_NO_STEPS)
            add_classes(&curve, run, &run->per_node[i].usage, classes);
    return curve;
}
