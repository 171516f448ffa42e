/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's events, replayed to a recorder with the faults that can come between them. */
#include "plugin/root/job/events.h"
#include "tests/unit/replay.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/common/protocol/locks.h"
#include "plugin/common/protocol/rendezvous.h"
#include "plugin/root/job/log.h"
#include "plugin/root/recorder/backlog.h"
#include "shared/core/store/spool.h"
#include "shared/core/util/clock.h"

#define BOOT_ID "/proc/sys/kernel/random/boot_id"

static struct recorder recorder;

static int begin(void **state)
{
    kernel_begin(SOURCE_CGROUP_V2);
    return site_begin(state);
}

static int end(void **state)
{
    replay_crash(&recorder);
    kernel_end();
    return site_end(state);
}

#define REPLAY_CASE(name) cmocka_unit_test_setup_teardown(name, begin, end)

static void send_kind(enum event_kind kind)
{
    replay_send(&recorder, "n1", replay_event(kind));
}

/* What happens on the node just before each of the job's events. */
static void lead_up_to(enum event_kind kind)
{
    if (kind == EVENT_STEP_BEGIN)
        script_has_used(0, 0, 0);
    if (kind == EVENT_TASK_EXIT) {
        script_has_used(9000, 300 * MIB, 20 * MIB);
        site_skip_ms(10 * MS_PER_SEC);
        if (recorder.node.name)
            replay_pass(&recorder, 0);
        script_is_reaped();
    }
    if (kind == EVENT_JOB_END) {
        script_is_gone();
        controller_gives(site_record("COMPLETED"));
    }
}

static void play(enum event_kind first, enum event_kind last)
{
    for (enum event_kind kind = first; kind <= last; kind++) {
        lead_up_to(kind);
        send_kind(kind);
    }
}

static size_t receipts_in(const char *name)
{
    size_t count = 0;
    for (const char *at = read_text(site_path(name)); (at = strstr(at, "Job 42 (train)")); at++)
        count++;
    return count;
}

static void expect_figures(enum gap gap)
{
    const struct run *run = site_only_run();
    assert_string_equal(run_state(run), "COMPLETED");
    assert_string_equal(gap_words[run->per_node[0].usage.gap], gap_words[gap]);
    assert_int_equal(run->complete, gap == GAP_NONE);
    assert_known(run->cpu_us, 9 * USEC_PER_SEC);
    assert_known(run->mem_peak_bytes, 300 * MIB);
    assert_known(run->read_bytes, 20 * MIB);
    assert_string_equal(site_spooled("n1"), "");
}

static void expect_whole_run(void)
{
    expect_figures(GAP_NONE);
}

static void expect_gap(enum gap gap)
{
    const struct run *run = site_only_run();
    assert_string_equal(gap_words[run->per_node[0].usage.gap], gap_words[gap]);
    assert_false(run->complete);
    assert_true(!run->cpu_us.known || run->cpu_us.value > 0);
}

TEST(a_run_goes_through_its_phases_and_costs_two_queries)
{
    play(EVENT_PROLOG, EVENT_BATCH_LOG);
    assert_int_equal(recorder.phase, RECORDER_ANNOUNCING);
    assert_int_equal(site_runs()->count, 0);
    replay_pass(&recorder, MS_PER_SEC);
    assert_int_equal(recorder.phase, RECORDER_LEADING);
    assert_string_equal(site_only_run()->name, "train");
    play(EVENT_TASK_EXIT, EVENT_JOB_END);
    expect_whole_run();
    assert_int_equal(controller_queries(), 2);
    assert_int_equal(receipts_in("log"), 1);
    assert_string_equal(log_take(), "");
}

TEST(a_script_that_is_over_at_once_costs_one_query_and_still_has_its_start)
{
    play(EVENT_PROLOG, EVENT_BATCH_LOG);
    script_is_reaped();
    send_kind(EVENT_TASK_EXIT);
    send_kind(EVENT_STEP_END);
    play(EVENT_JOB_END, EVENT_JOB_END);
    assert_int_equal(controller_queries(), 1);
    assert_string_equal(site_only_run()->name, "train");
    assert_contains(site_captures(), "JobState=RUNNING");
}

