#include "cli/env/parallel.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>

#include "shared/util/base.h"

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

static _Thread_local bool is_working;

static void *take_turns(void *argument)
{
    struct team *team = argument;
    size_t thread = team->next_thread++;
    bool was_working = is_working;
    is_working |= team->count > 1;
    for (size_t index; (index = team->next_index++) < team->count;)
        team->work(team->context, index, thread);
    is_working = was_working;
    return NULL;
}

void parallel_for(size_t count, void (*work)(void *context, size_t index, size_t thread),
                  void *context)
{
    struct team team = {.work = work, .context = context, .count = count};
    pthread_t threads[PARALLEL_THREADS];
    size_t wanted = is_working ? 0 : (size_t)min((int64_t)count / 2, PARALLEL_THREADS), started = 0;
    if (wanted > 1) {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, STACK_BYTES);
        mallopt(M_ARENA_MAX, HEAPS);
        while (started + 1 < wanted &&
               !pthread_create(&threads[started], &attributes, take_turns, &team))
            started++;
        pthread_attr_destroy(&attributes);
    }
    take_turns(&team);
    while (started)
        pthread_join(threads[--started], NULL);
}
