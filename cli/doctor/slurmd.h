/* Whether slurmd has loaded the plugin: by its memory map on a node, and by its age from afar. */
#ifndef SRECEIPT_CLI_DOCTOR_SLURMD_H
#define SRECEIPT_CLI_DOCTOR_SLURMD_H

#include <stdbool.h>

void check_slurmd(void);

/* False too where the caller may not examine it. */
bool slurmd_runs_here(void);

#endif
