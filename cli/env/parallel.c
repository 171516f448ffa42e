/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/env/parallel.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>

#include "shared/core/util/base.h"

/* Stacks and heaps count against a login node's limit on address space. */
#define STACK_BYTES ((size_t)512 * KIB)
#define HEAPS 2

struct team {
    void (*work)(void *context, size_t index, size_t thread);
    void *context;
    size_t count;
    atomic_size_t next_index;
    atomic_size_t next_thread;
};

/* All teams draw on these, so that an inner loop gets the threads that its outer loop leaves. */
static atomic_int spare_threads = PARALLEL_THREADS - 1;

static void *help(void *argument)
{
    struct team *team = argument;
    size_t thread = ++team->next_thread;
    for (size_t index; (index = team->next_index++) < team->count;)
        team->work(team->context, index, thread);
    spare_threads++;
    return NULL;
}

static bool start_helper(pthread_t *thread, struct team *team)
{
    static atomic_flag configured = ATOMIC_FLAG_INIT;
    bool started = false;
    if (spare_threads-- > 0) {
        if (!atomic_flag_test_and_set(&configured))
            mallopt(M_ARENA_MAX, HEAPS);
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, STACK_BYTES);
        started = pthread_create(thread, &attributes, help, team) == 0;
        pthread_attr_destroy(&attributes);
    }
    if (!started)
        spare_threads++;
    return started;
}

void parallel_for(size_t count, void (*work)(void *context, size_t index, size_t thread),
                  void *context)
{
    struct team team = {.work = work, .context = context, .count = count};
    pthread_t helpers[PARALLEL_THREADS - 1];
    size_t started = 0;
    for (size_t index; (index = team.next_index++) < count;) {
        while (started < COUNT_OF(helpers) && started < count - index - 1 &&
               start_helper(&helpers[started], &team))
            started++;
        work(context, index, 0);
    }
    while (started)
        pthread_join(helpers[--started], NULL);
}
