/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which runs of one user's kind of work advice rests on: the one policy for the receipt, `advise`,
 * --fit, the hint, the digest and the site's page. docs/fit.md says what is kept. */
#ifndef SRECEIPT_SHARED_USER_HISTORY_HISTORY_H
#define SRECEIPT_SHARED_USER_HISTORY_HISTORY_H

#include "shared/user/advice/sample.h"
#include "shared/user/advice/suggestion.h"
#include "shared/user/encoding/compact.h"

/* What the partition and QOS of a run allowed. */
struct queue {
    maybe_int fingerprint; /* of the options that chose them */
    maybe_int partition;   /* fingerprints of those that it got */
    maybe_int qos;
    maybe_int min_mem_bytes;
    maybe_int max_mem_bytes;
    maybe_int max_node_mem_bytes;
    maybe_int max_time_s;
    bool whole_nodes;
    bool floor_is_unknown;
};

/* One finished run. It holds numbers only. */
struct history_entry {
    struct sample sample;
    maybe_int end_at;
    /* A run is entered again when more of it becomes known. The entry with the most counts. */
    maybe_int knowledge;
    maybe_int failed; /* 1 if it went wrong in any way */
    /* Either of these keeps its history from being whole. */
    maybe_int lacks_nodes; /* 1 if some of its nodes had not reported, and may have since */
    maybe_int hides_kills; /* 1 if older kills that were not settled have been left out */

    maybe_int mem_form;           /* an enum mem_form */
    maybe_int mem_bytes;          /* the request that it ran with, in that form */
    maybe_int cpus_follow_memory; /* 1 if MaxMemPerCPU may have given it CPUs for its memory */
    /* What the user wrote, only where sbatch --fit lowered it. */
    maybe_int typed_mem_bytes;
    maybe_int typed_time_s;
    struct queue queue;
};

/* False for a run that has not ended, or whose id or times are unknown. */
bool history_entry_of(struct history_entry *entry, const struct run *run);
/* The same for a run that was read with all that the store has of it. */
bool history_entry_from_store(struct history_entry *entry, const struct run *run);

extern const struct members history_entry_members;

#define HISTORY_WINDOW_S (30 * SEC_PER_DAY)
#define HISTORY_RECENT_RUNS 200
/* Whoever adds entries one by one trims them at this many. */
#define HISTORY_CROWD 4000

/* A zeroed one is empty and whole. */
struct work_history {
    struct history_entry *entries;
    size_t count;
    size_t capacity;
    int64_t whole_since;    /* a run that ended earlier may have been missed */
    struct sample *samples; /* of the last view */
};

/* False when memory runs out. */
bool history_add_entry(struct work_history *history, const struct history_entry *entry);
/* Adds a run that was read with all that the store has of it, if it has ended. */
bool history_add_run(struct work_history *history, const struct run *run);
void history_free(struct work_history *history);

/* The entries as a sealed file's bytes. */
void history_encode(struct encoder *encoder, const struct work_history *history);
/* Adds the entries of such bytes. Fails with EBADMSG if they are damaged, cut short or of another
 * layout, and with ENOMEM. */
bool history_decode(struct work_history *history, const char *bytes, size_t length);

/* Leaves one entry for each run, newest first, and bounds their number. Beside the recent runs it
 * keeps those in the window that hold a record or were killed and have not succeeded since, so that
 * no number of small runs can push out what makes advice safe. False when memory runs out. */
bool history_trim(struct work_history *history);

/* Keeps only the runs that ended from `first` to `last`. */
void history_keep_between(struct work_history *history, int64_t first, int64_t last);

/* False if a run that ended from `first` to `last` may have been missed, or may have needed more
 * than its entry says. Runs that have left today's window no longer count for that. */
bool history_is_whole(const struct work_history *history, int64_t first, int64_t last);

/* All its runs. The view lasts until the next, and is partial when memory runs out. */
struct history_view history_all(struct work_history *history);

/* The same for only the runs that `run`'s receipt rests on: those that were surely in the store
 * when it ended. So the receipt is the same whether it is written then or shown later. */
struct history_view history_before(struct work_history *history, const struct run *run);

#endif
