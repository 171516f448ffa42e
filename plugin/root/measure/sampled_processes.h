/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The processes that samples have found: whose they are, and where the job's own have their code.
 */
#ifndef SRECEIPT_PLUGIN_ROOT_MEASURE_SAMPLED_PROCESSES_H
#define SRECEIPT_PLUGIN_ROOT_MEASURE_SAMPLED_PROCESSES_H

#include "plugin/root/measure/profile_tally.h"
#include "plugin/root/measure/sample_plan.h"
#include "plugin/root/measure/step.h"
#include "plugin/root/sources/code_map.h"

#define MAX_SAMPLED_PROCESSES 512

struct code_file {
    char *path;
    maybe_int inode;
    int64_t seen_at;
    enum cpu_class cpu_class;
    bool serves_callers;
};

/* In units of 4 KiB. Each of a node's ranks has about a hundred, so they are packed. */
struct mapped_code {
    uint64_t start : 52;
    uint64_t file : 12;
    uint32_t length;
    uint32_t offset;
};

/* Where its first thread waits in MPI, or for its other threads. See mpi_stall.h. */
struct mpi_call {
    uint64_t stack_pointer; /* the highest of its samples; 0 if there was none */
    maybe_int callers;      /* a checksum */
    bool has_waited;        /* in this call or an earlier one */
};

/* Times are those of the meter. */
struct sampled_process {
    pid_t pid;
    enum owner owner;
    int64_t birth_us;
    uint64_t image;
    int64_t checked_ms; /* when those three were read */
    int64_t sampled_ms;

    /* The rest is only for the job's own. */
    bool is_in_step; /* one that srun started */
    bool wants_map;
    int64_t mapped_ms;
    struct mapped_code *code;
    size_t code_count;
    struct tallied_rank rank; /* without times */
    struct mpi_call call;
};

/* A zeroed one is empty. */
struct sampled_processes {
    struct sampled_process *items;
    size_t count;
    struct code_file *files;
    size_t file_count;
    struct code_map_reader reader;
    int64_t asked_ms;
};

struct job_steps {
    uint32_t job_id;
    struct step *items;
    size_t count;
};

/* Finds out whose process the sample found, unless that is fresh. NULL if it has gone, or when
 * memory runs out. The result lasts until the next call. */
struct sampled_process *sampled_process_identify(struct sampled_processes *processes,
                                                 const struct cpu_sample *sample,
                                                 const struct job_steps *steps, int64_t now_ms);
/* NULL unless it is known as the job's own. */
struct sampled_process *sampled_process_of_job(const struct sampled_processes *processes,
                                               pid_t pid);

/* NULL if no code is known to be mapped there. */
const struct code_file *sampled_process_file_at(const struct sampled_processes *processes,
                                                const struct sampled_process *process,
                                                uint64_t address, uint64_t *offset);

/* Starts to read the maps that are wanted, unless some are being read. */
void sampled_processes_ask(struct sampled_processes *processes, int64_t now_ms);
/* Takes them in if they are there by `deadline`, an instant of clock.h. False while they are still
 * being read. */
bool sampled_processes_collect(struct sampled_processes *processes, int64_t now_ms,
                               int64_t deadline);

void sampled_processes_free(struct sampled_processes *processes);

#endif
