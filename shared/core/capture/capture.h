/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The model of a capture, with its one writer and one parser. docs/format.md is the format. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_CAPTURE_H
#define SRECEIPT_SHARED_CORE_CAPTURE_CAPTURE_H

#include <stdio.h>

#include "shared/core/capture/cause.h"
#include "shared/core/capture/limits.h"
#include "shared/core/capture/script.h"
#include "shared/core/capture/usage.h"
#include "shared/core/slurm/record.h"
#include "shared/core/util/arena.h"
#include "shared/core/util/error.h"

#define CAPTURE_FORMAT 1
#define CAPTURE_MAX_BYTES ((size_t)256 * MIB)

enum snapshot_kind {
    SNAPSHOT_FOREIGN, /* no format version: a site's capture, or plain scontrol output */
    SNAPSHOT_START,
    SNAPSHOT_CHECKPOINT,
    SNAPSHOT_END,
};

enum role {
    ROLE_HEAD, /* the batch host or first node: the record is the job's */
    ROLE_PART, /* any other node: the record has only JobId, UserId and its own Nodes line */
};

/* How an end snapshot knows the ending. */
enum ending {
    ENDING_NONE,       /* the run has not ended, or this is a part */
    ENDING_CONTROLLER, /* the controller said; also for JobState=REQUEUED */
    ENDING_UNANSWERED, /* the controller did not answer; JobState=UNKNOWN */
    ENDING_LOST,       /* the node or its recorder died, and the figures stop early; UNKNOWN */
};

struct snapshot {
    enum snapshot_kind kind;
    enum role role;
    enum ending ending;
    const char *banner;  /* the writer uses "<cluster> HPC cluster" for NULL */
    const char *cluster; /* NULL if unknown */
    maybe_int job_id;    /* of the heading, else of the record */

    const char *log_path; /* the file that the script had as its stderr; NULL if unknown */
    struct logged_cause logged_cause;
    struct script_facts script;

    /* Seconds since the epoch. The record's own times have no zone. */
    maybe_int captured_at;
    maybe_int next_due_at; /* while running: when the node means to publish again */
    maybe_int submit_at;
    maybe_int start_at;
    maybe_int end_at; /* only with an ending */

    /* The site's default request, where the node's slurm.conf sets one for the whole cluster. */
    maybe_int default_mem_per_cpu_bytes;
    maybe_int default_mem_per_node_bytes;
    struct limits limits;

    struct node_usage usage; /* the writer derives MaxRAM and the other site keys from it */
    struct record record;

    /* Where the parser found it. */
    const char *file;
    size_t line;
    size_t offset; /* the bytes of the text that hold it, but for its banner */
    size_t length;
    bool partial; /* pasted scontrol output that stops early, so that keys may be missing */
};

struct capture {
    struct snapshot *snapshots;
    size_t count;
    size_t capacity;
};

/* When the node last measured the run. For a finished one, it is the END in its file's name. */
static inline maybe_int snapshot_filed_at(const struct snapshot *snapshot)
{
    maybe_int start = snapshot->start_at.known ? snapshot->start_at : snapshot->usage.first_seen;
    return maybe_max(snapshot->usage.measured_at, start);
}

/* Writes one snapshot; snapshots written in turn make a capture. The caller checks ferror. */
void capture_write(FILE *out, const struct snapshot *snapshot);

/* Appends the whole snapshots of `text` to `capture`, in `arena`; nothing points into `text`
 * afterwards. Each fault becomes a warning, "NAME:LINE: cause". Returns true if there was none.
 * Threads may call it at once, each with its own arena. It reads only what capture_write wrote;
 * shared/user/foreign has the parser of all else. */
bool capture_parse(struct capture *capture, struct arena *arena, const char *text, size_t length,
                   const char *name, const struct warnings *warnings);

#endif
