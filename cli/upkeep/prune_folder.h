#ifndef SRECEIPT_CLI_UPKEEP_PRUNE_FOLDER_H
#define SRECEIPT_CLI_UPKEEP_PRUNE_FOLDER_H

#include "cli/upkeep/upkeep.h"

/* Adds the old runs in one user's folder to its monthly totals, and removes their captures, loose
 * or packed. Also makes the index of days whole again, if it is not. */
void prune_folder(struct upkeep *upkeep);

#endif
