/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/unit/replay.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/common/protocol/locks.h"
#include "plugin/common/protocol/rendezvous.h"
#include "plugin/root/job/log.h"
#include "plugin/root/recorder/backlog.h"
#include "plugin/root/recorder/intake.h"
#include "plugin/root/recorder/routine.h"
#include "shared/core/util/clock.h"

/* Longer than any child takes on a loaded machine. */
#define PATIENCE_MS (120 * MS_PER_SEC)

static struct kernel_counters used;

struct node replay_node(const char *name)
{
    struct node node = {.name = name, .program = site_path("sreceipt-recorder"), .slurm_conf = ""};
    static char *words[4];
    words[0] = TEXT("store=%s", site_path("store"));
    words[1] = TEXT("spool=%s", site_path("spool"));
    words[2] = TEXT("min_elapsed=2");
    node.words = words;
    assert_true(settings_parse(&node.settings, COUNT_OF(words) - 1, words, NULL));
    struct error error;
    node.spool = rendezvous_open(node.settings.spool, name, 0, &error);
    assert_true(node.spool >= 0);
    return node;
}

struct event replay_event(enum event_kind kind)
{
    struct event event = {
        .kind = known_int(kind),
        .deadline = known_int(now_ms() + PATIENCE_MS),
        .job_id = known_int(SITE_JOB),
        .uid = known_int(getuid()),
        .gid = known_int(getgid()),
    };
    if (kind == EVENT_PROLOG || kind == EVENT_JOB_END) {
        event.cluster = "test";
        event.node_list = "n1";
        event.node_count = known_int(1);
        return event;
    }
    struct stat log = {0};
    stat(site_path("log"), &log);
    event.step = "batch";
    event.stepd_pid = known_int(BATCH_STEPD);
    event.tasks = known_int(1);
    event.job_cores = event.step_cores = "0-7";
    event.task_pid = known_int(BATCH_TASK);
    event.wait_status = kind == EVENT_TASK_EXIT ? known_int(0) : UNKNOWN_INT;
    event.log_path = site_path("log");
    event.log_device = known_int((int64_t)log.st_dev);
    event.log_inode = known_int((int64_t)log.st_ino);
    event.log_is_not_stdout = known_int(1);
    return event;
}

static void take_in(struct recorder *recorder, const char *node, const struct event *event)
{
    if (!recorder->node.name) {
        log_reset();
        recorder->node = replay_node(node);
        recorder->lock = lock_job(recorder->node.spool, SITE_JOB, now_ms() + PATIENCE_MS);
        recorder->listener = -1;
        intake_begin(recorder, event);
    }
    intake_event(recorder, event);
}

void replay_send_unsaved(struct recorder *recorder, const char *node, struct event event)
{
    take_in(recorder, node, &event);
}

void replay_send(struct recorder *recorder, const char *node, struct event event)
{
    take_in(recorder, node, &event);
    if (recorder->phase != RECORDER_CLOSING) {
        routine_save(recorder);
        assert_true(backlog_wait(&recorder->backlog, now_ms() + PATIENCE_MS));
        return;
    }
    struct closing closing;
    closing_begin(&closing, recorder, &event);
    assert_int_equal(recorder->phase, RECORDER_LINGERING);
    closing_linger(&closing);
    replay_crash(recorder);
}

/* The recorder's own tick reaps its children, so they are only watched here. */
static void await_exit(const struct child *child)
{
    siginfo_t ending;
    if (child->pid)
        assert_int_equal(waitid(P_PID, (id_t)child->pid, &ending, WEXITED | WNOWAIT), 0);
}

void replay_pass(struct recorder *recorder, int64_t milliseconds)
{
    site_skip_ms(milliseconds);
    do {
        await_exit(&recorder->query);
        await_exit(&recorder->publisher.program);
        routine_tick(recorder);
    } while (recorder->query.pid || recorder->publisher.program.pid);
}

void replay_crash(struct recorder *recorder)
{
    if (!recorder->node.name)
        return;
    child_discard(&recorder->query);
    delivery_discard(&recorder->publisher);
    child_discard(&recorder->backlog);
    gpus_stop(&recorder->gpus, 0);
    looks_close(&recorder->looks);
    job_free(&recorder->job);
    if (recorder->lock >= 0)
        close(recorder->lock);
    close(recorder->node.spool);
    memset(recorder, 0, sizeof *recorder);
}

void replay_backlog(const char *name)
{
    struct node node = replay_node(name);
    struct child child = {0};
    backlog_start(&child, &node);
    assert_true(backlog_wait(&child, now_ms() + PATIENCE_MS));
    close(node.spool);
}

void script_has_used(int64_t cpu_ms, int64_t heap_bytes, int64_t read_bytes)
{
    used = (struct kernel_counters){.user_ms = cpu_ms, .read_bytes = read_bytes};
    kernel_set_process(&(struct kernel_process){.pid = BATCH_STEPD, .parent = 1});
    struct kernel_cgroup cgroup = {.user_ms = cpu_ms, .heap_bytes = heap_bytes};
    kernel_set_cgroup(SITE_JOB, NULL, &cgroup);
    kernel_set_cgroup(SITE_JOB, "batch", &cgroup);
    kernel_set_process(&(struct kernel_process){
        .pid = BATCH_TASK,
        .parent = BATCH_STEPD,
        .job_id = SITE_JOB,
        .step = "batch",
        .own = used,
        .heap_bytes = heap_bytes,
    });
}

void script_is_reaped(void)
{
    kernel_remove_process(BATCH_TASK);
    kernel_set_process(&(struct kernel_process){.pid = BATCH_STEPD, .parent = 1, .reaped = used});
}

void script_is_gone(void)
{
    kernel_remove_process(BATCH_STEPD);
    kernel_remove_cgroup(SITE_JOB, "batch");
    kernel_remove_cgroup(SITE_JOB, NULL);
}
