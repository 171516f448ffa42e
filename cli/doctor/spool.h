/* What waits in this host's spool, and what it has lost. */
#ifndef SRECEIPT_CLI_DOCTOR_SPOOL_H
#define SRECEIPT_CLI_DOCTOR_SPOOL_H

void check_spool(void);

#endif
