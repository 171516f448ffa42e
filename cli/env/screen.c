/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/env/screen.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "shared/core/util/base.h"
#include "shared/core/util/clock.h"
#include "shared/core/util/files.h"

/* Lines that are too long are cut, not wrapped, but only while a frame is drawn. */
#define ENTER "\033[?1049h"
#define LEAVE "\033[m\033[?7h\033[?1049l"
#define BEGIN_FRAME "\033[?7l\033[H"
#define END_FRAME "\033[J\033[?7h"
#define CLEAR_LINE "\033[2K"

static const int caught[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                             SIGXCPU, SIGPIPE, SIGABRT, SIGTSTP, SIGCONT, SIGWINCH};
static volatile sig_atomic_t is_entered, is_damaged;
static pid_t owner; /* children inherit the handler */

static void leave(void)
{
    if (is_entered && getpid() == owner)
        file_write(STDOUT_FILENO, LEAVE, strlen(LEAVE));
    is_entered = false;
}

/* Then the signal does what it would have done. */
static void on_signal(int number)
{
    is_damaged = true;
    if (number == SIGWINCH || number == SIGCONT)
        return;
    int saved_errno = errno;
    struct sigaction own;
    sigset_t only;
    leave();
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &own);
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    kill(getpid(), number);
    sigaction(number, &own, NULL);
    errno = saved_errno;
}

static sigset_t block_caught(void)
{
    sigset_t all, before;
    sigemptyset(&all);
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaddset(&all, caught[i]);
    sigprocmask(SIG_BLOCK, &all, &before);
    return before;
}

bool screen_open(void)
{
    const char *kind = getenv("TERM");
    if (!kind || text_is(kind, "dumb") || tcgetpgrp(STDOUT_FILENO) < 0)
        return false;
    owner = getpid();
    atexit(leave);
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        struct sigaction before;
        if (sigaction(caught[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(caught[i],
                      &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    }
    return true;
}

void screen_close(void)
{
    leave();
}

/* In the background, the terminal is the shell's. */
void screen_draw(const char *text)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    sigset_t before = block_caught();
    if (tcgetpgrp(STDOUT_FILENO) == getpgrp()) {
        fputs(is_entered ? BEGIN_FRAME : ENTER BEGIN_FRAME, stdout);
        is_entered = true;
        for (int row = 0; *text && (!size.ws_row || row < size.ws_row); row++) {
            int length = (int)strcspn(text, "\n");
            printf("%s" CLEAR_LINE "%.*s", row ? "\n" : "", length, text);
            text += length + (text[length] == '\n');
        }
        fputs(END_FRAME, stdout);
        fflush(stdout);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}

bool screen_await_damage(int64_t deadline)
{
    sigset_t before = block_caught();
    while (!is_damaged && ms_until(deadline) > 0) {
        int left_ms = ms_until(deadline);
        ppoll(NULL, 0, &(struct timespec){left_ms / 1000, left_ms % 1000 * 1000000L}, &before);
    }
    bool was_damaged = is_damaged;
    is_damaged = false;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return was_damaged;
}
