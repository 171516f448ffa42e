/* The comma-separated lists that options take. */
#ifndef SRECEIPT_CLI_OPTIONS_COMMA_LIST_H
#define SRECEIPT_CLI_OPTIONS_COMMA_LIST_H

#include <stdbool.h>

struct list_item {
    char text[256];
};

/* Takes the next item of the list, which may be NULL. False after the last. */
bool list_next(const char **list, struct list_item *item);

#endif
