/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules for memory and time, on samples. */
#include "tests/unit/support.h"

#include "shared/user/advice/advice.h"

#define MAX_SAMPLES 60
#define HOUR 3600

static struct footprint one_task(int64_t bytes)
{
    return (struct footprint){known_int(bytes), known_int(bytes), known_int(bytes)};
}

/* The `index`th success of a job that asked for 64 GiB and a day. */
static struct sample success(int64_t index, int64_t peak_bytes, int64_t elapsed_s)
{
    return (struct sample){.job_id = known_int(index + 1),
                           .start_at = known_int(index * 2 * SEC_PER_DAY),
                           .tasks = known_int(1),
                           .succeeded = true,
                           .measured = true,
                           .elapsed_s = known_int(elapsed_s),
                           .time_limit_s = known_int(SEC_PER_DAY),
                           .working = one_task(peak_bytes),
                           .resident = one_task(peak_bytes),
                           .limit = one_task(64 * GIB)};
}

static struct sizing bounded(struct sizing sizing, const struct evidence *evidence,
                             enum resource resource, int64_t now)
{
    struct next_job job = {.evidence = evidence, .model = &(struct run){.batch = true}};
    bounds_apply(&sizing, &(struct proposal){.job = &job, .resource = resource, .now = now});
    return sizing;
}

static struct sizing memory_for(const struct sample samples[], size_t count, int64_t bytes)
{
    struct evidence evidence = evidence_of(samples, count);
    struct memory_request request = {MEM_PER_NODE, bytes, shape_of(1, 1, 0, 1), 0};
    return bounded(size_memory(&evidence, &request, MARGIN_SAFE), &evidence, RESOURCE_MEMORY,
                   bytes);
}

static struct sizing time_for(const struct sample samples[], size_t count, int64_t limit_s)
{
    struct evidence evidence = evidence_of(samples, count);
    struct time_request request = {.limit_s = known_int(limit_s)};
    return bounded(size_time(&evidence, &request, MARGIN_SAFE), &evidence, RESOURCE_TIME, limit_s);
}

TEST(the_margin_shrinks_with_each_run_and_always_covers_the_record)
{
    for (int round = 0; round < 50; round++) {
        struct sample samples[MAX_SAMPLES];
        int64_t peak = 1 + random_below(16 * GIB), elapsed = 1 + random_below(4 * HOUR);
        int64_t bytes = 64 * GIB, seconds = SEC_PER_DAY;
        for (size_t count = 1; count <= MAX_SAMPLES; count++) {
            samples[count - 1] = success((int64_t)count, peak, elapsed);
            int64_t next_bytes = memory_for(samples, count, 64 * GIB).value;
            int64_t next_seconds = time_for(samples, count, SEC_PER_DAY).value;
            assert_in_range(next_bytes, peak + 256 * MIB, bytes);
            assert_in_range(next_seconds, max(SEC_PER_DAY / 4, elapsed * 3 / 2), seconds);
            bytes = next_bytes;
            seconds = next_seconds;
        }
        assert_true(bytes < peak * 11 / 10 + 300 * MIB);
        assert_true(seconds < SEC_PER_DAY / 2);
    }
}

TEST(advice_that_was_followed_is_not_lowered_again)
{
    struct sample samples[] = {success(0, GIB, 60), success(1, GIB, 60), success(2, GIB, 60)};
    assert_int_equal(time_for(samples, 3, time_for(samples, 3, SEC_PER_DAY).value).basis,
                     BASIS_FITS);
    assert_int_equal(memory_for(samples, 3, memory_for(samples, 3, 64 * GIB).value).basis,
                     BASIS_FITS);
}

TEST(a_run_that_failed_can_raise_the_record_but_is_no_evidence_for_less)
{
    struct sample samples[] = {success(0, 8 * GIB, HOUR), success(1, GIB, 60)};
    samples[0].succeeded = false;
    assert_int_equal(memory_for(samples, 1, 64 * GIB).basis, BASIS_HELD);
    assert_true(memory_for(samples, 2, 64 * GIB).value > 24 * GIB);
    assert_int_equal(time_for(samples, 2, SEC_PER_DAY).basis, BASIS_HELD);
}

TEST(other_tasks_of_an_array_do_not_settle_a_kill)
{
    struct sample samples[9];
    for (int64_t i = 0; i < 9; i++) {
        samples[i] = success(i, 100 * MIB, 60);
        samples[i].array_task_id = known_int(i % 8);
        samples[i].limit = one_task(i < 8 ? GIB : 2 * GIB);
    }
    samples[0].succeeded = false;
    samples[0].out_of_memory = true;
    assert_int_equal(memory_for(samples, 8, GIB).value, 2 * GIB);
    assert_int_equal(evidence_of(samples, 9).memory.kill, KILL_SETTLED);
    assert_true(memory_for(samples, 9, 2 * GIB).value > GIB);
}

TEST(memory_covers_every_placement_of_the_tasks)
{
    for (int round = 0; round < 300; round++) {
        int64_t nodes = 1 + random_below(4), tasks = nodes * (1 + random_below(8));
        int64_t each = (1 + random_below(900)) * MIB, least_nodes = 1 + random_below(nodes);
        struct sample sample = success(0, 0, 60);
        sample.tasks = known_int(tasks);
        sample.working = sample.resident = (struct footprint){
            known_int(each * tasks / nodes), known_int(each), known_int(each * tasks)};
        struct evidence evidence = evidence_of(&sample, 1);
        struct memory_request request = {MEM_PER_NODE, 64 * GIB, shape_of(tasks, 1, 0, least_nodes),
                                         0};
        assert_true(size_memory(&evidence, &request, MARGIN_TIGHT).value >=
                    each * (tasks - least_nodes + 1));
        request.form = MEM_PER_CPU;
        assert_in_range(size_memory(&evidence, &request, MARGIN_TIGHT).value, each,
                        each * 13 / 10 + 36 * MIB);
    }
}

TEST(java_keeps_room_for_a_heap_of_a_quarter_of_the_limit)
{
    struct sample samples[MAX_SAMPLES];
    for (int64_t i = 0; i < MAX_SAMPLES; i++) {
        samples[i] = success(i, GIB, 60);
        samples[i].jvm_bytes = known_int(GIB);
    }
    assert_in_range(memory_for(samples, MAX_SAMPLES, 64 * GIB).value, 4 * GIB, 5 * GIB);
}

TEST(attempts_grow_to_the_old_request_and_stop_at_the_cap)
{
    struct advice advice = {.node_memory = {.basis = BASIS_SPARE, .value = GIB},
                            .time = {.basis = BASIS_SPARE, .value = HOUR},
                            .cap_s = known_int(90 * 60),
                            .evidence.memory.node_limit_bytes = known_int(64 * GIB)};
    struct run model = {.batch = true};
    struct attempts attempts = attempts_of(&advice, &model);
    struct attempts wanted = {{1024, 2048, 65536}, {60, 90, 90}};
    assert_memory_equal(&attempts, &wanted, sizeof wanted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_margin_shrinks_with_each_run_and_always_covers_the_record),
        CASE(advice_that_was_followed_is_not_lowered_again),
        CASE(a_run_that_failed_can_raise_the_record_but_is_no_evidence_for_less),
        CASE(other_tasks_of_an_array_do_not_settle_a_kill),
        CASE(memory_covers_every_placement_of_the_tasks),
        CASE(java_keeps_room_for_a_heap_of_a_quarter_of_the_limit),
        CASE(attempts_grow_to_the_old_request_and_stop_at_the_cap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
