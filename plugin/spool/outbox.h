/* Finished captures in the spool, until they are in the store. */
#ifndef SRECEIPT_PLUGIN_SPOOL_OUTBOX_H
#define SRECEIPT_PLUGIN_SPOOL_OUTBOX_H

#include "plugin/job/job.h"

struct parcel {
    char name[80];
    uid_t uid;
    gid_t gid;
    int fd; /* while it is open, no other recorder takes the parcel; -1 if there is none */
};

/* Leaves `parcel` without a descriptor, and errno set, on failure. */
bool outbox_put(struct parcel *parcel, int spool, const struct job_facts *facts, const char *text);

/* Reads the owner from a file's name. False if it is no parcel. */
bool outbox_name_parse(struct parcel *parcel, const char *name);
/* False if another recorder has it, or has delivered it. */
bool outbox_claim(struct parcel *parcel, int spool);

/* Lets go of a parcel, and removes it if it was `delivered`. */
void outbox_release(struct parcel *parcel, int spool, bool delivered);

/* Keeps the spool under its cap: whoever has most in it loses their oldest capture first. */
void outbox_trim(const struct node *node);

#endif
