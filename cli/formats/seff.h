#ifndef SRECEIPT_CLI_FORMATS_SEFF_H
#define SRECEIPT_CLI_FORMATS_SEFF_H

#include "shared/run/run.h"

/* Prints a run with the labels and units of Slurm's seff, for scripts that read those. */
void seff_print(const struct run *run);

#endif
