/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why a job, or its main program, failed. A capture holds the cause, and never the log's text. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_CAUSE_H
#define SRECEIPT_SHARED_CORE_CAPTURE_CAUSE_H

#include "shared/core/util/maybe.h"

/* A recorder saves these numbers: add, never renumber. */
enum cause {
    CAUSE_NONE,
    CAUSE_OUT_OF_MEMORY, /* the kernel killed a process at a memory limit */
    CAUSE_TIMEOUT,
    CAUSE_CRASH,
    CAUSE_DISK_FULL, /* or a quota was */
    CAUSE_EXCEPTION,
    CAUSE_COMMAND_NOT_FOUND,
    CAUSE_MODULE, /* of Python, R, Java, Perl or the `module` command */
    CAUSE_LIBRARY,
    CAUSE_PERMISSION,
    CAUSE_GPU_MEMORY,
    CAUSE_JAVA_HEAP,
    CAUSE_ALLOCATION, /* memory was refused, and nothing was killed */
    CAUSE_MPI,
    CAUSE_SUBCOMMAND, /* a rule of make or of a workflow */
    CAUSE_STEP,       /* and no more is known, as of the next two */
    CAUSE_SIGNAL,
    CAUSE_EXIT_CODE,
    CAUSE_NOT_STARTED,
    CAUSE_NODE,
    CAUSE_DEADLINE,
    CAUSE_CUT_OFF, /* its work was still running when its script ended */
    CAUSE_GPU,     /* an error of CUDA or NCCL, but for lack of memory */
    CAUSE_PROCESS_LIMIT,
    CAUSE_OPEN_FILE_LIMIT,
    CAUSE_FILE_SIZE_LIMIT,
    CAUSE_CPU_TIME_LIMIT,
    CAUSE_GPU_FAULT, /* one of its GPUs failed; see gpu_has_fault */
    CAUSE_COUNT,
};

/* A recorder saves these numbers too. */
enum progress_kind {
    PROGRESS_NONE,
    PROGRESS_WHOLE,   /* nothing shows that other work follows the count */
    PROGRESS_ROUGH,   /* the same, but its pace is known only roughly */
    PROGRESS_PART,    /* it counts one epoch or stage of several */
    PROGRESS_STOPPED, /* it rose no more, long before the end */
    PROGRESS_KIND_COUNT,
};

/* How far a progress bar or counter in the log had got. */
struct log_progress {
    enum progress_kind kind;
    maybe_int done;
    maybe_int total;    /* unknown if `done` is a percentage */
    maybe_int needed_s; /* from the run's start to the end of the count */
};

/* What the end of a job's log told. A zeroed one tells nothing. */
struct logged_cause {
    enum cause cause;      /* CAUSE_NONE, with a line, for an error of no known kind */
    maybe_int line_offset; /* where the deciding line is in the file */
    maybe_int line_bytes;
    maybe_int last_offset; /* and its last lines, unless the run succeeded */
    maybe_int last_bytes;
    maybe_int file_inode; /* unknown if that file is the log itself */
    struct log_progress progress;
    maybe_int copies; /* of each result, where its tasks all printed the same */
};

/* The words that captures and JSON use. The first is empty, and NULL follows the last. */
extern const char *const cause_words[CAUSE_COUNT + 1];
extern const char *const progress_kind_words[PROGRESS_KIND_COUNT + 1];

#endif
