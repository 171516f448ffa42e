/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Output that is gathered in memory, to be measured or escaped before it is printed. */
#ifndef SRECEIPT_CLI_ENV_TEXT_STREAM_H
#define SRECEIPT_CLI_ENV_TEXT_STREAM_H

#include <stdio.h>

struct text_stream {
    FILE *out;
    char *text; /* once it is closed */
    size_t length;
};

/* Returns the stream to write to. These exit if memory runs out. */
FILE *text_stream_open(struct text_stream *stream);
void text_stream_close(struct text_stream *stream);
void text_stream_free(struct text_stream *stream);

/* Of a closed one. */
size_t text_stream_lines(const struct text_stream *stream);

#endif
