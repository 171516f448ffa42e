/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/cause.h"

const char *const cause_words[CAUSE_COUNT + 1] = {
    [CAUSE_NONE] = "",
    [CAUSE_OUT_OF_MEMORY] = "out-of-memory",
    [CAUSE_TIMEOUT] = "timeout",
    [CAUSE_CRASH] = "crash",
    [CAUSE_DISK_FULL] = "disk-full",
    [CAUSE_EXCEPTION] = "exception",
    [CAUSE_COMMAND_NOT_FOUND] = "command-not-found",
    [CAUSE_MODULE] = "module-not-found",
    [CAUSE_LIBRARY] = "library-not-found",
    [CAUSE_PERMISSION] = "permission-denied",
    [CAUSE_GPU_MEMORY] = "gpu-out-of-memory",
    [CAUSE_JAVA_HEAP] = "java-heap",
    [CAUSE_ALLOCATION] = "allocation-failed",
    [CAUSE_MPI] = "mpi-error",
    [CAUSE_SUBCOMMAND] = "subcommand-failed",
    [CAUSE_STEP] = "step-failed",
    [CAUSE_SIGNAL] = "signal",
    [CAUSE_EXIT_CODE] = "exit-code",
    [CAUSE_NOT_STARTED] = "not-started",
    [CAUSE_NODE] = "node-failure",
    [CAUSE_DEADLINE] = "deadline",
    [CAUSE_CUT_OFF] = "cut-off",
    [CAUSE_GPU] = "gpu-error",
    [CAUSE_PROCESS_LIMIT] = "process-limit",
    [CAUSE_OPEN_FILE_LIMIT] = "open-file-limit",
    [CAUSE_FILE_SIZE_LIMIT] = "file-size-limit",
    [CAUSE_CPU_TIME_LIMIT] = "cpu-time-limit",
    [CAUSE_GPU_FAULT] = "gpu-fault",
};

const char *const progress_kind_words[PROGRESS_KIND_COUNT + 1] = {
    [PROGRESS_NONE] = "",     [PROGRESS_WHOLE] = "whole",     [PROGRESS_ROUGH] = "rough",
    [PROGRESS_PART] = "part", [PROGRESS_STOPPED] = "stopped",
};
