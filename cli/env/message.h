/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Messages on stderr, as "sreceipt: TEXT". Whatever they hold of users' bytes is made inert. */
#ifndef SRECEIPT_CLI_ENV_MESSAGE_H
#define SRECEIPT_CLI_ENV_MESSAGE_H

#include "shared/core/util/error.h"
#include "shared/core/util/files.h"

/* One line; the newline is added. Returns false, so that it can end a failing function. */
bool print_error(const char *format, ...) PRINTF_LIKE(1, 2);
/* An indented line that goes with the last message, such as what to try. */
void print_hint(const char *format, ...) PRINTF_LIKE(1, 2);

/* While they are muted, messages are dropped. */
void messages_mute(bool muted);

/* Makes each warning a message. Threads may use it at once. */
extern const struct warnings warnings_on_stderr;

/* Returns `memory`. For NULL, says that memory ran out and exits with EXIT_UNREADABLE. */
void *must(void *memory);
/* As buffer_append, and exits in the same way. */
void must_append(struct buffer *buffer, const void *bytes, size_t length);

/* How `sreceipt` exits. Scripts depend on these numbers. */
enum exit_status {
    EXIT_OK = 0,
    EXIT_UNREADABLE = 1, /* something asked for could not be read, or done */
    EXIT_USAGE = 2,
};

#endif
