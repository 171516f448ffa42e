/* The keys that a versioned snapshot adds to the usage block. One table serves the writer and the
 * parser; docs/format.md describes its rows. */
#ifndef SRECEIPT_SHARED_CAPTURE_KEYS_H
#define SRECEIPT_SHARED_CAPTURE_KEYS_H

#include "shared/capture/capture.h"

#define KEY_FORMAT "CaptureFormat"
#define KEY_RECORD_LINES "RecordLines"
#define KEY_STEP "Step"
#define KEY_GPU "Gpu"

/* Writes a line for each value that is known, then the rows of GPUs and steps. */
void keys_write(FILE *out, const struct snapshot *snapshot);
void keys_write_gpus(FILE *out, const struct gpu_usage gpus[], size_t count);

/* A zeroed one, with its snapshot and arena set, is ready. */
struct key_reader {
    struct snapshot *snapshot;
    struct arena *arena;
    size_t next_key;
    uint64_t seen;
    size_t step_capacity;
    size_t gpu_capacity;
};

/* Takes in one line, whose value it may change and point into. An unknown key is skipped. Returns
 * NULL, or what is wrong with the value, to follow the key in a message. */
const char *keys_read(struct key_reader *reader, const char *key, char *value);

/* The words that captures and JSON use. NULL for SOURCE_NONE and ENDING_NONE. */
const char *source_name(enum source source);
const char *ending_name(enum ending ending);
const char *sharing_name(enum gpu_sharing sharing);

#endif
