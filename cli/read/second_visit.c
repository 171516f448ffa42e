/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/second_visit.h"

#include <pthread.h>

#define MAX_WAITING 32

struct second_visit {
    void (*visit)(void *context, const struct run *run);
    void *context;
    const struct run *run;
};

static pthread_mutex_t visiting = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;

static _Thread_local struct second_visit waiting[MAX_WAITING];
static _Thread_local size_t waiting_count;
static _Thread_local bool is_held;

static void make_waiting(void)
{
    pthread_mutex_lock(&visiting);
    for (const struct second_visit *at = waiting; at < waiting + waiting_count; at++)
        at->visit(at->context, at->run);
    pthread_mutex_unlock(&visiting);
    waiting_count = 0;
}

void second_visit_ask(void (*visit)(void *context, const struct run *run), void *context,
                      const struct run *run)
{
    waiting[waiting_count++] = (struct second_visit){visit, context, run};
    if (!is_held || waiting_count == MAX_WAITING)
        make_waiting();
}

void second_visits_hold(void)
{
    is_held = true;
}

void second_visits_make(void)
{
    is_held = false;
    if (waiting_count)
        make_waiting();
}
