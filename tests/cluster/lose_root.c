/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A SPANK plugin that makes slurmstepd the user for half a second as the extern step ends. Slurm
 * 24.11 does so itself, but for too short a time for a test to rely on. */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "plugin/common/compat/slurm_compat.h"

SPANK_PLUGIN(lose_root, 1)

static void *regain_root(void *unused)
{
    poll(NULL, 0, 500);
    if (seteuid(0) < 0)
        abort();
    return unused;
}

int slurm_spank_exit(spank_t spank, int count, char *words[])
{
    (void)count;
    (void)words;
    uint32_t step = 0;
    uid_t uid = 0;
    pthread_t thread;
    if (spank_context() != S_CTX_REMOTE ||
        spank_get_item(spank, S_JOB_STEPID, &step) != ESPANK_SUCCESS || step != SLURM_EXTERN_CONT)
        return ESPANK_SUCCESS;
    /* Slurm's own change of user must be over, or it would end this one early. */
    for (struct timespec left = {.tv_sec = 1}; nanosleep(&left, &left) < 0;)
        continue;
    if (spank_get_item(spank, S_JOB_UID, &uid) != ESPANK_SUCCESS || seteuid(uid) < 0 ||
        pthread_create(&thread, NULL, regain_root, NULL) != 0)
        abort();
    slurm_info("lose_root: now uid %u", geteuid());
    return ESPANK_SUCCESS;
}
