/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the user's terminal and locale can show. */
#ifndef SRECEIPT_CLI_ENV_TERMINAL_H
#define SRECEIPT_CLI_ENV_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>

#include "shared/user/text/human.h"

/* True if stdout is a terminal, TERM is not "dumb", and NO_COLOR is unset or empty. */
bool terminal_colour(void);

/* The width of the terminal on stdout; 0 if there is none, or it does not say. */
size_t terminal_columns(void);

/* Whether the environment names a UTF-8 locale: enough to choose the characters of a bar. Loads
 * nothing. */
bool terminal_utf8(void);

/* Mail and pages are in UTF-8, whatever locale cron or Slurm gives. Call this before any text is
 * shown. */
void terminal_choose_utf8(void);

/* The charset in which to give `text` to human_put or human_text. Loading the locale takes longer
 * than reading a capture, so only text that is not ASCII makes it happen. NULL is allowed. */
enum charset terminal_charset_for(const char *text);

#endif
