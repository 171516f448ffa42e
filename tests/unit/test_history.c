/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Histories: what they keep, and their files in the store. */
#include "tests/unit/support.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/user/advice/evidence.h"
#include "shared/user/history/cache.h"
#include "shared/user/history/captures.h"
#include "shared/user/run/work.h"
#include "tests/unit/publish_text.h"
#include "tests/unit/scratch_store.h"

#define START (today - 10 * SEC_PER_DAY)
#define KEY UINT64_C(0x1234)
#define WORK_FOLDER HISTORY_ROOT "/34/0000000000001234"

static int64_t today;
static struct scratch_store store;
static const struct user_folder *const folder = &store.folder;

static void mark_as_whole(int mark)
{
    assert_true(history_mark_as_whole(mark));
    close(mark);
}

static int make_store(void **state __attribute__((unused)))
{
    scratch_store_make(&store);
    mark_as_whole(history_mark_open(folder, true));
    return 0;
}

static int remove_store(void **state __attribute__((unused)))
{
    scratch_store_remove(&store);
    return 0;
}

/* A run of a minute that started `id` minutes after START. */
static struct history_entry success(int64_t id, int64_t mebibytes)
{
    static struct history_entry usual;
    if (!usual.end_at.known) {
        struct snapshot snapshot = sample_snapshot(SNAPSHOT_END, "n1", START);
        assert_true(history_entry_of(&usual, only_run(written(&snapshot))));
    }
    struct history_entry entry = usual;
    maybe_int bytes = known_int(mebibytes * MIB);
    entry.sample.job_id = known_int(id);
    entry.sample.start_at = known_int(START + 60 * id);
    entry.sample.elapsed_s = known_int(59);
    entry.sample.working = entry.sample.resident = (struct footprint){bytes, bytes, bytes};
    entry.end_at = known_int(START + 60 * id + 59);
    return entry;
}

static struct history_entry killed_task(int64_t id, int64_t mebibytes)
{
    struct history_entry entry = success(id, mebibytes);
    entry.sample.succeeded = false;
    entry.sample.out_of_memory = true;
    entry.sample.limit = entry.sample.working;
    entry.sample.array_job_id = known_int(id);
    entry.sample.array_task_id = known_int(7);
    return entry;
}

static bool append(struct history_entry entry)
{
    bool appended =
        history_append(folder, KEY, &(struct work_history){.entries = &entry, .count = 1});
    history_merge_if_due(folder, KEY);
    return appended;
}

struct summary {
    bool is_whole;
    size_t count;
    struct evidence evidence;
};

static struct summary summarise(struct work_history *history)
{
    struct history_view runs = history_all(history);
    struct summary summary = {!runs.is_partial, runs.count, evidence_of(runs.samples, runs.count)};
    history_free(history);
    return summary;
}

static struct summary stored(uint64_t key)
{
    struct work_history history = {0};
    history_read(&history, folder->fd, geteuid(), key);
    return summarise(&history);
}

