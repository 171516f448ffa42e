/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a command that root starts gives up root before it reads what a user can write. The process
 * splits in two. The reader carries on as nobody, and its parent stays root only to do for it what
 * root_service.h lists. docs/architecture.md has the rights of each. For a caller who is not root,
 * all of this changes nothing. */
#ifndef SRECEIPT_CLI_ENV_RIGHTS_H
#define SRECEIPT_CLI_ENV_RIGHTS_H

#include <sys/types.h>

#include "cli/env/root_service.h"

/* Set it before root is given up. */
extern struct root_grant root_grant;

/* Returns only in the reader; root ends as the reader does. Every way into the store, a named file
 * or sacct calls it first, before any thread starts. Later calls do nothing. */
void root_give_up(void);

/* Who started the command. */
uid_t caller_uid(void);

/* In a child that keeps its descriptors: ends as `become` does, which runs a program with this
 * process's standard streams. In a reader, root runs the grant's function in its place. */
_Noreturn void caller_exec(void (*become)(char *const words[]), const char *const words[]);

/* A private file with no name, in temp_folder(). -1 with errno set on a failure. */
int caller_temp_file(void);

#endif
