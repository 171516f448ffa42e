/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Early checkpoints, the recorder's channel for looks, and the last minute. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/read/look_stay.h"
#include "cli/view/last_minute.h"
#include "plugin/common/protocol/rendezvous.h"
#include "plugin/root/recorder/looks.h"
#include "plugin/root/recorder/news.h"
#include "shared/core/util/clock.h"
#include "tests/unit/support.h"

static struct job job;
static struct news news;
static struct step step;
static const struct settings settings = {.checkpoint_s = 1800};

static void begin(void)
{
    job = (struct job){.facts = {.id = 7, .mem_mib = known_int(1000)},
                       .meter = {.steps = &step, .step_count = 1}};
    step = (struct step){0};
    news = (struct news){0};
}

struct work {
    enum cpu_class cpu_class; /* CLASS_UNKNOWN for none */
    bool prints;
    bool is_killed;
    int64_t mem_mib;
};

/* Returns how many early checkpoints there were. */
static int go_on(int seconds, struct work work)
{
    struct meter_state *state = &job.meter.state;
    int published = 0;
    while (seconds--) {
        struct span span = {state->sampled_at, state->sampled_at + 1000};
        state->scanned_at = state->sampled_at = span.to;
        timeline_track_add(&state->timeline, SERIES_CPU, span, work.cpu_class ? USEC_PER_SEC : 0);
        timeline_track_add(&state->timeline, SERIES_LOG, span, work.prints);
        state->profile.sampled.us[work.cpu_class] += USEC_PER_SEC;
        state->memory.latest.heap = work.mem_mib * MIB;
        state->memory.working_peak =
            maybe_max(state->memory.working_peak, known_int(work.mem_mib * MIB));
        step.state.usage.oom_kills = known_int(step.state.usage.oom_kills.value + work.is_killed);
        if (news_is_due(&news, &job, &settings)) {
            news_note_published(&news);
            published++;
        }
    }
    return published;
}

TEST(a_hang_is_published_once_it_is_long_and_again_when_it_ends)
{
    static const enum cpu_class hangs[] = {CLASS_UNKNOWN, CLASS_MPI};
    for (size_t i = 0; i < COUNT_OF(hangs); i++) {
        begin();
        assert_int_equal(go_on(3000, (struct work){.cpu_class = CLASS_OWN}), 0);
        assert_int_equal(go_on(1000, (struct work){.cpu_class = hangs[i]}), 0);
        assert_int_equal(go_on(500, (struct work){.cpu_class = hangs[i]}), 1);
        assert_int_equal(go_on(9000, (struct work){.cpu_class = hangs[i]}), 0);
        assert_int_equal(go_on(20, (struct work){.cpu_class = CLASS_OWN}), 1);
    }
    begin();
    assert_int_equal(go_on(9000, (struct work){.cpu_class = CLASS_MPI, .prints = true}), 0);
}

TEST(memory_is_published_as_it_nears_its_limit)
{
    begin();
    assert_int_equal(go_on(100, (struct work){CLASS_OWN, .mem_mib = 890}), 0);
    assert_int_equal(go_on(3, (struct work){CLASS_OWN, .mem_mib = 910}), 1);
    assert_int_equal(go_on(100, (struct work){CLASS_OWN, .mem_mib = 970}), 0);
    assert_int_equal(go_on(100, (struct work){CLASS_OWN, .mem_mib = 982}), 1);
    assert_int_equal(go_on(100, (struct work){CLASS_OWN, .mem_mib = 10}), 1);
    assert_false(news.current.lacks_room);
    go_on(1, (struct work){CLASS_OWN, .mem_mib = 990});
    assert_int_equal(go_on(100, (struct work){CLASS_OWN, .mem_mib = 10}), 1);
    assert_true(news.current.lacks_room);
}

TEST(a_kill_every_second_is_published_ever_more_rarely)
{
    begin();
    struct work kills = {CLASS_OWN, .is_killed = true};
    assert_int_equal(go_on(3, kills), 1);
    assert_int_equal(go_on(3600, kills), 8);
    assert_int_equal(go_on(36000, kills), 20);
}

TEST(a_suspension_is_published_though_the_jobs_clock_stands_still)
{
    begin();
    assert_int_equal(go_on(100, (struct work){.cpu_class = CLASS_OWN}), 0);
    job.meter.is_suspended = true;
    assert_false(news_is_due(&news, &job, &settings));
    job.meter.state.suspended_ms = 2000;
    assert_true(news_is_due(&news, &job, &settings));
}

static void serve(struct looks *looks, const struct node *node)
{
    struct pollfd watched[LOOKS_WATCHED];
    looks_watch(looks, watched);
    poll(watched, LOOKS_WATCHED, 0);
    looks_take(looks, &job, watched);
    looks_answer(looks, &job, node, clock_us(CLOCK_THREAD_CPUTIME_ID));
}

TEST(a_reader_that_never_reads_is_dropped)
{
    begin();
    char folder[] = "/tmp/looks.XXXXXX";
    struct node node = {
        .name = "n1", .settings.looks = true, .spool = open(mkdtemp(folder), O_RDONLY | O_CLOEXEC)};
    struct looks looks = {0};
    looks_open(&looks, &job, &node);
    struct sockaddr_un address = rendezvous_address(node.spool, 7, SUFFIX_LOOK);
    int reader = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    assert_int_equal(connect(reader, (struct sockaddr *)&address, sizeof address), 0);
    int64_t before = now_ms();
    serve(&looks, &node);
    assert_int_equal(looks.count, 1);
    assert_true(looks.may_answer_at >= before + 250);
    job.meter.state.scanned_at = job.meter.state.sampled_at = 60000;
    for (int asked = 0; looks.count && asked < 100000; asked++) {
        assert_int_equal(send(reader, "?", 1, 0), 1);
        serve(&looks, &node);
    }
    assert_int_equal(looks.count, 0);
    assert_int_equal(job.facts.looks.value, 1);
    assert_int_equal(looks.marks[0].at, 60000); /* the last minute moves on under a watch */
    looks_close(&looks);
    close(reader);
    job_file_remove(node.spool, 7, SUFFIX_LOOK);
    close(node.spool);
    rmdir(folder);
}

