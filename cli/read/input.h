/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a command's operands to runs. Whatever cannot be read is explained on stderr. */
#ifndef SRECEIPT_CLI_READ_INPUT_H
#define SRECEIPT_CLI_READ_INPUT_H

#include "cli/read/scan.h"

/* Scans what `operand` names: jobs (see selection.h), "last", a job's log, a file of captures or of
 * scontrol's output, a folder of such files or logs, or "-" for stdin. The id of an array or
 * heterogeneous job names all its members. A job is looked for among the caller's own, then among
 * all that staff may read; or only among those of `owner`. */
void input_scan(struct scan *scan, const char *operand, maybe_int owner);

#endif
