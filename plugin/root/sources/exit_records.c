/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/exit_records.h"

#include <errno.h>
#include <linux/acct.h>
#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plugin/common/protocol/locks.h"
#include "plugin/root/sources/sysfile.h"

/* The kernel doubles this, and a record takes about 1.3 KiB of it until it is read. */
#define QUEUE_BYTES (2 << 20)
#define MAX_MESSAGES 4096
#define FEW_CPUS 32
#define MESSAGE_BYTES 8192
#define FIRST_PID_NAMESPACE INT64_C(0xEFFFFFFC)
#define HEADER_BYTES (NLMSG_HDRLEN + GENL_HDRLEN)

struct message {
    alignas(struct nlmsghdr) char bytes[MESSAGE_BYTES];
};

/* A run of netlink attributes, or the value of one. Empty if it was not found. */
struct span {
    const char *bytes;
    size_t length;
};

static struct span find_attribute(struct span within, uint16_t type)
{
    for (size_t at = 0; at + NLA_HDRLEN <= within.length;) {
        struct nlattr header;
        memcpy(&header, within.bytes + at, sizeof header);
        if (header.nla_len < NLA_HDRLEN || header.nla_len > within.length - at)
            break;
        if ((header.nla_type & NLA_TYPE_MASK) == type)
            return (struct span){within.bytes + at + NLA_HDRLEN,
                                 header.nla_len - (size_t)NLA_HDRLEN};
        at += NLA_ALIGN(header.nla_len);
    }
    return (struct span){0};
}

/* Structs grow from one kernel to the next, at their end. */
static bool copy_value(void *value, size_t size, struct span from)
{
    memset(value, 0, size);
    if (from.length)
        memcpy(value, from.bytes, (size_t)min((int64_t)size, (int64_t)from.length));
    return from.length > 0;
}

/* Version 15, which only Linux 6.14 had, put six numbers in before the times of CPU use. Version 16
 * moved them to the end. The headers that this is built with may be of either kind. */
static bool copy_stats(struct taskstats *stats, struct span from)
{
    const size_t head = offsetof(struct taskstats, cpu_count), usual_tail = 64;
    const size_t own_tail = offsetof(struct taskstats, cpu_run_real_total);
    if (!copy_value(stats, sizeof *stats, (struct span){from.bytes, from.length < head ? 0 : head}))
        return false;
    size_t tail = usual_tail + (stats->version == 15 ? 6 * sizeof(uint64_t) : 0);
    return from.length > tail && copy_value((char *)stats + own_tail, sizeof *stats - own_tail,
                                            (struct span){from.bytes + tail, from.length - tail});
}

/* Any process may send to a netlink socket, but only the kernel's messages come from port 0. False
 * if nothing is waiting. */
static bool receive(int fd, struct message *message, struct span *attributes)
{
    struct sockaddr_nl sender = {0};
    socklen_t size = sizeof sender;
    ssize_t length = recvfrom(fd, message->bytes, sizeof message->bytes, MSG_DONTWAIT,
                              (struct sockaddr *)&sender, &size);
    *attributes = (struct span){0};
    if (length < 0)
        return errno == ENOBUFS;
    struct nlmsghdr header;
    memcpy(&header, message->bytes, sizeof header);
    if (length > (ssize_t)HEADER_BYTES && sender.nl_pid == 0 && header.nlmsg_type >= NLMSG_MIN_TYPE)
        *attributes = (struct span){message->bytes + HEADER_BYTES, (size_t)length - HEADER_BYTES};
    return true;
}

