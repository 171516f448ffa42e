/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A step's processes, and their summed counters, with each byte and tick counted once.
 *
 * When a process is reaped, the kernel adds its counters to its reaper's; an orphan's are lost. So
 * the table adds up what each process gains between scans. When one disappears, what it had is
 * marked as already counted, and is taken off its reaper's next gain. */
#ifndef SRECEIPT_PLUGIN_ROOT_MEASURE_PROCESS_TABLE_H
#define SRECEIPT_PLUGIN_ROOT_MEASURE_PROCESS_TABLE_H

#include "plugin/root/sources/exit_records.h"
#include "plugin/root/sources/interpreter.h"
#include <stdint.h>

/* What a process's high-water mark was made of.
 *
 * The kernel keeps one mark for the heap and the mapped files together, and only the heap is need.
 * Page faults tell them apart: one fault fills one page of heap, but maps 64 KiB of a file. Where
 * a page is that large, what was not seen to be a file counts as heap here, and the step
 * checks that against its cgroup. */
struct high_water {
    int64_t working_bytes;
    int64_t mapped_bytes;
};

/* The kernel's fault_around_bytes. */
#define BYTES_MAPPED_BY_A_FAULT (64 * KIB)

/* `mapped_bytes` is what it was seen to have mapped. `max_working_bytes` is what it was seen to
 * hold, and all that its page faults since then can have filled. */
struct high_water high_water_split(int64_t mark_bytes, int64_t mapped_bytes,
                                   int64_t max_working_bytes);

/* This bounds the time of a scan, whatever a job forks. */
#define MAX_TRACKED_PROCESSES 8192
#define PROCESS_BUCKETS 256

struct program_row;

/* What the table of programs keeps with each process. */
struct program_link {
    struct program_row *row; /* NULL until it has a name */
    const struct interpreter *interpreter;
    uint64_t image;     /* when it was named */
    uint32_t arguments; /* a checksum of its command line, which tells a retry; or 0 */
    bool is_fork;
    bool is_too_young;   /* to be named in the latest scan */
    bool is_provisional; /* its script could not be read yet */
    /* Its gains that are in no row yet. Negative where a child's row has them in advance. */
    int64_t uncredited[FIGURE_COUNT];
    bool has_advanced;
    int64_t busy_permille; /* of a CPU, used or waited for in its last interval */
    int64_t own_cpu_us;    /* when it was last credited */
    int64_t cpu_wait_us;
    struct exit_watch watch;
    struct exit_record record; /* its pid is 0 until there is one */
};

struct tracked_process {
    pid_t pid;
    uint16_t next_in_bucket; /* an index plus 1, or 0 */
    bool is_task;
    pid_t task_id; /* a task's id in slurmstepd's PID namespace */
    bool is_seen;  /* `last` has been read */
    bool is_new;   /* for the first time, in the latest scan */
    bool is_gone;
    struct process last;
    struct high_water peak; /* since the scan before; zero unless its mark rose */
    struct counters gain;   /* in the latest scan, without what was already counted */
    struct counters already_counted;
    struct counters counted_earlier; /* a scan ago: the reaper may have been read too early */
    struct program_link program;
};

/* A zeroed table is empty. */
struct process_table {
    struct tracked_process stepd;      /* counts only for what it has reaped */
    struct tracked_process *processes; /* parents before their children */
    size_t count;
    size_t capacity;
    uint16_t buckets[PROCESS_BUCKETS];
    struct counters total;
    bool has_overflowed;
    bool has_unreadable;
};

/* `baseline` is what slurmstepd had reaped before the step's first task. */
void process_table_open(struct process_table *table, pid_t stepd, int64_t stepd_birth_us,
                        const struct counters *baseline);
void process_table_close(struct process_table *table);

/* Makes sure that the next scan reads this process. `context` is a struct process_table. */
void process_table_add(void *context, int64_t pid);

/* NULL if it is neither in the table nor slurmstepd. */
struct tracked_process *process_table_find(struct process_table *table, pid_t pid);
/* The process itself if it lives, else its nearest living ancestor. NULL for an orphan. */
struct tracked_process *process_table_reaper(struct process_table *table,
                                             struct tracked_process *process);

struct process_scan {
    bool follows_children; /* finds new processes by descent, for want of a cgroup */
    bool reads_stepd;
    int64_t huge_fault_bytes; /* on the whole node, since the scan before */
};

/* In bytes. */
struct memory_sums {
    int64_t heap;
    int64_t kernel;
    int64_t shared;         /* the most that one process has mapped */
    struct high_water peak; /* the highest of one process, for each part */
    int64_t max_working;    /* no process, seen or not, held more since the scan before */
};

/* Reads every process. Those that have gone stay in the table until it is pruned. Returns false if
 * slurmstepd is gone. */
bool process_table_scan(struct process_table *table, struct process_scan scan,
                        struct memory_sums *memory);
void process_table_prune(struct process_table *table);

/* The arithmetic of a scan, once each process's `gain` and `is_gone` are set. */
void process_table_settle(struct process_table *table);

#endif
