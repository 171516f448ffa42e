#include "shared/receipt/cost_line.h"

#include "shared/run/cost.h"
#include "shared/text/human.h"

/* Less would be shown as "<0.01". */
#define SMALLEST_MONEY 0.005

/* Without a price, billing units are news only where they are not simply the CPUs. */
static void describe_bill(struct prose *prose, const struct run *run, const struct cost *cost,
                          const struct price *price)
{
    if (cost->money.known)
        prose_add(prose, "%s", cost_money_text(cost->money.value, price).text);
    else if (cost->billing_hours.known && run->billing.value != run->cpus.value)
        prose_add(prose, "%s billing-hours", human_amount(cost->billing_hours.value).text);
    if (cost->wasted_money.value >= SMALLEST_MONEY)
        prose_add(prose, ", about %s unused",
                  cost_money_text(cost->wasted_money.value, price).text);
}

/* The line on GPUs already has their energy. */
static void describe_energy(struct prose *prose, const struct run *run, const struct cost *cost)
{
    struct energy energy = energy_of(run);
    if (!energy.host_mj.known && !cost->co2_kg.known)
        return;
    prose_add(prose, "%s%s%s", *prose->text ? "; " : "",
              energy.basis == ENERGY_PARTIAL ? "at least " : "",
              human_energy(energy.total_mj.value).text);
    if (energy.basis == ENERGY_SHARE)
        prose_add(prose, " (a share)");
    else if (!energy.host_mj.known)
        prose_add(prose, " (GPUs)");
    if (cost->co2_kg.known)
        prose_add(prose, ", %s CO2", cost_co2_text(cost->co2_kg.value).text);
}

const char *cost_line_describe(struct prose *line, const struct run *run,
                               const struct policy *policy)
{
    struct cost cost = cost_of(run, policy);
    describe_bill(line, run, &cost, &policy->price);
    const char *label = *line->text ? "Cost" : "Energy";
    describe_energy(line, run, &cost);
    return label;
}
