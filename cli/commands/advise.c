/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/rights.h"
#include "cli/formats/advice_format.h"
#include "cli/formats/formats.h"
#include "cli/options/command.h"
#include "cli/options/words.h"
#include "cli/read/collection.h"
#include "cli/read/find_job.h"
#include "cli/read/slurm_scan.h"
#include "cli/read/store_scan.h"
#include "cli/read/user_scan.h"
#include "cli/select/query.h"
#include "shared/user/text/human.h"

#define DEFAULT_DAYS 30

enum {
    ADVISE_NAME,
    ADVISE_HISTORY,
    ADVISE_SINCE,
    ADVISE_TIGHT,
    ADVISE_NEXTFLOW,
    ADVISE_SNAKEMAKE,
    ADVISE_SACCT,
};

static const struct command_option options[] = {
    {"name", "LIST", "from your past runs of these names; * and ? match", 0},
    {"history", NULL, "from all runs of the same work, even later ones", 0},
    {"since", "WHEN", "how far those go back; 30 days by default", 'S'},
    {"tight", NULL, "little room to spare, for the same input again", 0},
    {"nextflow", NULL, "settings for each Nextflow process", 0},
    {"snakemake", NULL, "settings for each Snakemake rule", 0},
    SACCT_OPTION,
};

/* Which of a user's past runs are wanted: those of the kinds in `keys` if there are any, or else
 * those with one of `names`, or else all of the format's engine. */
struct search {
    struct collection *collection;
    const struct advice_format *format;
    const char *names;
    const uint64_t *keys; /* sorted */
    size_t key_count;
};

static int by_key(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* To name one job of a series, a process or a rule is to name all of it. */
static bool has_name(const struct run *run, const struct work *work, const char *pattern)
{
    struct work named;
    work_identify(&named, &(struct work_clues){.name = pattern, .command = "/", .batch = true});
    return text_is(run->name, pattern) || fnmatch(pattern, run->name ? run->name : "", 0) == 0 ||
           fnmatch(pattern, work->name, 0) == 0 ||
           (work_recurs(work) && text_is(named.name, work->name));
}

static bool is_wanted(const struct search *search, const struct run *run)
{
    struct work work;
    work_of_run(&work, run);
    if (search->keys)
        return bsearch(&work.key, search->keys, search->key_count, sizeof work.key, by_key) != NULL;
    if (!search->names)
        return work.source == search->format->source;
    struct list_item item;
    for (const char *rest = search->names; list_next(&rest, &item);)
        if (has_name(run, &work, item.text))
            return true;
    return text_is(run->name, search->names);
}

static void add_if_wanted(void *context, const struct run *run, size_t order)
{
    const struct search *search = context;
    if (run->phase == PHASE_ENDED && is_wanted(search, run))
        collection_add(search->collection, run, order);
}

/* Sets `is_partial` if a capture could not be read. */
static bool search_store(struct search *search, uid_t owner, int64_t since, bool *is_partial)
{
    struct scan scan = {.visit = add_if_wanted, .context = search, .whole_jobs = true};
    size_t first = search->collection->count;
    struct selection period = {.since = known_int(since)};
    if (slurm_scan_replaces_store())
        slurm_scan_period(&scan, slurm_scan_user(owner).text, NULL, &period);
    else if (store_open(true))
        store_scan(&scan, store_open(true), &(struct uids){&owner, 1}, &period);
    else
        return false;
    collection_sort(search->collection, first);
    *is_partial =
        scan.missed_a_file || (!slurm_scan_replaces_store() && user_may_have_unread_runs(owner));
    if (!search->collection->count && search->names)
        return print_error("you have no finished run named \"%s\" since %s", search->names,
                           human_moment(since).text);
    if (!search->collection->count)
        return print_error("you have no finished job of %s since %s", search->format->engine,
                           human_moment(since).text);
    return !scan.failed;
}

/* The history is that of the first job's owner. */
static bool add_history(struct collection *collection, const struct advice_format *format,
                        int64_t since, bool *is_partial)
{
    size_t count = collection->count;
    uint64_t *keys = must(arena_alloc(&collection->arena, count, sizeof *keys));
    for (size_t i = 0; i < count; i++)
        keys[i] = collection->items[i].work_key;
    qsort(keys, count, sizeof *keys, by_key);
    return search_store(
        &(struct search){
            .collection = collection, .format = format, .keys = keys, .key_count = count},
        (uid_t)int_or(collection_at(collection, 0)->uid, caller_uid()), since, is_partial);
}

static bool is_same_cluster(const struct kept_run *a, const struct kept_run *b)
{
    return a->cluster == b->cluster || text_is(a->cluster, b->cluster);
}

static bool has_several_clusters(const struct pools *pools)
{
    for (size_t i = 1; i < pools->count; i++)
        if (!is_same_cluster(pools->items[i].model, pools->items[0].model))
            return true;
    return false;
}

/* It lasts until the collection's next run is read. */
static const struct run *model_of(const struct pool *pool)
{
    return run_list_at(&pool->runs, (size_t)(pool->model - pool->runs.items));
}

/* An engine's settings have one entry for each name, so they are for one user on one cluster: those
 * of its newest job. */
static void keep_engines_work(struct pools *pools, const struct advice_format *format)
{
    struct pool newest = {0};
    size_t count = 0;
    for (size_t i = 0; i < pools->count; i++) {
        struct work work;
        work_of_run(&work, model_of(&pools->items[i]));
        if (work.source != format->source)
            continue;
        if (!count || kept_is_newer(pools->items[i].model, newest.model))
            newest = pools->items[i];
        pools->items[count++] = pools->items[i];
    }
    pools->count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct kept_run *model = pools->items[i].model;
        if (is_same_cluster(model, newest.model) && model->uid == newest.model->uid)
            pools->items[pools->count++] = pools->items[i];
    }
    if (pools->count == count)
        return;
    const struct run *model = model_of(&newest);
    print_error("only the jobs of %s on cluster %s are used", model->user ? model->user : "?",
                model->cluster ? model->cluster : "?");
}

