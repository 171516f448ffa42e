/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The newest capture, and telling one that is on its way from one that is stuck. */
#include "cli/doctor/checks.h"

#include <unistd.h>

#include "cli/env/site.h"
#include "cli/read/store_scan.h"

#define FIRST_SPAN_S 600
#define SPAN_GROWTH 8
#define LOOK_BACK_DAYS 32

struct search {
    enum wanted_capture wanted;
    maybe_int newest;
};

static void note_newest(void *context, const struct run *run, size_t order)
{
    (void)order;
    struct search *search = context;
    enum ending ending =
        search->wanted == CAPTURE_WITH_ENDING ? ENDING_CONTROLLER : ENDING_UNANSWERED;
    if (search->wanted == ANY_CAPTURE || run->ending == ending)
        search->newest = maybe_max(search->newest, maybe_max(run->measured_at, run->start_at));
}

struct recent_capture recent_capture(const struct store *store, const struct uids *users,
                                     enum wanted_capture wanted)
{
    struct search search = {.wanted = wanted};
    struct scan scan = {.visit = note_newest, .context = &search};
    for (int64_t span = FIRST_SPAN_S;
         !search.newest.known && span < 2 * LOOK_BACK_DAYS * SEC_PER_DAY; span *= SPAN_GROWTH)
        store_scan(&scan, store, users, &(struct selection){.since = known_int(time(NULL) - span)});
    return (struct recent_capture){search.newest, !scan.users_closed};
}

int delivery_seconds(void)
{
    return (int)(2 * site()->settings.deadline_s);
}

bool await_delivery(time_t made_at)
{
    int64_t left_s = min(made_at + delivery_seconds() - time(NULL), delivery_seconds());
    if (left_s > 0)
        sleep((unsigned)left_s);
    return left_s > 0;
}
