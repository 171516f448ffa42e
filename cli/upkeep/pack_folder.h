/* Packing one user's folder. A file is removed only once its bytes are on disk
 * elsewhere, so that a kill or a full disk can leave a capture in two places, but never in none. */
#ifndef SRECEIPT_CLI_UPKEEP_PACK_FOLDER_H
#define SRECEIPT_CLI_UPKEEP_PACK_FOLDER_H

#include "cli/upkeep/upkeep.h"

/* Also writes any index that is missing or out of date. */
void pack_folder(struct upkeep *upkeep);

#endif
