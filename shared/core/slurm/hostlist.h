/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's host lists, such as "gpu[01-04,07],login1". */
#ifndef SRECEIPT_SHARED_CORE_SLURM_HOSTLIST_H
#define SRECEIPT_SHARED_CORE_SLURM_HOSTLIST_H

#include <stdbool.h>
#include <stddef.h>

#include "shared/core/util/arena.h"

#define HOSTLIST_MAX_NAMES ((size_t)1 << 17)
#define HOSTLIST_MAX_BYTES ((size_t)2 << 20) /* of all names together */

struct hostlist {
    const char **names;
    size_t count;
};

/* False if the list is malformed or too long, or memory runs out. */
bool hostlist_expand(struct hostlist *hosts, struct arena *arena, const char *text);
/* The same, for a list that is too long if it has more than `max_names`. */
bool hostlist_expand_up_to(struct hostlist *hosts, struct arena *arena, const char *text,
                           size_t max_names);
/* The names in their order, with neighbours folded into ranges. NULL if memory runs out. */
const char *hostlist_fold(const struct hostlist *hosts, struct arena *arena);

#endif
