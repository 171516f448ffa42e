/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/util/checksum.h"

#include <string.h>

#define ODD_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

static uint64_t mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * ODD_MULTIPLIER;
    return sum ^ sum >> 32;
}

uint64_t checksum(uint64_t seed, const void *bytes, size_t length)
{
    const char *at = bytes;
    uint64_t sum = mix(seed + 1, length), word = 0;
    for (; length >= sizeof word; at += sizeof word, length -= sizeof word) {
        memcpy(&word, at, sizeof word);
        sum = mix(sum, word);
    }
    word = 0;
    if (length)
        memcpy(&word, at, length);
    return mix(sum, word);
}
