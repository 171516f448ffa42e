/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Drawing on a terminal's second screen. The first comes back however the process is ended or
 * stopped, but for SIGKILL. Neither the cursor nor the terminal's modes are changed. */
#ifndef SRECEIPT_CLI_ENV_SCREEN_H
#define SRECEIPT_CLI_ENV_SCREEN_H

#include <stdbool.h>
#include <stdint.h>

/* False, and nothing is done, unless stdout is this process's terminal and can be drawn on. */
bool screen_open(void);
void screen_close(void);

/* Replaces what is shown with as much of `text` as fits. */
void screen_draw(const char *text);

/* True if the screen has to be drawn anew before `deadline`, as when its size has changed. */
bool screen_await_damage(int64_t deadline);

#endif
