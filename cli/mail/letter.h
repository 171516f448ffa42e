/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The body of a mail, as text and as HTML. Mail clients drop style sheets, scripts and SVG, so the
 * HTML has only tables and inline styles. All text that is passed in must be inert. */
#ifndef SRECEIPT_CLI_MAIL_LETTER_H
#define SRECEIPT_CLI_MAIL_LETTER_H

#include "cli/env/text_stream.h"
#include "cli/mail/sendmail.h"
#include "cli/read/collection.h"
#include "shared/core/slurm/states.h"
#include "shared/user/receipt/gauges.h"
#include "shared/user/run/run.h"

struct letter {
    struct text_stream text;
    struct text_stream html;
};

void letter_open(struct letter *letter);
/* What it says so far. */
const char *letter_text(struct letter *letter);
/* Ends it, and writes the whole mail with its headers. */
void letter_write_mail(FILE *out, struct letter *letter, const struct recipients *to,
                       const char *subject);
void letter_free(struct letter *letter);

/* These add to both forms, and leave out an empty text. */
void letter_heading(struct letter *letter, const char *text);
void letter_paragraph(struct letter *letter, const char *text);
/* Closes and frees a stream of text that is laid out for a terminal. */
void letter_block(struct letter *letter, struct text_stream *block);

/* Receipts as the body of a mail. They quote no log, which only the job's user may open. */

/* One summary of the runs, which are those of an array's tasks. */
void letter_add_array(struct letter *letter, const struct run_list *runs);

/* A receipt for each run. */
void letter_add_receipts(struct letter *letter, const struct run_list *runs);

#endif
