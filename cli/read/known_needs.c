/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/known_needs.h"

#include <unistd.h>

#include "cli/env/message.h"
#include "cli/read/store_scan.h"
#include "shared/user/history/captures.h"
#include "shared/user/run/work.h"

struct samples {
    struct arena arena;
    struct sample *items;
    size_t count;
    size_t capacity;
};

static void add_sample(struct samples *samples, struct sample sample)
{
    samples->items = must(arena_grow(&samples->arena, samples->items, samples->count,
                                     &samples->capacity, sizeof *samples->items));
    samples->items[samples->count++] = sample;
}

static void add_run(void *samples, const struct run *run, size_t order)
{
    (void)order;
    if (!run_never_started(run))
        add_sample(samples, sample_of(run));
}

struct needs known_needs_of(const struct run *run)
{
    const struct store *store = store_open(false);
    uid_t owner = (uid_t)run->uid.value;
    int folder = store ? store_open_user(store, owner) : -1;
    if (folder < 0)
        return (struct needs){0};
    struct work work;
    struct work_history history = {0};
    work_of_run(&work, run);
    if (work_recurs(&work))
        history_load(&history, folder, owner, work.key, time(NULL));
    close(folder);

    struct samples samples = {0};
    struct history_view earlier = history_all(&history);
    for (size_t i = 0; i < earlier.count; i++)
        add_sample(&samples, earlier.samples[i]);
    history_free(&history);
    struct scan scan = {.visit = add_run, .context = &samples, .quiet = true};
    struct selection job = {.job_id = run->array_job_id.known ? run->array_job_id : run->job_id};
    store_scan(&scan, store, &(struct uids){&owner, 1}, &job);
    struct needs needs = {evidence_of(samples.items, samples.count), earlier.is_partial};
    arena_free(&samples.arena);
    return needs;
}