TEST(a_run_that_is_requeued_before_it_is_asked_about_keeps_its_number)
{
    play(EVENT_PROLOG, EVENT_BATCH_LOG);
    struct snapshot requeued = site_record("PENDING");
    set_key(&requeued, "Restarts", "1");
    controller_gives(requeued);
    send_kind(EVENT_JOB_END);
    assert_string_equal(run_state(site_only_run()), "REQUEUED");
    assert_known(site_only_run()->restart, 0);
}

enum crash {
    CRASH_BEFORE_SAVING,
    CRASH_BEFORE_ANSWERING,
    CRASH_AFTER_ANSWERING,
    CRASH_COUNT,
};

/* A hook that gets no answer sends its event again. */
static void play_with_crash(enum event_kind fatal, enum crash crash)
{
    for (enum event_kind kind = EVENT_PROLOG; kind <= EVENT_JOB_END; kind++) {
        lead_up_to(kind);
        if (kind == fatal && crash == CRASH_BEFORE_SAVING)
            replay_send_unsaved(&recorder, "n1", replay_event(kind));
        else
            send_kind(kind);
        if (kind != fatal)
            continue;
        replay_crash(&recorder);
        if (crash != CRASH_AFTER_ANSWERING)
            send_kind(kind);
    }
}

static void a_crash_at_any_event_changes_no_figure_on_either_kind_of_cgroup(void **state)
{
    static const enum source versions[] = {SOURCE_CGROUP_V1, SOURCE_CGROUP_V2};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        for (enum event_kind kind = EVENT_PROLOG; kind <= EVENT_JOB_END; kind++) {
            enum crash crashes = kind == EVENT_JOB_END ? CRASH_BEFORE_ANSWERING : CRASH_COUNT;
            for (enum crash crash = 0; crash < crashes; crash++) {
                site_end(state);
                site_begin(state);
                kernel_begin(versions[i]);
                play_with_crash(kind, crash);
                /* The script works for 10 s between that event and its exit. */
                bool is_unwatched = kind == EVENT_TASK_EXIT - 1 && crash == CRASH_AFTER_ANSWERING;
                expect_figures(is_unwatched ? GAP_RECORDER_DIED : GAP_NONE);
                assert_int_equal(receipts_in("log"), 1);
            }
        }
    }
}

TEST(a_recorder_that_hears_of_a_step_only_afterwards_gives_no_false_zero)
{
    script_has_used(9000, 300 * MIB, 0);
    script_is_reaped();
    script_is_gone();
    for (enum event_kind kind = EVENT_PROLOG; kind < EVENT_JOB_END; kind++) {
        struct event event = replay_event(kind);
        event.deadline = known_int(0);
        replay_send(&recorder, "n1", event);
    }
    controller_gives(site_record("COMPLETED"));
    send_kind(EVENT_JOB_END);
    const struct run *run = site_only_run();
    assert_int_not_equal(run->per_node[0].usage.gap, GAP_NONE);
    assert_unknown(run->cpu_us);
    assert_unknown(run->mem_peak_bytes);
    assert_int_equal(receipts_in("log"), 1);
}

TEST(a_step_whose_end_no_recorder_heard_of_is_a_gap)
{
    play(EVENT_PROLOG, EVENT_BATCH_LOG);
    replay_crash(&recorder);
    site_write("spool/n1/42." SUFFIX_LATE, "x");
    play(EVENT_JOB_END, EVENT_JOB_END);
    expect_gap(GAP_EVENT_LOST);
}

TEST(state_that_cannot_be_read_is_a_gap)
{
    play(EVENT_PROLOG, EVENT_STEP_END);
    replay_crash(&recorder);
    site_write("spool/n1/42." SUFFIX_STATE, "torn");
    play(EVENT_JOB_END, EVENT_JOB_END);
    expect_gap(GAP_STATE_LOST);
}

TEST(a_script_that_ran_unheard_is_a_gap)
{
    controller_gives(site_record("COMPLETED"));
    send_kind(EVENT_JOB_END);
    expect_gap(GAP_STEP_UNSEEN);
}

static void end_unanswered(void)
{
    play(EVENT_PROLOG, EVENT_STEP_END);
    script_is_gone();
    controller_refuses("Unable to contact slurm controller");
    send_kind(EVENT_JOB_END);
    assert_int_equal(site_only_run()->ending, ENDING_UNANSWERED);
    assert_contains(site_spooled("n1"), SPOOL_UNANSWERED_SUFFIX);
}

