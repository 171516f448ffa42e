/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The recorder's socket and its loop. */
#ifndef SRECEIPT_PLUGIN_ROOT_RECORDER_SERVE_H
#define SRECEIPT_PLUGIN_ROOT_RECORDER_SERVE_H

#include "plugin/root/recorder/recorder.h"

/* Takes `first`, which came on `socket`, and all events after it. Returns when the job has ended
 * and nothing is left to do, or when nothing has been heard of the job for long. */
void serve(struct recorder *recorder, const struct event *first, int socket);

#endif
