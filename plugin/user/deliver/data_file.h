/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Telling a job's data from its log. A receipt at the end of data would spoil it. */
#ifndef SRECEIPT_PLUGIN_USER_DELIVER_DATA_FILE_H
#define SRECEIPT_PLUGIN_USER_DELIVER_DATA_FILE_H

#include "shared/core/util/maybe.h"

/* The name ends in .log or .err. Or it holds one of the ids, and ends in .out, in .oID or in no
 * extension. */
bool is_named_as_log(const char *path, int64_t job_id, maybe_int array_job_id,
                     maybe_int array_task_id);

/* Looks at the first and the last few kilobytes. */
bool data_file_by_content(int fd);

#endif
