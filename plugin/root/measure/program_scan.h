/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes a scan of a step's processes into the table of programs.
 *
 * A process's gains go to its own row. They include what it has reaped, so a child that no scan saw
 * is counted under its parent. What a child did after its last scan, and all that a brief one with
 * an exit record did, is moved from its reaper's gain to its own row. */
#ifndef SRECEIPT_PLUGIN_ROOT_MEASURE_PROGRAM_SCAN_H
#define SRECEIPT_PLUGIN_ROOT_MEASURE_PROGRAM_SCAN_H

#include "plugin/root/measure/process_table.h"
#include "plugin/root/measure/program_table.h"

/* Times are milliseconds since the node first saw the run. */
struct program_scan {
    struct program_table *programs;
    struct process_table *processes;
    struct exit_batch *exits; /* drained after the scan; this marks those that it has used */
    int *failed_script_reads; /* by the whole recorder; after a few, scripts go unnamed */
    const char *command;      /* of the step's tasks; NULL for the extern step, which has none */
    int64_t boot_ms;
    int64_t previous_ms;  /* of the scan before */
    int64_t unchanged_ms; /* when no process had yet come or gone since then */
    int64_t now_ms;
    bool is_resumed;            /* a recorder before this one made the scan before */
    int64_t uncredited_us;      /* the step's CPU time since the scan before; this lowers it */
    struct program_row *killed; /* this sets it to that of a process that SIGKILL ended */
};

void program_scan_apply(struct program_scan *scan);
/* Its first part: gives a row to each process that is new or has started another program. */
void program_scan_name(const struct program_scan *scan);

/* After that, the row of the process that was killed for memory, or NULL if that is in doubt.
 * `logged_name` is what the kernel's log calls it, or NULL. */
struct program_row *program_scan_victim(const struct program_scan *scan, const char *logged_name,
                                        maybe_int limit_bytes);

#endif
