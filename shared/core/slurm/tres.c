/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/slurm/tres.h"

#include "shared/core/util/base.h"

static const char *next_item(const char *item)
{
    const char *comma = strchr(item, ',');
    return comma ? comma + 1 : NULL;
}

/* Text that does not fit becomes "?", which is no number. */
static struct short_text excerpt(const char *text, size_t length)
{
    struct short_text result = {"?"};
    if (length < sizeof result.text)
        *(char *)mempcpy(result.text, text, length) = '\0';
    return result;
}

struct short_text tres_get(const char *list, const char *name)
{
    for (const char *item = list; item; item = next_item(item)) {
        const char *value = after_prefix(item, name);
        if (value && *value == '=')
            return excerpt(value + 1, (size_t)(strchrnul(value, ',') - value - 1));
    }
    return (struct short_text){""};
}

/* `rest` follows "gpu": nothing, ":2", "=2", ":a100", ":a100:2" or ":a100=2". A type such as
 * "1g.5gb" or "2080" can start with a digit, so the count is the last part, if that is one. */
static struct gpu_count read_gpu_item(const char *rest)
{
    const char *end = rest + strcspn(rest, ",("), *last = end;
    while (last > rest && last[-1] != ':' && last[-1] != '=')
        last--;
    struct short_text word = excerpt(last, (size_t)(end - last));
    maybe_int count = units_parse_count(word.text), size = units_parse_size(word.text, MIB);
    if (!count.known && size.known && end[-1] <= 'Z')
        count = known_int(size.value / MIB);
    const char *type_end = count.known ? last - 1 : end;
    return (struct gpu_count){
        .count = known_int(min(int_or(count, 1), INT32_MAX)),
        .type = type_end > rest ? rest + 1 : NULL,
        .type_length = type_end > rest ? (size_t)(type_end - rest - 1) : 0,
    };
}

struct gpu_count tres_gpus(const char *list)
{
    struct gpu_count typed = {0};
    maybe_int untyped = UNKNOWN_INT;
    for (const char *item = list; item; item = next_item(item)) {
        if (after_prefix(item, "gres/") || after_prefix(item, "gres:"))
            item += sizeof "gres";
        const char *rest = after_prefix(item, "gpu");
        if (!rest || !strchr(":=,(", *rest))
            continue;
        struct gpu_count one = read_gpu_item(rest);
        if (!one.type) {
            untyped = maybe_add(untyped, one.count);
            continue;
        }
        if (typed.count.known)
            one.type = NULL;
        one.count = maybe_add(typed.count, one.count);
        typed = one;
    }
    /* Where both are given, the plain count already includes the typed ones. */
    typed.count = maybe_max(untyped, typed.count);
    return typed;
}
