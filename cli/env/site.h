/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cluster's own configuration, from which the CLI learns its settings. */
#ifndef SRECEIPT_CLI_ENV_SITE_H
#define SRECEIPT_CLI_ENV_SITE_H

#include "shared/core/config/settings.h"
#include "shared/core/slurm/conf_file.h"

/* Strings are NULL for what was not found. */
struct site {
    struct conf_path slurm_conf; /* empty if there is none */
    struct conf_path plugstack;
    const char *plugin_dir;
    const char *prolog_flags;
    const char *gather;
    const char *proctrack;
    const char *task_plugin;
    const char *slurmctld_parameters;
    const char *slurm_user;
    const char *mail_domain;
    const char *max_step_count;

    const char *line_file; /* that holds the plugin's line */
    size_t word_count;     /* of that line: "optional", the plugin, its settings */
    char *words[CONF_MAX_WORDS];
    size_t line_count; /* more than one is a fault */
    struct settings settings;
    int read_error; /* see conf_file_read */
};

/* Read once. Without a Slurm, it has the default settings. */
const struct site *site(void);

/* --store, or NULL. */
void site_choose_store(const char *store);

/* --store, else SRECEIPT_STORE, else the cluster's. NULL if there is none. */
const char *site_store(void);

#endif
