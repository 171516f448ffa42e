/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the controller shows the caller of partitions, reservations, limits and other jobs. Each
 * question is put at most once. One that fails has an empty answer, and after one that is late no
 * more are put. */
#ifndef SRECEIPT_CLI_QUEUE_CONTROLLER_H
#define SRECEIPT_CLI_QUEUE_CONTROLLER_H

#include "shared/user/run/run.h"

#define CONTROLLER_MAX_QUESTIONS 6

struct lines {
    const char **items;
    size_t count;
    size_t capacity;
};

/* A zeroed one is ready. The answers last until `arena` is freed. */
struct controller {
    struct arena arena;
    bool is_closed; /* it is asked nothing */
    struct {
        const char *question;
        struct lines lines;
    } answers[CONTROLLER_MAX_QUESTIONS];
    size_t answer_count;
};

/* A line for each record of `scontrol show WHAT`, where `what` has spaces between its words. */
struct lines controller_show(struct controller *controller, const char *what);

/* A line for each unfinished job that one option of squeue's chooses, such as "--user=7". Its keys
 * are Label, Id, State, Partition, Account, QOS, Priority, End, Tres, Reservation, Licenses
 * and ReqNodes. */
struct lines controller_jobs(struct controller *controller, const char *option);

/* What follows the first "KEY=" in a line, up to a space. Empty if there is none, or no line. */
const char *controller_value(struct controller *controller, const char *line, const char *key);

/* The first line in which `key` has this value, or NULL. */
const char *controller_find(struct controller *controller, struct lines lines, const char *key,
                            const char *value);

#endif
