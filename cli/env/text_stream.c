/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/env/text_stream.h"

#include <stdlib.h>

#include "cli/env/message.h"

FILE *text_stream_open(struct text_stream *stream)
{
    *stream = (struct text_stream){0};
    stream->out = must(open_memstream(&stream->text, &stream->length));
    return stream->out;
}

void text_stream_close(struct text_stream *stream)
{
    if (fclose(stream->out) != 0)
        must(NULL);
}

void text_stream_free(struct text_stream *stream)
{
    free(stream->text);
}

size_t text_stream_lines(const struct text_stream *stream)
{
    size_t lines = 0;
    for (size_t i = 0; i < stream->length; i++)
        lines += stream->text[i] == '\n';
    return lines;
}
