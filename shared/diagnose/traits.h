/* How a run behaved, as both the notes and the advice need to know it. */
#ifndef SRECEIPT_SHARED_DIAGNOSE_TRAITS_H
#define SRECEIPT_SHARED_DIAGNOSE_TRAITS_H

#include "shared/config/policy.h"
#include "shared/run/run.h"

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

/* Its GPUs were little used while its CPUs were at their ceiling. */
bool trait_starves_gpus(const struct run *run);

/* The GPUs that were watched, and those of them that never worked. */
struct gpu_census {
    int64_t watched;
    int64_t idle;
    int64_t max_used_on_a_node;
};
struct gpu_census trait_gpus(const struct run *run);

/* The job got all of its nodes' memory, whatever it needed. */
bool trait_has_whole_memory(const struct run *run);

/* Whether it used so little, for so long, that the site wants it said. */
bool trait_wastes_cpus(const struct run *run, const struct policy *policy);
bool trait_wastes_memory(const struct run *run, const struct policy *policy);
bool trait_wastes_time(const struct run *run, const struct policy *policy);

/* It came within a tenth of its limit. */
bool trait_nears_memory_limit(const struct run *run);
bool trait_nears_time_limit(const struct run *run);

#endif
