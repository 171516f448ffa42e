/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The index of a sound pack, with its checksums and seals made right. */
#include "shared/core/util/checksum.h"
#include "shared/user/run/summary.h"
#include "shared/user/store/pack.h"
#include "tests/fuzz/files.h"

static void mend_checksums(char *bytes, size_t size)
{
    struct pack_index_header *header = (void *)bytes;
    const struct pack_entry *entries = (void *)(header + 1);
    if (size < sizeof *header || header->entry_count > (size - sizeof *header) / sizeof *entries)
        return;
    size_t table_bytes = header->entry_count * sizeof *entries;
    header->index_size = size;
    header->table_checksum = checksum(0, entries, table_bytes);
    for (size_t i = 0; i < header->entry_count; i++) {
        size_t start = sizeof *header + table_bytes + entries[i].summary_offset;
        if (start + entries[i].summary_length <= size)
            reseal(bytes + start, entries[i].summary_length, summary_layout());
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes = copy_of(data, size);
    mend_checksums(bytes, size);
    put_file("./sound.index", bytes, size);
    free(bytes);
    report_on_pack("./sound.tar");
    return 0;
}
