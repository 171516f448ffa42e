/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finished captures in the spool, until they are in the store. */
#ifndef SRECEIPT_PLUGIN_ROOT_SPOOL_OUTBOX_H
#define SRECEIPT_PLUGIN_ROOT_SPOOL_OUTBOX_H

#include "plugin/root/job/job.h"

/* A capture has this in place of its suffix while it is written. */
#define OUTBOX_DRAFT_SUFFIX ".new"

struct spooled {
    char name[80];
    uid_t uid;
    gid_t gid;
    int fd; /* the claim: while it is open, no other process publishes the capture; else -1 */
};

/* The name that the run's capture has, or would have. It is not claimed. */
struct spooled outbox_entry(const struct job_facts *facts);

/* Reads the owner from a file's name. False if it is no waiting capture. */
bool outbox_name_parse(struct spooled *entry, const char *name);

/* Writes and claims the run's capture. On failure there is no claim, and errno is set. */
bool outbox_put(struct spooled *entry, int spool, const struct job_facts *facts, const char *text);

/* Makes a claimed capture outlast a power cut. That can be slow, so it is for one that has to wait.
 */
void outbox_sync(const struct spooled *entry, int spool);

/* Fails with EWOULDBLOCK if another process has it, and with ENOENT if it is published. */
bool outbox_claim(struct spooled *entry, int spool);

/* Each ends the claim, if there is one. The capture then waits, is removed, or is set aside. */
void outbox_release(struct spooled *entry);
void outbox_remove(struct spooled *entry, int spool);
void outbox_set_aside(struct spooled *entry, int spool);

/* Logs and counts a capture that neither the spool nor the store has taken. */
void outbox_count_lost(const struct node *node);

/* Keeps the spool under its cap: whoever has most in it loses their oldest capture first. */
void outbox_trim(const struct node *node);

#endif
