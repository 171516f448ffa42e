/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/savings.h"

#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/read/find_job.h"
#include "cli/read/user_scan.h"
#include "cli/select/pools.h"
#include "shared/core/util/checksum.h"

#define MAX_KINDS 2048
#define MAX_BYTES ((size_t)24 * MIB)
#define MAX_USER_BYTES ((size_t)8 * MIB)

struct savings {
    struct allowance allowance;
    size_t arena_bytes;
    struct arena arena; /* of the model */
    struct run model;
    struct work_history history;
    size_t hash;
    size_t bytes;            /* about what it takes */
    struct user_share *user; /* may be NULL */
};

static size_t bytes_in_all;
/* By their hash, the kinds whose runs were let go. One that returns may have missed a kill. */
static bool was_let_go[1 << 18];

static bool allow_model(struct allowance *allowance, size_t bytes)
{
    return (((struct savings *)allowance)->arena_bytes += bytes) <= MAX_USER_BYTES;
}

static void set_bytes(struct savings *savings, size_t bytes)
{
    bytes_in_all += bytes - savings->bytes;
    if (savings->user)
        savings->user->more_bytes += bytes - savings->bytes;
    savings->bytes = bytes;
}

static void release(void *more)
{
    struct savings *savings = more;
    was_let_go[savings->hash] = true;
    set_bytes(savings, 0);
    arena_free(&savings->arena);
    history_free(&savings->history);
    free(savings);
}

struct tally savings_begin(void)
{
    struct tally kinds = tally_of(grouping_named("work"), MAX_KINDS);
    kinds.release = release;
    return kinds;
}

static struct savings *savings_for(const struct group *kind)
{
    const char *user = kind->key.user ? kind->key.user : "";
    struct savings *savings = must(calloc(1, sizeof *savings));
    savings->allowance.take = allow_model;
    savings->arena.allowance = &savings->allowance;
    savings->user = kind->maker;
    savings->hash = checksum(kind->key.id, user, strlen(user)) % COUNT_OF(was_let_go);
    savings->history.whole_since = was_let_go[savings->hash] ? INT64_MAX : 0;
    return savings;
}

static void let_go(struct group *kind)
{
    if (kind->more)
        release(kind->more);
    kind->more = NULL;
}

/* Of one user, or with NULL of all. */
static void let_the_least_go(struct tally *kinds, const struct user_share *user)
{
    tally_sort(kinds);
    for (size_t i = kinds->count; i-- > 0;)
        if (user ? kinds->groups[i]->maker == user && user->more_bytes > MAX_USER_BYTES / 2
                 : bytes_in_all > MAX_BYTES / 2)
            let_go(kinds->groups[i]);
}

static bool take_as_model(struct savings *savings, const struct run *run)
{
    arena_free(&savings->arena);
    savings->arena_bytes = 0;
    return run_copy(&savings->model, &savings->arena, run);
}

void savings_add(struct tally *kinds, struct group *kind, const struct run *run)
{
    if (run->phase != PHASE_ENDED)
        return;
    struct savings *savings = kind->more ? kind->more : savings_for(kind);
    struct work_history *history = &savings->history;
    bool is_model = !kind->more || run_is_newer(run, &savings->model);
    kind->more = savings;
    if (is_model && !take_as_model(savings, run)) {
        let_go(kind);
        return;
    }
    bool is_full = history->count == history->capacity && history->count > 2 * HISTORY_RECENT_RUNS;
    bool is_tight = bytes_in_all > MAX_BYTES / 2 ||
                    (savings->user && savings->user->more_bytes > MAX_USER_BYTES / 2);
    /* The store has the same runs, for the few kinds that come to be advised. */
    if (is_tight && run->is_from_store && history->count == history->capacity && history->count) {
        history_free(history);
        history->whole_since = INT64_MAX;
        is_full = false;
    }
    if (kind->key.id && ((is_full && !history_trim(history)) || !history_add_run(history, run)))
        must(NULL);
    /* What a lone block has to spare is never touched. */
    size_t model_bytes =
        savings->arena_bytes > ARENA_BLOCK_BYTES ? savings->arena_bytes : savings->arena.used;
    set_bytes(savings,
              sizeof *savings + model_bytes + history->capacity * sizeof *history->entries);
    if (savings->user && savings->user->more_bytes > MAX_USER_BYTES)
        let_the_least_go(kinds, savings->user);
    if (bytes_in_all > MAX_BYTES)
        let_the_least_go(kinds, NULL);
}

void savings_doubt(const struct tally *kinds)
{
    for (size_t i = 0; i < kinds->count; i++) {
        struct savings *savings = kinds->groups[i]->more;
        if (savings)
            savings->history.whole_since = INT64_MAX;
    }
}

const struct run *savings_model(const struct group *kind)
{
    const struct savings *savings = kind->more;
    return savings ? &savings->model : NULL;
}

/* The runs that were seen, and the stored history, are whole together if that is. */
bool savings_advise(struct advice *advice, const struct group *kind)
{
    const struct savings *savings = kind->more;
    if (!savings || !savings->history.count)
        return false;
    const struct run *model = &savings->model;
    struct work_history history = {.whole_since = savings->history.whole_since};
    if (model->is_from_store &&
        (history.whole_since || user_may_have_unread_runs(model->uid.value))) {
        earlier_load(&history, model);
        history_keep_between(&history, run_last_seen(model) - HISTORY_WINDOW_S, INT64_MAX);
    }
    for (size_t i = 0; i < savings->history.count; i++)
        if (!history_add_entry(&history, &savings->history.entries[i]))
            must(NULL);
    if (!history_trim(&history))
        must(NULL);
    advice_from(advice, &(struct advice_input){.model = model,
                                               .runs = &model,
                                               .run_count = 1,
                                               .earlier = history_all(&history)});
    history_free(&history);
    return true;
}
