/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/options/command.h"

#include <stdarg.h>

#include "cli/env/message.h"

enum exit_status usage_error(const struct command *command, const char *format, ...)
{
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.text, sizeof error.text, format, arguments);
    va_end(arguments);
    print_error("%s", error.text);
    print_hint("Try: sreceipt %s%s--help", command ? command->name : "", command ? " " : "");
    return EXIT_USAGE;
}
