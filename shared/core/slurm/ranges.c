/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/slurm/ranges.h"

#include "shared/core/util/base.h"
#include "shared/core/util/units.h"

/* The number after `mark`, or `otherwise` if the text does not go on with that mark. */
static maybe_int take_after(const char **text, char mark, maybe_int otherwise)
{
    if (**text != mark)
        return otherwise;
    ++*text;
    return units_take_count(text);
}

bool range_take(struct range *range, const char **text)
{
    const char *start = *text;
    maybe_int first = units_take_count(text);
    int digits = (int)min(*text - start, INT16_MAX);
    maybe_int last = take_after(text, '-', first);
    maybe_int stride = take_after(text, ':', known_int(1));
    *range = (struct range){first.value, last.value, stride.value, digits};
    return first.known && last.known && first.value <= last.value && stride.value > 0;
}

static int64_t range_size(const struct range *range)
{
    return (range->last - range->first) / range->stride + 1;
}

bool ranges_each(const char *list, void (*each)(void *context, int64_t number), void *context)
{
    int64_t count = 0;
    struct range range;
    while (list && range_take(&range, &list)) {
        count += range_size(&range);
        if (range.last > RANGES_MAX_NUMBER || count > RANGES_MAX_NUMBER + 1)
            return false;
        for (int64_t number = range.first; number <= range.last; number += range.stride)
            each(context, number);
        if (*list != ',')
            return !*list || *list == ')' || *list == ']';
        list++;
    }
    return false;
}

static void count_one(void *count, int64_t number)
{
    (void)number;
    ++*(int64_t *)count;
}

maybe_int ranges_count(const char *list)
{
    int64_t count = 0;
    return ranges_each(list, count_one, &count) ? known_int(count) : UNKNOWN_INT;
}

maybe_int ranges_count_ids(const char *list)
{
    int64_t count = 0;
    struct range range;
    while (list && range_take(&range, &list)) {
        count += range_size(&range);
        if (count > RANGES_MAX_NUMBER + 1)
            break;
        if (!*list)
            return known_int(count);
        list = *list == ',' ? list + 1 : NULL;
    }
    return UNKNOWN_INT;
}

bool ranges_contain(const char *list, int64_t number)
{
    struct range range;
    while (list && range_take(&range, &list)) {
        if (number >= range.first && number <= range.last &&
            (number - range.first) % range.stride == 0)
            return true;
        list = *list == ',' ? list + 1 : NULL;
    }
    return false;
}
