/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which jobs the site's pilot leaves out, as the plugin's hooks decide it. */
#ifndef SRECEIPT_CLI_ENV_PILOT_H
#define SRECEIPT_CLI_ENV_PILOT_H

#include "shared/core/util/maybe.h"

/* Under PrologFlags=RunInJob Slurm calls no prolog hook, and only that is told a job's partition.
 */
bool pilot_knows_no_partition(void);

/* An unknown user is not said to be left out. */
bool pilot_leaves_out_user(maybe_int uid);
bool pilot_leaves_out(maybe_int uid, const char *partition);

/* The same for a caller who has the name, and must not wait for a look-up. */
bool pilot_leaves_out_named(int64_t uid, const char *name, const char *partition);

/* "a pilot limits sreceipt to ...", or NULL if there is none. */
const char *pilot_in_words(void);

#endif
