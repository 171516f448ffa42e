/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a recorder does while the job runs: samples, saves and checkpoints. */
#ifndef SRECEIPT_PLUGIN_ROOT_RECORDER_ROUTINE_H
#define SRECEIPT_PLUGIN_ROOT_RECORDER_ROUTINE_H

#include "plugin/root/recorder/recorder.h"

/* Starts or plans what an event has made necessary. */
void routine_react(struct recorder *recorder, const struct event *event);

/* Does the work that is due, and returns when there will be more. */
int64_t routine_tick(struct recorder *recorder);

/* Brings all figures up to date. */
void routine_measure(struct recorder *recorder, bool thorough);

/* A failure is logged, and the job is still measured. */
void routine_save(struct recorder *recorder);

#endif
