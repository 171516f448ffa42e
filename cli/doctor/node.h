/* What this node can measure. */
#ifndef SRECEIPT_CLI_DOCTOR_NODE_H
#define SRECEIPT_CLI_DOCTOR_NODE_H

void check_sources(void);
void check_gpus(void);

#endif
