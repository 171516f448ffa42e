/* Whether the store can be written, and keeps users apart. */
#ifndef SRECEIPT_CLI_DOCTOR_STORE_H
#define SRECEIPT_CLI_DOCTOR_STORE_H

void check_store(void);

#endif
