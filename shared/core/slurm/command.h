/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's Command. Before Slurm 23.02 it has the script's arguments after its path. */
#ifndef SRECEIPT_SHARED_CORE_SLURM_COMMAND_H
#define SRECEIPT_SHARED_CORE_SLURM_COMMAND_H

#include <stddef.h>

/* How much of `command` is the path. A path may hold spaces, so it ends at the first space before
 * which it has the job's name or a script's extension. If an option or another path begins before
 * any such, it ends at the first space of all. `job_name` may be NULL. */
size_t command_path_length(const char *command, const char *job_name);

/* The same for what is stored, which must have no argument. A space counts as a part of the path
 * only in `work_dir`, or if the job is named after the script. Either may be NULL. */
size_t command_length_to_keep(const char *command, const char *job_name, const char *work_dir);

#endif
