/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Kernels and machines unlike the usual one: large pages, many CPUs, other layouts of records. */
#include "tests/unit/support.h"

#include <fcntl.h>
#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "plugin/root/sources/sysfile.h"
#include "tests/unit/metered_job.h"

static long page_bytes, online_cpus;

long libc_sysconf(int name) __asm__("__sysconf");

/* This stands in for libc's, which has a second name. */
long sysconf(int name)
{
    if (name == _SC_NPROCESSORS_ONLN && online_cpus)
        return online_cpus;
    return name == _SC_PAGESIZE && page_bytes ? page_bytes : libc_sysconf(name);
}

TEST(a_fault_maps_64_kib_of_a_file_whatever_a_page_is)
{
    /* 100 MiB of heap, and 1600 MiB of a file that was mapped between two scans. */
    for (page_bytes = 4 * KIB; page_bytes <= 16 * KIB; page_bytes *= 4) {
        int64_t faulted = 100 * MIB + 1600 * MIB / (64 * KIB) * page_bytes;
        assert_int_equal(high_water_split(1700 * MIB, 0, faulted).working_bytes, 100 * MIB);
    }
    assert_int_equal(page_bytes, 64 * KIB);
    assert_int_equal(high_water_split(1700 * MIB, 0, 1000 * MIB).working_bytes, 1000 * MIB);
    page_bytes = 0;
}

TEST(large_pages_make_larger_stacks_and_have_huge_pages_of_their_own_size)
{
    metered_begin(SOURCE_NONE);
    kernel_write("/proc/vmstat", "thp_fault_alloc 3\n");
    metered.task.threads = 1000;
    kernel_set_process(&metered.task);
    page_bytes = 64 * KIB;
    metered_tick();
    assert_in_range(metered.meter.steps->state.kernel_estimate_bytes, 64000 * KIB, 80000 * KIB);
    assert_int_equal(node_huge_fault_bytes(), 3 * (512 * MIB));
    kernel_write("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", "2097152\n");
    assert_int_equal(node_huge_fault_bytes(), 6 * MIB);
    page_bytes = 0;
}

/* The task holds 20 MiB, and between two scans 1,000 more, each page with a fault. */
static struct node_usage after_an_instant(int64_t cache_bytes, const char *vmstat)
{
    metered_begin(SOURCE_CGROUP_V2);
    metered.task.heap_bytes = 20 * MIB;
    kernel_set_process(&metered.task);
    metered_set_cgroups((struct kernel_cgroup){.heap_bytes = 20 * MIB});
    metered_tick();
    metered.task.high_water_bytes = 1020 * MIB;
    metered.task.own.minor_faults += 1000 * MIB / (64 * KIB);
    kernel_set_process(&metered.task);
    kernel_write("/proc/vmstat", vmstat);
    metered_set_cgroups((struct kernel_cgroup){
        .heap_bytes = 20 * MIB, .cache_bytes = cache_bytes, .peak_bytes = 1020 * MIB});
    metered.event.max_rss_kib = known_int(1020 * KIB);
    return metered_end(0);
}

TEST(with_large_or_huge_pages_the_cache_tells_a_mapped_file_from_heap)
{
    for (int is_huge = 0; is_huge <= 1; is_huge++) {
        page_bytes = is_huge ? 4 * KIB : 64 * KIB;
        const char *vmstat = is_huge ? "thp_fault_alloc 9000\n" : "";
        struct node_usage file = after_an_instant(1000 * MIB, vmstat);
        assert_known(file.mem_peak_bytes, 20 * MIB);
        assert_known(file.mem_mapped_bytes, 1000 * MIB);
        assert_known(after_an_instant(0, vmstat).mem_peak_bytes, 1020 * MIB);
    }
    page_bytes = 0;
}

