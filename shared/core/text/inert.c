/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/text/inert.h"

#include <wchar.h>

#include "shared/core/util/base.h"

/* One character of users' text, or one byte's escape. */
struct glyph {
    char text[8];
    size_t consumed;
    size_t columns;
};

/* Zero-width and direction-changing characters, which wcwidth lets through. */
static bool deceives(wchar_t character)
{
    static const wchar_t ranges[][2] = {{0x061c, 0x061c}, {0x200b, 0x200f}, {0x2028, 0x202e},
                                        {0x2060, 0x206f}, {0xfeff, 0xfeff}, {0xe0000, 0xe007f}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (character >= ranges[i][0] && character <= ranges[i][1])
            return true;
    return false;
}

static struct glyph next_glyph(const char *text, enum charset charset)
{
    unsigned char byte = (unsigned char)*text;
    if (byte >= ' ' && byte <= '~')
        return (struct glyph){{*text}, 1, 1};
    if (byte == '\n' || byte == '\t')
        return (struct glyph){{'\\', byte == '\n' ? 'n' : 't'}, 1, 2};

    struct glyph glyph = {"", 1, 4};
    wchar_t character = 0;
    size_t length = 0;
    if (charset == CHARSET_UTF8)
        length = mbrtowc(&character, text, strnlen(text, 4), &(mbstate_t){0});
    if (length >= 2 && length <= 4 && wcwidth(character) >= 0 && !deceives(character)) {
        memcpy(glyph.text, text, length);
        glyph.consumed = length;
        glyph.columns = (size_t)wcwidth(character);
    } else {
        snprintf(glyph.text, sizeof glyph.text, "\\x%02x", byte);
    }
    return glyph;
}

void human_put(FILE *out, const char *text, enum charset charset)
{
    while (*text) {
        struct glyph glyph = next_glyph(text, charset);
        fputs(glyph.text, out);
        text += glyph.consumed;
    }
}

struct inert_text human_text(const char *text, enum charset charset, size_t columns)
{
    static const char ellipsis[] = "...";
    const size_t ellipsis_columns = sizeof ellipsis - 1;
    struct inert_text result;
    size_t length = 0, width = 0, cut_length = 0, cut_width = 0;
    for (text = text ? text : "unknown"; *text;) {
        struct glyph glyph = next_glyph(text, charset);
        size_t bytes = strlen(glyph.text);
        if (width + glyph.columns > columns ||
            length + bytes + sizeof ellipsis > sizeof result.text) {
            memcpy(result.text + cut_length, ellipsis, sizeof ellipsis);
            result.columns = cut_width + ellipsis_columns;
            return result;
        }
        memcpy(result.text + length, glyph.text, bytes);
        length += bytes;
        width += glyph.columns;
        text += glyph.consumed;
        if (width + ellipsis_columns <= columns) {
            cut_length = length;
            cut_width = width;
        }
    }
    result.text[length] = '\0';
    result.columns = width;
    return result;
}

struct inert_text human_path(const char *path, enum charset charset, size_t columns)
{
    static const char ellipsis[] = "...";
    const size_t spare = sizeof ellipsis; /* with so much more room, a cut text is still too long */
    if (human_text(path, charset, columns + spare).columns <= columns)
        return human_text(path, charset, columns);
    const char *tail = strrchr(path, '/');
    for (const char *slash = tail; slash; slash = memrchr(path, '/', (size_t)(slash - path))) {
        if (human_text(slash, charset, columns + spare).columns + strlen(ellipsis) > columns)
            break;
        tail = slash;
    }
    char shortened[sizeof(struct inert_text)];
    snprintf(shortened, sizeof shortened, "%s%s", tail ? ellipsis : "", tail ? tail : path);
    return human_text(shortened, charset, columns);
}
