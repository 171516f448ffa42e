/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The form for caches. Its bytes mean something only to a program with the same tables, so they are
 * sealed with a checksum of both the bytes and the tables' layout. A table has at most 255 rows. */
#ifndef SRECEIPT_SHARED_USER_ENCODING_COMPACT_H
#define SRECEIPT_SHARED_USER_ENCODING_COMPACT_H

#include "shared/core/encoding/members.h"

#define COMPACT_MAX_MEMBERS 255

/* Changes with the name, kind, limit or place of any row. */
uint64_t compact_layout(struct members members);

void compact_write(struct encoder *encoder, struct members members, const void *object);

/* Appends the seal of all that was written from `start` on. */
void compact_seal(struct encoder *encoder, size_t start, uint64_t layout);

struct decoder {
    const char *at;
    const char *end;
    struct arena *arena; /* for lists */
    size_t room;         /* the memory that they may still take */
    bool trusted;        /* this process wrote the bytes, so that nothing is held to a limit */
};

/* False if the bytes are damaged, cut short or of another layout. Otherwise the decoder is ready,
 * with room in proportion to their length. */
bool compact_open(struct decoder *decoder, const char *bytes, size_t length, uint64_t layout,
                  struct arena *arena);

/* Fills a zeroed `object` from the next struct. Any bytes are safe to read. False if they make no
 * sense, a number is negative or past its limit, or memory runs out. */
bool compact_read(struct decoder *decoder, struct members members, void *object);

#endif
