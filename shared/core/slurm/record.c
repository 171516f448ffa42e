/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/slurm/record.h"

static struct field *find(const struct record *record, const char *key)
{
    /* No key is empty, so each has a second byte, and two settle nearly every comparison. */
    for (size_t i = 0; i < record->count; i++) {
        struct field *field = &record->fields[i];
        if (memcmp(field->key, key, 2) == 0 && strcmp(field->key, key) == 0)
            return field;
    }
    return NULL;
}

const char *record_get(const struct record *record, const char *key)
{
    const struct field *field = find(record, key);
    return field ? field->value : NULL;
}

bool record_append(struct record *record, struct arena *arena, struct field field)
{
    struct field *fields =
        arena_grow(arena, record->fields, record->count, &record->capacity, sizeof field);
    if (!fields)
        return false;
    record->fields = fields;
    fields[record->count++] = field;
    return true;
}

bool record_set(struct record *record, struct arena *arena, const char *key, const char *value)
{
    struct field *field = find(record, key);
    if (!field)
        return record_append(record, arena, (struct field){key, value, true});
    field->value = value;
    return true;
}

bool record_clone(struct record *copy, struct arena *arena, const struct record *original)
{
    struct record clone = {0};
    for (size_t i = 0; i < original->count; i++)
        if (!record_append(&clone, arena, original->fields[i]))
            return false;
    *copy = clone;
    return true;
}
