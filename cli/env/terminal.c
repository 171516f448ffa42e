/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/env/terminal.h"

#include <langinfo.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "shared/core/util/base.h"

static enum charset loaded_charset;

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool terminal_colour(void)
{
    return !variable("NO_COLOR") && !text_is(variable("TERM"), "dumb") && isatty(STDOUT_FILENO);
}

size_t terminal_columns(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0)
        return 0;
    return (size_t)int_or(units_parse_count(variable("COLUMNS")), size.ws_col);
}

bool terminal_utf8(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (variable(names[i]))
            return strcasestr(variable(names[i]), "UTF-8") ||
                   strcasestr(variable(names[i]), "utf8");
    return false;
}

void terminal_choose_utf8(void)
{
    setenv("LC_ALL", "C.UTF-8", 1);
}

static void load_locale(void)
{
    if (setlocale(LC_CTYPE, "") && text_is(nl_langinfo(CODESET), "UTF-8"))
        loaded_charset = CHARSET_UTF8;
}

enum charset terminal_charset_for(const char *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    while (text && *text && (unsigned char)*text < 0x80)
        text++;
    if (!text || !*text)
        return CHARSET_ASCII;
    pthread_once(&once, load_locale);
    return loaded_charset;
}
