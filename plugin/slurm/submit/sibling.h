/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plugin's programs are installed beside it. */
#ifndef SRECEIPT_PLUGIN_SLURM_SUBMIT_SIBLING_H
#define SRECEIPT_PLUGIN_SLURM_SUBMIT_SIBLING_H

#include <limits.h>

struct sibling_path {
    char text[PATH_MAX];
};

/* For code in the plugin itself. Empty if the plugin's own path is unknown. */
struct sibling_path sibling_path(const char *program);

#endif
