/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The checks of `sreceipt doctor`, a file each. They report through findings.h. */
#ifndef SRECEIPT_CLI_DOCTOR_CHECKS_H
#define SRECEIPT_CLI_DOCTOR_CHECKS_H

#include "cli/doctor/findings.h"
#include "cli/read/store.h"
#include "shared/core/slurm/conf_file.h"

/* Whether Slurm will load the plugin, and the plugin find its programs. */
void check_plugin(void);

/* Says which jobs a pilot takes, and whether its lists can work. */
void check_pilot(void);

/* The file that the plugin's line names; empty if there is no line, or no such file here. */
struct conf_path plugin_path(void);

/* Whether the store can be written, and keeps users apart. */
void check_store(void);

/* Whether slurmd has loaded the plugin: by its memory map on a node, and by its age from afar. */
void check_slurmd(void);

/* False too where the caller may not examine it. */
bool slurmd_runs_here(void);

/* Whether captures are arriving in the store. */
void check_arrivals(void);

/* What waits in this host's spool, and what it has lost. */
void check_spool(void);

/* What this node can measure. */
void check_sources(void);
void check_gpus(void);

/* doctor --coverage: of the runs that sacct has since then, names the nodes that left no capture.
 */
extern int64_t coverage_since;
void check_coverage(void);

/* `sreceipt doctor --verify`: reads all of the store that the caller may, and changes nothing. */
void check_contents(void);

/* What several checks ask of the last four weeks' captures. */
enum wanted_capture {
    ANY_CAPTURE,
    CAPTURE_WITH_ENDING,    /* as the controller told it */
    CAPTURE_WITHOUT_ENDING, /* though its script is over */
};

struct recent_capture {
    maybe_int at;      /* unknown if none was found */
    bool has_seen_all; /* no user's folder was closed to the caller */
};

/* It gives up root for good to look. */
struct recent_capture recent_capture(const struct store *store, const struct uids *users,
                                     enum wanted_capture wanted);

/* Sleeps until a capture that was made at `made_at` must have arrived, which is never longer than
 * twice the plugin's deadline. False if that time had passed already. */
bool await_delivery(time_t made_at);

/* That longest sleep. */
int delivery_seconds(void);

#endif
