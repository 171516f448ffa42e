/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading a batch script, in its own process and as its user. Only numbers leave it. */
#ifndef SRECEIPT_PLUGIN_SLURM_SPANK_SCRIPT_H
#define SRECEIPT_PLUGIN_SLURM_SPANK_SCRIPT_H

#include "shared/core/capture/script.h"

/* Of slurmd's copy: all of it for the fingerprint, and else 64 KiB. Nothing if it is unreadable. */
struct script_facts script_read(const char *path);

#endif
