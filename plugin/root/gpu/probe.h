/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Samples the node's GPUs as the recorder would, with no Slurm and no job. */
#ifndef SRECEIPT_PLUGIN_ROOT_GPU_PROBE_H
#define SRECEIPT_PLUGIN_ROOT_GPU_PROBE_H

/* `sreceipt-recorder gpus SECONDS [SETTING...]`, with "gpus" as argv[0]. Prints a row for each
 * device, and returns the exit status. */
int gpu_probe_main(int argc, char *argv[]);

#endif
