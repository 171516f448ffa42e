/* Whether captures are arriving in the store. */
#ifndef SRECEIPT_CLI_DOCTOR_ARRIVALS_H
#define SRECEIPT_CLI_DOCTOR_ARRIVALS_H

void check_arrivals(void);

#endif
