/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/look_stay.h"

bool look_may_stay(const struct run *run)
{
    const char *id = NULL;
    int64_t others = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        for (const struct step_usage *step = node->steps; step < node->steps + node->step_count;
             step++) {
            if (!step_is_numbered(step) || step->exit_code.known)
                continue;
            if (id && !text_is(id, step->id))
                return run->nodes.value == 1;
            id = step->id;
            others += i > 0;
        }
    }
    return others >= run->nodes.value - 1;
}