TEST(an_ending_is_asked_for_until_the_controller_tells_it)
{
    end_unanswered();
    struct snapshot ending = site_record("COMPLETED");
    replay_backlog("n1");
    controller_gives(site_record("RUNNING"));
    replay_backlog("n1");
    assert_int_equal(site_only_run()->ending, ENDING_UNANSWERED);
    site_skip_ms(100 * MS_PER_SEC);
    controller_gives(ending);
    replay_backlog("n1");
    expect_whole_run();
}

static void expect_given_up(void)
{
    replay_backlog("n1");
    assert_int_equal(site_only_run()->ending, ENDING_UNANSWERED);
    assert_string_equal(site_spooled("n1"), "");
}

TEST(an_ending_that_the_controller_has_forgotten_is_given_up)
{
    end_unanswered();
    controller_refuses(QUERY_UNKNOWN_JOB);
    expect_given_up();
}

TEST(an_ending_is_given_up_after_a_day)
{
    end_unanswered();
    site_skip_ms((SEC_PER_DAY + 1) * MS_PER_SEC);
    expect_given_up();
}

TEST(the_ending_of_a_later_job_with_the_same_id_is_not_taken)
{
    end_unanswered();
    struct snapshot later = site_record("FAILED");
    later.submit_at.value += 20;
    controller_gives(later);
    expect_given_up();
}

TEST(the_ending_of_another_users_job_is_not_taken)
{
    end_unanswered();
    struct snapshot foreign = site_record("FAILED");
    set_key(&foreign, "UserId", TEXT("other(%u)", getuid() + 1));
    controller_gives(foreign);
    expect_given_up();
}

TEST(usage_is_published_when_the_epilog_is_overdue)
{
    play(EVENT_PROLOG, EVENT_STEP_END);
    replay_pass(&recorder, 6 * MS_PER_SEC);
    assert_int_equal(site_only_run()->ending, ENDING_UNANSWERED);
    assert_known(site_only_run()->cpu_us, 9 * USEC_PER_SEC);
    play(EVENT_JOB_END, EVENT_JOB_END);
    expect_whole_run();
}

static void run_until_the_node_dies(void)
{
    kernel_write(BOOT_ID, "first\n");
    play(EVENT_PROLOG, EVENT_BATCH_LOG);
    script_has_used(4000, 100 * MIB, 0);
    replay_pass(&recorder, 40 * MS_PER_SEC);
    replay_crash(&recorder);
    kernel_begin(SOURCE_CGROUP_V2);
    kernel_write(BOOT_ID, "second\n");
    site_skip_ms(100 * MS_PER_SEC);
}

TEST(a_dead_nodes_run_is_closed_with_its_last_figures_and_slurms_ending)
{
    run_until_the_node_dies();
    controller_gives(site_record("NODE_FAIL"));
    replay_backlog("n1");
    const struct run *run = site_only_run();
    assert_string_equal(run_state(run), "NODE_FAIL");
    assert_known(run->cpu_us, 4 * USEC_PER_SEC);
    assert_false(run->complete);
    assert_string_equal(site_spooled("n1"), "");
}

TEST(a_rerun_on_a_node_that_died_is_a_run_of_its_own)
{
    run_until_the_node_dies();
    struct snapshot rerun = site_record("RUNNING");
    rerun.start_at = known_int(now_epoch());
    set_key(&rerun, "Restarts", "1");
    controller_gives(rerun);
    play(EVENT_PROLOG, EVENT_BATCH_LOG);
    replay_pass(&recorder, MS_PER_SEC);
    const struct runs *runs = site_runs();
    assert_int_equal(runs->count, 2);
    assert_string_equal(run_state(&runs->items[0]), "REQUEUED");
    assert_known(runs->items[0].cpu_us, 4 * USEC_PER_SEC);
    assert_known(runs->items[1].restart, 1);
}

TEST(a_prolog_that_comes_after_the_script_began_is_part_of_its_run)
{
    play(EVENT_STEP_BEGIN, EVENT_BATCH_LOG);
    send_kind(EVENT_PROLOG);
    replay_pass(&recorder, MS_PER_SEC);
    play(EVENT_TASK_EXIT, EVENT_JOB_END);
    expect_whole_run();
}

TEST(a_second_prolog_begins_another_run)
{
    play(EVENT_PROLOG, EVENT_BATCH_LOG);
    struct event prolog = replay_event(EVENT_PROLOG);
    assert_true(event_starts_another_run(&recorder.job, &prolog));
}

