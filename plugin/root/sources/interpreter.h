/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which word of an interpreter's command line is its script, and of a tool's its subcommand.
 * Arguments can hold secrets, so a word that is in doubt is never taken. */
#ifndef SRECEIPT_PLUGIN_ROOT_SOURCES_INTERPRETER_H
#define SRECEIPT_PLUGIN_ROOT_SOURCES_INTERPRETER_H

#include <stddef.h>

struct interpreter;

/* `name` is a base name, with or without a version: "python3.11". NULL for any other program. */
const struct interpreter *interpreter_named(const char *name);

/* The base name of the script, module or main class. `arguments` are the strings after the
 * program's own name, each ended by a NUL. NULL if there is no script, as with `python -c`. */
const char *interpreter_script(const struct interpreter *interpreter, const char *arguments,
                               const char *end);

/* A tool that people name with its subcommand, as in "samtools sort". */
struct toolkit;

/* `name` is a base name, perhaps of a variant: "gmx_mpi". NULL for any other program. */
const struct toolkit *toolkit_named(const char *name);

/* The first argument that is no option, if it is in the tool's fixed list. Else NULL. */
const char *toolkit_subcommand(const struct toolkit *toolkit, const char *arguments,
                               const char *end);

#endif