/* How much of the run's working directory all the jobs of its workflow share. */
static size_t workflow_length(const struct run *run, const struct advice_format *format)
{
    size_t length = run->work_dir ? strlen(run->work_dir) : 0;
    for (size_t i = 0; i < format->task_depth && length; i++) {
        const char *slash = memrchr(run->work_dir, '/', length);
        length = slash ? (size_t)(slash - run->work_dir) : 0;
    }
    return length;
}

static bool ran_below(const struct run *run, const char *folder)
{
    const char *rest = run->work_dir ? after_prefix(run->work_dir, folder) : NULL;
    return rest && (!*rest || *rest == '/');
}

/* Settings go into one workflow: the newest that ran below the current folder, or else the newest.
 */
static void keep_one_workflow(struct pools *pools, const struct advice_format *format)
{
    char here[PATH_MAX];
    if (!pools->count || !getcwd(here, sizeof here))
        return;
    const struct pool *best = pools->items;
    bool best_is_near = ran_below(model_of(best), here);
    for (const struct pool *pool = best + 1; pool < pools->items + pools->count; pool++) {
        bool is_near = ran_below(model_of(pool), here);
        if (is_near == best_is_near ? kept_is_newer(pool->model, best->model) : is_near) {
            best = pool;
            best_is_near = is_near;
        }
    }
    struct collection *collection = best->runs.collection;
    const struct run *chosen = collection_load(collection, best->model, &collection->arena);
    size_t length = workflow_length(chosen, format), count = pools->count;
    pools->count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct run *model = model_of(&pools->items[i]);
        if (workflow_length(model, format) == length &&
            (!length || !memcmp(model->work_dir, chosen->work_dir, length)))
            pools->items[pools->count++] = pools->items[i];
    }
    if (pools->count < count)
        print_error(
            "these settings are for the workflow in %.*s; for another, run this in its folder",
            (int)length, length ? chosen->work_dir : "");
}

