#ifndef SRECEIPT_CLI_UPKEEP_UNPACK_FOLDER_H
#define SRECEIPT_CLI_UPKEEP_UNPACK_FOLDER_H

#include "cli/upkeep/upkeep.h"

/* Makes every packed capture in one user's folder a loose file again, whatever the cutoff. A pack
 * goes once all of it is on disk. A loose file of the same name is newer, and stays as it is. */
void unpack_folder(struct upkeep *upkeep);

#endif
