/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a job's record does not show of its limits: which of them the user wrote, and the
 * site's defaults and caps. Each is unknown in a foreign capture, and a cap also if there is none.
 */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_LIMITS_H
#define SRECEIPT_SHARED_CORE_CAPTURE_LIMITS_H

#include "shared/core/config/policy.h"

/* For the whole job, unless the name says otherwise. */
struct qos_limits {
    maybe_int min_mem_bytes;
    maybe_int min_cpus;
    maybe_int min_gpus;
    maybe_int min_nodes;
    maybe_int min_billing;
    maybe_int max_time_s;
    maybe_int max_cpu_s; /* its CPUs times its time limit */
    maybe_int max_mem_bytes;
    maybe_int max_cpus;
    maybe_int max_node_mem_bytes;
    maybe_int max_node_cpus;
};

struct limits {
    /* 1 if the submission had that option, and 0 if a default supplied it. */
    maybe_int mem_given;  /* --mem or --mem-per-cpu */
    maybe_int cpus_given; /* --cpus-per-task */
    maybe_int partition_given;
    maybe_int account_given;
    maybe_int qos_given;

    /* What the user wrote, only where sbatch --fit lowered it. */
    maybe_int typed_mem_bytes;
    maybe_int typed_time_s; /* UNITS_MAX for UNLIMITED */

    /* The partition's, or else the cluster's. */
    maybe_int default_time_s;
    maybe_int max_time_s;
    maybe_int max_mem_per_node_bytes;
    maybe_int max_mem_per_cpu_bytes;
    maybe_int max_cpus_per_node;
    maybe_int exclusive; /* 1 if every job there gets whole nodes */

    /* All that Slurm can give out on the job's first node. */
    maybe_int node_cpus;
    maybe_int node_mem_bytes;

    struct qos_limits qos; /* of the job's QOS and its partition's together */
    maybe_int qos_unread;  /* 1 if either is newer than what the node has kept */
    struct site_floors site;
};

#endif