/* The kernel has done it, and queued any answer, by the time that this returns. */
static bool request(int fd, uint16_t family, uint8_t command, uint16_t attribute, const char *text)
{
    struct {
        struct nlmsghdr header;
        struct genlmsghdr generic;
        struct nlattr attribute;
        char text[MESSAGE_BYTES];
    } message = {
        .header = {.nlmsg_type = family, .nlmsg_flags = NLM_F_REQUEST},
        .generic = {.cmd = command, .version = 1},
        .attribute = {.nla_type = attribute, .nla_len = (uint16_t)(NLA_HDRLEN + strlen(text) + 1)},
    };
    snprintf(message.text, sizeof message.text, "%s", text);
    message.header.nlmsg_len = HEADER_BYTES + NLA_ALIGN(message.attribute.nla_len);
    return send(fd, &message, message.header.nlmsg_len, MSG_DONTWAIT) >= 0;
}

static bool find_family(struct exit_listener *listener)
{
    struct message message;
    struct span answer;
    return request(listener->fd, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME,
                   TASKSTATS_GENL_NAME) &&
           receive(listener->fd, &message, &answer) &&
           copy_value(&listener->family, sizeof listener->family,
                      find_attribute(answer, CTRL_ATTR_FAMILY_ID));
}

static bool open_listener(struct exit_listener *listener)
{
    if (geteuid() != 0 || sysfile_inode("/proc/self/ns/pid").value != FIRST_PID_NAMESPACE)
        return false;
    listener->fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
    if (listener->fd < 0)
        return false;
    setsockopt(listener->fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){QUEUE_BYTES}, sizeof(int));
    if (find_family(listener))
        return true;
    close(listener->fd);
    return false;
}

bool exit_listener_admit(struct exit_listener *listener, int cpu_count)
{
    if (cpu_count <= FEW_CPUS || !listener->spool.known || listener->slot.known)
        return true;
    int slot = lock_slot((int)listener->spool.value, SLOT_WIDE_LISTENER, 0, 0);
    listener->slot = (maybe_int){slot, slot >= 0};
    return slot >= 0 || errno != EAGAIN;
}

void exit_listener_add_cpus(struct exit_listener *listener, pid_t pid)
{
    if (!listener->is_open && !listener->is_refused) {
        listener->is_open = open_listener(listener);
        listener->is_refused = !listener->is_open;
    }
    cpu_set_t allowed;
    if (!listener->is_open || sched_getaffinity(pid, sizeof allowed, &allowed) < 0 ||
        !exit_listener_admit(listener, CPU_COUNT(&allowed)))
        return;
    char list[CPU_SETSIZE * sizeof "1023,"] = "";
    size_t length = 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && !CPU_ISSET(cpu, &listener->cpus))
            length += (size_t)sprintf(list + length, "%s%zu", length ? "," : "", cpu);
    CPU_OR(&listener->cpus, &listener->cpus, &allowed);
    if (length)
        request(listener->fd, listener->family, TASKSTATS_CMD_GET,
                TASKSTATS_CMD_ATTR_REGISTER_CPUMASK, list);
}

void exit_listener_close(struct exit_listener *listener)
{
    if (listener->is_open)
        close(listener->fd);
    if (listener->slot.known)
        close((int)listener->slot.value);
    *listener = (struct exit_listener){0};
}

static bool append(struct exit_batch *batch, const struct taskstats *stats)
{
    if (batch->count == batch->capacity) {
        size_t capacity = 2 * batch->capacity + 16;
        void *larger = batch->count < MAX_MESSAGES
                           ? reallocarray(batch->records, capacity, sizeof *batch->records)
                           : NULL;
        if (!larger)
            return false;
        batch->records = larger;
        batch->capacity = capacity;
    }
    struct exit_record *record = &batch->records[batch->count++];
    *record = (struct exit_record){
        .pid = (pid_t)stats->ac_pid,
        .parent = (pid_t)stats->ac_ppid,
        .wait_status = (int)stats->ac_exitcode,
        .is_fork = stats->ac_flag & AFORK,
        .lifetime_us = (int64_t)stats->ac_etime,
        .cpu_us = (int64_t)(stats->cpu_run_virtual_total / 1000),
        .read_bytes = (int64_t)stats->read_char,
        .write_bytes = (int64_t)stats->write_char,
        .high_water_bytes = (int64_t)stats->hiwater_rss * KIB,
    };
    /* The exact time needs delay accounting, which an older kernel may have turned off. */
    if (!record->cpu_us)
        record->cpu_us = (int64_t)(stats->ac_utime + stats->ac_stime);
    memcpy(record->name, stats->ac_comm, sizeof record->name - 1);
    return true;
}

