/* Telling a capture that is on its way from one that is stuck. */
#ifndef SRECEIPT_CLI_DOCTOR_PATIENCE_H
#define SRECEIPT_CLI_DOCTOR_PATIENCE_H

#include <stdbool.h>
#include <time.h>

/* Sleeps until a capture that was made at `made_at` must have arrived, which is never longer than
 * twice the plugin's deadline. False if that time had passed already. */
bool await_delivery(time_t made_at);

/* That longest sleep. */
int delivery_seconds(void);

#endif