/* With `loads_history`, each pool also rests on the earlier runs that its receipt does. */
static void print_pools(const struct pools *pools, const struct advice_format *format,
                        enum margin margin, bool loads_history, bool is_partial)
{
    struct advised_work advised = {.name_cluster = has_several_clusters(pools)};
    struct arena arena = {0};
    if (format->opening && pools->count)
        fputs(format->opening, stdout);
    for (; advised.index < pools->count; advised.index++) {
        const struct pool *pool = &pools->items[advised.index];
        arena_reset(&arena);
        advised.runs = &pool->runs;
        advised.model = collection_load(pool->runs.collection, pool->model, &arena);
        work_of_run(&advised.work, advised.model);
        struct history_view earlier = loads_history
                                          ? earlier_runs(advised.model)
                                          : (struct history_view){.is_partial = is_partial};
        advice_from(&advised.advice, &(struct advice_input){.model = advised.model,
                                                            .run_at = run_list_at,
                                                            .list = &pool->runs,
                                                            .run_count = pool->runs.count,
                                                            .earlier = earlier,
                                                            .margin = margin});
        format->print(&advised);
    }
    arena_free(&arena);
    if (format->close)
        format->close(pools->count);
}

/* NULL if several were chosen. */
static const struct advice_format *chosen_format(const struct invocation *invocation)
{
    bool json = invocation->format == &json_format;
    bool nextflow = invocation->options[ADVISE_NEXTFLOW] != NULL;
    bool snakemake = invocation->options[ADVISE_SNAKEMAKE] != NULL;
    if (json + nextflow + snakemake > 1)
        return NULL;
    if (nextflow || snakemake)
        return nextflow ? &advice_for_nextflow : &advice_for_snakemake;
    return json ? &advice_as_json : &advice_as_text;
}

static enum exit_status advise(const struct invocation *invocation)
{
    const char *const *chosen = invocation->options;
    const struct advice_format *format = chosen_format(invocation);
    maybe_int since = known_int(time(NULL) - DEFAULT_DAYS * SEC_PER_DAY);
    if (!format)
        return usage_error(&advise_command, "choose one of --json, --nextflow and --snakemake");
    if (!invocation->operand_count && !chosen[ADVISE_NAME] && !format->engine)
        return usage_error(&advise_command, "name a job, or give --name");
    if (!query_date(&since, invocation, ADVISE_SINCE))
        return EXIT_USAGE;

    slurm_scan_allow(chosen[ADVISE_SACCT]);
    struct collection collection = {.notes_work = true};
    bool whole = true, is_partial = false;
    for (size_t i = 0; i < invocation->operand_count; i++)
        whole &= collection_read(&collection, invocation->operands[i], UNKNOWN_INT);
    size_t named_count = collection.count;
    if (chosen[ADVISE_NAME] || !invocation->operand_count)
        whole &= search_store(&(struct search){.collection = &collection,
                                               .format = format,
                                               .names = chosen[ADVISE_NAME]},
                              caller_uid(), since.value, &is_partial);
    else if ((chosen[ADVISE_HISTORY] || chosen[ADVISE_SINCE]) && named_count)
        whole &= add_history(&collection, format, since.value, &is_partial);

    struct pools pools = pools_of(&collection, named_count);
    if (format->engine)
        keep_engines_work(&pools, format);
    if (format->engine && !chosen[ADVISE_NAME])
        keep_one_workflow(&pools, format);
    if (collection.count && !pools.count)
        whole = print_error("none of these jobs is named as %s names its own", format->engine);
    bool searched = !invocation->operand_count || chosen[ADVISE_NAME] || chosen[ADVISE_HISTORY] ||
                    chosen[ADVISE_SINCE];
    bool tight = chosen[ADVISE_TIGHT] != NULL;
    print_pools(&pools, format, tight ? MARGIN_TIGHT : MARGIN_SAFE, !searched && !tight,
                is_partial);
    free(pools.items);
    collection_free(&collection);
    return whole ? EXIT_OK : EXIT_UNREADABLE;
}

const struct command advise_command = {
    .name = "advise",
    .summary = "#SBATCH lines for next time, with the reasons",
    .operands = "[JOB|FILE|DIR|-]...",
    .description =
        "Prints lines to paste into the job's script, in the form that the job used.\n"
        "Runs of the same name or script are taken together, and the more there are, the\n"
        "less room to spare the advice leaves. A run that failed never lowers a request,\n"
        "and a limit that killed one is raised.\n",
    .options = options,
    .option_count = COUNT_OF(options),
    .takes_format = format_is_text_or_json,
    .examples = "  sreceipt advise 123              from a job or array, and its earlier runs\n"
                "  sreceipt advise --history 123    and from later runs like it\n"
                "  sreceipt advise --name 'train*'\n"
                "  sreceipt advise --nextflow >sreceipt.config\n",
    .run = advise,
};
