/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/slurm/spank/look.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "shared/core/capture/look.h"
#include "shared/core/util/child.h"

/* These leave room for a site's TaskEpilog, and for a long watch. */
#define MAX_CPU_MS 250
#define MAX_CPU_ONE_IN 1000

struct relay {
    uint32_t task;
    int recorder;
    int told_to_end; /* readable after SIGTERM */
};

static bool is_run_with(spank_t spank, const char *word)
{
    int count = 0;
    char **words = NULL;
    return spank_get_item(spank, S_JOB_ARGV, &count, &words) == ESPANK_SUCCESS && count == 2 &&
           text_is(words[0], LOOK_COMMAND) && text_is(words[1], word);
}

bool step_is_look(spank_t spank)
{
    uint32_t tasks = 0;
    return (is_run_with(spank, LOOK_ONCE) || is_run_with(spank, LOOK_ON)) &&
           spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &tasks) == ESPANK_SUCCESS && tasks == 1;
}

bool look_has_worked(int64_t length_ms)
{
    struct rusage used;
    if (getrusage(RUSAGE_CHILDREN, &used) < 0)
        return false;
    int64_t used_ms = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * MS_PER_SEC +
                      (used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1000;
    return used_ms > MAX_CPU_MS + length_ms / MAX_CPU_ONE_IN;
}

void look_block_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
}

/* False if the step is to end instead: the job has, or the recorder has hung up. */
static bool await(const struct relay *relay, int fd, short events)
{
    struct pollfd ready[] = {{fd, events, 0},
                             {relay->told_to_end, POLLIN, 0},
                             {fd == STDIN_FILENO ? relay->recorder : -1, 0, 0}};
    return poll(ready, COUNT_OF(ready), LOOK_IDLE_MS) > 0 && !ready[1].revents && !ready[2].revents;
}

static bool write_piece(const struct relay *relay, const char *piece, size_t length)
{
    char line[LOOK_PIECE_BYTES + sizeof "#4294967295 \n"];
    char *end = line + sprintf(line, "%c%" PRIu32 " ", LOOK_MARK, relay->task);
    for (size_t i = 0; i < length; i++)
        *end++ = piece[i] == '\n' ? LOOK_NEWLINE : piece[i];
    *end++ = '\n';
    return await(relay, STDOUT_FILENO, POLLOUT) &&
           file_write(STDOUT_FILENO, line, (size_t)(end - line));
}

static bool relay_answer(const struct relay *relay)
{
    static char answer[LOOK_MAX_BYTES];
    if (!await(relay, relay->recorder, POLLIN))
        return false;
    ssize_t length = recv(relay->recorder, answer, sizeof answer, MSG_DONTWAIT);
    for (ssize_t at = 0; at < length; at += LOOK_PIECE_BYTES)
        if (!write_piece(relay, answer + at, (size_t)min(length - at, LOOK_PIECE_BYTES)))
            return false;
    return length > 0 && write_piece(relay, "", 0);
}

/* Nothing is written unasked, so no output piles up behind a reader that has stopped. slurmstepd
 * would wait for that at the job's end. */
static bool is_asked_again(const struct relay *relay)
{
    char questions[64];
    return await(relay, STDIN_FILENO, POLLIN) &&
           read(STDIN_FILENO, questions, sizeof questions) > 0 &&
           send(relay->recorder, "?", 1, MSG_DONTWAIT) == 1;
}

void look_relay(spank_t spank, int recorder)
{
    struct relay relay = {.recorder = recorder};
    bool goes_on = is_run_with(spank, LOOK_ON);
    spank_get_item(spank, S_TASK_GLOBAL_ID, &relay.task);
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_NAME, "sreceipt-look");
    look_block_signals();
    /* slurmstepd may be waiting for what it expects an exec to close. */
    close_other_descriptors(&recorder, 1);
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    relay.told_to_end = signalfd(-1, &term, 0);
    while (recorder >= 0 && relay.told_to_end >= 0 && relay_answer(&relay) && goes_on &&
           is_asked_again(&relay))
        continue;
    write_piece(&relay, "", 0);
    _exit(0);
}
