/* From a command's operands to runs. Whatever cannot be read is explained on stderr. */
#ifndef SRECEIPT_CLI_INPUT_H
#define SRECEIPT_CLI_INPUT_H

#include "cli/command.h"
#include "shared/run.h"

/* Appends the runs that `operand` names, in `arena`; a job's runs come oldest first, whoever owns
 * them. It is a job (123, 123_4, 123+1), a job's log (slurm-123.out), a file of captures or of
 * scontrol's output, a folder of such files or logs, or "-" for stdin. The id of an array or
 * heterogeneous job names all its tasks or components. Returns false if anything could not be
 * read; what was whole is appended even then. */
bool input_read(struct runs *runs, struct arena *arena, const struct invocation *invocation,
                const char *operand);

/* Appends the newest `limit` runs in the store that have the owner and name of `like` and ran
 * since `since`, oldest first; `like` is among them if it is stored. Returns as input_read. */
bool input_read_namesakes(struct runs *runs, struct arena *arena,
                          const struct invocation *invocation, const struct run *like, time_t since,
                          size_t limit);

#endif
