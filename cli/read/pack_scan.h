/* Reading jobs that are wholly in one pack. */
#ifndef SRECEIPT_CLI_READ_PACK_SCAN_H
#define SRECEIPT_CLI_READ_PACK_SCAN_H

#include "cli/read/numbers.h"
#include "cli/read/packs.h"

/* Passes on the selected jobs, but for those in the buckets `left_out`, which are sorted. */
void pack_scan(const struct origin *origin, const struct packs *packs,
               const struct numbers *left_out);

/* All of one pack, wherever it is. */
void pack_scan_file(struct scan *scan, const char *path, size_t order);

#endif
