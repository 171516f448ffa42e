/* Reads a record, as `scontrol show job` of any version prints it, or as our writer does. */
#ifndef SRECEIPT_SHARED_CAPTURE_RECORD_PARSE_H
#define SRECEIPT_SHARED_CAPTURE_RECORD_PARSE_H

#include "shared/capture/lines.h"
#include "shared/slurm/record.h"
#include "shared/util/error.h"

/* Where "JobId=... JobName=" starts in a line, or NULL. */
char *record_start(char *line);

/* Where the heading of a snapshot starts in a line that ends with one, or NULL. */
char *heading_start(char *line);

/* These start on the record's first line. They leave `lines` after it, or on the line at fault,
 * and the record points into the lines' text. */
bool record_parse_escaped(struct record *record, struct arena *arena, struct lines *lines,
                          size_t line_count, struct error *error);
bool record_parse_raw(struct record *record, struct arena *arena, struct lines *lines,
                      struct error *error);

#endif
