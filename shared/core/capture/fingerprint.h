/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A fingerprint tells that a text has changed. Staff can read captures, so it is far too short to
 * guess a secret from. Captures keep it, so the way that it is made must not change. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_FINGERPRINT_H
#define SRECEIPT_SHARED_CORE_CAPTURE_FINGERPRINT_H

#include <stddef.h>

#include "shared/core/util/maybe.h"

#define FINGERPRINT_MAX 4095

/* A NULL word counts as an empty one. */
maybe_int fingerprint_of_words(const char *const words[], size_t count);

/* Of a script without its indentation, empty lines and lines that start with "#". So a command has
 * the fingerprint of the script that --wrap makes of it. */
maybe_int fingerprint_of_script(const char *text);
/* The same for the whole of an open file; unknown if it cannot be read. */
maybe_int fingerprint_of_script_file(int fd);

#endif
