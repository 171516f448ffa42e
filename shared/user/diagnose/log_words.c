/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/log_words.h"

#include <ctype.h>

#include "shared/core/util/base.h"

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || (c && strchr("_/.-'", c));
}

static const char *stand_in_for(const char *word, size_t length)
{
    if (isdigit((unsigned char)*word))
        return strspn(word, "0.") >= length ? "0" : "9";
    for (size_t i = 0; i < length; i++)
        if (strchr("_/.", word[i]))
            return "_";
    return NULL;
}

void words_of_line(struct words *words, const char *line)
{
    char *out = words->text;
    words->count = 0;
    *out++ = ' ';
    while (*line) {
        if (!isalnum((unsigned char)*line) && *line != '/' && *line != '_') {
            line++;
            continue;
        }
        size_t length = 1;
        while (is_in_word(line[length]) && !after_prefix(line + length, ".."))
            length++;
        const char *word = line;
        line += length;
        while (strchr(".-'", word[length - 1]))
            length--;
        const char *stand_in = stand_in_for(word, length);
        if (stand_in) {
            word = stand_in;
            length = 1;
        }
        if (length + 2 > (size_t)(words->text + sizeof words->text - out))
            break;
        for (size_t i = 0; i < length; i++)
            *out++ = (char)tolower((unsigned char)word[i]);
        *out++ = ' ';
        words->count += !stand_in;
    }
    *out = '\0';
}

bool words_are_none(const struct words *words)
{
    return !words->count && !strchr(words->text, '_');
}

/* NULL if no plain word follows. */
static const char *next_word(const char *at)
{
    while ((at = strchr(at, ' ')))
        if (isalpha((unsigned char)*++at))
            return at;
    return NULL;
}

bool words_open_with(const struct words *words, const char *const phrases[], int count)
{
    for (const char *at = words->text; count-- > 0 && (at = next_word(at));)
        for (const char *const *phrase = phrases; *phrase; phrase++)
            if (**phrase == *at && after_prefix(at, *phrase))
                return true;
    return false;
}

bool words_have(const struct words *words, const char *const phrases[])
{
    return words_open_with(words, phrases, words->count);
}

bool words_are_among(const struct words *words, const char *list)
{
    for (const char *at = words->text; (at = next_word(at));)
        if (!memmem(list, strlen(list), at - 1, strcspn(at, " ") + 2))
            return false;
    return true;
}
