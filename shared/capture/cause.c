#include "shared/capture/cause.h"

const char *const cause_words[CAUSE_COUNT + 1] = {
    [CAUSE_NONE] = "",
    [CAUSE_OUT_OF_MEMORY] = "out-of-memory",
    [CAUSE_TIMEOUT] = "timeout",
    [CAUSE_CRASH] = "crash",
    [CAUSE_DISK_FULL] = "disk-full",
    [CAUSE_EXCEPTION] = "exception",
    [CAUSE_COMMAND_NOT_FOUND] = "command-not-found",
};
