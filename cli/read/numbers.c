#include "cli/read/numbers.h"

#include <stdlib.h>

#include "cli/env/message.h"

void numbers_add(struct numbers *numbers, struct arena *arena, int64_t number)
{
    numbers->items =
        must(arena_grow(arena, numbers->items, numbers->count, &numbers->capacity, sizeof number));
    numbers->items[numbers->count++] = number;
}

static int by_value(const void *left, const void *right)
{
    return compare_numbers(*(const int64_t *)left, *(const int64_t *)right);
}

void numbers_sort(struct numbers *numbers)
{
    if (numbers->count < 2)
        return;
    qsort(numbers->items, numbers->count, sizeof *numbers->items, by_value);
    size_t kept = 1;
    for (size_t i = 1; i < numbers->count; i++)
        if (numbers->items[i] != numbers->items[kept - 1])
            numbers->items[kept++] = numbers->items[i];
    numbers->count = kept;
}

bool numbers_have(const struct numbers *numbers, int64_t number)
{
    return numbers->count &&
           bsearch(&number, numbers->items, numbers->count, sizeof number, by_value);
}
