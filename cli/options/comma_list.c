#include "cli/options/comma_list.h"

#include <stdio.h>
#include <string.h>

bool list_next(const char **list, struct list_item *item)
{
    if (!*list)
        return false;
    const char *end = strchrnul(*list, ',');
    snprintf(item->text, sizeof item->text, "%.*s", (int)(end - *list), *list);
    *list = *end ? end + 1 : NULL;
    return true;
}
