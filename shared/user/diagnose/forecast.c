/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/forecast.h"

#include <inttypes.h>

#include "shared/user/text/human.h"

/* A pace changes by this much without a reason. */
#define DOUBT_PERCENT 10

const char *const forecast_words[] = {
    [FORECAST_IN_TIME] = "in-time", [FORECAST_CLOSE] = "close", [FORECAST_TOO_LATE] = "too-late"};

enum forecast forecast_of(const struct run *run)
{
    const struct log_progress *progress = &run->logged_cause.progress;
    if (run->phase != PHASE_RUNNING || !progress->needed_s.known || !run->time_limit_s.known)
        return FORECAST_NONE;
    int64_t needed_s = progress->needed_s.value, limit_s = run->time_limit_s.value;
    int64_t doubt_s = max(0, needed_s - run->elapsed_s.value) / (100 / DOUBT_PERCENT);
    if (needed_s + doubt_s <= limit_s)
        return progress->kind == PROGRESS_PART ? FORECAST_NONE : FORECAST_IN_TIME;
    /* A rough time errs on the long side, and somebody may cancel the job on this word. */
    int64_t least_s = progress->kind == PROGRESS_ROUGH ? needed_s / 3 : needed_s - doubt_s;
    return least_s > limit_s ? FORECAST_TOO_LATE : FORECAST_CLOSE;
}

struct short_text forecast_duration(int64_t seconds)
{
    int64_t step = seconds < 100 ? 1 : seconds < 2 * 3600 ? 60 : seconds < 36000 ? 600 : 3600;
    return human_duration((seconds + step / 2) / step * step);
}

static void add_outlook(struct prose *prose, const struct run *run)
{
    static const char *const outlooks[] = {[FORECAST_IN_TIME] = "should finish",
                                           [FORECAST_CLOSE] = "may not finish",
                                           [FORECAST_TOO_LATE] = "will not finish"};
    enum forecast forecast = forecast_of(run);
    if (forecast != FORECAST_NONE)
        prose_add(prose, ", so it %s within its limit of %s", outlooks[forecast],
                  human_duration(run->time_limit_s.value).text);
    prose_add(prose, forecast == FORECAST_IN_TIME ? ", unless other work follows." : ".");
    if (forecast == FORECAST_TOO_LATE)
        prose_add(prose, " Only an administrator can raise that.");
}

bool forecast_explain(struct prose *prose, const struct run *run)
{
    const struct log_progress *progress = &run->logged_cause.progress;
    if (progress->kind == PROGRESS_NONE || !progress->done.known)
        return false;
    bool is_running = run->phase == PHASE_RUNNING;
    if (progress->needed_s.known)
        prose_add(prose, " It %s got to ", is_running ? "has" : "had");
    else
        prose_add(prose, " Its log %s counting at ", is_running ? "has stopped" : "stopped");
    if (progress->total.known)
        prose_add(prose, "%s of %s", human_count(progress->done.value).text,
                  human_count(progress->total.value).text);
    else
        prose_add(prose, "%" PRId64 "%%", progress->done.value);
    if (progress->needed_s.known) {
        bool is_part = progress->kind == PROGRESS_PART;
        prose_add(prose, "%s. At that pace it needs %s %s in all",
                  is_part ? " in one part of its work" : "", is_part ? "at least" : "about",
                  forecast_duration(progress->needed_s.value).text);
    }
    add_outlook(prose, run);
    return true;
}
