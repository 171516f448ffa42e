/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where hooks and the recorder meet: the node's folder in the spool, and a job's files in it. */
#ifndef SRECEIPT_PLUGIN_COMMON_PROTOCOL_RENDEZVOUS_H
#define SRECEIPT_PLUGIN_COMMON_PROTOCOL_RENDEZVOUS_H

#include <stdint.h>
#include <sys/types.h>
#include <sys/un.h>

#include "shared/core/util/error.h"
#include "shared/core/util/maybe.h"

/* The recorder listens here. A socket that refuses connections means that it died. */
#define SUFFIX_SOCKET "sock"
/* And here for looks, which can only read. */
#define SUFFIX_LOOK "look"
/* A hook has waited in vain, so the job's other hooks do not wait; the recorder removes the file
 * when it catches up. If it is not empty, a step has ended without the recorder being told. */
#define SUFFIX_LATE "late"
/* A hook has logged that the recorder failed it, so the job's other hooks need not. */
#define SUFFIX_WARNED "warned"
/* The job's last hook has failed to reach a recorder, so nothing more will be heard of it. */
#define SUFFIX_OVER "over"
/* What the recorder has saved. */
#define SUFFIX_STATE "state"

/* A new recorder finds its socket and the job's lock here, if its hook could claim them. */
#define INHERITED_LISTENER_FD 3
#define INHERITED_LOCK_FD 4

struct job_file {
    char name[48];
};

struct job_file job_file(uint32_t job_id, const char *suffix);
bool job_file_exists(int folder, uint32_t job_id, const char *suffix);
void job_file_remove(int folder, uint32_t job_id, const char *suffix);

/* Opens SPOOL/NODE, making both folders if need be. Fails with EPERM if either is somebody else's,
 * others can write to the node's, or an ancestor is not to be trusted.
 * Returns -1 with errno set on failure. */
int rendezvous_open(const char *spool, const char *node, uid_t slurm_uid, struct error *error);

/* The address of a job's socket, valid while `folder` is open. */
struct sockaddr_un rendezvous_address(int folder, uint32_t job_id, const char *suffix);

/* For the holder of the job's lock: replaces the socket with one that it listens on. -1 on failure.
 * Safe after a fork with threads. */
int rendezvous_listen(const struct sockaddr_un *address);

/* The process at the other end of a connection. Unknown if this one cannot see it. */
maybe_int rendezvous_peer(int socket);

#endif
