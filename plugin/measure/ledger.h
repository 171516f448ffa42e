/* The summed counters of a step's processes, each byte and tick counted once.
 *
 * When a process is reaped, the kernel adds its counters to its parent's; an orphan's are lost.
 * So the ledger adds up what each process gains between scans, and when one disappears, books
 * what it had as a debt against its parent's next gain. */
#ifndef SRECEIPT_PLUGIN_MEASURE_LEDGER_H
#define SRECEIPT_PLUGIN_MEASURE_LEDGER_H

#include <stddef.h>

#include "plugin/sources/process.h"

struct account {
    pid_t pid;
    bool seen; /* `last` has been read */
    bool gone;
    struct process last;
    struct counters gain;
    struct counters debt;
    struct counters old_debt; /* from the scan before: the parent may have been read too early */
};

/* A zeroed ledger is empty. */
struct ledger {
    struct account root; /* slurmstepd, which counts only for what it has reaped */
    struct account *accounts;
    size_t count;
    size_t capacity;
    struct counters total;
    bool has_io;
};

/* `baseline` is what `stepd` had reaped before the step's first task. */
void ledger_open(struct ledger *ledger, pid_t stepd, const struct counters *baseline);
void ledger_close(struct ledger *ledger);

/* Makes sure that the next scan reads this process. `ledger` is a struct ledger. */
void ledger_add(void *ledger, int64_t pid);

struct memory_sums {
    int64_t working;    /* private memory of all, and the most shared memory that one has mapped */
    int64_t high_water; /* the highest of one process, without its mapped files */
    int64_t file_bytes; /* the most that one has mapped */
};

/* Reads every process; with `follow_children`, also finds new ones by descent. Returns false if
 * slurmstepd is gone. */
bool ledger_scan(struct ledger *ledger, bool follow_children, bool read_root,
                 struct memory_sums *memory);

/* The arithmetic of a scan, once each account's `gain` and `gone` are set. */
void ledger_settle(struct ledger *ledger);

#endif
