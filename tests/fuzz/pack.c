/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A pack without its index. A header gets the right checksum, unless its last byte is set. */
#include "tests/fuzz/files.h"

#define CHECKSUM_AT 148
#define MAGIC_AT 257

static void mend_checksum(char *header)
{
    unsigned sum = 0;
    memset(header + CHECKSUM_AT, ' ', 8);
    for (size_t i = 0; i < TAR_BLOCK; i++)
        sum += (unsigned char)header[i];
    snprintf(header + CHECKSUM_AT, 8, "%07o", sum);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes = copy_of(data, size);
    for (size_t at = 0; at + TAR_BLOCK <= size; at += TAR_BLOCK)
        if (memcmp(bytes + at + MAGIC_AT, "ustar", 5) == 0 && !bytes[at + TAR_BLOCK - 1])
            mend_checksum(bytes + at);
    put_file("./input.tar", bytes, size);
    free(bytes);
    report_on_pack("./input.tar");
    return 0;
}
