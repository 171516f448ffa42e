/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/slurm/hostlist.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/core/slurm/ranges.h"
#include "shared/core/util/units.h"

#define MAX_NAME 255
#define MAX_DIGITS 15

struct expansion {
    struct hostlist *hosts;
    struct arena *arena;
    size_t capacity;
    size_t max_names;
    size_t bytes; /* of all names so far */
    char name[MAX_NAME + MAX_DIGITS + 8];
};

static bool add_name(struct expansion *expansion, size_t length)
{
    struct hostlist *hosts = expansion->hosts;
    expansion->bytes += length;
    if (length == 0 || hosts->count == expansion->max_names ||
        expansion->bytes > HOSTLIST_MAX_BYTES)
        return false;
    hosts->names = arena_grow(expansion->arena, hosts->names, hosts->count, &expansion->capacity,
                              sizeof *hosts->names);
    const char *name = arena_copy(expansion->arena, expansion->name, length);
    if (!hosts->names || !name)
        return false;
    hosts->names[hosts->count++] = name;
    return true;
}

/* Adds each name that `pattern` ends, after `length` bytes of the name. Returns the end of the
 * pattern, or NULL. The length of a name bounds the recursion. */
static const char *expand(struct expansion *expansion, size_t length, const char *pattern)
{
    size_t plain = strcspn(pattern, "[],");
    if (length + plain > MAX_NAME || pattern[plain] == ']')
        return NULL;
    memcpy(expansion->name + length, pattern, plain);
    length += plain;
    pattern += plain;
    if (*pattern != '[')
        return add_name(expansion, length) ? pattern : NULL;

    const char *close = strchr(pattern, ']'), *end = NULL;
    while (close && pattern != close) {
        struct range range;
        pattern++;
        if (!range_take(&range, &pattern) || range.stride != 1 ||
            (*pattern != ',' && *pattern != ']'))
            return NULL;
        for (int64_t number = range.first; number <= range.last; number++) {
            int added = snprintf(expansion->name + length, sizeof expansion->name - length,
                                 "%0*" PRId64, (int)min(range.digits, MAX_DIGITS), number);
            end = expand(expansion, length + (size_t)added, close + 1);
            if (!end)
                return NULL;
        }
    }
    return end;
}

bool hostlist_expand(struct hostlist *hosts, struct arena *arena, const char *text)
{
    return hostlist_expand_up_to(hosts, arena, text, HOSTLIST_MAX_NAMES);
}

bool hostlist_expand_up_to(struct hostlist *hosts, struct arena *arena, const char *text,
                           size_t max_names)
{
    *hosts = (struct hostlist){0};
    struct expansion expansion = {.hosts = hosts, .arena = arena, .max_names = max_names};
    while (text && *text) {
        text = expand(&expansion, 0, text);
        if (text && *text == ',')
            text++;
    }
    if (!text)
        *hosts = (struct hostlist){0};
    return text != NULL;
}

static size_t stem_length(const char *name)
{
    size_t length = strlen(name), stem = length;
    while (stem && length - stem < MAX_DIGITS && name[stem - 1] >= '0' && name[stem - 1] <= '9')
        stem--;
    return stem;
}

static bool shares_stem(const char *name, const char *other, size_t stem)
{
    return name[stem] && stem_length(other) == stem && other[stem] && !strncmp(name, other, stem);
}

static bool follows(const char *digits, const char *next)
{
    return strlen(digits) == strlen(next) &&
           units_parse_count(digits).value + 1 == units_parse_count(next).value;
}

/* Writes the names from `first` that share its stem, and returns the index after them. */
static size_t fold_stem(FILE *out, const struct hostlist *hosts, size_t first)
{
    const char *const *names = hosts->names;
    size_t stem = stem_length(names[first]), end = first + 1;
    while (end < hosts->count && shares_stem(names[first], names[end], stem))
        end++;
    if (end == first + 1) {
        fputs(names[first], out);
        return end;
    }
    fprintf(out, "%.*s", (int)stem, names[first]);
    for (size_t i = first; i < end; i++) {
        fprintf(out, "%c%s", i == first ? '[' : ',', names[i] + stem);
        size_t start = i;
        while (i + 1 < end && follows(names[i] + stem, names[i + 1] + stem))
            i++;
        if (i > start)
            fprintf(out, "-%s", names[i] + stem);
    }
    fputc(']', out);
    return end;
}

const char *hostlist_fold(const struct hostlist *hosts, struct arena *arena)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    for (size_t i = 0; i < hosts->count;) {
        fputs(i ? "," : "", out);
        i = fold_stem(out, hosts, i);
    }
    const char *folded = fclose(out) == 0 ? arena_copy(arena, text, length) : NULL;
    free(text);
    return folded;
}
