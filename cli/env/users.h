/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SRECEIPT_CLI_ENV_USERS_H
#define SRECEIPT_CLI_ENV_USERS_H

#include <sys/types.h>

#include "shared/core/util/maybe.h"

/* NULL if the system does not know the user. Each is looked up once. Not thread-safe. */
const char *user_name(uid_t uid);
/* The same, or else the number. */
const char *user_label(uid_t uid);

/* A name or a number. */
maybe_int user_id(const char *name);

#endif
