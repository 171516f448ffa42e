/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/escape.h"

#include <ctype.h>
#include <stdlib.h>

#include "shared/core/util/base.h"

void escape_write(FILE *out, const char *text, const char *also)
{
    for (const char *at = text; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        bool outer_space = byte == ' ' && (at == text || !at[1]);
        if (byte < ' ' || byte > '~' || byte == '\\' || outer_space || strchr(also, byte) ||
            after_prefix(at, HEADING))
            fprintf(out, "\\x%02x", byte);
        else
            putc_unlocked(byte, out);
    }
}

void escape_undo(char *text)
{
    char *to = strchr(text, '\\');
    if (!to)
        return;
    for (const char *from = to; *from; from++) {
        long byte = 0;
        if (from[0] == '\\' && from[1] == 'x' && isxdigit((unsigned char)from[2]) &&
            isxdigit((unsigned char)from[3]))
            byte = strtol((const char[]){from[2], from[3], '\0'}, NULL, 16);
        *to++ = (char)(byte ? byte : *from);
        from += byte ? 3 : 0;
    }
    *to = '\0';
}
