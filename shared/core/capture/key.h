/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A key describes one member of a struct: its names in a capture and in JSON, its type and its
 * unit. Tables of keys drive the writer, the parser, copies, JSON and the tables of detail. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_KEY_H
#define SRECEIPT_SHARED_CORE_CAPTURE_KEY_H

#include <stddef.h>
#include <stdio.h>

#include "shared/core/capture/figures.h"
#include "shared/core/util/units.h"

enum key_type {
    KEY_NUMBER, /* maybe_int */
    KEY_TEXT,   /* const char *, which is NULL if unknown */
    KEY_CHARS,  /* char[], which is empty if unknown */
    KEY_WORD,   /* an enum, whose values index `words`; an empty word is unknown */
};

struct key {
    const char *name;     /* in a capture; NULL for a figure that such rows leave out */
    const char *json_key; /* NULL if JSON leaves it out */
    const char *title;    /* of its column; NULL if no table shows it */
    enum key_type type;
    enum unit unit;
    size_t offset;
    int64_t limit;            /* the largest number, or the size of the array */
    const char *const *words; /* ends with NULL */
};

struct key_table {
    const struct key *keys;
    size_t count;
};

#define MAX_EPOCH (INT64_C(1) << 36)

/* Rows for a table of keys. KEY_OWNER must be defined as the struct that has the members. */
/* clang-format off */
#define NUMBER_KEY(name, json_key, title, member, unit, limit) \
    {name, json_key, title, KEY_NUMBER, unit, offsetof(KEY_OWNER, member), limit, NULL}
#define TEXT_KEY(name, json_key, member) \
    {name, json_key, NULL, KEY_TEXT, UNIT_NONE, offsetof(KEY_OWNER, member), 0, NULL}
#define CHARS_KEY(name, json_key, title, member) \
    {name, json_key, title, KEY_CHARS, UNIT_NONE, offsetof(KEY_OWNER, member), \
     sizeof ((KEY_OWNER *)0)->member, NULL}
#define WORD_KEY(name, json_key, member, words) \
    {name, json_key, NULL, KEY_WORD, UNIT_NONE, offsetof(KEY_OWNER, member), 0, words}
/* clang-format on */

/* The member of `owner`, for a KEY_NUMBER. */
maybe_int key_number(const struct key *key, const void *owner);

/* The member as text, unescaped; NULL if it is unknown. A number is written into `digits`. */
const char *key_text(const struct key *key, const void *owner, struct short_text *digits);

/* Sets the member from a capture's `value`, which it may change and point into. Returns NULL, or
 * what is wrong with the value, to follow the key in a message. */
const char *key_assign(const struct key *key, void *owner, char *value);

/* NULL if there is none. Keys usually come in the table's order, so the search starts at `*next`,
 * which is left after the key that was found. */
const struct key *key_find(struct key_table table, size_t *next, const char *name);

/* Writes the known members as "name:value,name:value", with the bytes in `escaped` escaped. */
void key_write_items(FILE *out, struct key_table table, const void *owner, const char *escaped);

/* Fills a zeroed `owner` from such `items`, which it changes. Returns as key_assign does. */
const char *key_read_items(struct key_table table, void *owner, char *items);

#endif