/* Each thread has a record of its own. With that of a process's last thread comes the CPU time of
 * them all, which goes to the record of the first. */
static void add_threads(const struct exit_batch *batch, struct span process)
{
    uint32_t pid = 0;
    struct taskstats stats;
    if (!copy_value(&pid, sizeof pid, find_attribute(process, TASKSTATS_TYPE_TGID)) ||
        !copy_stats(&stats, find_attribute(process, TASKSTATS_TYPE_STATS)))
        return;
    for (size_t i = batch->count; i-- > 0;) {
        struct exit_record *record = &batch->records[i];
        if (record->pid == (pid_t)pid) {
            record->had_threads = true;
            record->cpu_us = max(record->cpu_us, (int64_t)(stats.cpu_run_virtual_total / 1000));
            return;
        }
    }
}

static int by_pid(const void *left, const void *right)
{
    return compare_numbers(((const struct exit_record *)left)->pid,
                           ((const struct exit_record *)right)->pid);
}

void exit_listener_drain(const struct exit_listener *listener, uid_t uid, struct exit_batch *batch)
{
    size_t before = batch->count;
    for (int i = 0; listener->is_open && i < MAX_MESSAGES; i++) {
        struct message message;
        struct span attributes;
        if (!receive(listener->fd, &message, &attributes))
            break;
        struct span thread = find_attribute(attributes, TASKSTATS_TYPE_AGGR_PID);
        struct taskstats stats;
        copy_stats(&stats, find_attribute(thread, TASKSTATS_TYPE_STATS));
        if (!stats.ac_pid || stats.ac_uid != uid)
            continue;
        if (!append(batch, &stats))
            break;
        add_threads(batch, find_attribute(attributes, TASKSTATS_TYPE_AGGR_TGID));
    }
    if (batch->count > before)
        qsort(batch->records, batch->count, sizeof *batch->records, by_pid);
}

struct exit_record *exit_batch_find(const struct exit_batch *batch, pid_t pid)
{
    if (!batch->count)
        return NULL;
    return bsearch(&(struct exit_record){.pid = pid}, batch->records, batch->count,
                   sizeof *batch->records, by_pid);
}

#define MAX_WATCHES 256

/* Few systems' headers have these yet. The call's number is the same on every architecture that
 * Slurm runs on. */
#define CALL_PIDFD_OPEN 434
#define INFO_EXIT (UINT64_C(1) << 3)
#define GET_INFO _IOWR(0xFF, 11, struct pidfd_answer)

struct pidfd_answer {
    uint64_t mask;
    /* cppcheck-suppress unusedStructMember */
    char ids[52];
    int32_t wait_status;
};

static int open_watches;

void exit_watch_open(struct exit_watch *watch, pid_t pid)
{
    if (watch->is_open || open_watches == MAX_WATCHES)
        return;
    watch->fd = (int)syscall(CALL_PIDFD_OPEN, pid, 0);
    watch->is_open = watch->fd >= 0;
    open_watches += watch->is_open;
}

maybe_int exit_watch_status(const struct exit_watch *watch)
{
    struct pidfd_answer answer = {.mask = INFO_EXIT};
    if (!watch->is_open || ioctl(watch->fd, GET_INFO, &answer) < 0 || !(answer.mask & INFO_EXIT))
        return UNKNOWN_INT;
    return known_int(answer.wait_status);
}

void exit_watch_close(struct exit_watch *watch)
{
    if (watch->is_open) {
        close(watch->fd);
        open_watches--;
    }
    watch->is_open = false;
}
