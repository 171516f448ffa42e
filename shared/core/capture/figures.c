/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/figures.h"

#include "shared/core/util/units.h"

const struct figure_info figure_table[FIGURE_COUNT] = {
#define FIGURE(id, member, ...) [id] = {__VA_ARGS__},
#include "shared/core/capture/figures.def"
#undef FIGURE
};

maybe_int figure_combine_nodes(enum figure figure, maybe_int a, maybe_int b)
{
    if (!a.known || !b.known)
        return UNKNOWN_INT;
    if (figure_table[figure].aggregation == AGGREGATE_LONGEST)
        return maybe_max(a, b);
    maybe_int sum = maybe_add(a, b);
    return sum.value <= UNITS_MAX ? sum : UNKNOWN_INT;
}
