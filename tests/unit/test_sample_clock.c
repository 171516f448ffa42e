/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How samples are taken from a clock's ring, which the test fills as the kernel would. */
#include "tests/unit/support.h"

#include <linux/perf_event.h>
#include <stdlib.h>

#include "plugin/root/sources/sample_clock.h"
#include "plugin/root/sources/sysfile.h"

#ifdef __x86_64__
#define REGISTERS 2
#else
#define REGISTERS 3
#endif

struct ring_record {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t thread;
    uint64_t abi;
    uint64_t registers[REGISTERS];
    uint64_t stack_room;
    uint64_t stack[SAMPLE_STACK_WORDS];
    uint64_t stack_bytes;
};

static struct sample_clock empty_clock(void)
{
    size_t bytes = (size_t)pages_to_bytes(1 + SAMPLE_SPEEDUP);
    return (struct sample_clock){.fd = -1, .period_us = 100, .ring = calloc(1, bytes)};
}

static void put(const struct sample_clock *clock, uint32_t type, uint16_t size, uint32_t pid)
{
    struct ring_record record = {.header = {type, PERF_RECORD_MISC_USER, size},
                                 .pid = pid,
                                 .stack = {pid, 7},
                                 .stack_bytes = sizeof *record.stack};
    struct perf_event_mmap_page *ring = clock->ring;
    char *data = (char *)clock->ring + pages_to_bytes(1);
    for (size_t i = 0; i < size; i++)
        memcpy(data + ring->data_head++ % (uint64_t)pages_to_bytes(SAMPLE_SPEEDUP),
               (char *)&record + i, 1);
}

TEST(samples_are_whole_across_the_end_of_the_ring_and_other_records_are_skipped)
{
    struct sample_clock clock = empty_clock();
    struct cpu_sample sample;
    for (uint32_t pid = 1; pid < 1000; pid++) {
        put(&clock, PERF_RECORD_LOST, 24, 0);
        put(&clock, PERF_RECORD_SAMPLE, 32, 0); /* of one of the kernel's threads */
        put(&clock, PERF_RECORD_SAMPLE, sizeof(struct ring_record), pid);
        assert_true(sample_clock_take(&clock, &sample));
        assert_int_equal(sample.pid, pid);
        assert_int_equal(sample.words[1], pid);
        assert_int_equal(sample.words[2], 0);
        assert_false(sample_clock_take(&clock, &sample));
    }
    free(clock.ring);
}

TEST(a_sample_stands_for_the_period_that_its_clock_was_last_given)
{
    struct sample_clock clock = empty_clock();
    struct cpu_sample sample;
    sample_clock_set_period(&clock, 300);
    put(&clock, PERF_RECORD_SAMPLE, sizeof(struct ring_record), 1);
    assert_true(sample_clock_take(&clock, &sample));
    assert_int_equal(sample.period_us, 300);
    free(clock.ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(samples_are_whole_across_the_end_of_the_ring_and_other_records_are_skipped),
        CASE(a_sample_stands_for_the_period_that_its_clock_was_last_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
