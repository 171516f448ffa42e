/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/env/subprocess.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "shared/core/util/child.h"

#define MAX_OUTPUT_BYTES ((size_t)256 * MIB)

static bool become_program(const void *argument)
{
    char *const *arguments = argument;
    /* Slurm's commands fold their help to this width. */
    setenv("COLUMNS", "2000", 1);
    execvp(arguments[0], arguments);
    _exit(CHILD_NOT_RUN);
}

int subprocess_run(char **output, const char *const arguments[], unsigned seconds)
{
    static struct arena lasting;
    struct child child;
    child_start(&child,
                &(struct child_work){become_program, arguments, .errors = CHILD_ERRORS_IN_OUTPUT,
                                     .max_output_bytes = MAX_OUTPUT_BYTES});
    child_wait(&child, now_ms() + seconds * MS_PER_SEC);
    *output = must(arena_printf(&lasting, "%s", child.output.length ? child.output.bytes : ""));
    int status = child.exit_status != CHILD_NOT_RUN ? child.exit_status : -1;
    child_discard(&child);
    return status;
}
