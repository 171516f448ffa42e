#include "cli/report/overview.h"

#include "cli/report/gains.h"

#define MAX_GROUPS 20000
#define MAX_HOURS ((size_t)20 * 366 * 24)

static bool identify_hour(struct group_key *key, struct arena *arena, const struct run *run)
{
    (void)arena;
    time_t end = run_last_seen(run);
    struct tm local;
    if (end < SEC_PER_DAY || !localtime_r(&end, &local))
        return false;
    key->id = (uint64_t)(end + local.tm_gmtoff) / 3600;
    return true;
}

void overview_begin(struct overview *overview, maybe_int advise_since)
{
    static const struct grouping hours = {
        .identify = identify_hour, .order = ORDER_BY_NAME, .is_in_totals = true};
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
        .of = {[FACET_HOURS] = tally_of(&hours, MAX_HOURS), [FACET_KINDS] = gains_begin()},
        .advise_since = advise_since};
    for (enum facet facet = FACET_USERS; facet < FACET_COUNT; facet++) {
        overview->of[facet] = tally_of(grouping_named(facets[facet].by), MAX_GROUPS);
        overview->of[facet].order = facets[facet].order;
    }
}

void overview_add(struct overview *overview, const struct run *run, const struct sums *sums)
{
    sums_add(&overview->total, sums);
    for (enum facet facet = 0; facet < FACET_COUNT; facet++) {
        struct group *group = tally_add(&overview->of[facet], run, sums);
        if (facet == FACET_KINDS && run_last_seen(run) >= overview->advise_since.value)
            gain_add(group, run);
    }
}

void overview_add_pruned(struct overview *overview, const struct run *likeness,
                         const struct sums *sums)
{
    overview->has_pruned = true;
    sums_add(&overview->total, sums);
    for (enum facet facet = 0; facet < FACET_COUNT; facet++)
        if (overview->of[facet].grouping->is_in_totals)
            tally_add(&overview->of[facet], likeness, sums);
}

void overview_sort(struct overview *overview)
{
    for (enum facet facet = 0; facet < FACET_COUNT; facet++)
        tally_sort(&overview->of[facet]);
}

void overview_free(struct overview *overview)
{
    for (enum facet facet = 0; facet < FACET_COUNT; facet++)
        tally_free(&overview->of[facet]);
}
