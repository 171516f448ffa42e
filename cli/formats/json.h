/* SPDX-License-Identifier: GPL-2.0-or-later */
/* JSON on stdout: one array, written an element at a time. */
#ifndef SRECEIPT_CLI_FORMATS_JSON_H
#define SRECEIPT_CLI_FORMATS_JSON_H

#include <jansson.h>

#include "shared/core/util/maybe.h"

/* Prints `element` on a line of its own, after `count` others, and releases it. */
void json_output_add(size_t count, json_t *element);
/* Ends the array; one that got no element is printed as []. */
void json_output_end(size_t count);

/* For an element that is too large to build at once: what goes before it, and a part of it. That is
 * the members of `object`, without its braces, and releases it. */
const char *json_output_separator(size_t count);
void json_write_members(const char *before, json_t *object);

/* These give null for what is unknown or NULL. */
json_t *json_of_int(maybe_int number);
json_t *json_of_real(maybe_real number);
/* Text that is not UTF-8 is given with \xNN escapes. */
json_t *json_of_text(const char *text);

/* These take over the reference to `value`. */
void json_put(json_t *object, const char *key, json_t *value);
void json_push(json_t *array, json_t *value);

#endif
