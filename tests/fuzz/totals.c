/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Monthly totals. If prune can add a run to them, they then have all their old runs and that one.
 */
#include "cli/read/totals.h"

#include "cli/env/text_stream.h"
#include "cli/read/possible.h"
#include "tests/fuzz/files.h"

static int64_t runs_in(const struct totals *totals)
{
    int64_t runs = 0;
    for (size_t i = 0; i < totals->count; i++) {
        total_impossibility(totals->items[i], 1800000000);
        runs += totals->items[i]->runs;
    }
    return runs;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct run run = {.job_id = known_int(7),
                            .phase = PHASE_ENDED,
                            .start_at = known_int(1740000000),
                            .end_at = known_int(1741000000)};
    struct totals totals = {0}, again = {0};
    struct error error;
    put_file(STORE_TOTALS, data, size);
    if (totals_read(&totals, AT_FDCWD, geteuid(), &error) &&
        totals_cover(&totals, &run) == NOT_COVERED && !totals.list_error) {
        struct text_stream text;
        int64_t runs = runs_in(&totals);
        totals_add_run(&totals, &run);
        bool written = totals_write(text_stream_open(&text), &totals);
        text_stream_close(&text);
        put_file(STORE_TOTALS, text.text, text.length);
        text_stream_free(&text);
        require(!written || (totals_read(&again, AT_FDCWD, geteuid(), &error) &&
                             runs_in(&again) == runs + 1 && totals_cover(&again, &run) == COVERED));
    }
    totals_free(&totals);
    totals_free(&again);
    return 0;
}
