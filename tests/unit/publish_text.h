/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Publishing a capture that a test has only as text. */
#ifndef SRECEIPT_TEST_PUBLISH_TEXT_H
#define SRECEIPT_TEST_PUBLISH_TEXT_H

#include <errno.h>

#include "shared/user/history/captures.h"

static inline bool history_publish(const struct user_folder *folder, const char *text,
                                   size_t length, struct error *error)
{
    struct arena parsed = {0};
    struct capture capture = {0};
    errno = EBADMSG;
    bool published = capture_parse(&capture, &parsed, text, length, "capture", NULL) &&
                     history_publish_capture(folder, &capture, text, length);
    if (!published)
        error_set(error, "%s", strerror(errno));
    arena_free(&parsed);
    return published;
}

#endif
