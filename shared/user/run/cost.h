/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a run held, used and left unused, in CPU-hours, GPU-hours and GiB-hours, and what it cost:
 * in Slurm's billing units, in money, in energy and in CO2. */
#ifndef SRECEIPT_SHARED_USER_RUN_COST_H
#define SRECEIPT_SHARED_USER_RUN_COST_H

#include "shared/core/config/policy.h"
#include "shared/user/run/run.h"

/* `used` and `wasted` are known together, and cover the nodes and devices that were measured:
 * their sum is less than `allocated` where some were not. Efficiency is used over that sum. */
struct hours {
    maybe_real allocated;
    maybe_real used;
    maybe_real wasted;
};

struct waste {
    struct hours cpu;
    struct hours gpu; /* all zero for a run that had none */
    struct hours mem; /* the working peak counts as used for the whole run */
};

/* Plain arithmetic: whether anybody is to blame is for the notes to say. All is unknown for a
 * run that never started. */
struct waste waste_of(const struct run *run);

/* Adds the figures that are known to `total`, which starts zeroed. */
void waste_add(struct waste *total, const struct waste *part);

/* Fewer hours than this are not worth a word. */
#define WASTE_MIN_HOURS 0.1

/* What an hour of each is worth in CPU-hours, only to put waste in order. */
#define WASTE_GPU_WEIGHT 16
#define WASTE_GIB_WEIGHT 0.25
double waste_cost(const struct waste *waste);

/* Unknown if nothing was measured. */
maybe_real hours_efficiency(const struct hours *hours);

/* Each is less sure than the one before, and a sum has the least sure of its parts. */
enum energy_basis {
    ENERGY_UNKNOWN,
    ENERGY_MEASURED, /* the run had its nodes to itself */
    ENERGY_SHARE,    /* of a shared node's, by CPU time and memory in use */
    ENERGY_PARTIAL,  /* a node, a GPU or a part of the run is missing, so it is a lower bound */
};

struct energy {
    maybe_int host_mj;  /* processors and memory, of the nodes that could measure them */
    maybe_int total_mj; /* that, and the GPUs that could be measured */
    enum energy_basis basis;
};

/* That of its nodes' processors and memory, and of its GPUs. */
struct energy energy_of(const struct run *run);

/* "measured", "share" or "partial"; NULL if it is unknown. */
const char *energy_basis_name(enum energy_basis basis);

/* Less is shown as "<0.01". */
#define COST_SMALLEST_MONEY 0.005

/* Money is known only where the site has a price=, and CO2 where it has a co2=. */
struct cost {
    maybe_real billing_hours;
    maybe_real wasted_billing_hours; /* an estimate, of the resources whose use was measured */
    maybe_real money;
    maybe_real wasted_money;
    maybe_real kwh;
    maybe_real co2_kg;
    enum energy_basis energy_basis; /* of those two */
};

/* All is unknown for a run that never started. */
struct cost cost_of(const struct run *run, const struct policy *policy);

/* Adds the figures that are known to `total`, which starts zeroed. Once it holds runs with and
 * without a figure for energy, its basis is ENERGY_PARTIAL. */
void cost_add(struct cost *total, const struct cost *part);

/* With the site's currency: "$3.50", "12,345 EUR", "<$0.01". */
struct short_text cost_money_text(double money, const struct price *price);

/* "400 Wh", "2 kWh". */
struct short_text cost_energy_text(double kwh);

/* "250 g", "1.5 kg", "12 t". */
struct short_text cost_co2_text(double kg);

#endif
