#ifndef SRECEIPT_CLI_MAIL_DIGEST_WASTE_H
#define SRECEIPT_CLI_MAIL_DIGEST_WASTE_H

#include "cli/mail/digest.h"

/* Tells the user of their three costliest kinds of work, if their waste passes the threshold. A
 * kind is a topic. What counts is the waste that has a remedy, in runs that ended since their last
 * digest, of kinds that they have not been told of. */
void digest_waste(struct digest *digest);

#endif
