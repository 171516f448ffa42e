/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/overview.h"

#include "cli/env/site.h"
#include "cli/report/savings.h"

#define MAX_GROUPS 20000
/* With more hours than these the charts go by days at least. */
#define MAX_HOURS 4096

static bool identify_hour(struct group_key *key, struct arena *arena, const struct run *run)
{
    (void)arena;
    time_t end = run_last_seen(run);
    struct tm local;
    if (!localtime_r(&end, &local))
        return false;
    key->id = (uint64_t)(end + local.tm_gmtoff) / 3600;
    return true;
}

static bool identify_day(struct group_key *key, struct arena *arena, const struct run *run)
{
    bool is_known = identify_hour(key, arena, run);
    key->id -= key->id % 24;
    return is_known;
}

void overview_begin(struct overview *overview, maybe_int advise_since)
{
    static const struct grouping hours = {.identify = identify_hour, .order = ORDER_BY_NAME};
    static const struct {
        const char *by;
        enum group_order order;
    } facets[FACET_COUNT] = {
        [FACET_USERS] = {"user", ORDER_MOST_LOST},
        [FACET_ACCOUNTS] = {"account", ORDER_MOST_HELD},
        [FACET_PARTITIONS] = {"partition", ORDER_MOST_HELD},
        [FACET_CLUSTERS] = {"cluster", ORDER_MOST_HELD},
        [FACET_CAUSES] = {"cause", ORDER_MOST_RUNS},
        [FACET_GPUS] = {"gpu", ORDER_MOST_HELD},
        [FACET_PROGRAMS] = {"program", ORDER_MOST_HELD},
    };
    *overview = (struct overview){
        .of = {[FACET_HOURS] = tally_of(&hours, 0), [FACET_KINDS] = savings_begin()},
        .advise_since = advise_since};
    overview->of[FACET_HOURS].user_bytes = SIZE_MAX;
    for (enum facet facet = FACET_USERS; facet < FACET_COUNT; facet++) {
        overview->of[facet] = tally_of(grouping_named(facets[facet].by), MAX_GROUPS);
        overview->of[facet].order = facets[facet].order;
    }
}

static void add_to_totals(struct overview *overview, const struct run *run, const struct sums *sums)
{
    static const struct grouping days = {.identify = identify_day};
    if (overview->of[FACET_HOURS].count > MAX_HOURS)
        overview->of[FACET_HOURS].grouping = &days;
    int64_t end = run_last_seen(run);
    sums_add(&overview->total, sums);
    if (end < SEC_PER_DAY)
        return;
    overview->first_at = known_int(min(end, int_or(overview->first_at, end)));
    overview->last_at = maybe_max(overview->last_at, known_int(end));
    tally_add(&overview->of[FACET_HOURS], run, sums);
}

void overview_add(void *context, const struct run *run, size_t order)
{
    (void)order;
    struct overview *overview = context;
    struct sums sums = sums_of(run, &site()->settings.policy);
    add_to_totals(overview, run, &sums);
    placements_add(&overview->placements, run);
    struct group *kind = tally_add(&overview->of[FACET_KINDS], run, &sums);
    if (run_last_seen(run) >= overview->advise_since.value)
        savings_add(&overview->of[FACET_KINDS], kind, run);
    for (enum facet facet = FACET_USERS; facet < FACET_COUNT; facet++)
        tally_add(&overview->of[facet], run, &sums);
}

void overview_add_pruned(void *context, const struct run *group_key,
                         const struct monthly_total *total)
{
    struct overview *overview = context;
    struct sums sums = sums_of_total(total);
    overview->has_pruned = true;
    add_to_totals(overview, group_key, &sums);
    for (enum facet facet = FACET_USERS; facet < FACET_COUNT; facet++)
        if (overview->of[facet].grouping->is_in_totals)
            tally_add(&overview->of[facet], group_key, &sums);
}

void overview_sort(struct overview *overview)
{
    overview->suspects = suspects_among(&overview->placements);
    tally_sort(&overview->of[FACET_HOURS]);
    for (enum facet facet = FACET_KINDS; facet < FACET_COUNT; facet++)
        tally_sort_fairly(&overview->of[facet],
                          facet == FACET_KINDS ? OVERVIEW_KIND_ROWS : OVERVIEW_ROWS);
}

void overview_free(struct overview *overview)
{
    for (enum facet facet = 0; facet < FACET_COUNT; facet++)
        tally_free(&overview->of[facet]);
    placements_free(&overview->placements);
}
