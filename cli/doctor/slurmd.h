/* Whether slurmd has loaded the plugin: by its memory map on a node, and by its age from afar. */
#ifndef SRECEIPT_CLI_DOCTOR_SLURMD_H
#define SRECEIPT_CLI_DOCTOR_SLURMD_H

void check_slurmd(void);

#endif
