/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/options/words.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "shared/core/util/base.h"

#define MAX_LETTERS 32
#define MIN_PREFIX_LETTERS 3

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* The letters that must be added, dropped, changed or swapped with a neighbour. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    int64_t cost[MAX_LETTERS + 1][MAX_LETTERS + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (!i || !j) {
                cost[i][j] = (int64_t)(i + j);
                continue;
            }
            int64_t changed = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            cost[i][j] = min(changed, min(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                cost[i][j] = min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return (size_t)cost[a_length][b_length];
}

void near_miss_consider(struct near_miss *miss, const char *word)
{
    size_t typed_length = strlen(miss->typed), length = word ? strlen(word) : 0;
    if (!length || length > MAX_LETTERS || typed_length > MAX_LETTERS)
        return;
    size_t distance = edit_distance(miss->typed, typed_length, word, length);
    size_t allowed = typed_length <= 4 ? 1 : 2;
    bool is_start =
        typed_length >= MIN_PREFIX_LETTERS && strncasecmp(miss->typed, word, typed_length) == 0;
    if ((distance <= allowed || is_start) && distance < length &&
        (!miss->best || distance < miss->distance)) {
        miss->best = word;
        miss->distance = distance;
    }
}

struct near_miss_hint near_miss_hint(const struct near_miss *miss, const char *prefix)
{
    struct near_miss_hint hint = {""};
    if (miss->best)
        snprintf(hint.text, sizeof hint.text, "; did you mean %s%s?", prefix, miss->best);
    return hint;
}

bool list_next(const char **list, struct list_item *item)
{
    if (!*list)
        return false;
    const char *end = strchrnul(*list, ',');
    snprintf(item->text, sizeof item->text, "%.*s", (int)(end - *list), *list);
    *list = *end ? end + 1 : NULL;
    return true;
}
