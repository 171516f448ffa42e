/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A file of a history, with its seal made right. What is read must be read again once written. */
#include "shared/user/history/history.h"

#include "tests/fuzz/files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct work_history history = {0}, again = {0};
    struct encoder encoder = {0};
    char *bytes = copy_of(data, size);
    reseal(bytes, size, compact_layout(history_entry_members));
    if (history_decode(&history, bytes, size) && history_trim(&history)) {
        history_encode(&encoder, &history);
        require(history_decode(&again, encoder.out.bytes, encoder.out.length) &&
                again.count == history.count);
    }
    history_free(&history);
    history_free(&again);
    free(encoder.out.bytes);
    free(bytes);
    return 0;
}
