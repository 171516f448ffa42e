/* Reading a folder of captures, such as a site's own files or a copy of part of a store. */
#ifndef SRECEIPT_CLI_READ_FOLDER_SCAN_H
#define SRECEIPT_CLI_READ_FOLDER_SCAN_H

#include "cli/read/scan.h"

/* Reads the folder and those below it. A .txt file must be a capture; any other file is read only
 * if it holds one. `log` is called afterwards for each file named like a job's log that holds none.
 */
void folder_scan(struct scan *scan, const char *path,
                 void (*log)(struct scan *scan, const char *name));

/* Whether there is any sign of a capture in the text. */
bool holds_capture(const struct buffer *text);

#endif
