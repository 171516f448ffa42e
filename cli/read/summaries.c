/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/summaries.h"

#include "cli/env/message.h"
#include "shared/user/diagnose/phases.h"
#include "shared/user/diagnose/stalls.h"
#include "shared/user/run/summary.h"
#include "shared/user/run/work.h"

/* A run that seems to go on depends on the time, and a foreign record on the reader's zone. */
static bool is_final(const struct capture *capture, const struct runs *runs)
{
    bool is_fit = true;
    for (size_t i = 0; i < capture->count; i++)
        is_fit &= capture->snapshots[i].kind != SNAPSHOT_FOREIGN;
    for (size_t i = 0; i < runs->count; i++)
        is_fit &= runs->items[i].phase == PHASE_ENDED;
    return is_fit;
}

void summaries_append(struct buffer *out, const struct capture *capture, const struct runs *runs)
{
    if (!is_final(capture, runs))
        return;
    struct encoder encoder = {.out = *out};
    for (size_t i = 0; i < runs->count; i++) {
        struct run *run = &runs->items[i];
        run->work_key = known_int(work_key_of(run));
        struct study study;
        const struct run *studied = run_study(&study, run);
        run->has_hung = known_int(run_has_hung(studied));
        run->spun_share = known_real(run_spun_share(studied));
        summary_write(&encoder, run);
    }
    compact_seal(&encoder, out->length, summary_layout());
    if (encoder.failed)
        must(NULL);
    *out = encoder.out;
}

bool summaries_read(struct runs *runs, struct arena *arena, const char *bytes, size_t length)
{
    struct decoder decoder;
    if (!compact_open(&decoder, bytes, length, summary_layout(), arena) ||
        decoder.at == decoder.end)
        return false;
    size_t count = runs->count;
    while (decoder.at < decoder.end)
        if (count == runs->capacity || !summary_read(&decoder, &runs->items[count++]))
            return false;
    runs->count = count;
    return true;
}
