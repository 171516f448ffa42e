/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One user's digest: what there is to tell them that they have not been told. */
#ifndef SRECEIPT_CLI_MAIL_DIGEST_H
#define SRECEIPT_CLI_MAIL_DIGEST_H

#include "cli/mail/ledger.h"
#include "cli/mail/letter.h"
#include "cli/read/store_scan.h"

struct digest {
    const struct store *store;
    const struct ledger *ledger;
    uid_t uid;
    time_t now;
    int64_t since; /* waste is that of the runs that ended from then on */

    struct arena arena;
    struct topic *topics; /* with none, there is no mail */
    size_t topic_count;
    size_t topic_capacity;
    struct prose subject;
    struct letter letter; /* open */
    bool is_unreadable;   /* some of the user's runs are; that has been said on stderr */
    bool is_closed;       /* their folder is, to the caller */
};

/* Passes the user's runs from `since` on to `visit`, as summaries or whole. */
void digest_scan(struct digest *digest, int64_t since, bool summaries,
                 void (*visit)(void *context, const struct run *run, size_t order), void *context);

/* The name is copied. */
void digest_add_topic(struct digest *digest, uint64_t key, const char *name);

/* Adds `words`, and the site's help link. */
void digest_close_letter(struct digest *digest, const char *words);

/* Warns of the user's jobs that are hung, or whose GPUs are idle, as of their latest checkpoints.
 * A job is one topic, and so is an array. */
void digest_running(struct digest *digest);

/* Tells the user of their three costliest kinds of work, if their waste passes the threshold. A
 * kind is a topic. What counts is the waste that has a remedy, in runs that ended since their last
 * digest, of kinds that they have not been told of. */
void digest_waste(struct digest *digest);

#endif
