/* Why a job, or its main program, failed. A capture holds the cause, and never the log's text. */
#ifndef SRECEIPT_SHARED_CAPTURE_CAUSE_H
#define SRECEIPT_SHARED_CAPTURE_CAUSE_H

enum cause {
    CAUSE_NONE,
    CAUSE_OUT_OF_MEMORY,
    CAUSE_TIMEOUT,
    CAUSE_CRASH,
    CAUSE_DISK_FULL,
    CAUSE_EXCEPTION,
    CAUSE_COMMAND_NOT_FOUND,
    CAUSE_COUNT,
};

/* The words that captures and JSON use. The first is empty, and NULL follows the last. */
extern const char *const cause_words[CAUSE_COUNT + 1];

#endif
