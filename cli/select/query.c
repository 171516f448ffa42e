#include "cli/select/query.h"

#include <fnmatch.h>
#include <strings.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/users.h"
#include "cli/read/input.h"
#include "cli/read/store_scan.h"
#include "cli/select/dates.h"

static const struct state {
    const char *word, *code;
} states[] = {
    {"BOOT_FAIL", "BF"}, {"CANCELLED", "CA"}, {"COMPLETED", "CD"}, {"COMPLETING", "CG"},
    {"DEADLINE", "DL"},  {"FAILED", "F"},     {"NODE_FAIL", "NF"}, {"OUT_OF_MEMORY", "OOM"},
    {"PENDING", "PD"},   {"PREEMPTED", "PR"}, {"REQUEUED", "RQ"},  {"RUNNING", "R"},
    {"SUSPENDED", "S"},  {"TIMEOUT", "TO"},   {"UNKNOWN", "UN"},
};

static const char *state_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (strcasecmp(name, states[i].word) == 0 || strcasecmp(name, states[i].code) == 0)
            return states[i].word;
    return NULL;
}

static bool matches_state(const char *item, const char *state)
{
    return text_is(state_named(item), state);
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
    int64_t last_seen = int_or(run->end_at, start + run->elapsed_s.value);
    if (query->by_end)
        return last_seen >= period->since.value && last_seen < int_or(period->until, INT64_MAX);
    bool goes_on = run->phase == PHASE_RUNNING && run->cluster;
    return start <= int_or(period->until, INT64_MAX) &&
           (goes_on || last_seen >= period->since.value);
}

static bool is_of_user(const struct query *query, const struct run *run)
{
    const char *users = query->invocation->options[QUERY_USER];
    if (!query->invocation->operand_count || text_is(users, "all") ||
        any_item(users, text_is, run->user))
        return true;
    struct list_item item;
    while (list_next(&users, &item))
        if (int_or(units_parse_count(item.text), -1) == int_or(run->uid, -2))
            return true;
    return false;
}

static void filter(void *context, const struct run *run, size_t order)
{
    const struct query *query = context;
    const char *const *options = query->invocation->options;
    if (is_in_period(query, run) && any_item(options[QUERY_STATE], matches_state, run_state(run)) &&
        any_item(options[QUERY_NAME], matches_pattern, run->name) &&
        any_item(options[QUERY_PARTITION], matches_pattern, run->partition) &&
        any_item(options[QUERY_ACCOUNT], matches_pattern, run->account) && is_of_user(query, run))
        query->visit(query->context, run, order);
}

enum exit_status query_parse(struct query *query, const struct invocation *invocation,
                             int64_t default_days)
{
    const char *const *options = invocation->options;
    maybe_int *dates[] = {
        [QUERY_SINCE] = &query->period.since, [QUERY_UNTIL] = &query->period.until};
    query->invocation = invocation;
    for (size_t i = 0; i < COUNT_OF(dates); i++)
        if (options[i] && !(*dates[i] = date_parse(options[i], time(NULL))).known)
            return usage_error(invocation->command, "\"%s\" is no date; write " DATES_EXAMPLES,
                               options[i]);
    if (query->period.since.value > int_or(query->period.until, INT64_MAX))
        return usage_error(invocation->command, "--since is later than --until");
    if (!options[QUERY_SINCE] && !options[QUERY_UNTIL] && !invocation->operand_count)
        query->period.since = known_int(time(NULL) - default_days * SEC_PER_DAY);

    struct list_item item;
    for (const char *list = options[QUERY_STATE]; list_next(&list, &item);)
        if (!state_named(item.text))
            return usage_error(invocation->command,
                               "\"%s\" is no state; try COMPLETED, FAILED, "
                               "CANCELLED, TIMEOUT, OUT_OF_MEMORY or RUNNING",
                               item.text);
    if (options[QUERY_JSON] && options[QUERY_CSV])
        return usage_error(invocation->command, "choose one of --json and --csv");
    query->format = options[QUERY_JSON]  ? FORMAT_JSON
                    : options[QUERY_CSV] ? FORMAT_CSV
                                         : FORMAT_TEXT;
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

static bool scan_store(struct query *query)
{
    const struct store *store = store_open(true);
    const char *named = query->invocation->options[QUERY_USER];
    if (!store)
        return false;
    struct arena arena = {0};
    uid_t self = geteuid();
    struct uids users = {0};
    bool all = named ? text_is(named, "all") : self == 0 || query->everyone, found = true;
    if (all)
        found = store_users(&users, &arena, store);
    else if (named)
        found = name_users(&users, &arena, named);
    else
        users = (struct uids){&self, 1};
    store_scan(&query->scan, store, &users, &query->period);
    arena_free(&arena);
    if (!all && query->scan.users_closed)
        return print_error("you may not read the jobs of %s: only they and support staff can",
                           named);
    return found;
}

bool query_run(struct query *query)
{
    const struct invocation *invocation = query->invocation;
    query->scan.visit = filter;
    query->scan.context = query;
    for (size_t i = 0; i < invocation->operand_count; i++)
        input_scan(&query->scan, invocation->operands[i], UNKNOWN_INT);
    return (invocation->operand_count || scan_store(query)) && !query->scan.failed;
}
