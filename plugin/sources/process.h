/* One process's counters, from /proc. */
#ifndef SRECEIPT_PLUGIN_SOURCES_PROCESS_H
#define SRECEIPT_PLUGIN_SOURCES_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum counter {
    COUNTER_CPU_US,
    COUNTER_READ,
    COUNTER_WRITE,
    COUNTER_COUNT,
};

struct counters {
    int64_t of[COUNTER_COUNT];
};

struct process {
    pid_t parent;
    int64_t birth; /* tells it from a later process with the same id */
    bool has_io;
    struct counters counters; /* with those of the children that it has reaped */
    int64_t private_bytes;
    int64_t shared_bytes;
    int64_t file_bytes;
    int64_t high_water_bytes; /* of all three together */
};

int64_t ticks_to_us(int64_t ticks);

/* A zombie still exists. */
bool process_exists(pid_t pid);

/* False if it is gone. A zombie can still be read. */
bool process_read(struct process *process, pid_t pid);

/* The counters of the children that it has reaped, without its own. */
bool process_read_reaped(struct counters *counters, pid_t pid);

void process_each_child(pid_t pid, void (*each)(void *context, int64_t child), void *context);

#endif
