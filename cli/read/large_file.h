/* Reading a file of captures or records that is too large to parse at once. The records of one job
 * may stand anywhere in it, so a first pass notes where each is, and a second reads them by job. */
#ifndef SRECEIPT_CLI_READ_LARGE_FILE_H
#define SRECEIPT_CLI_READ_LARGE_FILE_H

#include "cli/read/scan.h"

/* Parsing takes up to 40 times the memory of the text. */
#define LARGE_FILE_BYTES ((size_t)2 * MIB)

/* `fd` is a plain file of `size` bytes, which is at most CAPTURE_MAX_BYTES. */
void large_file_scan(struct scan *scan, int fd, size_t size, const char *name);

#endif
