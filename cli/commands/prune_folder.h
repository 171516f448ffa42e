/* Pruning one user's folder of the store. No link is followed on the way to what is removed. */
#ifndef SRECEIPT_CLI_COMMANDS_PRUNE_FOLDER_H
#define SRECEIPT_CLI_COMMANDS_PRUNE_FOLDER_H

#include <stdbool.h>
#include <stdint.h>

struct pruning {
    int64_t cutoff; /* runs that ended before this go */
    bool dry_run;
    int64_t files; /* counts those that went */
};

/* Also makes the index of days whole again, if it is not. False, with a message, on a failure. */
bool prune_folder(struct pruning *pruning, int folder, const char *path);

#endif
