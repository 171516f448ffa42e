/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The settings on the plugin's line of plugstack.conf, which the CLI reads too. */
#ifndef SRECEIPT_SHARED_CORE_CONFIG_SETTINGS_H
#define SRECEIPT_SHARED_CORE_CONFIG_SETTINGS_H

#include <stddef.h>

#include "shared/core/config/pilot.h"
#include "shared/core/config/policy.h"
#include "shared/core/util/error.h"

/* In the help of the plugin's option, the store's path follows this. */
#define STORE_NOTICE "sreceipt reads from "

enum report_mode {
    REPORT_STDERR,
    REPORT_FILE,
    REPORT_OFF,
};

struct mail_settings {
    const char *sendmail;
    const char *from; /* NULL leaves the sender to the mail server */
    int64_t wait_s;   /* for the capture of a job that has ended */
    const char *digest_dir;
    maybe_real digest_waste; /* in CPU-hours, as waste_cost counts them */
};

struct settings {
    const char *store; /* NULL if the line names none */
    const char *spool;
    const char *banner;       /* NULL for the default */
    const char *nvml_library; /* for dlopen */
    const char *sysfs;        /* where GPUs and energy counters are looked for */
    bool gpus;                /* whether GPUs' drivers are read */
    bool programs;            /* whether a job's programs are named */
    bool profile;             /* see settings_allow_profile */
    bool looks;               /* whether `show --now` and `watch` may start a step */
    enum report_mode report;
    int64_t interval_s;
    int64_t checkpoint_s; /* the longest gap between checkpoints; 0 for none */
    int64_t deadline_s;
    int64_t spool_max_bytes;
    bool hint;              /* whether sbatch may add a line that nobody asked for */
    int64_t submit_wait_ms; /* how long sbatch waits for a history */
    int64_t min_mem_bytes, min_time_s, min_cpus; /* 0 for none */
    struct pilot pilot;
    struct mail_settings mail;
    struct policy policy;
};

/* Fills `settings` from "key=value" words, into which it keeps pointers. A wrong word leaves its
 * default and becomes a warning, as does a missing store. Returns true if there was none. A wrong
 * word that may have been meant to set a pilot closes it. */
bool settings_parse(struct settings *settings, size_t count, char *const words[],
                    const struct warnings *warnings);

struct site_floors settings_floors(const struct settings *settings);

/* A profile names programs too, so programs=off rules it out. */
bool settings_allow_profile(const struct settings *settings);

/* Reads "stderr", "file" or "off"; false for anything else, NULL included. */
bool report_mode_parse(enum report_mode *mode, const char *text);

#endif
