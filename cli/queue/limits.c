/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Waits for a limit of a QOS or an association. Slurm's reason names the kind of limit, but not
 * whose it is: the job's QOS or its partition's, or its user's or that of any account above. */
#include <fnmatch.h>
#include <inttypes.h>

#include "cli/env/message.h"
#include "cli/queue/explainers.h"
#include "shared/core/slurm/tres.h"
#include "shared/core/util/text.h"

#define MAX_HOLDERS 16
#define JOBS_NAMED 3

/* What a limit counts of a resource. */
enum measure {
    MEASURE_AMOUNT,
    MEASURE_PER_NODE,
    MEASURE_MINIMUM,
    MEASURE_MINUTES, /* the amount times the time limit */
    MEASURE_BUDGET,  /* the same, with what jobs have used up before */
};

/* The first pattern that fits counts. `key` is the limit's in `scontrol show assoc_mgr`, where one
 * that ends in PU is in the part for the user, and one in PA in that for the account. */
static const struct family {
    const char *pattern;
    const char *key;
    enum measure measure;
    const char *whom;
} families[] = {
    {"*GrpJobs*", "GrpJobs", MEASURE_AMOUNT, "in all"},
    {"*GrpWall*", "GrpWall", MEASURE_BUDGET, "in all"},
    {"*Grp*RunMinutes*", "GrpTRESRunMins", MEASURE_MINUTES, "in all that runs"},
    {"*Grp*Minutes*", "GrpTRESMins", MEASURE_BUDGET, "in all"},
    {"*Grp*", "GrpTRES", MEASURE_AMOUNT, "in all"},
    {"*MaxJobsPerUser*", "MaxJobsPU", MEASURE_AMOUNT, "for each user"},
    {"MaxJobsPerAccount", "MaxJobsPA", MEASURE_AMOUNT, "for each account"},
    {"AssocMaxJobs*", "MaxJobs", MEASURE_AMOUNT, "at once"},
    {"*MaxWall*", "MaxWallPJ", MEASURE_MINUTES, "for each job"},
    {"*RunMinsPerUser", "MaxTRESRunMinsPU", MEASURE_MINUTES, "in each user's running jobs"},
    {"*RunMinsPerAccount", "MaxTRESRunMinsPA", MEASURE_MINUTES, "in each account's running jobs"},
    {"*MinutesPerJob*", "MaxTRESMinsPJ", MEASURE_MINUTES, "for each job"},
    {"*PerJob*", "MaxTRESPJ", MEASURE_AMOUNT, "for each job"},
    {"*PerNode", "MaxTRESPN", MEASURE_PER_NODE, "on each node"},
    {"*PerUser*", "MaxTRESPU", MEASURE_AMOUNT, "for each user"},
    {"*PerAccount", "MaxTRESPA", MEASURE_AMOUNT, "for each account"},
    {"QOSMin*", "MinTRESPJ", MEASURE_MINIMUM, "for each job"},
};

/* The word in a reason, and the pattern of the resources that it stands for. A limit on jobs or on
 * wall time has no list of resources, and counts one for each job. */
static const struct resource_word {
    const char *word;
    const char *names;
} resource_words[] = {
    {"Jobs", ""},         {"Wall", ""},           {"Cpu", "cpu"},   {"CPU", "cpu"},
    {"Mem", "mem"},       {"GRES", "gres/*"},     {"BB", "bb/*"},   {"License", "license/*"},
    {"Energy", "energy"}, {"Billing", "billing"}, {"Unknown", "*"}, {"Node", "node"},
};

struct holder {
    const char *name; /* "QOS normal" */
    const char *line;
};

struct holders {
    struct holder items[MAX_HOLDERS];
    size_t count;
    bool is_whole; /* none is hidden from the caller */
};

/* One limit, in the units in which Slurm counts it. */
struct limit {
    const struct family *family;
    const struct holder *holder; /* NULL if none was found */
    const char *resource;
    int64_t value;
    maybe_int used;
    int64_t amount; /* what the job asks for of the resource */
    int64_t need;   /* the same, as the limit counts it */
};

static void add_holder(struct wait *wait, struct holders *holders, const char *kind,
                       const char *name, const char *line)
{
    if (line && holders->count < MAX_HOLDERS)
        holders->items[holders->count++] = (struct holder){
            must(arena_printf(&wait->controller->arena, "%s %s", kind, wait_name(name).text)),
            line};
}

/* The record whose `key` is "NAME(ID)". */
static bool is_named(struct wait *wait, const char *line, const char *key, const char *name)
{
    const char *rest = *name ? after_prefix(wait_value(wait, line, key), name) : NULL;
    return rest && *rest == '(';
}

