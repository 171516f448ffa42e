/* A run as a JSON object. The man page lists the keys. */
#ifndef SRECEIPT_CLI_FORMATS_RUN_JSON_H
#define SRECEIPT_CLI_FORMATS_RUN_JSON_H

#include "cli/formats/json.h"
#include "shared/run/run.h"
#include "shared/run/waste.h"

enum run_detail {
    RUN_BRIEF, /* the job's figures, and each node's usage */
    RUN_FULL,  /* also the verdict and notes, and each node's steps, GPUs and timeline */
};

json_t *run_json(const struct run *run, enum run_detail detail);

#endif
