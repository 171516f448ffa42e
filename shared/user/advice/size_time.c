/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rule for time. Run times vary far more than memory does, and a quick test is often followed
 * by the real thing, so the limit that the user chose is evidence too. */
#include "shared/user/advice/rounding.h"
#include "shared/user/advice/sizing.h"

#define SAFE_ALLOWANCE_S (15 * 60)
#define TIGHT_ALLOWANCE_S (2 * 60)
/* The user's limit weighs as much as this many runs. */
#define WEIGHT_OF_LIMIT 2
/* However many runs were short, this share of the limit stays. Half would spare no run in the
 * replayed logs that have jobs' names, and lose up to a third of the saving. */
#define MIN_PERCENT_OF_LIMIT 25
/* With no limit to go by, this many times the longest run stands in for one. */
#define STAND_IN_LIMIT_FACTOR 32
/* A limit is left alone unless this much of it would go. */
#define MIN_SAVING_PERCENT 10

static int64_t round_limit(int64_t seconds)
{
    static const struct {
        int64_t up_to, step;
    } minutes[] = {{15, 1}, {60, 5}, {360, 15}, {INT64_MAX, 60}};
    size_t row = 0;
    while (divide_up(seconds, 60) > minutes[row].up_to)
        row++;
    return round_up(seconds, 60 * minutes[row].step);
}

static int64_t with_tight_margin(const struct time_evidence *time,
                                 const struct time_request *request)
{
    return scale(time->longest_s.value, request->fewer_cpus ? 5 : 3, 2) + TIGHT_ALLOWANCE_S;
}

static int64_t with_count_margin(const struct time_evidence *time,
                                 const struct time_request *request)
{
    return scale(time->needed_s.value, request->fewer_cpus ? 10 : 5, 4) + TIGHT_ALLOWANCE_S +
           request->warning_s;
}

/* It starts from the highest limit of any run, so that advice which is followed does not feed on
 * itself and lower the limit again. */
static int64_t with_safe_margin(const struct time_evidence *time,
                                const struct time_request *request)
{
    int64_t roomy = scale(time->longest_s.value, request->fewer_cpus ? 6 : 3, 2) + SAFE_ALLOWANCE_S;
    int64_t chosen =
        int_or(maybe_max(request->limit_s, time->limit_s), scale(roomy, STAND_IN_LIMIT_FACTOR, 1));
    int64_t doubt =
        scale(max(0, chosen - roomy), WEIGHT_OF_LIMIT, WEIGHT_OF_LIMIT + (int64_t)time->successes);
    return max(roomy + doubt, scale(chosen, MIN_PERCENT_OF_LIMIT, 100));
}

static void raise_to(struct sizing *sizing, int64_t seconds)
{
    if (seconds > sizing->value)
        sizing->value = round_limit(seconds);
}

struct sizing size_time(const struct evidence *evidence, const struct time_request *request,
                        enum margin margin)
{
    const struct time_evidence *time = &evidence->time;
    int64_t limit = int_or(request->limit_s, TIME_UNLIMITED);
    struct sizing sizing = {.value = limit, .used = time->longest_s.value};
    int64_t expected = scale(time->longest_s.value, request->fewer_cpus ? 2 : 1, 1);
    int64_t tight = with_tight_margin(time, request);
    int64_t wanted = round_limit(
        request->warning_s + (margin == MARGIN_TIGHT ? tight : with_safe_margin(time, request)));

    if (time->kill == KILL_OPEN) {
        sizing.basis = BASIS_KILLED;
        /* A count can only raise this, since stages that it knows nothing of may follow it. */
        raise_to(&sizing,
                 max(max(2 * time->killed_at_s.value, tight), with_count_margin(time, request)));
    } else if (!time->longest_s.known) {
        sizing.basis = BASIS_UNMEASURED;
    } else if (expected >= scale(limit, 9, 10)) {
        sizing.basis = BASIS_NEAR_LIMIT;
        raise_to(&sizing, tight);
    } else if (wanted <= scale(limit, 100 - MIN_SAVING_PERCENT, 100)) {
        sizing.basis = BASIS_SPARE;
        sizing.value = wanted;
    } else {
        sizing.basis = BASIS_FITS;
    }
    return sizing;
}
