/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a record as `scontrol show job` of any version prints it, and as people paste it. This is
 * guesswork over text that is not escaped. */
#ifndef SRECEIPT_SHARED_USER_FOREIGN_SCONTROL_H
#define SRECEIPT_SHARED_USER_FOREIGN_SCONTROL_H

#include "shared/core/capture/parser.h"

/* The banner of the site whose files define the format. */
#define SITE_BANNER "UCT HPC cluster"

enum record_extent {
    RECORD_REFUSED,
    RECORD_WHOLE,
    RECORD_STOPS_EARLY, /* after a whole line */
    RECORD_CUT,         /* perhaps inside a value, so its last line is left out */
};

/* Where "JobId=... JobName=" starts in a line, or NULL. */
char *record_start(char *line);

/* Starts on the record's first line, and leaves `lines` after it, or on the line in error. The
 * record points into the lines' text or `arena`. `error` is set unless the record is whole. */
enum record_extent scontrol_parse(struct record *record, struct arena *arena, struct lines *lines,
                                  struct error *error);

#endif
