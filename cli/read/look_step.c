/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/look_step.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/rights.h"
#include "cli/read/look_keeper.h"
#include "cli/sacct/rows.h"
#include "shared/core/capture/look.h"
#include "shared/core/slurm/hostlist.h"
#include "shared/core/util/child.h"

#define START_PATIENCE_MS 10000
#define END_PATIENCE_S 2

/* What is asked of root. The rest of srun's command line is fixed. */
enum {
    WORD_SRUN,
    WORD_UID,
    WORD_JOB,
    WORD_NODES,
    WORD_MODE,
    WORD_COUNT,
};

/* Dozens of variables change what srun does, and a job's own environment is full of them. These
 * only say where Slurm is. */
static void reduce_environment(void)
{
    static const char *const kept[] = {"PATH", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER",
                                       "SLURM_SACK_SOCKET"};
    const char *values[COUNT_OF(kept)];
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        values[i] = getenv(kept[i]);
    environ = NULL;
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (values[i])
            setenv(kept[i], values[i], 1);
}

/* Slurm lets only a job's owner start a step in it. */
static bool become_owner(maybe_int uid)
{
    if (!uid.known || uid.value == geteuid())
        return uid.known;
    const struct passwd *user = getpwuid((uid_t)uid.value);
    return user && privilege_drop(&(struct identity){user->pw_uid, user->pw_gid, NULL, 0});
}

static struct short_text option(const char *name, const char *count)
{
    struct short_text word;
    snprintf(word.text, sizeof word.text, "--%s=%" PRId64, name,
             int_or(units_parse_count(count), 0));
    return word;
}

static void become_srun(char *const words[])
{
    for (size_t i = 0; i < WORD_COUNT; i++)
        if (!words[i])
            return;
    if (!become_owner(units_parse_count(words[WORD_UID])) || chdir("/") < 0)
        return;
    if (!look_keeper_start())
        return;
    reduce_environment();
    /* It shares all that the job has, and never waits in the controller's queue of steps. */
    execlp("srun", "srun", option("jobid", words[WORD_JOB]).text,
           option("nodes", words[WORD_NODES]).text, option("ntasks", words[WORD_NODES]).text,
           "--ntasks-per-node=1", "--cpus-per-task=1", "--exact", "--overlap", "--mem=0",
           "--gres=none", "--immediate", "--job-name=sreceipt-look", "--cpu-bind=none",
           "--mpi=none", "--export=NONE", "--propagate=NONE", "--prolog=none", "--epilog=none",
           "--kill-on-bad-exit=0", "--wait=0", "--quiet", LOOK_COMMAND,
           text_is(words[WORD_MODE], LOOK_ON) ? LOOK_ON : LOOK_ONCE, (char *)NULL);
    dprintf(STDERR_FILENO, "cannot run srun: %s\n", strerror(errno));
}

void become_slurm_command(char *const words[])
{
    if (text_is(*words, "srun"))
        become_srun(words);
    else
        rows_become_command(words);
}

struct start {
    const char *words[WORD_COUNT + 1];
    int socket;
};

static bool start_srun(const void *argument)
{
    const struct start *start = argument;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(start->socket, fd) < 0)
            return false;
    caller_exec(become_slurm_command, start->words);
}

void look_step_open(struct look_step *step, const struct run *run, bool goes_on)
{
    *step = (struct look_step){0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_set(&step->complaint, "%s", strerror(errno));
        return;
    }
    struct arena arena = {0};
    struct start start = {{"srun", must(arena_printf(&arena, "%" PRId64, run->uid.value)),
                           must(arena_printf(&arena, "%" PRId64, run->job_id.value)),
                           must(arena_printf(&arena, "%" PRId64, run->nodes.value)),
                           goes_on ? LOOK_ON : LOOK_ONCE},
                          ends[1]};
    child_run(&(struct child_work){start_srun, &start, .keeps_descriptors = true}, NULL,
              now_ms() + START_PATIENCE_MS);
    arena_free(&arena);
    close(ends[1]);
    step->is_open = step->is_new = true;
    step->socket = ends[0];
    step->task_count = (size_t)min(max(1, run->nodes.value), HOSTLIST_MAX_NAMES);
    step->tasks = must(calloc(step->task_count, sizeof *step->tasks));
}

static void take_piece(struct look_task *task, char *piece)
{
    for (char *at = piece; (at = strchr(at, LOOK_NEWLINE));)
        *at = '\n';
    if (*piece) {
        if (task->coming.length < LOOK_MAX_BYTES &&
            !buffer_append(&task->coming, piece, strlen(piece)))
            must(NULL);
        return;
    }
    task->has_left = !task->coming.length;
    if (task->has_left)
        return;
    free(task->answer.bytes);
    task->answer = task->coming;
    task->coming = (struct buffer){0};
}

static void take_line(struct look_step *step, char *line)
{
    const char *after = line + (*line == LOOK_MARK);
    maybe_int task = *line == LOOK_MARK ? units_take_count(&after) : UNKNOWN_INT;
    if (task.known && (size_t)task.value < step->task_count && *after == ' ')
        take_piece(&step->tasks[task.value], line + (after - line) + 1);
    else if (*line)
        error_set(&step->complaint, "%s", line);
}

/* False once srun has gone. */
static bool read_lines(struct look_step *step)
{
    char bytes[16 * KIB];
    ssize_t length = recv(step->socket, bytes, sizeof bytes, MSG_DONTWAIT);
    struct buffer *unread = &step->unread;
    if (length <= 0 || unread->length > LOOK_MAX_BYTES ||
        !buffer_append(unread, bytes, (size_t)length))
        return false;
    char *line = unread->bytes, *end = line + unread->length;
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        *newline = '\0';
        take_line(step, line);
    }
    unread->length = (size_t)(end - line);
    memmove(unread->bytes, line, unread->length);
    return true;
}

static bool awaits_a_task(const struct look_step *step)
{
    for (size_t i = 0; i < step->task_count; i++)
        if (!step->tasks[i].answer.length && !step->tasks[i].has_left)
            return true;
    return false;
}

void look_step_ask(struct look_step *step, int64_t deadline)
{
    for (size_t i = 0; i < step->task_count; i++)
        step->tasks[i].answer.length = 0;
    if (step->is_open && !step->is_new)
        send(step->socket, "\n", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    step->is_new = false;
    while (awaits_a_task(step)) {
        int ready = poll(&(struct pollfd){step->socket, POLLIN, 0}, 1, ms_until(deadline));
        if (ready == 0 || (ready > 0 && !read_lines(step)))
            return;
    }
}

/* In a job's script, srun would be killed with the script, and its step with it. */
static void await_srun(struct look_step *step)
{
    int64_t deadline = now_ms() + rows_deadline_or(END_PATIENCE_S) * MS_PER_SEC;
    shutdown(step->socket, SHUT_WR);
    while (poll(&(struct pollfd){step->socket, POLLIN, 0}, 1, ms_until(deadline)) > 0 &&
           read_lines(step))
        continue;
}

void look_step_close(struct look_step *step)
{
    if (step->is_open && getenv("SLURM_JOB_ID"))
        await_srun(step);
    if (step->is_open)
        close(step->socket);
    for (size_t i = 0; i < step->task_count; i++) {
        free(step->tasks[i].answer.bytes);
        free(step->tasks[i].coming.bytes);
    }
    free(step->tasks);
    free(step->unread.bytes);
    *step = (struct look_step){0};
}
