/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/select/query.h"

#include <fnmatch.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/rights.h"
#include "cli/env/users.h"
#include "cli/options/words.h"
#include "cli/read/input.h"
#include "cli/read/store_scan.h"
#include "cli/read/totals.h"
#include "cli/select/dates.h"
#include "shared/user/run/failure.h"
#include "shared/user/run/outcome.h"

/* A job whose step was killed for memory can end in any state, and one that failed as COMPLETED. */
static bool is_in_a_state(const char *list, const struct run *run)
{
    struct list_item item;
    if (!list)
        return true;
    while (list_next(&list, &item)) {
        const char *word = job_state_named(item.text)->word;
        if (text_is(word, run_state(run)) ||
            (text_is(word, "OUT_OF_MEMORY") && run_was_killed_for_memory(run)) ||
            (text_is(word, "FAILED") && run_is(run, "COMPLETED") && run_went_wrong(run)))
            return true;
    }
    return false;
}

/* OUTCOME_COUNT if there is none. */
static enum outcome outcome_named(const char *word)
{
    enum outcome outcome = OUTCOME_UNKNOWN + 1;
    while (outcome < OUTCOME_COUNT && strcasecmp(word, outcome_words[outcome]) != 0)
        outcome++;
    return outcome;
}

static bool is_same_word(const char *item, const char *word)
{
    return word && strcasecmp(item, word) == 0;
}

static bool matches_pattern(const char *item, const char *text)
{
    return text && (strcmp(item, text) == 0 || fnmatch(item, text, 0) == 0);
}

/* A list that was not given accepts anything. A name may itself hold a comma. */
static bool any_item(const char *list, bool (*matches)(const char *item, const char *text),
                     const char *text)
{
    struct list_item item;
    if (!list || matches(list, text))
        return true;
    while (list_next(&list, &item))
        if (matches(item.text, text))
            return true;
    return false;
}

static bool is_in_period(const struct query *query, const struct run *run)
{
    const struct selection *period = &query->period;
    int64_t start = int_or(run->start_at, run->submit_at.value);
    int64_t last_seen = run_last_seen(run);
    if (query->by_end && (run->phase == PHASE_PENDING || run_never_started(run)))
        return false;
    if (query->by_end)
        return last_seen >= period->since.value && last_seen < int_or(period->until, INT64_MAX);
    bool goes_on = run->phase == PHASE_RUNNING && run->cluster;
    return start <= int_or(period->until, INT64_MAX) &&
           (goes_on || last_seen >= period->since.value);
}

static bool is_of_user(const struct query *query, const struct run *run)
{
    const char *users = query->invocation->options[QUERY_USER];
    if (query->invocation->options[QUERY_ME])
        return int_or(run->uid, -1) == caller_uid();
    if (!query->invocation->operand_count || text_is(users, "all") ||
        any_item(users, text_is, run->user))
        return true;
    struct list_item item;
    while (list_next(&users, &item))
        if (int_or(units_parse_count(item.text), -1) == int_or(run->uid, -2))
            return true;
    return false;
}

/* These are the filters that monthly totals can answer. */
static bool is_in_a_place(const struct query *query, const struct run *run)
{
    const char *const *options = query->invocation->options;
    return any_item(options[QUERY_PARTITION], matches_pattern, run->partition) &&
           any_item(options[QUERY_ACCOUNT], matches_pattern, run->account) &&
           any_item(options[QUERY_CLUSTER], matches_pattern, run->cluster) &&
           is_of_user(query, run);
}

static void filter(void *context, const struct run *run, size_t order)
{
    const struct query *query = context;
    const char *const *options = query->invocation->options;
    if (is_in_period(query, run) && is_in_a_state(options[QUERY_STATE], run) &&
        any_item(options[QUERY_OUTCOME], is_same_word, outcome_words[run->outcome]) &&
        any_item(options[QUERY_NAME], matches_pattern, run->name) && is_in_a_place(query, run))
        query->visit(query->context, run, order);
}

static void filter_total(void *context, const struct run *group_key,
                         const struct monthly_total *total)
{
    struct query *query = context;
    const char *const *options = query->invocation->options;
    int64_t since = query->period.since.value, until = int_or(query->period.until, INT64_MAX);
    if (total->last_end_at < since || total->first_end_at >= until ||
        !is_in_a_place(query, group_key))
        return;
    if (query->visit_total && total->first_end_at >= since && total->last_end_at < until &&
        !options[QUERY_STATE] && !options[QUERY_OUTCOME] && !options[QUERY_NAME]) {
        query->pruned_runs_counted += total->runs;
        query->visit_total(query->context, group_key, total);
    } else {
        query->pruned_runs_left_out += total->runs;
    }
}

static enum exit_status refuse_state(const struct command *command, const char *typed)
{
    struct near_miss miss = {.typed = typed};
    for (size_t i = 0; job_state_at(i); i++)
        near_miss_consider(&miss, job_state_at(i)->word);
    if (miss.best)
        return usage_error(command, "\"%s\" is no state%s", typed, near_miss_hint(&miss, "").text);
    return usage_error(command,
                       "\"%s\" is no state; try COMPLETED, FAILED, CANCELLED, TIMEOUT, "
                       "OUT_OF_MEMORY or RUNNING",
                       typed);
}

