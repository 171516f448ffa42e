/* Reading a folder of captures, such as a site's own files or a copy of part of a store. */
#ifndef SRECEIPT_CLI_READ_FOLDER_SCAN_H
#define SRECEIPT_CLI_READ_FOLDER_SCAN_H

#include "cli/read/scan.h"

/* Reads the folder and those below it. A .txt file must be a capture. Any other file is read if it
 * holds one, or is a pack, or is named like the log of a job. */
void folder_scan(struct scan *scan, const char *path);

#endif