TEST(a_run_whose_last_hook_found_no_recorder_is_closed_by_the_backlog)
{
    play(EVENT_PROLOG, EVENT_STEP_END);
    replay_crash(&recorder);
    lead_up_to(EVENT_JOB_END);
    site_write("spool/n1/42." SUFFIX_OVER, "");
    site_skip_ms(20 * MS_PER_SEC);
    replay_backlog("n1");
    expect_whole_run();
}

static void end_without_a_store(void)
{
    assert_int_equal(rmdir(site_path("store")), 0);
    play(EVENT_PROLOG, EVENT_JOB_END);
    assert_int_equal(mkdir(site_path("store"), 0755), 0);
}

TEST(a_capture_that_waits_is_published_with_no_further_job)
{
    end_without_a_store();
    assert_contains(site_spooled("n1"), SPOOL_WAITING_SUFFIX);
    assert_int_equal(receipts_in("log"), 1);
    struct node node = replay_node("n1");
    backlog_stay(&node);
    alarm(0);
    close(node.spool);
    expect_whole_run();
}

TEST(torn_captures_are_set_aside_and_hold_up_no_others)
{
    end_without_a_store();
    const char *name = site_spooled("n1");
    const char *whole = read_text(site_path(TEXT("spool/n1/%.*s", (int)strlen(name) - 1, name)));
    const int lengths[] = {0, 30, (int)strlen(whole) / 2, (int)strlen(whole) - 30};
    const char *wanted = "";
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const char *stem = TEXT("%u-%u-%zu-1", getuid(), getgid(), i);
        site_write(TEXT("spool/n1/%s" SPOOL_WAITING_SUFFIX, stem), TEXT("%.*s", lengths[i], whole));
        wanted = TEXT("%s%s" SPOOL_TORN_SUFFIX " ", wanted, stem);
    }
    replay_backlog("n1");
    assert_true(site_only_run()->complete);
    assert_string_equal(site_spooled("n1"), wanted);
    assert_contains(log_take(), "has been set aside");
    site_skip_ms(61 * SEC_PER_DAY * MS_PER_SEC);
    replay_backlog("n1");
    assert_string_equal(site_spooled("n1"), "");
}

TEST(a_capture_that_nothing_takes_is_logged_and_counted)
{
    assert_int_equal(rmdir(site_path("store")), 0);
    play(EVENT_PROLOG, EVENT_STEP_END);
    struct spooled entry = outbox_entry(&recorder.job.facts);
    assert_int_equal(mkdirat(recorder.node.spool, entry.name, 0700), 0);
    play(EVENT_JOB_END, EVENT_JOB_END);
    assert_contains(log_take(), "its capture is lost");
    struct stat lost;
    assert_int_equal(stat(site_path("spool/n1/" SPOOL_LOST), &lost), 0);
    assert_int_equal(lost.st_size, 1);
}

TEST(a_late_ending_that_nothing_takes_leaves_the_earlier_capture)
{
    play(EVENT_PROLOG, EVENT_BATCH_LOG);
    replay_pass(&recorder, MS_PER_SEC);
    play(EVENT_TASK_EXIT, EVENT_STEP_END);
    assert_int_equal(rename(site_path("store"), site_path("away")), 0);
    lead_up_to(EVENT_JOB_END);
    site_write("answer",
               TEXT("until [ -e go ]; do sleep 0.05; done\n%s", read_text(site_path("answer"))));
    struct event event = replay_event(EVENT_JOB_END);
    event.deadline = known_int(now_ms() + 400);
    replay_send_unsaved(&recorder, "n1", event);
    struct closing closing;
    closing_begin(&closing, &recorder, &event);

    const char *name = closing.spooled.name;
    const char *draft = TEXT("%.*s" OUTBOX_DRAFT_SUFFIX, (int)strcspn(name, "."), name);
    assert_int_equal(mkdirat(recorder.node.spool, draft, 0700), 0);
    site_write("go", "");
    assert_false(closing_linger(&closing));
    assert_contains(log_take(), "cannot write in the spool");
    assert_contains(site_spooled("n1"), name);

    assert_int_equal(unlinkat(recorder.node.spool, draft, AT_REMOVEDIR), 0);
    assert_int_equal(rename(site_path("away"), site_path("store")), 0);
    replay_backlog("n1");
    expect_whole_run();
}

