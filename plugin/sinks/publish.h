/* The store is touched only by children that have become the job's user. */
#ifndef SRECEIPT_PLUGIN_SINKS_PUBLISH_H
#define SRECEIPT_PLUGIN_SINKS_PUBLISH_H

#include "plugin/job/job.h"
#include "plugin/os/child.h"
#include "plugin/spool/locks.h"
#include "shared/store/write.h"

/* How long a recorder goes on waiting for a slow store, log or controller once no hook waits. */
#define LINGER_MS 20000

void publish_start(struct child *child, const struct node *node, uid_t uid, gid_t gid,
                   const char *text);

/* Says in the log why a publisher has failed or not yet ended. */
void publish_log_failure(const struct child *child, const char *consequence);

/* In a child: takes one of the user's slots and one of the node's, becomes the user and opens their
 * folder. Prints why if it fails. */
bool publish_enter(struct user_folder *folder, const struct node *node, enum slot slot, uid_t uid,
                   gid_t gid);

#endif