bool query_date(maybe_int *date, const struct invocation *invocation, size_t option)
{
    const char *text = invocation->options[option];
    if (text && !(*date = date_parse(text, time(NULL))).known)
        usage_error(invocation->command, "%s: \"%s\" is no date; write " DATES_EXAMPLES,
                    invocation->spellings[option], text);
    return !text || date->known;
}

enum exit_status query_parse(struct query *query, const struct invocation *invocation,
                             int64_t default_days)
{
    const char *const *options = invocation->options;
    query->invocation = invocation;
    slurm_scan_allow(options[QUERY_SACCT]);
    if (!query_date(&query->period.since, invocation, QUERY_SINCE) ||
        !query_date(&query->period.until, invocation, QUERY_UNTIL))
        return EXIT_USAGE;
    if (query->period.since.value > int_or(query->period.until, INT64_MAX))
        return usage_error(invocation->command, "%s is later than %s",
                           invocation->spellings[QUERY_SINCE], invocation->spellings[QUERY_UNTIL]);
    if (!options[QUERY_SINCE] && !options[QUERY_UNTIL] && !invocation->operand_count)
        query->period.since = known_int(time(NULL) - default_days * SEC_PER_DAY);

    if (options[QUERY_ME] && options[QUERY_USER])
        return usage_error(invocation->command, "choose one of --me and --user");
    struct list_item item;
    for (const char *list = options[QUERY_STATE]; list_next(&list, &item);)
        if (!job_state_named(item.text))
            return refuse_state(invocation->command, item.text);
    for (const char *list = options[QUERY_OUTCOME]; list_next(&list, &item);)
        if (outcome_named(item.text) == OUTCOME_COUNT)
            return usage_error(invocation->command,
                               "\"%s\" is no outcome; try succeeded, doubtful, failed or stopped",
                               item.text);
    return EXIT_OK;
}

static bool name_users(struct uids *users, struct arena *arena, const char *list)
{
    bool all_known = true;
    struct list_item item;
    users->items = must(arena_alloc(arena, strlen(list) + 1, sizeof *users->items));
    while (list_next(&list, &item)) {
        maybe_int uid = user_id(item.text);
        bool is_new = uid.known;
        for (size_t i = 0; i < users->count; i++)
            is_new &= users->items[i] != uid.value;
        if (is_new)
            users->items[users->count++] = (uid_t)uid.value;
        else if (!uid.known)
            all_known = print_error("there is no user \"%s\"", item.text);
    }
    return all_known;
}

static bool wants_everyone(const struct query *query)
{
    const char *const *options = query->invocation->options;
    if (options[QUERY_USER])
        return text_is(options[QUERY_USER], "all");
    return (caller_uid() == 0 || query->by_end) && !options[QUERY_ME];
}

static void scan_accounts(struct query *query)
{
    const char *const *options = query->invocation->options;
    struct short_text self = slurm_scan_user(caller_uid());
    const char *users = options[QUERY_USER] ? options[QUERY_USER] : self.text;
    slurm_scan_period(&query->scan, wants_everyone(query) ? NULL : users, options[QUERY_CLUSTER],
                      &query->period);
    if (query->scan.visited)
        print_error("these figures are from sacct, and approximate");
}

static bool scan_store(struct query *query)
{
    const struct store *store = store_open(true);
    const char *named = query->invocation->options[QUERY_USER];
    if (!store)
        return false;
    struct arena arena = {0};
    uid_t self = caller_uid();
    struct uids users = {0};
    bool all = wants_everyone(query), found = true;
    if (all)
        found = store_users(&users, &arena, store);
    else if (named)
        found = name_users(&users, &arena, named);
    else
        users = (struct uids){&self, 1};
    query->scan.visit_total = query->by_end ? filter_total : NULL;
    store_scan(&query->scan, store, &users, &query->period);
    /* A server that has died meanwhile makes files look as if they had been pruned. */
    if (found && query->by_end && (all || !query->scan.users_read))
        found = store_users(&users, &arena, store) &&
                (users.count || print_error("%s " STORE_IS_EMPTY, store->path));
    arena_free(&arena);
    if (!all && query->scan.users_closed)
        return print_error("you may not read the jobs of %s: only they and support staff can",
                           named);
    return found;
}

bool query_run(struct query *query, void *context)
{
    query->context = context;
    const struct invocation *invocation = query->invocation;
    query->scan.visit = filter;
    query->scan.context = query;
    struct scan *scan = &query->scan;
    for (size_t i = 0; i < invocation->operand_count; i++) {
        size_t before = scan->visited;
        input_scan(scan, invocation->operands[i], UNKNOWN_INT);
        query->is_cut_short |= scan->failed && scan->visited == before;
    }
    if (invocation->operand_count)
        return !scan->failed;
    if (slurm_scan_replaces_store()) {
        scan_accounts(query);
        query->is_cut_short = scan->failed;
    } else {
        query->is_cut_short = !scan_store(query) || scan->lost_the_store;
    }
    return !query->is_cut_short && !scan->failed;
}