/* The partition's comes first, as it does in Slurm. */
static void find_qos(struct wait *wait, struct holders *holders)
{
    const char *partition = wait_partition(wait, "TotalNodes", units_parse_count);
    const char *of_partition = wait_value(wait, partition, "QoS");
    const char *names[] = {strcmp(of_partition, "N/A") == 0 ? "" : of_partition,
                           wait->run->qos ? wait->run->qos : ""};
    const char *what = must(arena_printf(&wait->controller->arena, "assoc_mgr flags=qos qos=%s%s%s",
                                         names[0], *names[0] ? "," : "", names[1]));
    struct lines lines = controller_show(wait->controller, what);
    for (size_t n = 0; n < COUNT_OF(names); n++)
        for (size_t i = 0; i < lines.count; i++)
            if (is_named(wait, lines.items[i], "QOS", names[n]))
                add_holder(wait, holders, "QOS", names[n], lines.items[i]);
    holders->is_whole = true;
}

/* `user` is empty for the account's own. A user may have one more for a partition. */
static const char *association_of(struct wait *wait, struct lines lines, const char *account,
                                  const char *user)
{
    const char *found = NULL;
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (!text_is(wait_value(wait, line, "Account"), account) ||
            (*user ? !is_named(wait, line, "UserName", user) : *wait_value(wait, line, "UserName")))
            continue;
        const char *partition = wait_value(wait, line, "Partition");
        if (list_has(wait->run->partition, partition))
            return line;
        found = *partition ? found : line;
    }
    return found;
}

/* With PrivateData=usage, a user sees only their own association. */
static void find_associations(struct wait *wait, struct holders *holders)
{
    struct arena *arena = &wait->controller->arena;
    const char *user = wait->run->user, *account = wait->run->account;
    if (!user || !account)
        return;
    struct lines lines = controller_show(
        wait->controller, must(arena_printf(arena, "assoc_mgr flags=assoc users=%s", user)));
    add_holder(wait, holders, "For you, account", account,
               association_of(wait, lines, account, user));
    const char *line = NULL;
    while (holders->count < MAX_HOLDERS && (line = association_of(wait, lines, account, ""))) {
        add_holder(wait, holders, "Account", account, line);
        const char *parent = wait_value(wait, line, "ParentAccount");
        account = must(arena_copy(arena, parent, strcspn(parent, "(")));
    }
    holders->is_whole = !*account;
}

static bool key_ends_in(const struct family *family, const char *ending)
{
    return text_is(family->key + strlen(family->key) - strlen(ending), ending);
}

/* A QOS's line goes on with "Account Limits= lab={...} User Limits= 7={...}". Later versions write
 * "ada(7)={". NULL if the job's user or account has no part. */
static const char *part_of(struct wait *wait, const struct family *family, const char *line)
{
    struct arena *arena = &wait->controller->arena;
    if (key_ends_in(family, "PA") && wait->run->account)
        return strstr(line, must(arena_printf(arena, " %s={MaxJobsPA", wait->run->account)));
    if (!key_ends_in(family, "PU"))
        return line;
    int64_t uid = wait->run->uid.value;
    const char *part = strstr(line, must(arena_printf(arena, " %" PRId64 "={MaxJobsPU", uid)));
    return part ? part : strstr(line, must(arena_printf(arena, "(%" PRId64 ")={MaxJobsPU", uid)));
}

/* "8(6)", or "N(6)" where there is no limit. */
static maybe_int used_in(const char *value)
{
    const char *at = value + strcspn(value, "(");
    at += *at == '(';
    return units_take_count(&at);
}

static int64_t amount_asked(struct wait *wait, const char *resource)
{
    if (!*resource)
        return 1;
    struct short_text asked = tres_get(wait_value(wait, wait_own_line(wait), "Tres"), resource);
    if (text_is(resource, "mem"))
        return units_parse_size(asked.text, MIB).value / MIB;
    return min(INT32_MAX, units_parse_count(asked.text).value);
}

static void weigh(struct wait *wait, struct limit *limit)
{
    enum measure measure = limit->family->measure;
    limit->need = limit->amount = amount_asked(wait, limit->resource);
    if (measure == MEASURE_PER_NODE)
        limit->need /= max(1, wait->run->nodes.value);
    if ((measure == MEASURE_MINUTES || measure == MEASURE_BUDGET) &&
        __builtin_mul_overflow(limit->need, int_or(wait->run->time_limit_s, INT32_MAX) / 60,
                               &limit->need))
        limit->need = UNITS_MAX;
    /* What running jobs may still use is set aside. */
    const char *running = wait_value(wait, limit->holder->line, "GrpTRESRunMins");
    if (measure == MEASURE_BUDGET && *limit->resource)
        limit->used = maybe_add(limit->used, used_in(tres_get(running, limit->resource).text));
}

