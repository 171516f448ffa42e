/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A SPANK plugin that appends "JOB WORD SECONDS" to a file at each hook. Its arguments are the file
 * and the word. With one copy before another plugin and one after, the file shows how long that one
 * took. */
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "plugin/common/compat/slurm_compat.h"

SPANK_PLUGIN(stopwatch, 1)

static int note_the_time(spank_t spank, int count, char *words[])
{
    uint32_t job_id = 0;
    if (count != 2 || (spank_context() != S_CTX_REMOTE && spank_context() != S_CTX_JOB_SCRIPT) ||
        spank_get_item(spank, S_JOB_ID, &job_id) != ESPANK_SUCCESS)
        return ESPANK_SUCCESS;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int fd = open(words[0], O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd >= 0) {
        dprintf(fd, "%u %s %ld.%09ld\n", job_id, words[1], (long)now.tv_sec, now.tv_nsec);
        close(fd);
    }
    return ESPANK_SUCCESS;
}

#define TIMED(hook) spank_f slurm_spank_##hook __attribute__((alias("note_the_time")))

TIMED(job_prolog);
TIMED(init_post_opt);
TIMED(task_init_privileged);
TIMED(task_init);
TIMED(task_post_fork);
TIMED(task_exit);
TIMED(exit);
TIMED(job_epilog);
