/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a recorder keeps and gives up when things go wrong at a moment that no scenario can hit. */
#include "tests/unit/support.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/common/protocol/rendezvous.h"
#include "plugin/root/job/events.h"
#include "plugin/root/recorder/backlog.h"
#include "plugin/root/recorder/leave_job.h"
#include "plugin/root/recorder/recovery.h"
#include "plugin/root/sources/sysfile.h"
#include "plugin/root/spool/outbox.h"
#include "plugin/root/spool/state.h"
#include "shared/core/store/spool.h"
#include "shared/core/util/clock.h"
#include "shared/core/util/files.h"
#include "tests/unit/stand_in_kernel.h"

TEST(a_save_that_was_torn_leaves_the_one_before)
{
    static struct job job, loaded;
    char path[] = "/tmp/spool.XXXXXX";
    int spool = folder_open(AT_FDCWD, mkdtemp(path));
    job_begin(&job, 7, 1, 1);
    for (job.meter.state.steps_run = 1; job.meter.state.steps_run <= 3; job.meter.state.steps_run++)
        assert_true(state_save(&job, spool));
    for (int64_t wanted = 3; wanted >= 2; wanted--) {
        assert_true(state_load(&loaded, spool, 7));
        assert_int_equal(loaded.meter.state.steps_run, wanted);
        job_free(&loaded);
        int fd = openat(spool, "7." SUFFIX_STATE, O_WRONLY);
        assert_int_equal(pwrite(fd, "x", 1, 50), 1);
        close(fd);
    }
    state_remove(spool, 7);
    close(spool);
    assert_int_equal(rmdir(path), 0);
}

static void drain_backlog(const struct node *node)
{
    struct child child = {0};
    backlog_start(&child, node);
    assert_true(child_wait(&child, now_ms() + 60 * MS_PER_SEC) && child.succeeded);
    child_discard(&child);
}

TEST(a_dead_run_keeps_its_state_until_the_spool_takes_its_capture)
{
    static struct job job;
    char path[] = "/tmp/spool.XXXXXX";
    struct node node = {.name = "n1",
                        .program = "/nowhere/recorder",
                        .spool = folder_open(AT_FDCWD, mkdtemp(path))};
    job_begin(&job, 7, 1, 1);
    job.facts.first_seen = 1750000000;
    *job.facts.boot_id = '\0';
    assert_true(state_save(&job, node.spool));

    assert_int_equal(mkdirat(node.spool, "1-1-7-1750000000" OUTBOX_DRAFT_SUFFIX, 0700), 0);
    drain_backlog(&node);
    assert_int_equal(unlinkat(node.spool, "1-1-7-1750000000" OUTBOX_DRAFT_SUFFIX, AT_REMOVEDIR), 0);
    assert_int_equal(faccessat(node.spool, "7." SUFFIX_STATE, F_OK, 0), 0);

    drain_backlog(&node);
    assert_int_equal(unlinkat(node.spool, "1-1-7-1750000000" SPOOL_WAITING_SUFFIX, 0), 0);
    assert_int_equal(unlinkat(node.spool, SPOOL_LOCK, 0), 0);
    close(node.spool);
    assert_int_equal(rmdir(path), 0);
}

/* In place of libc's. A pass over the backlog is a child, so this leaves its mark on the file. */
int fdatasync(int fildes)
{
    return fchmod(fildes, 0400);
}

TEST(a_capture_that_the_store_does_not_take_is_synced)
{
    static struct job job;
    char path[] = "/tmp/spool.XXXXXX";
    struct node node = {.name = "n1",
                        .program = "/nowhere/recorder",
                        .spool = folder_open(AT_FDCWD, mkdtemp(path))};
    job_begin(&job, 7, 1, 1);
    assert_true(recovery_close_run(&job, &node));
    drain_backlog(&node);
    struct spooled entry = outbox_entry(&job.facts);
    struct stat status;
    assert_int_equal(fstatat(node.spool, entry.name, &status, 0), 0);
    assert_int_equal(status.st_mode & 0777, 0400);
    assert_int_equal(unlinkat(node.spool, entry.name, 0), 0);
    assert_int_equal(unlinkat(node.spool, SPOOL_LOCK, 0), 0);
    close(node.spool);
    assert_int_equal(rmdir(path), 0);
}

static bool leaves_a_gap(pid_t task)
{
    static struct job job;
    job_begin(&job, 7, 1, 1);
    event_apply(&job, &(struct node){.name = "n1"},
                &(struct event){.kind = known_int(EVENT_TASK_START),
                                .step = "0",
                                .stepd_pid = known_int(getpid()),
                                .task_pid = known_int(task)});
    bool gap = job.meter.state.gap;
    job_free(&job);
    return gap;
}

TEST(a_task_that_is_heard_of_only_after_it_was_reaped_makes_usage_unknown)
{
    pid_t task = fork();
    if (task == 0)
        _exit(EXIT_SUCCESS);
    assert_false(leaves_a_gap(task));
    assert_int_equal(waitpid(task, NULL, 0), task);
    assert_true(leaves_a_gap(task));
}

/* In a child, since it also resets limits and signals. */
static bool leaves(const char *membership)
{
    kernel_write("/proc/self/cgroup", membership);
    pid_t child = fork();
    if (child == 0)
        _exit(leave_job(7, getpid(), NULL) ? EXIT_SUCCESS : EXIT_FAILURE);
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
}

/* The stand-in's file is a plain one, so it shows what was written to it. */
static void expect_move(enum source version, const char *membership, const char *procs)
{
    kernel_begin(version);
    assert_false(leaves(membership));
    kernel_write(procs, "-");
    assert_true(leaves(membership));
    struct sysfile file;
    sysfile_read(&file, "%s", procs);
    assert_string_equal(file.text, "0");
    kernel_end();
}

TEST(a_recorder_moves_to_a_cgroup_of_slurms_or_does_not_run)
{
    expect_move(SOURCE_CGROUP_V1, "4:memory:/slurm/uid_1/job_7/step_0\n",
                "/sys/fs/cgroup/memory/slurm/cgroup.procs");
    expect_move(SOURCE_CGROUP_V2, "0::/stepd.scope/job_7/step_0/slurm\n",
                "/sys/fs/cgroup/stepd.scope/system/cgroup.procs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_save_that_was_torn_leaves_the_one_before),
        CASE(a_dead_run_keeps_its_state_until_the_spool_takes_its_capture),
        CASE(a_capture_that_the_store_does_not_take_is_synced),
        CASE(a_task_that_is_heard_of_only_after_it_was_reaped_makes_usage_unknown),
        CASE(a_recorder_moves_to_a_cgroup_of_slurms_or_does_not_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
