/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parsers of single values: units, lists, dates, settings, and names in the store and spool. */
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

#include "cli/select/dates.h"
#include "plugin/root/spool/outbox.h"
#include "shared/core/slurm/hostlist.h"
#include "shared/core/slurm/tres.h"
#include "shared/user/store/layout.h"

static void check_hosts(const char *text)
{
    struct arena arena = {0};
    struct hostlist hosts, again;
    if (hostlist_expand(&hosts, &arena, text) && hosts.count < 1000 &&
        (!hostlist_expand(&again, &arena, hostlist_fold(&hosts, &arena)) ||
         again.count != hosts.count))
        abort();
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct settings settings;
    struct store_name name;
    struct spooled spooled;
    struct pack_span span;
    units_parse_size(text, MIB);
    units_parse_duration(text);
    units_parse_span(text);
    units_parse_time(text);
    date_parse(text, 1800000000);
    tres_get(text, "mem");
    tres_gpus(text);
    ranges_count(text);
    ranges_count_ids(text);
    check_hosts(text);
    timeline_points(&(struct timeline){.series = {text}}, SERIES_CPU);
    settings_parse(&settings, 1, &text, NULL);
    outbox_name_parse(&spooled, text);
    store_pack_name_parse(&span, text);
    if (store_name_parse(&name, text) &&
        !store_name_parse(&name, basename(store_file_path(&name).text)))
        abort();
    free(text);
    return 0;
}
