/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The text of each of a profile's keys, and a symbol. */
#include "shared/user/run/profile.h"
#include "shared/user/naming/naming.h"
#include "shared/user/naming/symbols.h"
#include "shared/user/receipt/profile_lines.h"
#include "tests/fuzz/files.h"

static void describe(struct profile_text text)
{
    struct run_node nodes[] = {{.usage.profile = text}, {.usage.profile = text}};
    struct run run = {.per_node = nodes, .per_node_count = COUNT_OF(nodes)};
    struct class_timeline timeline;
    run_merge_profile(&run);
    run_class_timeline(&timeline, &run);
    struct prose lines[3] = {0};
    profile_describe_classes(&lines[0], &run, 30);
    profile_describe_functions(&lines[1], &run, 30);
    profile_describe_waits(&lines[2], &run, 30);
    require(strlen(lines[1].text) <= 30 && strlen(lines[2].text) <= 30);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    char *rest = must(arena_copy(&arena, (const char *)data, size));
    struct hot_function function = {0};
    if (*rest)
        symbol_name(function.name, sizeof function.name, rest);
    struct profile_text text = {0};
    const char **lines[] = {&text.totals, &text.mounts, &text.timeline, &text.functions, &text.raw};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        *lines[i] = strsep(&rest, "\n");
    describe(text);
    /* A spot with no inode opens no file. */
    struct spots spots = spots_read(&arena, text.raw);
    for (size_t i = 0; i < spots.count; i++)
        spots.items[i].inode = UNKNOWN_INT;
    text.raw = spots_write(&arena, spots);
    profile_name(&text, &arena, (struct naming_limits){0});
    describe(text);
    arena_free(&arena);
    return 0;
}
