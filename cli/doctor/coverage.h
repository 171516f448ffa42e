/* doctor --coverage: the runs in Slurm's accounting, held against the store. */
#ifndef SRECEIPT_CLI_DOCTOR_COVERAGE_H
#define SRECEIPT_CLI_DOCTOR_COVERAGE_H

#include <stdint.h>

void coverage_choose_period(int64_t since);

/* Of the runs that have ended in that period, names the nodes that left no capture. */
void check_coverage(void);

#endif
