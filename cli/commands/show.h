/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of `show` that `watch` repeats. */
#ifndef SRECEIPT_CLI_COMMANDS_SHOW_H
#define SRECEIPT_CLI_COMMANDS_SHOW_H

#include "cli/formats/formats.h"
#include "cli/read/look.h"

/* Adds the runs that `operand` names, with those that have yet to start. False if something could
 * not be read. */
bool show_read(struct collection *collection, const char *operand, maybe_int owner,
               bool summarises_arrays);

/* `look` may be NULL. Otherwise it has just filled `collection`. */
void show_print(const struct format *format, struct document *document,
                struct collection *collection, const struct look *look);

/* Why figures are not of this moment, in a sentence. Empty if they are. */
struct prose show_lack(const struct look *look);

#endif
