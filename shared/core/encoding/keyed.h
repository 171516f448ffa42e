/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The form for saved state and messages, which one release may write and another read.
 *
 * It is a run of strings, each ended by a NUL. One without "=" begins a section, and those after it
 * are its members: "ended.rows.0.cpu_us=1200". A member can be added, moved or dropped at any time,
 * but its name, its unit and the numbers of an enum must stay: give it a new name otherwise. */
#ifndef SRECEIPT_SHARED_CORE_ENCODING_KEYED_H
#define SRECEIPT_SHARED_CORE_ENCODING_KEYED_H

#include "shared/core/encoding/members.h"

/* Appends `object` as a section, or with a NULL name as bare members. Names may repeat. */
void keyed_write(struct encoder *encoder, const char *name, struct members members,
                 const void *object);

struct keyed_section {
    const char *name;
    const char *first;
    const char *end;
};

/* Takes the section at *at, and moves *at past it. False at `end`, or if no NUL is before that. */
bool keyed_take_section(struct keyed_section *section, const char **at, const char *end);

/* Fills a zeroed `object`. Any bytes are safe to read: it skips the keys that `members` lacks, text
 * that does not fit, and a number past the limit that its row states. */
void keyed_read(const struct keyed_section *section, struct members members, void *object);

/* A message on a stream or in a file is one struct, and then a mark which shows that it is whole.
 * Reading is false without the mark. */
void keyed_write_message(struct encoder *encoder, struct members members, const void *object);
bool keyed_read_message(const char *bytes, size_t length, struct members members, void *object);

#endif
