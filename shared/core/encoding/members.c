/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/encoding/members.h"

void encoder_add(struct encoder *encoder, const void *bytes, size_t length)
{
    encoder->failed |= !buffer_append(&encoder->out, bytes, length);
}

const char *member_text(const struct member *member, const void *value)
{
    return member->kind == MEMBER_KIND_TEXT ? *(const char *const *)value : value;
}
