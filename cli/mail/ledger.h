/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the digest has told each user, so that it never says it twice. It is a text file with a line
 * for each topic: the time, the uid, the topic's key, and its name for whoever reads the file. */
#ifndef SRECEIPT_CLI_MAIL_LEDGER_H
#define SRECEIPT_CLI_MAIL_LEDGER_H

#include <limits.h>
#include <time.h>

#include "shared/core/util/files.h"

struct topic {
    uint64_t key;
    const char *name; /* may hold users' bytes */
};

struct ledger {
    char path[PATH_MAX];
    int fd;
    struct arena arena;
    struct ledger_entry *entries; /* as of its opening */
    size_t count;
    off_t length_before; /* the last ledger_record */
};

/* To write, it is made if need be, and locked until it is closed. A missing one reads as empty.
 * These explain a failure on stderr. Close it even then. */
bool ledger_open(struct ledger *ledger, const char *folder, const char *name, bool to_write);
void ledger_close(struct ledger *ledger);

bool ledger_has(const struct ledger *ledger, uid_t uid, uint64_t key);
/* When the user was last written to, or 0. */
int64_t ledger_last_time(const struct ledger *ledger, uid_t uid);

/* The topics are on disk when this returns true. */
bool ledger_record(struct ledger *ledger, time_t now, uid_t uid, const struct topic topics[],
                   size_t count);
/* Takes back the last of those, for a mail that surely did not go. */
void ledger_retract(struct ledger *ledger);

#endif
