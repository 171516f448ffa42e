/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/mail/digest.h"

#include <inttypes.h>

#include "cli/env/site.h"
#include "cli/env/terminal.h"
#include "cli/report/savings.h"
#include "shared/core/util/checksum.h"
#include "shared/user/receipt/receipt.h"

#define KINDS_NAMED 3
/* Advice on each may have to read the user's folder again. */
#define RECURRING_KINDS_WEIGHED 25
#define NAME_COLUMNS 60
/* A resource is left out of a sentence if it is less than this share of the waste. */
#define MENTION_SHARE 0.02

struct survey {
    const struct digest *digest;
    int64_t since;
    struct tally kinds;
    struct arena scratch;
};

static uint64_t topic_key(const struct group_key *key)
{
    return key->name ? checksum(key->id, key->name, strlen(key->name)) : key->id;
}

static void add_waste(void *context, const struct run *run, size_t order)
{
    (void)order;
    struct survey *survey = context;
    const struct digest *digest = survey->digest;
    struct group_key key;
    if (run->phase == PHASE_ENDED && run_last_seen(run) >= survey->since &&
        run_last_seen(run) <= digest->now &&
        grouping_key(&key, &survey->scratch, survey->kinds.grouping, run) &&
        !ledger_has(digest->ledger, digest->uid, topic_key(&key))) {
        struct sums sums = sums_of(run, &site()->settings.policy);
        tally_add(&survey->kinds, run, &sums);
    }
    arena_reset(&survey->scratch);
}

/* Advice is safe only if it knows the earlier runs too, which may have needed more. */
static void add_evidence(void *context, const struct run *run, size_t order)
{
    (void)order;
    struct survey *survey = context;
    struct group_key key;
    if (grouping_key(&key, &survey->scratch, survey->kinds.grouping, run)) {
        struct group *kind = (struct group *)tally_find(&survey->kinds, key);
        if (kind)
            savings_add(&survey->kinds, kind, run);
    }
    arena_reset(&survey->scratch);
}

struct remedy {
    bool has_lines;
    struct advice advice;
    struct prose note; /* the costliest on the latest run; may be empty */
};

static bool is_low(const struct hours *hours, int64_t low_percent)
{
    maybe_real share = hours_efficiency(hours);
    return share.known && 100 * share.value < (double)low_percent;
}

/* A new time limit frees nothing that a job holds, and more memory is no saving. Nor is it waste,
 * by the site's measure, where a line only trims what is well used. */
static bool frees_waste(const struct advice *advice, const struct waste *waste)
{
    const struct policy *policy = &site()->settings.policy;
    bool frees_memory =
        advice_needs_line(advice, RESOURCE_MEMORY) && advice->node_memory.basis == BASIS_SPARE;
    bool frees_cpus =
        advice_needs_line(advice, RESOURCE_CPUS) || advice_needs_line(advice, RESOURCE_NODE);
    return (frees_memory && is_low(&waste->mem, policy->mem_low_percent)) ||
           (frees_cpus && is_low(&waste->cpu, policy->cpu_low_percent)) ||
           (advice_needs_line(advice, RESOURCE_GPUS) && policy->gpu_low_percent > 0);
}

/* False if the user can do nothing that we know of, as with the memory of a whole node. */
static bool find_remedy(struct remedy *remedy, const struct group *kind)
{
    *remedy = (struct remedy){0};
    if (!savings_model(kind))
        return false;
    if (savings_advise(&remedy->advice, kind))
        for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
            remedy->has_lines |= advice_needs_line(&remedy->advice, resource);
    struct notes notes;
    notes_of(&notes, savings_model(kind), &site()->settings.policy);
    double cost = 0;
    for (size_t i = 0; i < notes.count; i++) {
        if (notes.items[i].cost > cost) {
            cost = notes.items[i].cost;
            remedy->note = notes.items[i].prose;
        }
    }
    return cost > 0 || (remedy->has_lines && frees_waste(&remedy->advice, &kind->sums.waste));
}

/* "12 CPU-hours, 3 GPU-hours and 250 GiB-hours of memory" */
static struct prose amounts_of(const struct sums *sums)
{
    const struct {
        double hours, weight;
        const char *unit;
    } all[] = {
        {sums->waste.cpu.wasted.value + sums->classes.spun, 1, "CPU-hours"},
        {sums->waste.gpu.wasted.value, WASTE_GPU_WEIGHT, "GPU-hours"},
        {sums->waste.mem.wasted.value, WASTE_GIB_WEIGHT, "GiB-hours of memory"},
    };
    size_t chosen[COUNT_OF(all)], count = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i].hours * all[i].weight >= MENTION_SHARE * sums_lost(sums))
            chosen[count++] = i;
    struct prose amounts = {""};
    for (size_t i = 0; i < count; i++) {
        if (i)
            prose_add(&amounts, i + 1 < count ? ", " : " and ");
        prose_add(&amounts, "%s %s", human_amount(all[chosen[i]].hours).text, all[chosen[i]].unit);
    }
    return amounts;
}

