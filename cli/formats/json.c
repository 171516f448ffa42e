/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/formats/json.h"

#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/env/text_stream.h"
#include "shared/user/text/human.h"

static void write_value(const char *before, json_t *value, size_t flags)
{
    char *text = must(json_dumps(must(value), flags | JSON_COMPACT | JSON_ENSURE_ASCII |
                                                  JSON_REAL_PRECISION(13)));
    fputs(before, stdout);
    fputs(text, stdout);
    free(text);
    json_decref(value);
}

void json_write_members(const char *before, json_t *object)
{
    write_value(before, object, JSON_EMBED);
}

const char *json_output_separator(size_t count)
{
    return count ? ",\n" : "[\n";
}

void json_output_add(size_t count, json_t *element)
{
    write_value(json_output_separator(count), element, 0);
}

void json_output_end(size_t count)
{
    puts(count ? "\n]" : "[]");
}

json_t *json_of_int(maybe_int number)
{
    return number.known ? json_integer(number.value) : json_null();
}

json_t *json_of_real(maybe_real number)
{
    return number.known ? json_real(number.value) : json_null();
}

json_t *json_of_text(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    if (value)
        return value;
    struct text_stream escaped;
    human_put(text_stream_open(&escaped), text, CHARSET_ASCII);
    text_stream_close(&escaped);
    value = json_string(escaped.text);
    text_stream_free(&escaped);
    return value;
}

void json_put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new_nocheck(object, key, value) < 0)
        must(NULL);
}

void json_push(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) < 0)
        must(NULL);
}
