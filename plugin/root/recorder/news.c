/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/recorder/news.h"

#include "shared/core/capture/look.h"
#include "shared/core/capture/stillness.h"
#include "shared/core/util/clock.h"

#define NEAR_MEMORY_LIMIT 0.9
/* A job that ends of its trouble is spared the checkpoint. */
#define SETTLE_MS 2000
#define FIRST_PAUSE_MS 10000
#define MIN_INTERVAL_MS 10000
#define MIN_HANG_S 60
/* Readers see only whole points of the timeline, and so less of a hang than there is. */
#define SEEN_SHARE 0.8

/* An interval ends with a scan, since only that reads the I/O and the log. */
static void judge_stillness(struct news *news, const struct meter_state *state)
{
    double length_ms = (double)(state->scanned_at - news->judged_at), gain[SERIES_COUNT];
    if (length_ms < MIN_INTERVAL_MS)
        return;
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        int64_t total = timeline_track_total(&state->timeline, series);
        gain[series] = (double)(total - news->totals[series]);
        news->totals[series] = total;
    }
    struct activity activity = {
        .cpu = gain[SERIES_CPU] / length_ms,
        .gpu = gain[SERIES_GPU] / length_ms,
        .io_bytes_per_s = (gain[SERIES_READ] + gain[SERIES_WRITE]) * MS_PER_SEC / length_ms,
        .printed = gain[SERIES_LOG] > 0,
    };
    for (enum cpu_class id = CLASS_UNKNOWN + 1; id < CLASS_COUNT; id++) {
        bool waits = id == CLASS_MPI || id == CLASS_THREADS;
        *(waits ? &activity.waiting_cpu : &activity.working_cpu) +=
            (double)(state->profile.sampled.us[id] - news->class_us[id]) / length_ms;
        news->class_us[id] = state->profile.sampled.us[id];
    }
    news->judged_at = state->scanned_at;
    if (!activity_is_still(&activity))
        news->moved_at = news->judged_at;
    int64_t still_s = (news->judged_at - news->moved_at) / MS_PER_SEC;
    news->current.hangs =
        still_s >= MIN_HANG_S &&
        stillness_is_long((int64_t)(SEEN_SHARE * (double)still_s), news->judged_at / MS_PER_SEC);
}

static int64_t count_kills(const struct meter *meter)
{
    int64_t kills = meter->state.ended.oom_kills.value;
    for (size_t i = 0; i < meter->step_count; i++)
        kills += meter->steps[i].state.usage.oom_kills.value;
    for (size_t i = 0; i < meter->state.programs.count; i++)
        kills += program_was_killed(&meter->state.programs.rows[i].usage);
    return kills;
}

static bool differ(const struct story *a, const struct story *b)
{
    return a->kills != b->kills || a->hangs != b->hangs || a->is_suspended != b->is_suspended ||
           a->nears_memory_limit != b->nears_memory_limit || a->lacks_room != b->lacks_room;
}

bool news_is_due(struct news *news, const struct job *job, const struct settings *settings)
{
    const struct meter_state *state = &job->meter.state;
    maybe_int limit = {job->facts.mem_mib.value * MIB, job->facts.mem_mib.known};
    judge_stillness(news, state);
    news->current.is_suspended = job->meter.is_suspended;
    news->current.kills = count_kills(&job->meter);
    news->current.nears_memory_limit = limit.known && (double)state->memory.working_peak.value >=
                                                          NEAR_MEMORY_LIMIT * (double)limit.value;
    news->current.lacks_room =
        look_lacks_room(meter_memory_now(&job->meter), state->memory.working_peak, limit);

    int64_t now = state->sampled_at + state->suspended_ms;
    if (!differ(&news->current, &news->published))
        news->due_at = 0;
    else if (!news->due_at)
        news->due_at = max(now + SETTLE_MS, news->may_publish_at);
    if (!news->due_at || now < news->due_at)
        return false;
    news->pause_ms =
        max(FIRST_PAUSE_MS, min(2 * news->pause_ms, settings->checkpoint_s * MS_PER_SEC));
    news->due_at = news->may_publish_at = now + news->pause_ms;
    return true;
}

void news_note_published(struct news *news)
{
    news->published = news->current;
    news->due_at = 0;
}
