/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When a run's story has changed, so that its checkpoint should not wait. */
#ifndef SRECEIPT_PLUGIN_ROOT_RECORDER_NEWS_H
#define SRECEIPT_PLUGIN_ROOT_RECORDER_NEWS_H

#include "plugin/root/job/job.h"

struct story {
    int64_t kills;
    bool hangs;
    bool is_suspended;
    bool nears_memory_limit;
    bool lacks_room; /* for a look */
};

/* A zeroed one is that of a new run. Its times count from the run's start. */
struct news {
    struct story published;
    struct story current;
    int64_t due_at; /* 0 unless the two differ */
    int64_t may_publish_at;
    int64_t pause_ms;

    int64_t judged_at;
    int64_t totals[SERIES_COUNT]; /* of the timeline, as of then */
    int64_t class_us[CLASS_COUNT];
    int64_t moved_at; /* the end of the last interval that was not still */
};

/* After a sample. True if a checkpoint is due. The pause after each is twice the last, up to the
 * time between regular checkpoints. */
bool news_is_due(struct news *news, const struct job *job, const struct settings *settings);

/* After any checkpoint. */
void news_note_published(struct news *news);

#endif