static void add_worth(struct prose *prose, const struct sums *sums)
{
    if (sums->cost.wasted_money.value >= COST_SMALLEST_MONEY)
        prose_add(
            prose, ", worth %s",
            cost_money_text(sums->cost.wasted_money.value, &site()->settings.policy.price).text);
    prose_add(prose, ".");
}

static void describe(struct digest *digest, const struct group *kind)
{
    const char *name = kind->key.name;
    struct short_text latest = run_label(savings_model(kind));
    struct prose heading = {""}, waste = {""};
    digest_add_topic(digest, topic_key(&kind->key), name ? name : latest.text);
    prose_add(&heading, "%zu. %s", digest->topic_count,
              human_text(name, terminal_charset_for(name), NAME_COLUMNS).text);
    letter_heading(&digest->letter, heading.text);

    struct remedy remedy;
    find_remedy(&remedy, kind);
    prose_add(&waste, "%s run%s left %s unused", human_count(kind->sums.runs).text,
              human_plural(kind->sums.runs), amounts_of(&kind->sums).text);
    add_worth(&waste, &kind->sums);
    prose_add(&waste, " The latest was job %s%s%s", latest.text, *remedy.note.text ? ": " : ".",
              remedy.note.text);
    letter_paragraph(&digest->letter, waste.text);
    if (remedy.has_lines) {
        struct text_stream lines;
        receipt_write_advice(text_stream_open(&lines), &remedy.advice);
        letter_block(&digest->letter, &lines);
    }
}

static bool passes_threshold(const struct sums *sums)
{
    return sums_lost(sums) > site()->settings.mail.digest_waste.value;
}

/* A site may set its threshold lower still. */
static bool rounds_to_nothing(const struct sums *sums)
{
    return sums_lost(sums) < WASTE_MIN_HOURS && !passes_threshold(sums);
}

static void write_mail(struct digest *digest, const struct survey *survey)
{
    const struct group *named[KINDS_NAMED];
    size_t count = 0, recurring = 0;
    struct sums total = {0};
    for (size_t i = 0; i < survey->kinds.count; i++) {
        const struct group *kind = survey->kinds.groups[i];
        struct remedy remedy;
        if ((kind->key.id && ++recurring > RECURRING_KINDS_WEIGHED) ||
            rounds_to_nothing(&kind->sums) || !find_remedy(&remedy, kind))
            continue;
        sums_add(&total, &kind->sums);
        if (count < KINDS_NAMED)
            named[count++] = kind;
    }
    if (!passes_threshold(&total))
        return;

    struct prose opening = {""};
    prose_add(&digest->subject, "Your jobs left %s unused", amounts_of(&total).text);
    prose_add(&opening, "Since %s, %s of your runs held %s that %s did not use",
              human_moment(survey->since).text, human_count(total.runs).text,
              amounts_of(&total).text, total.runs == 1 ? "it" : "they");
    add_worth(&opening, &total);
    prose_add(&opening, " Jobs that ask for less can start sooner, and leave room for others. This "
                        "is where you can save most.");
    letter_paragraph(&digest->letter, opening.text);
    for (size_t i = 0; i < count; i++)
        describe(digest, named[i]);
    digest_close_letter(digest, "On the cluster, \"sreceipt JOB\" shows a job's receipt. You get "
                                "only one such mail about each of these.");
}

void digest_waste(struct digest *digest)
{
    struct survey survey = {
        .digest = digest,
        .since = max(digest->since, ledger_last_time(digest->ledger, digest->uid) + 1),
        .kinds = savings_begin(),
    };
    digest_scan(digest, survey.since, true, add_waste, &survey);
    if (passes_threshold(&survey.kinds.total)) {
        digest_scan(digest, min(survey.since, digest->now - SAVINGS_DAYS * SEC_PER_DAY), false,
                    add_evidence, &survey);
        tally_sort(&survey.kinds);
        write_mail(digest, &survey);
    }
    tally_free(&survey.kinds);
    arena_free(&survey.scratch);
}
