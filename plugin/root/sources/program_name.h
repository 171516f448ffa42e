/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What to call a process: the base name of what it runs, and its script or subcommand. */
#ifndef SRECEIPT_PLUGIN_ROOT_SOURCES_PROGRAM_NAME_H
#define SRECEIPT_PLUGIN_ROOT_SOURCES_PROGRAM_NAME_H

#include "plugin/root/sources/interpreter.h"
#include "plugin/root/sources/process.h"
#include "shared/core/capture/usage.h"

struct program_name {
    pid_t pid;
    const struct interpreter *interpreter; /* NULL if it is none */
    const struct toolkit *toolkit;         /* likewise */
    bool is_cut;                           /* by the kernel, and its file has another name */
    uint32_t arguments; /* a checksum of its command line, if that was read; else 0 */
    bool has_script;
    char text[PROGRAM_NAME_SIZE];
};

/* From a base name alone, such as the kernel's 15 bytes. */
struct program_name program_name_from(const char *base_name);

/* Without its script. Cannot block. */
struct program_name program_name_read(pid_t pid, const char short_name[PROCESS_NAME_SIZE]);

static inline bool program_name_is_partial(const struct program_name *name)
{
    return name->interpreter || name->toolkit || name->is_cut;
}

/* Completes those that are partial. Reading a command line takes that process's memory lock and can
 * hang, so a child process does it. False if that gave no full answer within half a second. */
bool program_names_add_scripts(struct program_name names[], size_t count);

#endif
