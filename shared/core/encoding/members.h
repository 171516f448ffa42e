/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tables by which every cache and message is written and read. A row describes one member of a
 * struct. Whatever is zero, empty or unknown is left out, and reading starts from a zeroed struct.
 *
 * The bytes take one of two forms. keyed.h names each member, for what two releases must both
 * understand. compact.h numbers them, for caches, which must be small and can be made again. */
#ifndef SRECEIPT_SHARED_CORE_ENCODING_MEMBERS_H
#define SRECEIPT_SHARED_CORE_ENCODING_MEMBERS_H

#include <stddef.h>

#include "shared/core/util/files.h"
#include "shared/core/util/units.h"

enum member_kind {
    MEMBER_KIND_MAYBE, /* maybe_int */
    MEMBER_KIND_INT,   /* an integer, enum or bool */
    MEMBER_KIND_TEXT,  /* a pointer, which once read points into the bytes */
    MEMBER_KIND_CHARS, /* char[] */
    /* Only in the compact form: */
    MEMBER_KIND_REAL, /* maybe_real */
    MEMBER_KIND_DOUBLE,
    MEMBER_KIND_LIST, /* a pointer to structs */
    /* Only in the keyed form, as arrays are: */
    MEMBER_KIND_STRUCT,
};

struct members {
    const struct member *rows;
    size_t count;
};

struct member {
    enum member_kind kind;
    uint32_t offset;
    uint64_t limit; /* the largest number, or the most items of a list */
    size_t size;    /* of the member, or of one element or item */
    const char *key;
    struct members members;           /* of a struct or an item */
    size_t length;                    /* of an array; 0 for a single value */
    const char *(*name_of)(size_t i); /* an element's key, without "." or "="; NULL for its index */
    bool is_counted;                  /* only the first elements are in use */
    size_t count_offset;              /* of the size_t that counts them, or a list's items */
};

/* clang-format off */
#define MEMBERS(table) ((struct members){table, COUNT_OF(table)})

#define MEMBER_IN(type, member) (((type *)0)->member)
#define MEMBER_KIND_OF(value) _Generic(&(value), \
    maybe_int *: MEMBER_KIND_MAYBE, maybe_real *: MEMBER_KIND_REAL, double *: MEMBER_KIND_DOUBLE, \
    const char **: MEMBER_KIND_TEXT, char (*)[sizeof(value)]: MEMBER_KIND_CHARS, \
    bool *: MEMBER_KIND_INT, int *: MEMBER_KIND_INT, unsigned *: MEMBER_KIND_INT, \
    long *: MEMBER_KIND_INT, unsigned long *: MEMBER_KIND_INT, \
    long long *: MEMBER_KIND_INT, unsigned long long *: MEMBER_KIND_INT)
#define MEMBER_LIMIT_OF(value) _Generic(&(value), bool *: 1, default: UNITS_MAX)
#define MEMBER_ONE(name, type, member) \
    .key = (name), .offset = offsetof(type, member), .size = sizeof MEMBER_IN(type, member)
#define MEMBER_ALL(type, member, names) \
    .key = #member, .offset = offsetof(type, member), .size = sizeof MEMBER_IN(type, member)[0], \
    .length = COUNT_OF(MEMBER_IN(type, member)), .name_of = (names)

/* A number or text, which may be inside a struct: MEMBER(struct run, request.cpus). */
#define MEMBER(type, member) MEMBER_UP_TO(type, member, MEMBER_LIMIT_OF(MEMBER_IN(type, member)))
/* An enum or a count that someone else may have written needs this. */
#define MEMBER_UP_TO(type, member, largest) \
    {MEMBER_ONE(#member, type, member), .kind = MEMBER_KIND_OF(MEMBER_IN(type, member)), .limit = (largest)}

#define MEMBER_STRUCT(type, member, table) MEMBER_STRUCT_AS(#member, type, member, table)
/* For a member that has been renamed since a release saved it. */
#define MEMBER_STRUCT_AS(name, type, member, table) \
    {MEMBER_ONE(name, type, member), .kind = MEMBER_KIND_STRUCT, .members = {table, COUNT_OF(table)}}
/* Arrays. Give `names` wherever the index is an enum whose order may change, else NULL. */
#define MEMBER_ARRAY(type, member, names) \
    {MEMBER_ALL(type, member, names), .kind = MEMBER_KIND_OF(MEMBER_IN(type, member)[0]), \
     .limit = MEMBER_LIMIT_OF(MEMBER_IN(type, member)[0])}
#define MEMBER_STRUCTS(type, member, names, table) \
    {MEMBER_ALL(type, member, names), .kind = MEMBER_KIND_STRUCT, .members = {table, COUNT_OF(table)}}
/* An array of structs with its count, which needs no row of its own. */
#define MEMBER_COUNTED(type, member, count, table) \
    {MEMBER_ALL(type, member, NULL), .kind = MEMBER_KIND_STRUCT, .members = {table, COUNT_OF(table)}, \
     .is_counted = true, .count_offset = offsetof(type, count)}
/* clang-format on */

/* A zeroed encoder is empty. Its bytes are the caller's to free. */
struct encoder {
    struct buffer out;
    bool failed; /* memory ran out, or the form cannot hold a row's kind */
};

void encoder_add(struct encoder *encoder, const void *bytes, size_t length);

/* For the two forms. `value` is the member, or one element of it. */
const char *member_text(const struct member *member, const void *value);

static inline int64_t member_number(const struct member *member, const void *value)
{
    if (member->kind == MEMBER_KIND_MAYBE)
        return ((const maybe_int *)value)->value;
    if (member->size == sizeof(int64_t))
        return *(const int64_t *)value;
    if (member->size == sizeof(uint32_t))
        return *(const uint32_t *)value;
    return *(const bool *)value;
}

static inline bool member_is_blank(const struct member *member, const void *value)
{
    const char *bytes = value;
    switch (member->kind) {
    case MEMBER_KIND_MAYBE:
        return !((const maybe_int *)value)->known;
    case MEMBER_KIND_INT:
        return member_number(member, value) == 0;
    case MEMBER_KIND_REAL:
        return !((const maybe_real *)value)->known;
    case MEMBER_KIND_CHARS:
        return *bytes == '\0';
    case MEMBER_KIND_TEXT:
    case MEMBER_KIND_LIST:
        return !*(const void *const *)value;
    case MEMBER_KIND_DOUBLE:
    case MEMBER_KIND_STRUCT:
        break;
    }
    return *bytes == 0 && memcmp(bytes, bytes + 1, member->size - 1) == 0;
}

static inline void member_set_number(const struct member *member, void *value, int64_t number)
{
    if (member->kind == MEMBER_KIND_MAYBE)
        *(maybe_int *)value = known_int(number);
    else if (member->size == sizeof(int64_t))
        *(int64_t *)value = number;
    else if (member->size == sizeof(uint32_t))
        *(uint32_t *)value = (uint32_t)number;
    else
        *(bool *)value = number;
}

/* `text` has a NUL after its length. False if it does not fit. */
static inline bool member_set_text(const struct member *member, void *value, const char *text,
                                   size_t length)
{
    if (member->kind == MEMBER_KIND_TEXT)
        *(const char **)value = text;
    else if (length < member->size)
        memcpy(value, text, length + 1);
    else
        return false;
    return true;
}

#endif
