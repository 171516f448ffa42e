/* Walking a user's folder in order to change it. No link is followed. */
#ifndef SRECEIPT_CLI_UPKEEP_TREE_H
#define SRECEIPT_CLI_UPKEEP_TREE_H

#include "cli/upkeep/upkeep.h"

struct place {
    struct upkeep *upkeep;
    int fd;
    const char *path; /* starts in the user's folder */
    struct arena arena;
    struct listing listing; /* with hidden files */
};

/* False if there is no such folder, or it cannot be listed; the latter fails the work. */
bool place_enter(struct place *place, struct upkeep *upkeep, const char *path);
bool place_enter_below(struct place *place, const struct place *parent, const char *name);
void place_leave(struct place *place);
/* Also removes the folder, if it is empty and this is no dry run. */
void place_leave_and_remove(struct place *place);

/* The path of something in it. It lasts until the place is left. */
const char *place_path(struct place *place, const char *name);
bool place_has_file(const struct place *place, const struct folder_entry *entry);
/* In a bucket, the entries of one job follow each other. */
maybe_int place_job_at(const struct place *bucket, size_t entry);
size_t place_next_job(const struct place *bucket, size_t entry);

/* A dry run only pretends. A failure fails the work. False if nothing was removed. */
bool place_remove(struct place *place, const char *name);

/* Calls `each` for every folder that is two numbered folders below `top`: a bucket below
 * STORE_JOBS, a day below STORE_DAYS. Removes those that are then empty. */
void tree_walk(struct upkeep *upkeep, const char *top,
               void (*each)(void *context, struct place *leaf), void *context);

/* The number before `suffix` in a name such as "12.nodes". */
maybe_int id_before(const char *name, const char *suffix);

#endif
