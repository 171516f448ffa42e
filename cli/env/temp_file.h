#ifndef SRECEIPT_CLI_ENV_TEMP_FILE_H
#define SRECEIPT_CLI_ENV_TEMP_FILE_H

#include <stddef.h>

/* Appends to a private file with no name in TMPDIR, or else in /tmp. It is made first if `*fd` is
 * negative. If that cannot be done, says so and exits, as when memory runs out. */
void temp_file_append(int *fd, const char *bytes, size_t length);

#endif
