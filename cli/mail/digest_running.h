#ifndef SRECEIPT_CLI_MAIL_DIGEST_RUNNING_H
#define SRECEIPT_CLI_MAIL_DIGEST_RUNNING_H

#include "cli/mail/digest.h"

/* Warns of the user's jobs that are hung, or whose GPUs are idle, as of their latest checkpoints.
 * A job is one topic, and so is an array. */
void digest_running(struct digest *digest);

#endif
