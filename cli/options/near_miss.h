/* Finds the word that a user most likely meant. */
#ifndef SRECEIPT_CLI_OPTIONS_NEAR_MISS_H
#define SRECEIPT_CLI_OPTIONS_NEAR_MISS_H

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

#endif
