/* Where hooks and the recorder meet: the node's folder in the spool, and a job's files in it. */
#ifndef SRECEIPT_PLUGIN_PROTOCOL_RENDEZVOUS_H
#define SRECEIPT_PLUGIN_PROTOCOL_RENDEZVOUS_H

#include <stdint.h>
#include <sys/un.h>

/* The recorder listens here. A socket that refuses connections means that it died. */
#define SUFFIX_SOCKET "sock"
/* A hook has waited in vain, so the job's other hooks do not wait; the recorder removes the file
 * when it catches up. If it is not empty, a step has ended without the recorder being told. */
#define SUFFIX_LATE "late"

struct job_file {
    char name[32];
};

struct job_file job_file(uint32_t job_id, const char *suffix);

/* Opens SPOOL/NODE, making both folders if need be. Fails with EPERM if either is somebody
 * else's, or others can write to the node's. Returns -1 with errno set on failure. */
int rendezvous_open(const char *spool, const char *node);

/* The address of a job's socket, valid while `folder` is open. */
struct sockaddr_un rendezvous_address(int folder, uint32_t job_id);

#endif
