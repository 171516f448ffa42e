/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a run behaved, as both the notes and the advice need to know it. phases.h has what
 * only its timeline shows. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_TRAITS_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_TRAITS_H

#include "shared/core/config/policy.h"
#include "shared/user/run/run.h"

/* Long enough to speak of waste. */
bool trait_is_long(const struct run *run, const struct policy *policy);

/* The CPUs that Slurm gave for each that the job can keep fully busy: 2 with hyperthreads. */
int64_t trait_threads(const struct run *run);

/* In any node's timeline. */
maybe_int trait_highest_point(const struct run *run, enum series series);

/* The most CPUs that a node kept busy for one point of its timeline. */
maybe_real trait_busiest_cpus(const struct run *run);

/* Never more than about one CPU at a time, on one node, though it had several cores. */
bool trait_is_serial(const struct run *run);

/* It waited in MPI, and not in a threading runtime alone. */
bool trait_spins_in_mpi(const struct run *run);

/* Its GPUs were little used while its CPUs were at their ceiling. */
bool trait_starves_gpus(const struct run *run);

struct gpu_census {
    int64_t watched;            /* for nearly all of the run */
    int64_t idle;               /* of those, never worked, and no program had it open */
    int64_t holding;            /* of those, never worked, but a program had it open */
    int64_t held_bytes;         /* the most on one of the last */
    int64_t max_used_on_a_node; /* all but the idle ones */
    bool only_polled;           /* an idle one may have worked between two polls */
};
struct gpu_census trait_gpus(const struct run *run);

/* It asked for no GPU, and got those of its nodes with --exclusive. */
bool trait_has_unasked_gpus(const struct run *run);

/* A program that had more threads ready to run than CPUs to run them on. */
struct crowding {
    const struct program_usage *program; /* NULL if there was none */
    double ready_threads;                /* running or waiting for a CPU, on average */
    bool bound;                          /* it was kept from CPUs that the job had */
};
struct crowding trait_shares_cores(const struct run *run);

/* The node that most often had to read its mapped files again for lack of memory, or NULL. */
const struct node_usage *trait_thrashing_node(const struct run *run);

/* Where the kernel killed for memory. Each pointer is NULL if the capture does not say. */
struct memory_kill {
    size_t node_count;
    const struct node_usage *node; /* the first of them */
    const struct step_usage *step;
    const char *victim_name;
    const struct program_usage *victim; /* the table of programs may lack a brief one */
    bool at_step_limit;    /* the limit was srun's own, so more for the job is no cure */
    maybe_int limit_bytes; /* that it met on the node */
};
struct memory_kill trait_memory_kill(const struct run *run);

/* Under --mem-per-cpu, a step with some of the CPUs gets only their memory, without asking. */
bool trait_limit_is_share(const struct run *run, const struct step_usage *step);

/* The part of the run, up to 1, for which some task waited, by one of the figures of stalls. */
double trait_stall_share(const struct run *run, enum figure stall);

/* The job got all of its nodes' memory, whatever it needed. */
bool trait_has_whole_memory(const struct run *run);

/* The time that its threads were ready but had no CPU, as a share of the CPU time that it held. */
double trait_cpu_wait_share(const struct run *run);

/* It would seem to waste its CPUs, but only because it was kept waiting for them. */
bool trait_was_kept_from_cpus(const struct run *run, const struct policy *policy);

/* Whether it used so little, for so long, that the site wants it said. */
bool trait_wastes_cpus(const struct run *run, const struct policy *policy);
bool trait_wastes_memory(const struct run *run, const struct policy *policy);
bool trait_wastes_time(const struct run *run, const struct policy *policy);

/* It came within a tenth of its limit. */
bool trait_nears_memory_limit(const struct run *run);
bool trait_nears_time_limit(const struct run *run);

#endif
