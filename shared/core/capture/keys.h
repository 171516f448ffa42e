/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The keys that a versioned snapshot adds to the usage block. One table serves the writer and the
 * parser; docs/format.md describes its rows. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_KEYS_H
#define SRECEIPT_SHARED_CORE_CAPTURE_KEYS_H

#include "shared/core/capture/capture.h"
#include "shared/core/capture/rows.h"

#define KEY_FORMAT "CaptureFormat"
#define KEY_RECORD_LINES "RecordLines"
#define KEY_RAW_SAMPLES "RawSamples"
#define MAX_KEYS_IN_TABLE 128

/* The members of struct node_usage, but for its rows. */
extern const struct key_table usage_keys;

/* Writes a line for each value that is known, then the rows. */
void keys_write(FILE *out, const struct snapshot *snapshot);

struct key_cursor {
    size_t next;
    bool seen[MAX_KEYS_IN_TABLE];
};

/* A zeroed one, with its snapshot and arena set, is ready. */
struct key_reader {
    struct snapshot *snapshot;
    struct arena *arena;
    struct key_cursor in_snapshot;
    struct key_cursor in_usage;
    bool past_snapshot_keys;
    size_t row_capacities[ROW_KIND_COUNT];
};

/* Takes in one line, whose value it may change and point into. An unknown key is skipped. Returns
 * NULL, or what is wrong with the value, to follow the key in a message. */
const char *keys_read(struct key_reader *reader, const char *name, char *value);

/* The word that captures and JSON use. NULL for ENDING_NONE. */
const char *ending_name(enum ending ending);

#endif
