/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The words that a user types: those in a list, and the one that was most likely meant. */
#ifndef SRECEIPT_CLI_OPTIONS_WORDS_H
#define SRECEIPT_CLI_OPTIONS_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* Set `typed`, and leave the rest zeroed. */
struct near_miss {
    const char *typed;
    const char *best; /* NULL while no word has come close */
    size_t distance;
};

/* `word` may be NULL, and must outlast `miss`. Case is ignored. */
void near_miss_consider(struct near_miss *miss, const char *word);

struct near_miss_hint {
    char text[96];
};

/* "; did you mean PREFIXWORD?", to end a message with. Empty if no word came close. */
struct near_miss_hint near_miss_hint(const struct near_miss *miss, const char *prefix);

/* The comma-separated lists that options take. */
struct list_item {
    char text[256];
};

/* Takes the next item of the list, which may be NULL. False after the last. */
bool list_next(const char **list, struct list_item *item);

#endif
