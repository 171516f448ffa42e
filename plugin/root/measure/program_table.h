/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A row for each program that a job ran on this node, in a table of bounded size. */
#ifndef SRECEIPT_PLUGIN_ROOT_MEASURE_PROGRAM_TABLE_H
#define SRECEIPT_PLUGIN_ROOT_MEASURE_PROGRAM_TABLE_H

#include <sched.h>

#include "shared/core/capture/usage.h"
#include "shared/core/util/arena.h"

#define PROGRAM_TABLE_ROWS 48
/* A capture has no more than this, with the row for the others. */
#define PROGRAM_REPORT_ROWS 16

struct program_row {
    struct program_usage usage;
    /* The rest is not saved. */
    int64_t round; /* in which a process last pointed to this row */
    cpu_set_t cpus;
    int64_t threads; /* these three are sums over the scan that is under way */
    int64_t heap_bytes;
    int64_t shared_bytes;
    int64_t failed_until_ms;   /* when the script's last failed invocation was last seen */
    uint32_t failed_arguments; /* and its checksum */
    int64_t tries;             /* the failures in a row that had those arguments */
    int64_t excused;           /* failures that are taken for tries while no invocation follows */
};

/* A process that has ended, and was not one of its program's own workers. */
struct invocation {
    maybe_int wait_status;
    bool is_of_script;  /* only shells lie between it and the step, so no program saw its status */
    uint32_t arguments; /* a checksum that is never saved; 0 if unknown */
    int64_t from_ms;
    int64_t to_ms;
    int64_t length_ms;
};

/* A zeroed table is empty. A row stays in its place while a process points to it. */
struct program_table {
    struct program_row rows[PROGRAM_TABLE_ROWS];
    size_t count;
    struct program_row others; /* what there was no room for */
    int64_t round;             /* counts the scans of all the steps */
};

/* Finds the row or makes it, and keeps it. A full table gives up its slightest row that is not
 * kept, and failing that returns the row for the others. */
struct program_row *program_table_row(struct program_table *table, const char *name);

/* The row stays until the end of the next round. */
void program_table_keep(const struct program_table *table, struct program_row *row);

/* Takes the sums of a scan into the peaks. */
void program_table_end_scan(struct program_table *table, bool ends_round);

void program_row_note_span(struct program_row *row, int64_t from_ms, int64_t to_ms);
void program_row_note_ending(struct program_row *row, int wait_status);
void program_row_note_invocation(struct program_row *row, const struct invocation *invocation);

/* Gives `usage` the rows that matter most. They add up to its CPU time, which must be set. */
void program_table_report(const struct program_table *table, struct node_usage *usage,
                          struct arena *arena);

#endif
