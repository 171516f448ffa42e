#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/terminal.h"
#include "cli/options/command.h"
#include "cli/read/collection.h"
#include "cli/read/store_scan.h"
#include "cli/select/dates.h"
#include "shared/advice/advice.h"

#define DEFAULT_DAYS 30
/* Fewer finished runs than this do not show how much they vary. */
#define ENOUGH_RUNS 3

enum {
    ADVISE_NAME,
    ADVISE_HISTORY,
    ADVISE_SINCE,
    ADVISE_TIGHT,
};

static const struct command_option options[] = {
    {"name", "NAME", "from your past runs of this name", 0},
    {"history", NULL, "also from past runs with the job's name", 0},
    {"since", "WHEN", "how far those go back; 30 days by default", 'S'},
    {"tight", NULL, "small margins, for the same input again", 0},
};

struct namesakes {
    struct collection *collection;
    size_t named_count; /* of the runs that the operands gave */
    const char *name;
};

static void add_namesake(void *context, const struct run *run, size_t order)
{
    const struct namesakes *namesakes = context;
    if (!text_is(run->name, namesakes->name) || run->phase != PHASE_ENDED)
        return;
    for (size_t i = 0; i < namesakes->named_count; i++)
        if (run_compare_ids(namesakes->collection->items[i].run, run) == 0)
            return;
    collection_add(namesakes->collection, run, order);
}

static bool add_history(struct collection *collection, const char *name, uid_t owner, int64_t since)
{
    const struct store *store = store_open(true);
    struct namesakes namesakes = {collection, collection->count, name};
    struct scan scan = {.visit = add_namesake, .context = &namesakes};
    if (store)
        store_scan(&scan, store, &(struct uids){&owner, 1},
                   &(struct selection){.since = known_int(since)});
    if (store && !collection->count)
        return print_error("you have no finished run named \"%s\" since %s", name,
                           human_moment(since).text);
    return store && !scan.failed;
}

static const struct run *newest(const struct run *const runs[], size_t count)
{
    const struct run *found = runs[0];
    for (size_t i = 1; i < count; i++)
        if (runs[i]->start_at.value > found->start_at.value ||
            (runs[i]->start_at.value == found->start_at.value &&
             runs[i]->job_id.value >= found->job_id.value))
            found = runs[i];
    return found;
}

static void comment(const char *text)
{
    prose_write(stdout, "# ", "# ", text);
}

static void print_basis(const struct run *model, const struct evidence *evidence)
{
    struct prose prose = {""};
    prose_add(&prose, "For job %s", run_label(model).text);
    if (model->name)
        prose_add(&prose, " (%s)",
                  human_text(model->name, terminal_charset_for(model->name), 40).text);
    prose_add(&prose, ", from %zu run%s", evidence->runs, human_plural((int64_t)evidence->runs));
    if (evidence->successes < evidence->runs)
        prose_add(&prose, " (%zu cut short or unfinished)", evidence->runs - evidence->successes);
    prose_add(&prose, ".");
    if (evidence->successes < ENOUGH_RUNS)
        prose_add(&prose, " That is thin evidence: other input may need more.");
    comment(prose.text);
}

/* Unchanged lines for CPUs and GPUs are left out: the script may well spell them another way. */
static void print_suggestion(const struct advice *advice, enum resource resource)
{
    const struct suggestion *suggestion = &advice->of[resource];
    bool change = suggestion_is_change(suggestion);
    struct prose prose = {""};
    if (!*suggestion->reason.text)
        return;
    prose_add(&prose, "%s: %s.", resource_label(resource), suggestion->reason.text);
    if (*suggestion->now.text && change)
        prose_add(&prose, " %s %s", *suggestion->next.text ? "Replaces" : "Remove",
                  suggestion->now.text);
    else if (*suggestion->now.text)
        prose_add(&prose, " No change.");
    puts("#");
    comment(prose.text);
    if (*suggestion->next.text && (change || resource < RESOURCE_CPUS))
        printf("#SBATCH %s\n", suggestion->next.text);
}

static void print_advice(const struct run *model, const struct run *const runs[], size_t count,
                         enum margin margin)
{
    struct advice advice;
    advice_from(&advice, &(struct advice_input){
                             .model = model, .runs = runs, .run_count = count, .margin = margin});
    print_basis(model, &advice.evidence);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        print_suggestion(&advice, resource);
}

static bool is_same_work(const struct run *a, const struct run *b)
{
    bool both_unnamed = !a->name && !b->name && a->job_id.value == b->job_id.value;
    return (both_unnamed || text_is(a->name, b->name)) && a->uid.value == b->uid.value &&
           int_or(a->het_offset, -1) == int_or(b->het_offset, -1);
}

/* Jobs of different names, and the components of a heterogeneous job, each get their own. */
static void advise_each(const struct run *runs[], size_t count, size_t named_count,
                        enum margin margin)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t named = 0;
        for (size_t i = end = first; i < count; i++) {
            if (!is_same_work(runs[first], runs[i]))
                continue;
            const struct run *same = runs[i];
            memmove(&runs[end + 1], &runs[end], (i - end) * sizeof *runs);
            runs[end++] = same;
            named += i < named_count;
        }
        fputs(first ? "\n" : "", stdout);
        print_advice(newest(runs + first, named && !first ? named : end - first), runs + first,
                     end - first, margin);
    }
}

static enum exit_status advise(const struct invocation *invocation)
{
    const char *const *chosen = invocation->options;
    maybe_int since = chosen[ADVISE_SINCE] ? date_parse(chosen[ADVISE_SINCE], time(NULL))
                                           : known_int(time(NULL) - DEFAULT_DAYS * SEC_PER_DAY);
    if (!invocation->operand_count && !chosen[ADVISE_NAME])
        return usage_error(&advise_command, "name a job, or give --name");
    if (!since.known)
        return usage_error(&advise_command, "\"%s\" is no date; write " DATES_EXAMPLES,
                           chosen[ADVISE_SINCE]);

    struct collection collection = {0};
    bool whole = true;
    for (size_t i = 0; i < invocation->operand_count; i++)
        whole &= collection_read(&collection, invocation->operands[i], UNKNOWN_INT);
    size_t named_count = collection.count;
    const struct run *first = named_count ? collection.items[0].run : NULL;
    if (chosen[ADVISE_NAME])
        whole &= add_history(&collection, chosen[ADVISE_NAME], geteuid(), since.value);
    else if ((chosen[ADVISE_HISTORY] || chosen[ADVISE_SINCE]) && first && first->name)
        whole &= add_history(&collection, first->name, (uid_t)int_or(first->uid, geteuid()),
                             since.value);
    advise_each(collection_runs(&collection), collection.count, named_count,
                chosen[ADVISE_TIGHT] ? MARGIN_TIGHT : MARGIN_SAFE);
    arena_free(&collection.arena);
    return whole ? EXIT_OK : EXIT_UNREADABLE;
}

const struct command advise_command = {
    .name = "advise",
    .summary = "#SBATCH lines for next time, with the reasons",
    .operands = "[JOB|FILE|DIR|-]...",
    .description = "Prints lines to paste into the job's script, in the form that the job used.\n"
                   "Runs with the same name are taken together. A run that was cut short never\n"
                   "lowers a request, and the limit that killed one is raised.\n",
    .options = options,
    .option_count = COUNT_OF(options),
    .examples = "  sreceipt advise 123              from one job, or a whole array\n"
                "  sreceipt advise --history 123    and from its namesakes\n"
                "  sreceipt advise --name train\n",
    .run = advise,
};