static size_t count_files(const char *pattern)
{
    glob_t found = {0};
    glob(TEXT("%s/%u/%s", store.path, geteuid(), pattern), 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void plant(const char *name, const char *text)
{
    struct store_path path;
    snprintf(path.text, sizeof path.text, WORK_FOLDER "/%s", name);
    assert_true(store_write_file(folder, &path, text, strlen(text), false));
}

TEST(small_runs_never_push_out_a_high_peak_or_an_open_kill)
{
    struct work_history history = {0};
    for (int64_t id = 1; id <= 700; id++) {
        struct history_entry entry =
            id == 5 ? killed_task(id, 50) : success(id, id == 9 ? 900 : 99);
        assert_true(history_add_entry(&history, &entry) && history_trim(&history));
    }
    struct summary summary = summarise(&history);
    assert_int_equal(summary.count, HISTORY_RECENT_RUNS + 2);
    assert_known(summary.evidence.memory.working.node_bytes, 900 * MIB);
    assert_int_equal(summary.evidence.memory.kill, KILL_OPEN);
}

TEST(small_runs_never_push_out_one_that_needed_more_cpus_or_a_larger_heap)
{
    struct work_history history = {0};
    for (int64_t id = 1; id <= 300; id++) {
        struct history_entry entry = success(id, 99);
        entry.sample.busy_cpus = known_int(id == 3 ? 7000 : 1000);
        entry.sample.workers = known_int(id == 4 ? 12 : 2);
        entry.sample.few_tasks = id == 5;
        entry.sample.jvm_bytes = known_int((id == 6 ? 90 : 10) * MIB);
        assert_true(history_add_entry(&history, &entry) && history_trim(&history));
    }
    struct evidence evidence = summarise(&history).evidence;
    assert_known(evidence.cpus.busy, 7000);
    assert_known(evidence.cpus.workers, 12);
    assert_true(evidence.cpus.few_tasks);
    assert_known(evidence.memory.jvm_bytes, 90 * MIB);
}

TEST(the_second_highest_peak_is_still_there_when_the_highest_has_aged)
{
    struct work_history history = {0};
    const int64_t day = SEC_PER_DAY / 60;
    struct history_entry peaks[] = {success(1, 900), success(3 * day, 700)};
    assert_true(history_add_entry(&history, &peaks[0]) && history_add_entry(&history, &peaks[1]));
    for (int64_t id = 5 * day; id < 5 * day + 300; id++) {
        struct history_entry entry = success(id, 10);
        assert_true(history_add_entry(&history, &entry));
    }
    assert_true(history_trim(&history));
    history_keep_between(&history, START + SEC_PER_DAY, INT64_MAX);
    assert_known(summarise(&history).evidence.memory.working.node_bytes, 700 * MIB);
}

TEST(a_history_is_bounded_even_if_every_run_is_a_kill_or_held_a_record)
{
    struct work_history history = {0};
    for (int64_t id = 1; id <= 5000; id++) {
        struct history_entry entry = killed_task(id * 20, 10000 - id);
        assert_true(history_add_entry(&history, &entry));
    }
    assert_true(history_trim(&history));
    assert_in_range(summarise(&history).count, HISTORY_RECENT_RUNS, 300);
}

TEST(a_receipt_rests_only_on_runs_that_were_in_the_store_when_it_was_written)
{
    struct work_history history = {0};
    for (int64_t id = -50000; id <= 100; id += id < 0 ? 50000 : 1) {
        struct history_entry entry = success(id, 10);
        assert_true(history_add_entry(&history, &entry));
    }
    struct snapshot snapshot = sample_snapshot(SNAPSHOT_END, "n1", START);
    size_t count = history_before(&history, only_run(written(&snapshot))).count;
    history_free(&history);
    assert_int_equal(count, 59);
}

TEST(runs_come_back_once_each_from_a_few_files)
{
    assert_true(stored(KEY).is_whole);
    for (int64_t i = 0; i < 40; i++)
        assert_true(append(success(1 + i / 2, 100 + i / 2)));
    assert_int_equal(stored(KEY).count, 20);
    assert_known(stored(KEY).evidence.memory.working.node_bytes, 119 * MIB);
    assert_in_range(count_files(WORK_FOLDER "/*.runs"), 1, 4);
    assert_int_equal(stored(KEY + 256).count, 0);
}

/* Writers remove each other's mark, so that their merges overlap as they would without one. */
static _Noreturn void write_as_a_node(int64_t first_id, int64_t count)
{
    bool right = true;
    for (int64_t id = first_id; id < first_id + count; id++) {
        unlinkat(folder->fd, WORK_FOLDER "/.merging", AT_REMOVEDIR);
        right &= append(success(id, 10));
        struct summary seen = stored(KEY);
        right &= !seen.is_whole || (seen.evidence.memory.kill == KILL_OPEN &&
                                    (int64_t)seen.count >= 2 + id - first_id);
    }
    _exit(right ? EXIT_SUCCESS : EXIT_FAILURE);
}

TEST(many_writers_at_once_lose_no_run_and_no_reader_misses_a_kill)
{
    enum {
        WRITERS = 8,
        EACH = 20
    };
    assert_true(append(killed_task(1, 50)));
    for (int64_t i = 0; i < WRITERS; i++)
        if (fork() == 0)
            write_as_a_node(10 + i * EACH, EACH);
    for (int status = 0; wait(&status) > 0;)
        assert_int_equal(status, 0);
    assert_int_equal(stored(KEY).count, 1 + WRITERS * EACH);
}

static void age(const char *path, int64_t days)
{
    struct timespec then = {time(NULL) - days * SEC_PER_DAY, 0};
    assert_int_equal(utimensat(folder->fd, path, (struct timespec[]){then, then}, 0), 0);
}

TEST(a_damaged_or_old_file_is_a_gap_through_merges_until_it_has_aged_or_is_rebuilt)
{
    static const char *const damage[] = {"", "job=1 start=1 ended_at=2\nend\n", "\x01\xff"};
    for (size_t i = 0; i < COUNT_OF(damage); i++) {
        plant("new-0.runs", damage[i]);
        for (int64_t id = 1; id < 12; id++)
            assert_true(append(success(id, 10)) && !stored(KEY).is_whole);
        assert_int_equal(stored(KEY).count, 11);
        assert_true(stored(KEY + 1).is_whole && history_prune(folder, INT64_MAX));
        assert_false(history_cache_is_whole(folder));
        if (i)
            age(WORK_FOLDER "/new-0.runs", 31);
        else
            mark_as_whole(history_rebuild_begin(folder));
        assert_true(stored(KEY).is_whole && history_cache_is_whole(folder));
    }
}

static size_t overlapped;

static void last_first(size_t count, void (*work)(void *context, size_t index, size_t thread),
                       void *context)
{
    for (; count--; overlapped++)
        work(context, count, 0);
}

TEST(files_that_are_read_ahead_give_the_same_history)
{
    for (int64_t id = 1; id <= 3; id++)
        assert_true(append(success(id, 10)));
    history_overlap = last_first;
    struct summary sound = stored(KEY);
    plant("new-0.runs", "\x01\xff");
    struct summary damaged = stored(KEY);
    history_overlap = NULL;
    assert_true(overlapped && sound.is_whole && !damaged.is_whole);
    assert_true(sound.count == 3 && damaged.count == 3);
}

TEST(a_history_whose_files_are_gone_is_not_taken_for_a_new_one)
{
    assert_true(append(killed_task(1, 50)));
    assert_int_equal(renameat(folder->fd, HISTORY_ROOT "/34", folder->fd, "elsewhere"), 0);
    assert_false(stored(KEY).is_whole || history_cache_is_whole(folder));
    assert_true(append(success(2, 10)));
    assert_false(stored(KEY).is_whole);
}

TEST(a_run_that_is_not_entered_during_a_rebuild_keeps_it_from_ending)
{
    int mark = history_rebuild_begin(folder);
    assert_false(stored(KEY).is_whole);
    history_cache_unmark(folder);
    mark_as_whole(mark);
    assert_false(stored(KEY).is_whole);
}

TEST(a_history_that_has_lost_any_one_file_keeps_its_kill_or_is_partial)
{
    for (size_t victim = 0; victim < 6; victim++) {
        uint64_t key = KEY + 256 * victim;
        for (int64_t id = 1; id < 20; id++) {
            struct history_entry entry = id == 2 ? killed_task(id, 50) : success(id, 10);
            assert_true(
                history_append(folder, key, &(struct work_history){.entries = &entry, .count = 1}));
            history_merge_if_due(folder, key);
            if (id == 3) {
                glob_t found = {0};
                glob(TEXT("%s/%u/" HISTORY_ROOT "/34/*%x/*", store.path, geteuid(), (unsigned)key),
                     0, NULL, &found);
                assert_true(found.gl_pathc == 6 && unlink(found.gl_pathv[victim]) == 0);
                globfree(&found);
            }
            struct summary seen = stored(key);
            assert_int_equal(seen.is_whole, id < 3 || victim % 2 == 0);
            assert_true(!seen.is_whole || (int64_t)seen.count == id);
        }
    }
}

TEST(a_cache_from_a_backup_is_partial)
{
    age(HISTORY_ROOT "/since", 32);
    assert_false(stored(KEY).is_whole);
}

TEST(a_history_of_many_large_files_is_partial)
{
    static struct history_entry entries[2000];
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        entries[i] = success(1, 10);
    struct work_history many = {.entries = entries, .count = COUNT_OF(entries)};
    for (int i = 0; i < 80; i++)
        assert_true(history_append(folder, KEY, &many));
    assert_false(stored(KEY).is_whole);
    history_merge_if_due(folder, KEY);
    assert_true(stored(KEY).is_whole);
}

TEST(a_link_on_the_way_to_a_history_is_not_followed)
{
    assert_true(append(success(1, 10)));
    assert_int_equal(renameat(folder->fd, HISTORY_ROOT, folder->fd, "elsewhere"), 0);
    assert_int_equal(symlinkat("../elsewhere", folder->fd, HISTORY_ROOT), 0);
    assert_false(stored(KEY).is_whole);
}

TEST(pruning_forgets_old_runs_but_none_of_the_window)
{
    const int64_t day = SEC_PER_DAY / 60;
    for (int64_t id = -40 * day; id <= 5 * day; id += 15 * day) {
        struct history_entry entry = success(id, 10);
        entry.sample.job_id = known_int(1);
        assert_true(append(entry));
    }
    assert_true(history_prune(folder, START - 35 * SEC_PER_DAY));
    assert_int_equal(stored(KEY).count, 3);
    assert_true(history_prune(folder, INT64_MAX));
    assert_int_equal(stored(KEY).count, 2);
}

static void publish(const struct snapshot *snapshot)
{
    struct error error;
    const char *text = written(snapshot);
    assert_true(history_publish(folder, text, strlen(text), &error));
}

static uint64_t key_of(const struct snapshot *snapshot)
{
    struct work work;
    work_of_run(&work, read_capture(written(snapshot))->runs.items);
    return work.key;
}

TEST(only_a_finished_run_of_work_that_recurs_is_entered)
{
    struct snapshot start = sample_snapshot(SNAPSHOT_CHECKPOINT, "n1", START);
    struct snapshot end = sample_snapshot(SNAPSHOT_END, "n1", START);
    struct snapshot wrapped = sample_snapshot(SNAPSHOT_END, "n1", START - 9000);
    set_key(&wrapped, "JobName", "wrap");
    set_key(&wrapped, "Command", "(null)");
    publish(&start);
    publish(&wrapped);
    assert_int_equal(count_files(HISTORY_ROOT "/*/*"), 0);
    publish(&end);
    assert_int_equal(stored(key_of(&end)).evidence.memory.successes, 1);
}

TEST(a_run_on_three_nodes_is_whole_whichever_publishes_last)
{
    for (int64_t last = 0; last < 3; last++) {
        struct snapshot nodes[3];
        for (int64_t i = 0; i < 3; i++) {
            nodes[i] = sample_snapshot(SNAPSHOT_END, TEXT("n%d", (int)i + 1), START + 9000 * last);
            nodes[i].usage.mem_peak_bytes = known_int((1 + i + last) * GIB);
            nodes[i].role = i ? ROLE_PART : ROLE_HEAD;
            nodes[i].ending = i ? ENDING_NONE : ENDING_CONTROLLER;
            if (i)
                nodes[i].start_at = nodes[i].end_at = UNKNOWN_INT;
        }
        set_key(&nodes[0], "NodeList", "n[1-3]");
        set_key(&nodes[0], "AllocTRES", "cpu=24,mem=48G,node=3");
        publish(&nodes[(last + 1) % 3]);
        publish(&nodes[(last + 2) % 3]);
        assert_int_equal(stored(key_of(&nodes[0])).evidence.memory.successes, last);
        assert_int_equal(stored(key_of(&nodes[0])).is_whole, last == 0);
        publish(&nodes[last]);
        struct summary summary = stored(key_of(&nodes[0]));
        assert_true(summary.is_whole);
        assert_int_equal(summary.count, last + 1);
        assert_int_equal(summary.evidence.memory.successes, last + 1);
        assert_known(summary.evidence.memory.working.node_bytes, (3 + last) * GIB);
    }
}

/* As a release without histories would: `count` runs, a minute apart, of which the oldest is the
 * largest and ran on two nodes. Returns their work's key. */
static uint64_t publish_without_history(int64_t count)
{
    struct snapshot run;
    for (int64_t i = 1; i <= count; i++) {
        struct error error;
        run = sample_snapshot(SNAPSHOT_END, "n1", time(NULL) - SEC_PER_DAY - 60 * i);
        run.job_id = known_int(1000 - i);
        set_key(&run, "JobId", TEXT("%d", (int)run.job_id.value));
        run.usage.mem_peak_bytes = known_int(GIB);
        if (i == count) {
            set_key(&run, "NodeList", "n[1-2]");
            set_key(&run, "AllocTRES", "cpu=16,mem=32G,node=2");
            struct snapshot part = run;
            part.role = ROLE_PART;
            part.ending = ENDING_NONE;
            part.start_at = part.end_at = UNKNOWN_INT;
            part.usage.node = "n2";
            part.usage.mem_peak_bytes = known_int(5 * GIB);
            assert_true(store_publish(folder, written(&part), strlen(written(&part)), &error));
        }
        assert_true(store_publish(folder, written(&run), strlen(written(&run)), &error));
    }
    return key_of(&run);
}

static struct summary loaded(uint64_t key)
{
    struct work_history history = {0};
    history_load(&history, folder->fd, geteuid(), key, time(NULL));
    return summarise(&history);
}

TEST(a_few_captures_stand_in_for_a_missing_cache)
{
    history_cache_unmark(folder);
    struct summary summary = loaded(publish_without_history(5));
    assert_true(summary.is_whole);
    assert_int_equal(summary.evidence.memory.successes, 5);
    assert_known(summary.evidence.memory.working.node_bytes, 5 * GIB);
}

TEST(a_cache_that_is_younger_than_many_captures_is_partial_for_the_window)
{
    history_cache_unmark(folder);
    uint64_t key = publish_without_history(HISTORY_MAX_CAPTURES + 1);
    assert_false(loaded(key).is_whole);
    struct snapshot next = sample_snapshot(SNAPSHOT_END, "n1", START);
    publish(&next);
    assert_false(loaded(key).is_whole);
    struct work_history history = {0};
    history_read(&history, folder->fd, geteuid(), key);
    assert_in_range(history.whole_since, today - 1, time(NULL));
    history_free(&history);
}

TEST(a_new_user_and_a_new_kind_of_work_are_whole_from_their_first_run)
{
    history_cache_unmark(folder);
    for (int64_t i = 0; i < 3; i++) {
        struct snapshot run = sample_snapshot(SNAPSHOT_END, "n1", START + 9000 * i);
        set_key(&run, "JobName", (const char *[]){"wrap", "align", "train"}[i]);
        set_key(&run, "Command", "(null)");
        publish(&run);
        assert_true(stored(key_of(&run)).is_whole);
        assert_int_equal(stored(key_of(&run)).count, i > 0);
    }
}

TEST(a_run_that_cannot_be_entered_is_published_and_leaves_no_history_whole)
{
    struct snapshot run = sample_snapshot(SNAPSHOT_END, "n1", START);
    uint64_t key = key_of(&run);
    const char *shard = TEXT(HISTORY_ROOT "/%02x", (unsigned)(key % 256));
    assert_int_equal(mknodat(folder->fd, shard, S_IFREG | 0600, 0), 0);
    publish(&run);
    assert_int_equal(unlinkat(folder->fd, shard, 0), 0);
    assert_false(stored(key).is_whole);
    assert_int_equal(loaded(key).count, 1);
}

/* Returns false if it ended before its system call of that number. */
static bool publish_until_call(const struct snapshot *run, int calls)
{
    const char *text = written(run);
    pid_t writer = fork();
    if (writer == 0) {
        bool right = ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0 && kill(getpid(), SIGSTOP) == 0 &&
                     history_publish(folder, text, strlen(text), &(struct error){0});
        /* Under `make coverage`, _exit writes the counts, and must not be killed in that. */
        syscall(SYS_exit_group, right ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = 0;
    for (int stops = 0; waitpid(writer, &status, 0) == writer && WIFSTOPPED(status); stops++) {
        if (stops == 2 * calls)
            kill(writer, SIGKILL);
        else
            ptrace(PTRACE_SYSCALL, writer, NULL, NULL);
    }
    assert_true(WIFSIGNALED(status) || status == 0);
    return WIFSIGNALED(status);
}

/* With no earlier run the writer makes the cache, and with four it merges. */
TEST(a_writer_that_is_killed_at_any_call_leaves_no_capture_out_of_a_whole_history)
{
    for (int earlier = 0; earlier <= 4; earlier += 4) {
        int calls = 0;
        for (bool was_killed = true; was_killed; calls++) {
            scratch_store_remove(&store);
            scratch_store_make(&store);
            for (int i = 0; i < earlier + 2; i++) {
                struct snapshot run = sample_snapshot(SNAPSHOT_END, "n1", START + 9000 * i);
                if (i == earlier)
                    was_killed = publish_until_call(&run, calls);
                else
                    publish(&run);
                struct summary seen = stored(key_of(&run));
                assert_true(!seen.is_whole || seen.count >= count_files(STORE_JOBS "/*/*/*.txt"));
                assert_true(seen.is_whole || earlier == 0);
            }
        }
        assert_in_range(calls, 30, 500);
    }
}

TEST(a_minimum_of_cpus_is_a_floor_on_the_memory_that_brings_them)
{
    struct snapshot snapshot = sample_snapshot(SNAPSHOT_END, "n1", START);
    struct run run = *only_run(written(&snapshot));
    struct history_entry entry;
    run.limits.qos.min_cpus = known_int(8);
    for (int follows = 0; follows <= 1; follows++) {
        run.request.cpus_follow_memory = follows;
        assert_true(history_entry_of(&entry, &run));
        assert_int_equal(entry.queue.floor_is_unknown, follows);
    }
}

TEST(open_kills_beyond_those_that_are_kept_leave_a_history_partial)
{
    struct work_history history = {0};
    for (int64_t id = 1; id <= 700; id++) {
        bool is_rerun = id > 400 && id <= 440;
        struct history_entry entry = id <= 60 ? killed_task(id, 50) : success(id, 99);
        if (id <= 60 || is_rerun)
            entry.sample.array_task_id = known_int(is_rerun ? id - 380 : id);
        assert_true(history_add_entry(&history, &entry) && history_trim(&history));
    }
    assert_false(summarise(&history).is_whole);
}

#define IN_STORE(name) cmocka_unit_test_setup_teardown(name, make_store, remove_store)

TEST(an_old_kill_stays_settled_when_the_run_that_settled_it_is_dropped)
{
    struct work_history history = {0};
    for (int64_t id = 1; id <= 700; id++) {
        struct history_entry entry = id == 5 ? killed_task(id, 50) : success(id, 99);
        if (id == 9)
            entry.sample.array_task_id = known_int(7);
        assert_true(history_add_entry(&history, &entry) && history_trim(&history));
    }
    assert_int_equal(summarise(&history).evidence.memory.kill, KILL_SETTLED);
}

TEST(of_two_entries_for_a_run_the_one_that_knows_more_counts)
{
    for (int64_t more = 0; more < 2; more++) {
        struct history_entry part = killed_task(1, 50), other = success(1, 99);
        other.knowledge.value += more;
        struct work_history history = {0};
        assert_true(history_add_entry(&history, &other) && history_add_entry(&history, &part));
        assert_true(history_trim(&history));
        assert_int_equal(summarise(&history).evidence.memory.kill, more ? KILL_NONE : KILL_OPEN);
    }
}

int main(void)
{
    today = time(NULL) / SEC_PER_DAY * SEC_PER_DAY;
    const struct CMUnitTest tests[] = {
        CASE(small_runs_never_push_out_a_high_peak_or_an_open_kill),
        CASE(small_runs_never_push_out_one_that_needed_more_cpus_or_a_larger_heap),
        CASE(the_second_highest_peak_is_still_there_when_the_highest_has_aged),
        CASE(a_history_is_bounded_even_if_every_run_is_a_kill_or_held_a_record),
        CASE(a_receipt_rests_only_on_runs_that_were_in_the_store_when_it_was_written),
        IN_STORE(runs_come_back_once_each_from_a_few_files),
        IN_STORE(many_writers_at_once_lose_no_run_and_no_reader_misses_a_kill),
        IN_STORE(a_damaged_or_old_file_is_a_gap_through_merges_until_it_has_aged_or_is_rebuilt),
        IN_STORE(a_history_whose_files_are_gone_is_not_taken_for_a_new_one),
        IN_STORE(a_run_that_is_not_entered_during_a_rebuild_keeps_it_from_ending),
        IN_STORE(a_history_that_has_lost_any_one_file_keeps_its_kill_or_is_partial),
        IN_STORE(a_cache_from_a_backup_is_partial),
        IN_STORE(a_history_of_many_large_files_is_partial),
        IN_STORE(a_link_on_the_way_to_a_history_is_not_followed),
        IN_STORE(pruning_forgets_old_runs_but_none_of_the_window),
        IN_STORE(only_a_finished_run_of_work_that_recurs_is_entered),
        IN_STORE(a_run_on_three_nodes_is_whole_whichever_publishes_last),
        IN_STORE(files_that_are_read_ahead_give_the_same_history),
        IN_STORE(a_few_captures_stand_in_for_a_missing_cache),
        IN_STORE(a_cache_that_is_younger_than_many_captures_is_partial_for_the_window),
        IN_STORE(a_new_user_and_a_new_kind_of_work_are_whole_from_their_first_run),
        IN_STORE(a_run_that_cannot_be_entered_is_published_and_leaves_no_history_whole),
        IN_STORE(a_writer_that_is_killed_at_any_call_leaves_no_capture_out_of_a_whole_history),
        CASE(a_minimum_of_cpus_is_a_floor_on_the_memory_that_brings_them),
        CASE(open_kills_beyond_those_that_are_kept_leave_a_history_partial),
        CASE(an_old_kill_stays_settled_when_the_run_that_settled_it_is_dropped),
        CASE(of_two_entries_for_a_run_the_one_that_knows_more_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
