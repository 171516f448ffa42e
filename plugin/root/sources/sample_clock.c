/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/sample_clock.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plugin/root/sources/sysfile.h"

/* The kernel's numbers for the registers, and their order in a sample, which is that of those. */
#if defined(__x86_64__)
#define REGISTER_MASK (1U << 7 | 1U << 8)
enum {
    STACK_POINTER,
    ADDRESS,
    REGISTER_COUNT
};
#elif defined(__aarch64__)
#define REGISTER_MASK (UINT64_C(7) << 30)
#define HAS_LINK_REGISTER
enum {
    LINK,
    STACK_POINTER,
    ADDRESS,
    REGISTER_COUNT
};
#elif defined(__powerpc64__)
#define REGISTER_MASK (1U << 1 | UINT64_C(1) << 32 | UINT64_C(1) << 36)
#define HAS_LINK_REGISTER
enum {
    STACK_POINTER,
    ADDRESS,
    LINK,
    REGISTER_COUNT
};
#else
/* The kernel refuses a clock that asks for none. */
#define REGISTER_MASK 0
enum {
    STACK_POINTER,
    ADDRESS,
    REGISTER_COUNT
};
#endif

/* A sample of one of the kernel's own threads has no registers and no stack, and is shorter. */
struct record {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t thread;
    uint64_t abi;
    uint64_t registers[REGISTER_COUNT];
    uint64_t stack_room;
    uint64_t stack[SAMPLE_STACK_WORDS];
    uint64_t stack_bytes;
};

static size_t page_bytes(void)
{
    return (size_t)pages_to_bytes(1);
}

bool sample_clock_open(struct sample_clock *clock, int cpu, int64_t period_us)
{
    struct perf_event_attr wanted = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof wanted,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)period_us * 1000,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = SAMPLE_STACK_WORDS * sizeof(uint64_t),
        .exclude_idle = 1,
        /* Nobody waits for it, and to wake them costs the CPU a second interrupt. */
        .watermark = 1,
        .wakeup_watermark = UINT32_MAX,
    };
    clock->period_us = period_us;
    clock->fd = (int)syscall(SYS_perf_event_open, &wanted, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (clock->fd < 0)
        return false;
    clock->ring = mmap(NULL, (1 + SAMPLE_SPEEDUP) * page_bytes(), PROT_READ | PROT_WRITE,
                       MAP_SHARED, clock->fd, 0);
    if (clock->ring != MAP_FAILED)
        return true;
    int cause = errno;
    close(clock->fd);
    errno = cause;
    return false;
}

void sample_clock_close(struct sample_clock *clock)
{
    munmap(clock->ring, (1 + SAMPLE_SPEEDUP) * page_bytes());
    close(clock->fd);
}

void sample_clock_set_period(struct sample_clock *clock, int64_t period_us)
{
    clock->period_us = period_us;
    ioctl(clock->fd, PERF_EVENT_IOC_PERIOD, &(uint64_t){(uint64_t)period_us * 1000});
}

/* The first page describes the second, in which records wrap around. */
static bool take_record(struct perf_event_mmap_page *ring, struct record *record)
{
    uint64_t tail = ring->data_tail;
    if (__atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) == tail)
        return false;
    size_t size = SAMPLE_SPEEDUP * page_bytes(), at = tail % size;
    const char *data = (const char *)ring + page_bytes();
    size_t before_end = (size_t)min((int64_t)(size - at), sizeof *record);
    memcpy(mempcpy(record, data + at, before_end), data, sizeof *record - before_end);
    __atomic_store_n(&ring->data_tail, tail + record->header.size, __ATOMIC_RELEASE);
    return record->header.size > 0;
}

bool sample_clock_take(const struct sample_clock *clock, struct cpu_sample *sample)
{
    for (struct record record; take_record(clock->ring, &record);) {
        if (record.header.type != PERF_RECORD_SAMPLE || record.header.size != sizeof record)
            continue;
        *sample = (struct cpu_sample){
            .pid = (pid_t)record.pid,
            .thread = (pid_t)record.thread,
            .period_us = clock->period_us,
            .in_kernel =
                (record.header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
            .address = record.registers[ADDRESS],
            .stack_pointer = record.registers[STACK_POINTER],
        };
#ifdef HAS_LINK_REGISTER
        sample->words[0] = record.registers[LINK];
#endif
        memcpy(sample->words + 1, record.stack,
               (size_t)min((int64_t)record.stack_bytes, sizeof record.stack));
        return true;
    }
    return false;
}