static bool blocks(const struct limit *limit)
{
    if (limit->family->measure == MEASURE_MINIMUM)
        return limit->need < limit->value;
    return limit->need > limit->value - limit->used.value;
}

/* No wait would help. */
static bool rules_out(const struct limit *limit)
{
    return limit->family->measure == MEASURE_MINIMUM ? blocks(limit) : limit->need > limit->value;
}

static bool is_timed(const struct family *family)
{
    return family->measure == MEASURE_MINUTES || family->measure == MEASURE_BUDGET;
}

/* The first that rules the job out, or else the first that it does not fit now. A job may be given
 * more than it asks for, such as whole nodes, so a limit that is the only one of its kind is taken
 * too. */
static struct limit find_limit(struct wait *wait, const struct family *family, const char *names,
                               const struct holders *holders)
{
    struct limit last = {0}, full = {0};
    size_t count = 0;
    for (const struct holder *at = holders->items; at < holders->items + holders->count; at++) {
        const char *list = wait_value(wait, part_of(wait, family, at->line), family->key);
        char *rest = must(arena_printf(&wait->controller->arena, "%s", list));
        for (char *item; (item = strsep(&rest, ","));) {
            const char *resource = strchr(item, '=') ? strsep(&item, "=") : "", *digits = item;
            maybe_int value = units_take_count(&digits);
            if (!value.known || fnmatch(names, resource, 0) != 0)
                continue;
            last = (struct limit){family, at, resource, value.value, .used = used_in(item)};
            weigh(wait, &last);
            if (rules_out(&last))
                return last;
            if (blocks(&last) && !full.holder)
                full = last;
            count++;
        }
    }
    return count == 1 && holders->is_whole ? last : full;
}

static void add_quantity(struct prose *prose, const struct limit *limit, int64_t count)
{
    const char *resource = limit->resource, *slash = strchr(resource, '/');
    bool is_memory = text_is(resource, "mem");
    const char *noun = text_is(resource, "cpu")        ? "CPU"
                       : text_is(resource, "gres/gpu") ? "GPU"
                       : text_is(resource, "billing")  ? "billing unit"
                       : is_memory                     ? "GiB"
                       : slash                         ? slash + 1
                       : *resource                     ? resource
                                                       : "running job";
    count = min(count, UNITS_MAX / MIB);
    if (is_timed(limit->family) && !*resource)
        prose_add(prose, "%s", human_duration(count * 60).text);
    else if (is_timed(limit->family))
        prose_add(prose, "%s %s-hours",
                  human_amount((double)count / 60 / (is_memory ? 1024 : 1)).text,
                  wait_name(noun).text);
    else if (is_memory)
        prose_add(prose, "%s", human_size(count * MIB).text);
    else
        prose_add(prose, "%s %s%s", human_count(count).text, wait_name(noun).text,
                  slash && noun == slash + 1 ? "" : human_plural(count));
}

static bool counts_against(struct wait *wait, const struct limit *limit, const char *job)
{
    bool is_of_qos = after_prefix(limit->holder->name, "QOS") != NULL;
    bool is_own_qos = is_of_qos && is_named(wait, limit->holder->line, "QOS",
                                            wait->run->qos ? wait->run->qos : "");
    bool shares_holder = is_own_qos ? text_is(wait_value(wait, job, "QOS"), wait->run->qos)
                         : is_of_qos
                             ? list_has(wait->run->partition, wait_value(wait, job, "Partition"))
                             : true;
    bool needs_account = !is_of_qos || key_ends_in(limit->family, "PA");
    return shares_holder && text_is(wait_value(wait, job, "State"), "RUNNING") &&
           (!needs_account || text_is(wait_value(wait, job, "Account"), wait->run->account)) &&
           (!*limit->resource || *tres_get(wait_value(wait, job, "Tres"), limit->resource).text);
}

/* Only the user's own jobs are named. */
static void name_running_jobs(struct wait *wait, const struct limit *limit)
{
    struct lines jobs = wait_users_jobs(wait);
    struct prose labels = {""};
    int64_t count = 0, first_end = INT64_MAX;
    for (size_t i = 0; i < jobs.count; i++) {
        const char *job = jobs.items[i];
        if (!counts_against(wait, limit, job))
            continue;
        if (count++ < JOBS_NAMED)
            prose_add(&labels, "%s%s", *labels.text ? ", " : "",
                      wait_name(wait_value(wait, job, "Label")).text);
        first_end =
            min(first_end, int_or(units_parse_time(wait_value(wait, job, "End")), INT64_MAX));
    }
    if (!count)
        return;
    prose_add(&wait->detail, " Your job%s %s", human_plural(count), labels.text);
    if (count > JOBS_NAMED)
        prose_add(&wait->detail, " and %s more", human_count(count - JOBS_NAMED).text);
    prose_add(&wait->detail, " count%s towards that", count == 1 ? "s" : "");
    if (first_end != INT64_MAX)
        prose_add(&wait->detail, ", and %s by %s", count == 1 ? "ends" : "the first ends",
                  human_moment(first_end).text);
    prose_add(&wait->detail, ".");
}

