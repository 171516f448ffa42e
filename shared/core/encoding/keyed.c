/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/encoding/keyed.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define KEY_MAX_BYTES 256
#define MESSAGE_START "message"
#define MESSAGE_END "end"

/* The path to a member, such as "ended.rows.0." while a row is written. */
struct path {
    char text[KEY_MAX_BYTES];
    size_t length;
};

static void add_string(struct encoder *encoder, const char *string)
{
    encoder_add(encoder, string, strlen(string) + 1);
}

static void push(struct path *path, const char *part)
{
    size_t length = strnlen(part, sizeof path->text - path->length - 1);
    memcpy(path->text + path->length, part, length);
    path->length += length;
    if (length)
        path->text[path->length++] = '.';
}

static struct short_text decimal(int64_t number)
{
    struct short_text digits;
    snprintf(digits.text, sizeof digits.text, "%" PRId64, number);
    return digits;
}

static void write_member(struct encoder *encoder, const struct path *path, const char *value)
{
    encoder_add(encoder, path->text, path->length - 1);
    encoder_add(encoder, "=", 1);
    add_string(encoder, value);
}

static void write_struct(struct encoder *encoder, struct path *path, struct members members,
                         const char *object);

/* `element` is empty unless the member is an array. */
static void write_value(struct encoder *encoder, struct path *path, const struct member *member,
                        const char *element, const char *value)
{
    size_t outer_length = path->length;
    push(path, member->key);
    push(path, element);
    if (member->kind == MEMBER_KIND_MAYBE || member->kind == MEMBER_KIND_INT)
        write_member(encoder, path, decimal(member_number(member, value)).text);
    else if (member->kind == MEMBER_KIND_TEXT || member->kind == MEMBER_KIND_CHARS)
        write_member(encoder, path, member_text(member, value));
    else if (member->kind == MEMBER_KIND_STRUCT)
        write_struct(encoder, path, member->members, value);
    else
        encoder->failed = true;
    path->length = outer_length;
}

static void write_array(struct encoder *encoder, struct path *path, const struct member *member,
                        const char *object)
{
    size_t count =
        member->is_counted ? *(const size_t *)(object + member->count_offset) : member->length;
    for (size_t i = 0; i < count; i++) {
        const char *value = object + member->offset + i * member->size;
        if (member_is_blank(member, value))
            continue;
        if (member->name_of)
            write_value(encoder, path, member, member->name_of(i), value);
        else
            write_value(encoder, path, member, decimal((int64_t)i).text, value);
    }
}

static void write_struct(struct encoder *encoder, struct path *path, struct members members,
                         const char *object)
{
    for (const struct member *member = members.rows; member < members.rows + members.count;
         member++) {
        if (member->length)
            write_array(encoder, path, member, object);
        else if (!member_is_blank(member, object + member->offset))
            write_value(encoder, path, member, "", object + member->offset);
    }
}

void keyed_write(struct encoder *encoder, const char *name, struct members members,
                 const void *object)
{
    struct path path = {0};
    if (name)
        add_string(encoder, name);
    write_struct(encoder, &path, members, object);
}

void keyed_write_message(struct encoder *encoder, struct members members, const void *object)
{
    keyed_write(encoder, MESSAGE_START, members, object);
    add_string(encoder, MESSAGE_END);
}

static const char *next_string(const char *string)
{
    return string + strlen(string) + 1;
}

bool keyed_take_section(struct keyed_section *section, const char **at, const char *end)
{
    if (*at >= end || end[-1] != '\0')
        return false;
    section->name = *at;
    section->first = next_string(*at);
    section->end = section->first;
    while (section->end < end && strchr(section->end, '='))
        section->end = next_string(section->end);
    *at = section->end;
    return true;
}

/* Moves *path past `part` if that is the whole of its next part. */
static bool take_part(const char **path, const char *part)
{
    const char *rest = after_prefix(*path, part);
    if (!rest || (*rest != '.' && *rest != '='))
        return false;
    *path = rest + (*rest == '.');
    return true;
}

/* The array's length if it has no such element. */
static size_t take_index(const char **path, const struct member *member)
{
    if (member->name_of) {
        size_t index = 0;
        while (index < member->length && !take_part(path, member->name_of(index)))
            index++;
        return index;
    }
    maybe_int number = units_take_count(path);
    *path += **path == '.';
    return number.known ? (size_t)min(number.value, (int64_t)member->length) : member->length;
}

static void read_value(const struct member *member, char *value, const char *text)
{
    if (member->kind == MEMBER_KIND_TEXT || member->kind == MEMBER_KIND_CHARS) {
        member_set_text(member, value, text, strlen(text));
    } else if (member->kind == MEMBER_KIND_MAYBE || member->kind == MEMBER_KIND_INT) {
        /* Where no limit is stated, a number may be negative, or a mask of 64 bits. */
        int64_t number = strtoll(text, NULL, 10);
        if (member->limit == UNITS_MAX || (uint64_t)number <= member->limit)
            member_set_number(member, value, number);
    }
}

static void read_member(const char *path, struct members members, char *object)
{
    const struct member *member = members.rows, *end = members.rows + members.count;
    while (member < end && !take_part(&path, member->key))
        member++;
    if (member == end)
        return;
    char *value = object + member->offset;
    if (member->length) {
        size_t index = take_index(&path, member);
        if (index == member->length)
            return;
        value += index * member->size;
        if (member->is_counted)
            *(size_t *)(object + member->count_offset) = index + 1;
    }
    if (member->kind == MEMBER_KIND_STRUCT)
        read_member(path, member->members, value);
    else if (*path == '=')
        read_value(member, value, path + 1);
}

void keyed_read(const struct keyed_section *section, struct members members, void *object)
{
    for (const char *at = section->first; at < section->end; at = next_string(at))
        read_member(at, members, object);
}

bool keyed_read_message(const char *bytes, size_t length, struct members members, void *object)
{
    const char *end = bytes + length;
    struct keyed_section message, mark;
    if (!keyed_take_section(&message, &bytes, end) || !text_is(message.name, MESSAGE_START) ||
        !keyed_take_section(&mark, &bytes, end) || !text_is(mark.name, MESSAGE_END))
        return false;
    keyed_read(&message, members, object);
    return true;
}
