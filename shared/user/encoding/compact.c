/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A struct is written as its members, each as its place in the table and its value, and then a 0.
 * Numbers take a byte for each 7 bits, low bits first. Text and lists start with their length. */
#include "shared/user/encoding/compact.h"

#include "shared/core/util/checksum.h"

#define MORE_BYTES 0x80U
#define MAX_DOUBLE 1e24
/* An item takes hundreds of bytes in memory. A real one takes tens here, and a forged one only 1.
 */
#define ROOM_PER_BYTE 32
#define MAX_ROOM (32 * MIB)

typedef uint32_t seal;

_Static_assert(offsetof(maybe_real, value) == 0, "a maybe_real starts with its double");

uint64_t compact_layout(struct members members)
{
    uint64_t sum = 0;
    for (const struct member *member = members.rows; member < members.rows + members.count;
         member++) {
        const uint64_t shape[] = {member->kind, member->limit,
                                  member->members.count ? compact_layout(member->members) : 0};
        sum = checksum(checksum(sum, shape, sizeof shape), member->key, strlen(member->key));
    }
    return sum;
}

/* The most bytes that a member's place and a number take. */
#define MAX_HEAD_BYTES 11

static unsigned char *put_number(unsigned char *at, uint64_t number)
{
    for (; number >= MORE_BYTES; number >>= 7)
        *at++ = (unsigned char)(number | MORE_BYTES);
    *at++ = (unsigned char)number;
    return at;
}

static void put_member(struct encoder *encoder, const struct member *member, const char *object)
{
    const void *value = object + member->offset;
    unsigned char bytes[MAX_HEAD_BYTES];
    if (member->length || member->kind == MEMBER_KIND_STRUCT) {
        encoder->failed = true;
    } else if (member->kind == MEMBER_KIND_LIST) {
        size_t count = *(const size_t *)(object + member->count_offset);
        encoder_add(encoder, bytes, (size_t)(put_number(bytes, count) - bytes));
        for (size_t i = 0; i < count; i++)
            compact_write(encoder, member->members, *(const char *const *)value + i * member->size);
    } else if (member->kind == MEMBER_KIND_TEXT || member->kind == MEMBER_KIND_CHARS) {
        const char *text = member_text(member, value);
        size_t length = strlen(text);
        encoder_add(encoder, bytes, (size_t)(put_number(bytes, length) - bytes));
        encoder_add(encoder, text, length + 1);
    } else {
        encoder_add(encoder, value, sizeof(double));
    }
}

/* Most members are numbers, which are gathered and added together. */
void compact_write(struct encoder *encoder, struct members members, const void *object)
{
    unsigned char gathered[COMPACT_MAX_MEMBERS * MAX_HEAD_BYTES + 1], *at = gathered;
    encoder->failed |= members.count > COMPACT_MAX_MEMBERS;
    for (size_t i = 0; i < members.count && i < COMPACT_MAX_MEMBERS; i++) {
        const struct member *member = &members.rows[i];
        const void *value = (const char *)object + member->offset;
        if (member_is_blank(member, value))
            continue;
        *at++ = (unsigned char)(i + 1);
        if (!member->length &&
            (member->kind == MEMBER_KIND_MAYBE || member->kind == MEMBER_KIND_INT)) {
            at = put_number(at, (uint64_t)member_number(member, value));
            continue;
        }
        encoder_add(encoder, gathered, (size_t)(at - gathered));
        at = gathered;
        put_member(encoder, member, object);
    }
    *at++ = 0;
    encoder_add(encoder, gathered, (size_t)(at - gathered));
}

void compact_seal(struct encoder *encoder, size_t start, uint64_t layout)
{
    size_t length = encoder->out.length - start;
    seal sum = (seal)checksum(layout, length ? encoder->out.bytes + start : "", length);
    encoder_add(encoder, &sum, sizeof sum);
}

