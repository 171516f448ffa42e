/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/fingerprint.h"

#include <unistd.h>

#include "shared/core/util/base.h"

#define FNV_OFFSET UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

struct script_hash {
    uint64_t hash;
    enum {
        IN_MARGIN,
        IN_COMMENT,
        IN_COMMAND
    } place;
};

static void add_byte(uint64_t *hash, char byte)
{
    *hash = (*hash ^ (unsigned char)byte) * FNV_PRIME;
}

static maybe_int shortened(uint64_t hash)
{
    return known_int((int64_t)(hash % FINGERPRINT_MAX));
}

maybe_int fingerprint_of_words(const char *const words[], size_t count)
{
    uint64_t hash = FNV_OFFSET;
    for (size_t i = 0; i < count; i++) {
        for (const char *at = words[i]; at && *at; at++)
            add_byte(&hash, *at);
        add_byte(&hash, '\0');
    }
    return shortened(hash);
}

static void add_text(struct script_hash *script, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\n') {
            script->place = IN_MARGIN;
        } else if (script->place == IN_MARGIN && text[i] == '#') {
            script->place = IN_COMMENT;
        } else if (script->place == IN_MARGIN && text[i] != ' ' && text[i] != '\t') {
            script->place = IN_COMMAND;
            add_byte(&script->hash, '\n');
        }
        if (script->place == IN_COMMAND)
            add_byte(&script->hash, text[i]);
    }
}

maybe_int fingerprint_of_script(const char *text)
{
    struct script_hash script = {FNV_OFFSET, IN_MARGIN};
    add_text(&script, text, strlen(text));
    return shortened(script.hash);
}

maybe_int fingerprint_of_script_file(int fd)
{
    struct script_hash script = {FNV_OFFSET, IN_MARGIN};
    char piece[8192];
    ssize_t length;
    for (off_t at = 0; (length = pread(fd, piece, sizeof piece, at)) > 0; at += length)
        add_text(&script, piece, (size_t)length);
    return length == 0 ? shortened(script.hash) : UNKNOWN_INT;
}