/* The runs that the store has once a job has started, while it is known to be slow. */
static size_t starts_in_a_slow_store(int64_t checkpoint_s)
{
    play(EVENT_PROLOG, EVENT_BATCH_LOG);
    recorder.node.settings.checkpoint_s = checkpoint_s;
    int mark = lock_slot_shared(recorder.node.spool, SLOT_USERS_SLOW_STORE, getuid());
    replay_pass(&recorder, MS_PER_SEC);
    close(mark);
    return site_runs()->count;
}

TEST(a_slow_store_is_spared_the_start)
{
    assert_int_equal(starts_in_a_slow_store(600), 0);
}

TEST(a_slow_store_gets_the_start_if_no_checkpoint_follows)
{
    assert_int_equal(starts_in_a_slow_store(0), 1);
}

static void fail_with_a_cause(void)
{
    play(EVENT_PROLOG, EVENT_STEP_END);
    int log = open(site_path("log"), O_WRONLY | O_APPEND);
    dprintf(log, "job.sh: line 3: train: command not found\n");
    close(log);
    script_is_gone();
    struct snapshot record = site_record("FAILED");
    set_key(&record, "ExitCode", "127:0");
    set_key(&record, "Comment", "a=b \\ \"c\"\n");
    controller_gives(record);
    send_kind(EVENT_JOB_END);
}

/* The program writes the capture again from its parse, where root writes it from the job. */
TEST(the_cause_reaches_the_store_and_the_spool_alike)
{
    fail_with_a_cause();
    assert_int_equal(site_only_run()->logged_cause.cause, CAUSE_COMMAND_NOT_FOUND);
    site_end(NULL);
    site_begin(NULL);
    kernel_begin(SOURCE_CGROUP_V2);
    assert_int_equal(rmdir(site_path("store")), 0);
    fail_with_a_cause();
    const char *name = site_spooled("n1");
    const char *spooled = read_text(site_path(TEXT("spool/n1/%.*s", (int)strlen(name) - 1, name)));
    struct arena arena = {0};
    struct capture capture = {0};
    assert_true(capture_parse(&capture, &arena, spooled, strlen(spooled), "spooled", NULL));
    assert_int_equal(capture.count, 2);
    assert_int_equal(capture.snapshots[1].logged_cause.cause, CAUSE_COMMAND_NOT_FOUND);
    assert_string_equal(
        TEXT("%s%s", written(&capture.snapshots[0]), written(&capture.snapshots[1])), spooled);
    arena_free(&arena);
}

TEST(a_missing_program_keeps_the_capture_in_the_spool_and_is_named)
{
    assert_int_equal(unlink(site_path("sreceipt-deliver")), 0);
    play(EVENT_PROLOG, EVENT_JOB_END);
    assert_contains(log_take(), "sreceipt-deliver does not run");
    assert_contains(site_spooled("n1"), SPOOL_WAITING_SUFFIX);
}

TEST(an_answer_gives_root_only_numbers_within_their_limits)
{
    static char sent[] = "answer\0store.outcome=99\0store.error=-1\0cause.cause=9999\0"
                         "cause.line_offset=-5\0log.path=/etc/passwd\0receipt.outcome=1";
    struct answer answer = {0};
    answer_read(&answer, &(struct buffer){sent, sizeof sent, 0});
    assert_true(!answer.store.outcome && !answer.store.error && !answer.cause.cause);
    assert_false(answer.cause.line_offset.known);
    assert_int_equal(answer.receipt.outcome, RESULT_DONE);
}

TEST(the_spool_is_kept_under_its_cap)
{
    assert_int_equal(rmdir(site_path("store")), 0);
    play(EVENT_PROLOG, EVENT_STEP_END);
    for (int job = 1; job <= 9; job++)
        site_write(TEXT("spool/n1/%u-1-%d-1" SPOOL_WAITING_SUFFIX, getuid() + 1, job), "x");
    recorder.node.settings.spool_max_bytes = 32 * KIB;
    play(EVENT_JOB_END, EVENT_JOB_END);
    assert_contains(log_take(), "the spool is at its cap");
    assert_contains(site_spooled("n1"), TEXT("%u-%u-42-", getuid(), getgid()));
}

