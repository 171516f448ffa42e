/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SRECEIPT_SHARED_CORE_UTIL_CHECKSUM_H
#define SRECEIPT_SHARED_CORE_UTIL_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* Tells damage in a cache. It is no defence against intent, and depends on the byte order. Pass the
 * last result as `seed` to go on over more bytes. */
uint64_t checksum(uint64_t seed, const void *bytes, size_t length);

#endif