/* Slurm names only the first limit that it meets. Returns whether another rules the job out. */
static bool name_other_limits(struct wait *wait, const struct limit *limit,
                              const struct holders *holders)
{
    static const char *const resources[] = {"cpu", "mem", "node", "gres/*"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        for (const struct family *family = families; family < families + COUNT_OF(families);
             family++) {
            struct limit other = find_limit(wait, family, resources[i], holders);
            if (is_timed(family) || !other.holder || !rules_out(&other) ||
                (family == limit->family && text_is(other.resource, limit->resource)))
                continue;
            prose_add(&wait->detail, " It also breaks a limit of ");
            add_quantity(&wait->detail, &other, other.value);
            prose_add(&wait->detail, " %s.", family->whom);
            found = true;
            break;
        }
    }
    return found;
}

/* Only time and memory are lowered in place. Fewer CPUs, nodes or GPUs would also change the job's
 * memory and run time, and its script may count on them. */
static void offer_to_fit(struct wait *wait, const struct limit *limit)
{
    enum measure measure = limit->family->measure;
    int64_t nodes = measure == MEASURE_PER_NODE ? 1 : max(1, wait->run->nodes.value);
    int64_t room = limit->value - (measure == MEASURE_BUDGET ? limit->used.value : 0);
    if (is_timed(limit->family))
        wait_offer_time_limit(wait, min(INT32_MAX, room / max(1, limit->amount)) * 60);
    else if (text_is(limit->resource, "mem") && measure != MEASURE_MINIMUM)
        wait_offer_memory(wait, room / nodes);
}

static void describe(struct wait *wait, const struct limit *limit, const struct holders *holders)
{
    struct prose *detail = &wait->detail;
    enum measure measure = limit->family->measure;
    prose_add(detail, " %s %s ", limit->holder->name,
              measure == MEASURE_MINIMUM ? "requires" : "allows");
    add_quantity(detail, limit, limit->value);
    prose_add(detail, " %s", limit->family->whom);
    if (limit->used.value) {
        prose_add(detail, ", with ");
        add_quantity(detail, limit, limit->used.value);
        prose_add(detail, measure == MEASURE_BUDGET ? " used or set aside" : " in use");
    }
    bool is_unlimited = limit->need != limit->amount && !wait->run->time_limit_s.known;
    if (limit->need && !is_unlimited && !strstr(limit->family->key, "Jobs")) {
        prose_add(detail, ", and it asks for ");
        add_quantity(detail, limit, limit->need);
    }
    prose_add(detail, ".");
    bool has_others = name_other_limits(wait, limit, holders);
    if (has_others || rules_out(limit)) {
        prose_add(detail,
                  " It cannot start as it is: submit it again within the limit%s, or with another "
                  "--qos or --account.",
                  has_others ? "s" : "");
    } else if (!blocks(limit)) {
        return;
    } else if (measure == MEASURE_BUDGET) {
        prose_add(detail, " Support can say when that is renewed.");
    } else {
        /* A job that only has to wait is not cut down to what happens to be left. */
        name_running_jobs(wait, limit);
        prose_add(detail, " It can start when enough of the jobs that count have ended.");
        return;
    }
    if (!has_others)
        offer_to_fit(wait, limit);
}

void explain_qos_or_account(struct wait *wait)
{
    const char *reason = wait->run->reason;
    const struct family *family = families;
    const struct resource_word *word = resource_words;
    while (family < families + COUNT_OF(families) && fnmatch(family->pattern, reason, 0) != 0)
        family++;
    while (word < resource_words + COUNT_OF(resource_words) && !strstr(reason, word->word))
        word++;
    if (family == families + COUNT_OF(families) ||
        word == resource_words + COUNT_OF(resource_words))
        return;
    struct holders holders = {0};
    if (after_prefix(reason, "Assoc"))
        find_associations(wait, &holders);
    else
        find_qos(wait, &holders);
    struct limit limit = find_limit(wait, family, word->names, &holders);
    if (limit.holder)
        describe(wait, &limit, &holders);
    else if (holders.count && !holders.is_whole)
        prose_add(&wait->detail,
                  " The limit seems to be that of account %s or one above it, whose usage Slurm "
                  "does not show you.",
                  wait_name(wait->run->account).text);
}
