/* Finding the selected runs in one user's folder, loose or packed. */
#ifndef SRECEIPT_CLI_READ_ORIGIN_SCAN_H
#define SRECEIPT_CLI_READ_ORIGIN_SCAN_H

#include "cli/read/origin.h"

void origin_scan(const struct origin *origin);

#endif