bool compact_open(struct decoder *decoder, const char *bytes, size_t length, uint64_t layout,
                  struct arena *arena)
{
    seal stated = 0;
    if (length < sizeof stated)
        return false;
    length -= sizeof stated;
    memcpy(&stated, bytes + length, sizeof stated);
    size_t room = (size_t)min((int64_t)length * ROOM_PER_BYTE, MAX_ROOM);
    *decoder = (struct decoder){bytes, bytes + length, arena, room, false};
    return stated == (seal)checksum(layout, bytes, length);
}

/* Kept apart from the decoder, so that the compiler can hold it in registers. */
struct cursor {
    const char *at;
    const char *end;
};

static inline bool take_number(struct cursor *cursor, uint64_t *number)
{
    if (cursor->at == cursor->end)
        return false;
    unsigned char byte = (unsigned char)*cursor->at++;
    *number = byte & ~MORE_BYTES;
    for (unsigned shift = 7; byte >= MORE_BYTES; shift += 7) {
        if (shift >= 64 || cursor->at == cursor->end)
            return false;
        byte = (unsigned char)*cursor->at++;
        *number |= (uint64_t)(byte & ~MORE_BYTES) << shift;
    }
    return true;
}

static inline bool take_double(struct cursor *cursor, double *number, bool trusted)
{
    if ((size_t)(cursor->end - cursor->at) < sizeof *number)
        return false;
    memcpy(number, cursor->at, sizeof *number);
    cursor->at += sizeof *number;
    return (*number >= 0 && *number <= MAX_DOUBLE) || trusted;
}

static bool take_items(struct decoder *decoder, const struct member *member, char *object,
                       uint64_t count)
{
    if (!decoder->trusted) {
        if (count > member->limit || count * member->size > decoder->room)
            return false;
        decoder->room -= (size_t)count * member->size;
    }
    char *items = count ? arena_alloc(decoder->arena, (size_t)count, member->size) : NULL;
    *(char **)(object + member->offset) = items;
    *(size_t *)(object + member->count_offset) = (size_t)count;
    for (size_t i = 0; i < count; i++)
        if (!items || !compact_read(decoder, member->members, items + i * member->size))
            return false;
    return true;
}

static inline bool take_member(struct cursor *cursor, struct decoder *decoder,
                               const struct member *member, char *object)
{
    void *value = object + member->offset;
    uint64_t number = 0;
    /* Most members are these. */
    if (member->kind == MEMBER_KIND_MAYBE) {
        bool taken = take_number(cursor, &number);
        *(maybe_int *)value = known_int((int64_t)number);
        return taken && (number <= member->limit || decoder->trusted);
    }
    if (member->kind == MEMBER_KIND_REAL)
        ((maybe_real *)value)->known = true;
    if (member->kind == MEMBER_KIND_REAL || member->kind == MEMBER_KIND_DOUBLE)
        return take_double(cursor, value, decoder->trusted);
    if (!take_number(cursor, &number))
        return false;
    if (member->kind == MEMBER_KIND_INT) {
        member_set_number(member, value, (int64_t)number);
        return number <= member->limit || decoder->trusted;
    }
    if (member->kind == MEMBER_KIND_LIST) {
        decoder->at = cursor->at;
        bool taken = take_items(decoder, member, object, number);
        cursor->at = decoder->at;
        return taken;
    }
    const char *text = cursor->at;
    if (number >= (uint64_t)(cursor->end - text) || text[number])
        return false;
    cursor->at += number + 1;
    return member_set_text(member, value, text, (size_t)number);
}

bool compact_read(struct decoder *decoder, struct members members, void *object)
{
    struct cursor cursor = {decoder->at, decoder->end};
    while (cursor.at < cursor.end) {
        size_t place = (unsigned char)*cursor.at++;
        if (!place) {
            decoder->at = cursor.at;
            return true;
        }
        if (place > members.count ||
            !take_member(&cursor, decoder, &members.rows[place - 1], object))
            return false;
    }
    return false;
}
