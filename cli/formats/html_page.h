/* What every HTML page shares. A page needs no other file, and is written to standard output. */
#ifndef SRECEIPT_CLI_FORMATS_HTML_PAGE_H
#define SRECEIPT_CLI_FORMATS_HTML_PAGE_H

#include "cli/env/text_stream.h"

/* `title` must be inert. */
void html_begin(const char *title);
void html_end(void);

/* Writes text, which must be inert, so that none of it is markup. */
void html_escape(const char *text);
void html_element(const char *tag, const char *text);

/* Closes and frees a stream of text that is laid out for a terminal, and writes it as a block. */
void html_preformatted(struct text_stream *stream);

#endif
