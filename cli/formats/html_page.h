/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every HTML page shares. A page needs no other file, and is written to standard output. */
#ifndef SRECEIPT_CLI_FORMATS_HTML_PAGE_H
#define SRECEIPT_CLI_FORMATS_HTML_PAGE_H

#include "cli/env/text_stream.h"
#include "shared/core/slurm/states.h"
#include "shared/core/util/maybe.h"
#include "shared/user/text/prose.h"

/* The browser runs no script but the one that has this hash. */
struct html_script {
    const char *text;
    const char *sha256; /* in base64 */
};

/* `title` must be inert, and `script` may be NULL. */
void html_begin(const char *title, const struct html_script *script);
void html_end(const struct html_script *script);
void html_print_style_sheet(void); /* html_begin does this */

/* Writes text, which must be inert, so that none of it is markup. */
void html_escape(const char *text);
void html_escape_to(FILE *out, const char *text);
void html_element(const char *tag, const char *text);
void html_print_paragraph(const char *class, const char *text);

/* A heading such as "Job 123 (name): FAILED", of inert text. `name` may be NULL. */
void html_title(const char *what, const char *name, const char *state, enum tone tone);

/* A small bar that is filled to `ratio`. Any use at all can be seen. */
void html_bar(double ratio);

/* One colour of a bar. */
void html_print_slice(const char *class, double share);

/* Opens a <td> that sorts by that number. */
void html_begin_cell(const char *class, double value);

/* A whole <td>, with a percentage and its bar. */
void html_print_share(const char *class, double part, double whole);

/* A card with one large figure. */
struct html_tile {
    const char *title;
    const char *figure;
    maybe_real share;                     /* for a bar */
    const char *share_class, *rest_class; /* NULL for used and lost */
    struct prose note;
};

void html_print_tile(const struct html_tile *tile);

/* Closes and frees a stream of text that is laid out for a terminal, and writes it as a block. */
void html_preformatted(struct text_stream *stream);

#endif