TEST(what_256_cpus_charge_ahead_is_no_peak_but_a_spike_beside_it_is)
{
    online_cpus = 256;
    for (int64_t spike = 0; spike <= 500 * MIB; spike += 500 * MIB) {
        struct memory_track track = {0};
        struct memory_reading reading = {true, .kinds.heap = 100 * MIB, .total = 160 * MIB,
                                         .kernel_peak = known_int(160 * MIB + spike)};
        reading = memory_track_classify(&track, reading, 0);
        memory_track_add(&track, &reading, 0);
        assert_known(track.working_peak, 100 * MIB + spike);
    }
    online_cpus = 0;
}

static void put(char *stats, size_t offset, uint64_t value, size_t size)
{
    uint32_t narrow = (uint32_t)value;
    memcpy(stats + offset, size == sizeof narrow ? (void *)&narrow : &value, size);
}

/* The offsets are those of the kernel's include/uapi/linux/taskstats.h. */
static void send_record(int socket, uint16_t version)
{
    struct {
        struct nlmsghdr header;
        struct genlmsghdr generic;
        struct nlattr thread, of_stats;
        char stats[700];
    } message = {{.nlmsg_type = NLMSG_MIN_TYPE},
                 .thread = {700 + 2 * NLA_HDRLEN, TASKSTATS_TYPE_AGGR_PID},
                 .of_stats = {700 + NLA_HDRLEN, TASKSTATS_TYPE_STATS}};
    char *tail = message.stats + (version == 15 ? 48 : 0);
    memcpy(message.stats, &version, sizeof version);
    put(message.stats, 4, 3 << 8, 4);
    put(tail, 72, 5000000, 8);
    memcpy(tail + 80, "gzip", 5);
    put(tail, 120, 1000, 4);
    put(tail, 128, version, 4);
    put(tail, 200, 2048, 8);
    assert_int_equal(send(socket, &message, sizeof message, 0), sizeof message);
}

TEST(exit_records_of_every_version_are_read_alike)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), 0);
    for (uint16_t version = 13; version <= 17; version++)
        send_record(ends[1], version);
    struct exit_listener listener = {.is_open = true, .fd = ends[0]};
    struct exit_batch batch = {0};
    exit_listener_drain(&listener, 1000, &batch);
    assert_int_equal(batch.count, 5);
    for (size_t i = 0; i < batch.count; i++) {
        assert_int_equal(batch.records[i].pid, 13 + i);
        assert_string_equal(batch.records[i].name, "gzip");
        assert_int_equal(batch.records[i].wait_status, 3 << 8);
        assert_int_equal(batch.records[i].cpu_us, 5000);
        assert_int_equal(batch.records[i].high_water_bytes, 2 * MIB);
    }
    free(batch.records);
    exit_listener_close(&listener);
    close(ends[1]);
}

TEST(of_256_unbound_jobs_only_32_hear_every_exit_of_the_node)
{
    char folder[] = "/tmp/sreceipt-listeners.XXXXXX";
    int spool = open(mkdtemp(folder), O_DIRECTORY);
    static struct exit_listener listeners[256];
    for (size_t i = 0; i < COUNT_OF(listeners); i++) {
        listeners[i].spool = known_int(spool);
        assert_int_equal(exit_listener_admit(&listeners[i], 256), i < 32);
    }
    assert_true(exit_listener_admit(&listeners[0], 256));
    assert_true(exit_listener_admit(&listeners[100], 8));
    exit_listener_close(&listeners[0]);
    assert_true(exit_listener_admit(&listeners[200], 256));
    for (size_t i = 0; i < COUNT_OF(listeners); i++)
        exit_listener_close(&listeners[i]);
    unlinkat(spool, "lock", 0);
    close(spool);
    rmdir(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_fault_maps_64_kib_of_a_file_whatever_a_page_is),
        CASE(large_pages_make_larger_stacks_and_have_huge_pages_of_their_own_size),
        CASE(with_large_or_huge_pages_the_cache_tells_a_mapped_file_from_heap),
        CASE(what_256_cpus_charge_ahead_is_no_peak_but_a_spike_beside_it_is),
        CASE(exit_records_of_every_version_are_read_alike),
        CASE(of_256_unbound_jobs_only_32_hear_every_exit_of_the_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
