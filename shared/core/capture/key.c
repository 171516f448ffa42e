/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/key.h"

#include <inttypes.h>

#include "shared/core/capture/escape.h"
#include "shared/core/util/base.h"

maybe_int key_number(const struct key *key, const void *owner)
{
    const void *member = (const char *)owner + key->offset;
    return *(const maybe_int *)member;
}

const char *key_text(const struct key *key, const void *owner, struct short_text *digits)
{
    const void *member = (const char *)owner + key->offset;
    const char *text = member;
    switch (key->type) {
    case KEY_NUMBER:
        if (!key_number(key, owner).known)
            return NULL;
        snprintf(digits->text, sizeof digits->text, "%" PRId64, key_number(key, owner).value);
        return digits->text;
    case KEY_TEXT:
        return *(const char *const *)member;
    case KEY_WORD:
        text = key->words[*(const unsigned *)member];
        break;
    case KEY_CHARS:
        break;
    }
    return *text ? text : NULL;
}

const char *key_assign(const struct key *key, void *owner, char *value)
{
    void *member = (char *)owner + key->offset;
    maybe_int *number = member;
    switch (key->type) {
    case KEY_NUMBER:
        *number = units_parse_count(value);
        return number->known && number->value <= key->limit ? NULL : "holds no possible number";
    case KEY_TEXT:
        escape_undo(value);
        *(const char **)member = value;
        break;
    case KEY_CHARS:
        escape_undo(value);
        if (!memccpy(member, value, '\0', (size_t)key->limit))
            return "holds a name that is too long";
        break;
    case KEY_WORD:
        /* A word from a later release stays at the enum's zero. */
        for (unsigned i = 0; key->words[i]; i++)
            if (text_is(key->words[i], value))
                *(unsigned *)member = i;
        break;
    }
    return NULL;
}

const struct key *key_find(struct key_table table, size_t *next, const char *name)
{
    for (size_t tried = 0; tried < table.count; tried++) {
        if (*next >= table.count)
            *next = 0;
        const struct key *key = table.keys + (*next)++;
        if (text_is(key->name, name))
            return key;
    }
    return NULL;
}

void key_write_items(FILE *out, struct key_table table, const void *owner, const char *escaped)
{
    const char *separator = "";
    for (size_t i = 0; i < table.count; i++) {
        const struct key *key = &table.keys[i];
        struct short_text digits;
        const char *value = key->name ? key_text(key, owner, &digits) : NULL;
        if (!value)
            continue;
        fprintf(out, "%s%s:", separator, key->name);
        escape_write(out, value, escaped);
        separator = ",";
    }
}

const char *key_read_items(struct key_table table, void *owner, char *items)
{
    const char *error = NULL;
    for (size_t next = 0; items && !error;) {
        char *value = strsep(&items, ",");
        const struct key *key = key_find(table, &next, strsep(&value, ":"));
        if (key && value)
            error = key_assign(key, owner, value);
    }
    return error;
}
