/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A mail as the site's sendmail takes it, and whom it goes to. Users choose the recipients with
 * --mail-user, which Slurm does not check. */
#ifndef SRECEIPT_CLI_MAIL_SENDMAIL_H
#define SRECEIPT_CLI_MAIL_SENDMAIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "shared/core/util/child.h"

#define RECIPIENTS_MAX 32
#define ADDRESS_MAX_BYTES 254

/* Plain addresses and user names: none is an option, a file, a command or more than a word. */
struct recipients {
    char addresses[RECIPIENTS_MAX][ADDRESS_MAX_BYTES + 1];
    size_t count;
};

/* Adds those of a list such as "a@b.org, c" or "A B <a@b.org>". Whatever else it holds is left out,
 * and named on stderr; false then. */
bool recipients_add(struct recipients *recipients, const char *list);
/* The same for a text that must be one address. */
bool recipients_add_one(struct recipients *recipients, const char *text);

#define SENDMAIL_SECONDS 25

/* `message` is what mime_write wrote. Only `to` decides who gets it: its headers are not read for
 * that. A failure is explained on stderr. */
enum child_end sendmail_send(const struct recipients *to, const char *message);

/* For root_grant: runs sendmail, if every word is a plain address. */
void sendmail_become(char *const addresses[]);

/* Writes headers, and a body in 7-bit lines of bounded length. Lines end in a newline alone, as
 * sendmail expects. `subject` may hold any bytes of a user's: they stay in this one header. `text`
 * is in UTF-8, and `html` is NULL if there is only the text. The caller checks ferror. */
void mime_write(FILE *out, const struct recipients *to, const char *subject, const char *text,
                const char *html);

#endif