static struct snapshot on_two_nodes(const char *state)
{
    struct snapshot record = site_record(state);
    set_key(&record, "NodeList", "n[1-2]");
    set_key(&record, "NumNodes", "2");
    set_key(&record, "NumCPUs", "16");
    set_key(&record, "AllocTRES", "cpu=16,mem=32G,node=2");
    return record;
}

static struct event epilog_of(const char *nodes)
{
    struct event event = replay_event(EVENT_JOB_END);
    event.node_list = nodes;
    return event;
}

TEST(a_node_whose_clock_is_behind_is_in_the_logs_receipt)
{
    static struct recorder second;
    controller_gives(on_two_nodes("RUNNING"));
    play(EVENT_PROLOG, EVENT_STEP_END);
    site_skip_ms(-30 * MS_PER_SEC);
    replay_send(&second, "n2", epilog_of("n[1-2]"));
    site_skip_ms(30 * MS_PER_SEC);
    script_is_gone();
    controller_gives(on_two_nodes("COMPLETED"));
    replay_send(&recorder, "n1", epilog_of("n[1-2]"));
    assert_int_equal(site_only_run()->per_node_count, 2);
    assert_int_equal(receipts_in("log"), 1);
    assert_null(strstr(read_text(site_path("log")), "No figures"));
}

#define WIDE_NODES 4000

static struct snapshot on_many_nodes(const char *state, const char *nodes)
{
    struct snapshot record = site_record(state);
    set_key(&record, "NodeList", nodes);
    set_key(&record, "NumNodes", TEXT("%d", WIDE_NODES));
    set_key(&record, "AllocTRES", TEXT("node=%d", WIDE_NODES));
    return record;
}

/* Gives each other node a copy of n2's part, with as many rows as a real one has. */
static void copy_the_part(void)
{
    glob_t found;
    assert_int_equal(glob(site_path("store/*/v1/jobs/0/0/42.nodes/n2.*"), 0, NULL, &found), 0);
    const char *path = found.gl_pathv[0], *name = strrchr(path, '/') + 1, *text = read_text(path);
    const char *key = strstr(text, "MeasuredOn=n2\n");
    for (int node = 3; node <= WIDE_NODES; node++) {
        FILE *out =
            fopen(TEXT("%.*sn%d%s", (int)(name - path), path, node, strchr(name, '.')), "w");
        fprintf(out, "%.*sMeasuredOn=n%d\n", (int)(key - text), text, node);
        for (int step = 0; step < 20; step++)
            fprintf(out, "Step=id:%d,tasks:1,exit:0,signal:0\n", step);
        fputs(strchr(key, '\n') + 1, out);
        assert_int_equal(fclose(out), 0);
    }
    globfree(&found);
}

TEST(thousands_of_nodes_are_all_in_the_logs_receipt)
{
    static struct recorder second;
    const char *nodes = TEXT("n[1-%d]", WIDE_NODES);
    controller_gives(on_many_nodes("RUNNING", nodes));
    play(EVENT_PROLOG, EVENT_STEP_END);
    replay_send(&second, "n2", epilog_of(nodes));
    copy_the_part();
    script_is_gone();
    controller_gives(on_many_nodes("COMPLETED", nodes));
    replay_send(&recorder, "n1", epilog_of(nodes));
    assert_contains(read_text(site_path("log")), nodes);
    assert_null(strstr(read_text(site_path("log")), "No figures"));
}

TEST(a_node_that_an_allocation_gives_up_does_not_end_it)
{
    struct snapshot shrunk = site_record("RUNNING");
    set_key(&shrunk, "BatchFlag", "0");
    set_key(&shrunk, "ResizeTime", "2025-06-01T10:30:00");
    controller_gives(shrunk);
    replay_send(&recorder, "n2", epilog_of("n2"));
    assert_int_equal(site_only_run()->ending, ENDING_NONE);
    assert_string_equal(site_spooled("n2"), "");
}

static void play_with_log(const char *content, const char *report)
{
    site_write("log", content);
    play(EVENT_PROLOG, EVENT_TASK_START);
    struct event event = replay_event(EVENT_BATCH_LOG);
    event.report = report;
    event.report_is_typed = known_int(report != NULL);
    replay_send(&recorder, "n1", event);
    play(EVENT_TASK_EXIT, EVENT_JOB_END);
}