TEST(the_last_minute_is_what_each_node_has_gained)
{
    const struct program_usage before[] = {{"prepare", .cpu_us = known_int(900 * USEC_PER_SEC)},
                                           {"solve", .cpu_us = known_int(100 * USEC_PER_SEC)}};
    const struct program_usage after[] = {
        before[0],
        {"solve", .cpu_us = known_int(220 * USEC_PER_SEC), .mem_now_bytes = known_int(GIB)}};
    struct node_usage earlier = {.measured_ms = known_int(3600000),
                                 .cpu_us = known_int(1000 * USEC_PER_SEC),
                                 .programs = before,
                                 .program_count = 2};
    struct node_usage first = {"n1",
                               .measured_ms = known_int(3660000),
                               .cpu_us = known_int(1120 * USEC_PER_SEC),
                               .mem_now_bytes = known_int(2 * GIB),
                               .mem_alloc_bytes = known_int(8 * GIB),
                               .programs = after,
                               .program_count = 2};
    struct node_usage second = first;
    second.node = "n2";
    second.mem_now_bytes = second.mem_alloc_bytes = known_int(GIB);
    struct look look = {.changes = (struct node_change[]){{&earlier, &first}, {&earlier, &second}},
                        .change_count = 2};
    struct last_minute minute;
    last_minute_of(&minute, &(struct run){.nodes = known_int(2), .cpus = known_int(8)}, &look);
    assert_int_equal(minute.length_s, 60);
    assert_string_equal(minute.fullest_node, "n2");
    struct gauges gauges;
    last_minute_gauges(&gauges, &minute, &(struct receipt_style){0});
    assert_int_equal(gauges.count, 3);
    assert_string_equal(gauges.items[0].prose.text, "solve: 4 CPUs, 2 GiB");
    assert_string_equal(gauges.items[1].prose.text, "4 of 8 CPUs busy");
}

TEST(the_last_minute_of_a_long_run_has_its_own_gpu_figure_and_wait)
{
    begin();
    struct meter_state *metered = &job.meter.state;
    struct node_usage earlier = {.gpu_count = 1}, latest = earlier;
    for (int64_t second = 0; second < SEC_PER_DAY + 60; second++) {
        if (second == SEC_PER_DAY)
            meter_report_moment(&job.meter, &earlier);
        struct span span = {metered->sampled_at, metered->sampled_at + 1000};
        timeline_track_add(&metered->timeline, SERIES_GPU, span,
                           (second < SEC_PER_DAY ? 950 : 100) * MS_PER_SEC);
        metered->sampled_at = span.to;
    }
    meter_report_moment(&job.meter, &latest);
    struct look look = {.changes = &(struct node_change){&earlier, &latest}, .change_count = 1};
    struct last_minute minute;
    last_minute_of(&minute, &(struct run){0}, &look);
    assert_float_equal(minute.gpu_utilisation.value, 0.1, 0.001);

    struct gauges gauges;
    minute.waiting[WAIT_LOCK] = 8;
    minute.waiting[WAIT_NETWORK] = 1;
    last_minute_gauges(&gauges, &minute, &(struct receipt_style){0});
    assert_string_equal(gauges.items[gauges.count - 1].prose.text, "for the network");
}

/* Each character is the step that runs on a node, or a dash. */
static bool may_stay_beside(const char *ids)
{
    struct step_usage steps[3][2] = {0};
    struct run_node nodes[3] = {0};
    size_t count = strlen(ids);
    for (size_t i = 0; i < count; i++) {
        steps[i][0] = (struct step_usage){"9", .exit_code = known_int(0)};
        *steps[i][1].id = ids[i];
        nodes[i].usage = (struct node_usage){.steps = steps[i], .step_count = 1 + (ids[i] != '-')};
    }
    return look_may_stay(&(struct run){
        .nodes = known_int((int64_t)count), .per_node = nodes, .per_node_count = count});
}

TEST(a_watch_keeps_its_step_only_where_that_moves_no_other)
{
    assert_true(may_stay_beside("-"));
    assert_true(may_stay_beside("111"));
    assert_true(may_stay_beside("-11"));
    assert_false(may_stay_beside("--"));
    assert_false(may_stay_beside("1-"));
    assert_false(may_stay_beside("12"));
    assert_false(may_stay_beside("11-"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_hang_is_published_once_it_is_long_and_again_when_it_ends),
        CASE(memory_is_published_as_it_nears_its_limit),
        CASE(a_kill_every_second_is_published_ever_more_rarely),
        CASE(a_suspension_is_published_though_the_jobs_clock_stands_still),
        CASE(a_reader_that_never_reads_is_dropped),
        CASE(the_last_minute_is_what_each_node_has_gained),
        CASE(the_last_minute_of_a_long_run_has_its_own_gpu_figure_and_wait),
        CASE(a_watch_keeps_its_step_only_where_that_moves_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
