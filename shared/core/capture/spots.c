/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/spots.h"

#include <stdlib.h>

#include "shared/core/capture/key.h"

#define KEY_OWNER struct spot
static const struct key key_list[] = {
    TEXT_KEY("path", NULL, path),
    NUMBER_KEY("inode", NULL, NULL, inode, UNIT_NUMBER, UNITS_MAX),
    NUMBER_KEY("seen", NULL, NULL, seen_at, UNIT_MOMENT, MAX_EPOCH),
    NUMBER_KEY("at", NULL, NULL, offset, UNIT_BYTES, UNITS_MAX),
    WORD_KEY("is", NULL, cpu_class, class_words),
    NUMBER_KEY("ms", NULL, NULL, cpu_ms, UNIT_COUNT, PROFILE_MAX_MS),
};
#undef KEY_OWNER

/* Only a file's first spot has the keys that describe the file. */
#define FILE_KEYS 3
static const struct key_table all_keys = {key_list, COUNT_OF(key_list)};
static const struct key_table own_keys = {key_list + FILE_KEYS, COUNT_OF(key_list) - FILE_KEYS};

static int compare_files(const struct spot *a, const struct spot *b)
{
    int order = strcmp(a->path, b->path);
    if (!order)
        order = compare_numbers(a->inode.value, b->inode.value);
    return order ? order : compare_numbers(a->seen_at.value, b->seen_at.value);
}

bool spots_share_file(const struct spot *a, const struct spot *b)
{
    return compare_files(a, b) == 0;
}

static int by_place(const void *left, const void *right)
{
    const struct spot *a = left, *b = right;
    int order = compare_files(a, b);
    return order ? order : compare_numbers(a->offset.value, b->offset.value);
}

const char *spots_write(struct arena *arena, struct spots spots)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *out = spots.count ? open_memstream(&bytes, &length) : NULL;
    if (!out)
        return NULL;
    qsort(spots.items, spots.count, sizeof *spots.items, by_place);
    for (size_t i = 0; i < spots.count; i++) {
        const struct spot *spot = &spots.items[i];
        fputs(i ? ";" : "", out);
        key_write_items(out, i && spots_share_file(spot - 1, spot) ? own_keys : all_keys, spot,
                        "=,;");
    }
    bool is_whole = !ferror(out);
    const char *text = fclose(out) == 0 && is_whole ? arena_copy(arena, bytes, length) : NULL;
    free(bytes);
    return text;
}

struct spots spots_read(struct arena *arena, const char *text)
{
    struct spots spots = {0};
    char *rest = text ? arena_copy(arena, text, strlen(text)) : NULL;
    spots.items = rest ? arena_alloc(arena, MAX_SPOTS, sizeof *spots.items) : NULL;
    for (; spots.items && rest && spots.count < MAX_SPOTS; spots.count++) {
        struct spot *spot = &spots.items[spots.count];
        if (key_read_items(all_keys, spot, strsep(&rest, ";")) || (!spot->path && !spots.count))
            return (struct spots){0};
        if (!spot->path) {
            spot->path = spot[-1].path;
            spot->inode = spot[-1].inode;
            spot->seen_at = spot[-1].seen_at;
        }
    }
    if (spots.count)
        qsort(spots.items, spots.count, sizeof *spots.items, by_place);
    return spots;
}