TEST(a_log_that_holds_data_gets_its_receipt_beside_it)
{
    play_with_log("{\"loss\": 0.1}\n", NULL);
    assert_string_equal(read_text(site_path("log")), "{\"loss\": 0.1}\n");
    assert_int_equal(receipts_in("log.receipt"), 1);
}

TEST(a_user_who_asks_for_the_receipt_in_a_log_of_data_gets_it_there)
{
    play_with_log("{\"loss\": 0.1}\n", "stderr");
    assert_int_equal(receipts_in("log"), 1);
}

TEST(the_logs_message_can_say_nothing_else_of_the_job)
{
    play(EVENT_PROLOG, EVENT_TASK_START);
    struct event event = replay_event(EVENT_BATCH_LOG);
    event.uid.value++;
    event.gpus = "0,1";
    event.groups = "0,";
    replay_send(&recorder, "n1", event);
    assert_int_equal(recorder.job.facts.gpus.indices, 0);
    assert_null(recorder.job.groups);
    play(EVENT_TASK_EXIT, EVENT_JOB_END);
    expect_whole_run();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REPLAY_CASE(a_run_goes_through_its_phases_and_costs_two_queries),
        REPLAY_CASE(a_script_that_is_over_at_once_costs_one_query_and_still_has_its_start),
        REPLAY_CASE(a_run_that_is_requeued_before_it_is_asked_about_keeps_its_number),
        REPLAY_CASE(a_crash_at_any_event_changes_no_figure_on_either_kind_of_cgroup),
        REPLAY_CASE(a_recorder_that_hears_of_a_step_only_afterwards_gives_no_false_zero),
        REPLAY_CASE(a_step_whose_end_no_recorder_heard_of_is_a_gap),
        REPLAY_CASE(state_that_cannot_be_read_is_a_gap),
        REPLAY_CASE(a_script_that_ran_unheard_is_a_gap),
        REPLAY_CASE(an_ending_is_asked_for_until_the_controller_tells_it),
        REPLAY_CASE(an_ending_that_the_controller_has_forgotten_is_given_up),
        REPLAY_CASE(an_ending_is_given_up_after_a_day),
        REPLAY_CASE(the_ending_of_a_later_job_with_the_same_id_is_not_taken),
        REPLAY_CASE(the_ending_of_another_users_job_is_not_taken),
        REPLAY_CASE(usage_is_published_when_the_epilog_is_overdue),
        REPLAY_CASE(a_dead_nodes_run_is_closed_with_its_last_figures_and_slurms_ending),
        REPLAY_CASE(a_rerun_on_a_node_that_died_is_a_run_of_its_own),
        REPLAY_CASE(a_prolog_that_comes_after_the_script_began_is_part_of_its_run),
        REPLAY_CASE(a_second_prolog_begins_another_run),
        REPLAY_CASE(a_run_whose_last_hook_found_no_recorder_is_closed_by_the_backlog),
        REPLAY_CASE(a_capture_that_waits_is_published_with_no_further_job),
        REPLAY_CASE(torn_captures_are_set_aside_and_hold_up_no_others),
        REPLAY_CASE(a_capture_that_nothing_takes_is_logged_and_counted),
        REPLAY_CASE(a_late_ending_that_nothing_takes_leaves_the_earlier_capture),
        REPLAY_CASE(a_slow_store_is_spared_the_start),
        REPLAY_CASE(a_slow_store_gets_the_start_if_no_checkpoint_follows),
        REPLAY_CASE(the_cause_reaches_the_store_and_the_spool_alike),
        REPLAY_CASE(a_missing_program_keeps_the_capture_in_the_spool_and_is_named),
        REPLAY_CASE(an_answer_gives_root_only_numbers_within_their_limits),
        REPLAY_CASE(the_spool_is_kept_under_its_cap),
        REPLAY_CASE(a_node_whose_clock_is_behind_is_in_the_logs_receipt),
        REPLAY_CASE(thousands_of_nodes_are_all_in_the_logs_receipt),
        REPLAY_CASE(a_node_that_an_allocation_gives_up_does_not_end_it),
        REPLAY_CASE(a_log_that_holds_data_gets_its_receipt_beside_it),
        REPLAY_CASE(a_user_who_asks_for_the_receipt_in_a_log_of_data_gets_it_there),
        REPLAY_CASE(the_logs_message_can_say_nothing_else_of_the_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
