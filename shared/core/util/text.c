/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/util/text.h"

#include <string.h>

bool list_has_by(const char *list, const char *item, size_t length,
                 int (*compare)(const char *, const char *, size_t))
{
    while (length && list && *list) {
        size_t listed_length = strcspn(list, ",");
        if (listed_length == length && compare(list, item, length) == 0)
            return true;
        list += listed_length + (list[listed_length] == ',');
    }
    return false;
}

bool list_has(const char *list, const char *item)
{
    return item && list_has_by(list, item, strlen(item), strncmp);
}

bool ends_with(const char *text, size_t length, const char *ending)
{
    size_t wanted = strlen(ending);
    return length >= wanted && memcmp(text + length - wanted, ending, wanted) == 0;
}
