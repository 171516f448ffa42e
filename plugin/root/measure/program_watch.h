/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows a job's programs, with the kernel's exit records and its log of kills where it can. */
#ifndef SRECEIPT_PLUGIN_ROOT_MEASURE_PROGRAM_WATCH_H
#define SRECEIPT_PLUGIN_ROOT_MEASURE_PROGRAM_WATCH_H

#include "plugin/root/measure/program_table.h"
#include "plugin/root/measure/step.h"
#include "plugin/root/sources/oom_log.h"

/* A zeroed one is ready. */
struct program_watch {
    struct exit_listener listener;
    struct exit_batch exits; /* since the last scan of all the steps */
    struct kernel_log oom_log;
    int failed_script_reads;
};

/* Before the task runs. */
void program_watch_task(struct program_watch *watch, pid_t task);
/* The batch script has ended, and the step has just been scanned: marks what still runs in it. */
void program_watch_leftovers(struct program_table *table, struct step *step, int64_t now_ms);

void program_watch_close(struct program_watch *watch);

/* Takes in the scan that the step has just had, and names the victim of any new kill. */
void program_watch_step(struct program_watch *watch, struct program_table *table, struct step *step,
                        int64_t now_ms);

/* After the last step of a scan, which is `whole` if it read them all. */
void program_watch_end_scan(struct program_watch *watch, struct program_table *table, bool whole);

#endif
