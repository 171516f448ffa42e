/* Handing a mail to the site's sendmail. */
#ifndef SRECEIPT_CLI_MAIL_SENDMAIL_H
#define SRECEIPT_CLI_MAIL_SENDMAIL_H

#include "cli/env/bounded.h"
#include "cli/mail/recipients.h"

#define SENDMAIL_SECONDS 25

/* Mail is in UTF-8, whatever locale cron or Slurm gives. Call this before any text is shown. */
void sendmail_choose_locale(void);

/* `message` is what mime_write wrote. Only `to` decides who gets it: its headers are not read for
 * that. A failure is explained on stderr. */
enum bounded_end sendmail_send(const struct recipients *to, const char *message);

#endif
