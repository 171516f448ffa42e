/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Captures and scontrol's output, all the way to a receipt that must be plain text. */
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

#include "shared/core/config/settings.h"
#include "shared/user/foreign/foreign.h"
#include "shared/user/receipt/receipt.h"

static void check_receipt(const struct run *run, const struct policy *policy)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    receipt_write_for_log(out, run, policy, (struct history_view){0});
    fclose(out);
    for (size_t i = 0; i < length; i++)
        if (text[i] != '\n' && (text[i] < ' ' || text[i] > '~'))
            abort();
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct capture capture = {0};
    struct runs runs = {0};
    struct settings settings;
    settings_parse(&settings, 0, NULL, NULL);
    capture_parse_any(&capture, &arena, (const char *)data, size, "input", NULL);
    runs_summarise(&runs, &arena, &capture, 1800000000, NULL);
    for (size_t i = 0; i < runs.count; i++) {
        struct run copy;
        struct advice advice;
        if (!run_copy(&copy, &arena, &runs.items[i]))
            break;
        check_receipt(&copy, &settings.policy);
        const struct run *const both[] = {runs.items, &copy};
        advice_from(&advice, &(struct advice_input){.model = &copy, .runs = both, .run_count = 2});
    }
    arena_free(&arena);
    return 0;
}
