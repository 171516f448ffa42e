/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/units.h"

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_MINOR_FAULTS = 10,
    STAT_CHILDREN_MINOR_FAULTS = 11,
    STAT_MAJOR_FAULTS = 12,
    STAT_CHILDREN_MAJOR_FAULTS = 13,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_CHILDREN_USER = 16,
    STAT_CHILDREN_SYSTEM = 17,
    STAT_THREADS = 20,
    STAT_BIRTH = 22,
    STAT_CPU = 39,
    STAT_ARGUMENTS_ADDRESS = 48,
    STAT_WAIT_STATUS = 52,
    STAT_FIELDS,
};

/* The kernel's stack and records for a thread, and its further records for a process, on x86-64.
 * A stack takes at least a page. */
#define THREAD_KERNEL_BYTES (max(16 * KIB, pages_to_bytes(1)) + 7 * KIB)
#define PROCESS_KERNEL_BYTES (12 * KIB)

#define NO_FIGURE FIGURE_COUNT

/* A figure is the sum of its rows. A row comes from a line of /proc/PID/io, or from two fields of
 * /proc/PID/stat: the process's own and its children's. */
static const struct counter {
    const char *name;
    enum figure figure;
    int own_field;
    int children_field;
    bool is_subtracted;
    bool fills_heap; /* by a page for each count */
    bool fills_cache;
    bool is_cpu_time; /* it is in ticks, and is also a part of FIGURE_CPU */
    const char *io_key;
} counter_table[] = {
    {"minor_faults", NO_FIGURE, .own_field = STAT_MINOR_FAULTS,
     .children_field = STAT_CHILDREN_MINOR_FAULTS, .fills_heap = true},
    {"user", FIGURE_CPU_USER, .own_field = STAT_USER, .children_field = STAT_CHILDREN_USER,
     .is_cpu_time = true},
    {"system", FIGURE_CPU_SYSTEM, .own_field = STAT_SYSTEM, .children_field = STAT_CHILDREN_SYSTEM,
     .is_cpu_time = true},
    {"major_faults", FIGURE_MAJOR_FAULTS, .own_field = STAT_MAJOR_FAULTS,
     .children_field = STAT_CHILDREN_MAJOR_FAULTS},
    {"read", FIGURE_READ, .io_key = "rchar:", .fills_cache = true},
    {"written", FIGURE_WRITE, .io_key = "wchar:"},
    {"dirtied", FIGURE_STORED, .io_key = "write_bytes:", .fills_cache = true},
    {"cancelled", FIGURE_STORED, .io_key = "cancelled_write_bytes:", .is_subtracted = true},
    {"reads", FIGURE_READ_CALLS, .io_key = "syscr:"},
    {"writes", FIGURE_WRITE_CALLS, .io_key = "syscw:"},
};

_Static_assert(COUNT_OF(counter_table) <= MAX_COUNTERS, "struct counters has room for each row");

const char *counter_name(size_t index)
{
    return index < COUNT_OF(counter_table) ? counter_table[index].name : "unused";
}

maybe_int counters_figure(const struct counters *counters, enum figure figure)
{
    maybe_int sum = UNKNOWN_INT;
    for (size_t i = 0; i < COUNT_OF(counter_table); i++) {
        bool belongs = counter_table[i].figure == figure ||
                       (counter_table[i].is_cpu_time && figure == FIGURE_CPU);
        if (!belongs || !(counters->known >> i & 1))
            continue;
        sum.value += counter_table[i].is_subtracted ? -counters->of[i] : counters->of[i];
        sum.known = true;
    }
    sum.value = max(sum.value, 0);
    return sum;
}

int64_t counters_faulted_bytes(const struct counters *counters)
{
    int64_t faults = 0;
    for (size_t i = 0; i < COUNT_OF(counter_table); i++)
        faults += counter_table[i].fills_heap ? counters->of[i] : 0;
    return pages_to_bytes(faults);
}

int64_t counters_cached_bytes(const struct counters *counters)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(counter_table); i++)
        bytes += counter_table[i].fills_cache ? counters->of[i] : 0;
    return bytes;
}

static struct short_text path_of(pid_t pid, const char *suffix)
{
    struct short_text path;
    snprintf(path.text, sizeof path.text, "/proc/%d%s", pid, suffix);
    return path;
}

static enum process_result failure(void)
{
    return errno == ENOENT || errno == ESRCH ? PROCESS_GONE : PROCESS_UNREADABLE;
}

struct stat_line {
    char name[PROCESS_NAME_SIZE];
    char state;
    int64_t fields[STAT_FIELDS];
};

/* The second field is the command's name, which the user chose, in brackets. */
static enum process_result parse_stat(struct stat_line *stat, const char *text)
{
    const char *name = strchr(text, '('), *at = strrchr(text, ')');
    if (!name || !at || at < name || at[1] != ' ')
        return PROCESS_UNREADABLE;
    *stat = (struct stat_line){.state = at[2]};
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(at - name - 1), name + 1);
    int field = STAT_STATE;
    for (; field < STAT_FIELDS && (at = strchr(at, ' ')); field++) {
        at++;
        stat->fields[field] = units_take_count(&at).value;
    }
    return field > STAT_BIRTH ? PROCESS_READ : PROCESS_UNREADABLE;
}

static enum process_result read_stat(struct stat_line *stat, pid_t pid)
{
    struct sysfile file;
    return sysfile_read(&file, "/proc/%d/stat", pid) ? parse_stat(stat, file.text) : failure();
}

bool thread_read_status(struct thread_status *status, pid_t pid, pid_t thread)
{
    struct sysfile file;
    struct stat_line stat;
    if (!sysfile_read(&file, "/proc/%d/task/%d/stat", pid, thread) ||
        parse_stat(&stat, file.text) != PROCESS_READ)
        return false;
    *status = (struct thread_status){
        .state = stat.state,
        .cpu = (int)stat.fields[STAT_CPU],
        .parent = (pid_t)stat.fields[STAT_PARENT],
        .birth_us = ticks_to_us(stat.fields[STAT_BIRTH]),
        .image = (uint64_t)stat.fields[STAT_ARGUMENTS_ADDRESS],
    };
    return true;
}

static void take_stat_counters(struct counters *counters, const struct stat_line *stat,
                               bool with_own)
{
    for (size_t i = 0; i < COUNT_OF(counter_table); i++) {
        const struct counter *row = &counter_table[i];
        if (row->io_key)
            continue;
        int64_t value = stat->fields[row->children_field];
        if (with_own)
            value += stat->fields[row->own_field];
        counters->of[i] = row->is_cpu_time ? ticks_to_us(value) : value;
        counters->known |= 1U << i;
    }
}

/* Only root may read the I/O of a zombie or of a set-uid program. */
static bool read_io(struct counters *counters, const char *folder)
{
    struct sysfile file;
    bool readable = sysfile_read(&file, "%s/io", folder);
    for (size_t i = 0; readable && i < COUNT_OF(counter_table); i++) {
        const char *key = counter_table[i].io_key;
        maybe_int value = key ? sysfile_value(&file, key) : UNKNOWN_INT;
        if (value.known) {
            counters->of[i] = value.value;
            counters->known |= 1U << i;
        }
    }
    return readable;
}

bool process_exists(pid_t pid)
{
    return sysfile_inode(path_of(pid, "").text).known;
}

bool process_is_stopped(pid_t pid)
{
    struct stat_line stat;
    return read_stat(&stat, pid) == PROCESS_READ && stat.state == 'T';
}

maybe_int process_birth_us(pid_t pid)
{
    struct stat_line stat;
    if (read_stat(&stat, pid) != PROCESS_READ)
        return UNKNOWN_INT;
    return known_int(ticks_to_us(stat.fields[STAT_BIRTH]));
}

maybe_int process_output_position(pid_t pid)
{
    maybe_int sum = UNKNOWN_INT;
    struct sysfile file;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (sysfile_read(&file, "/proc/%d/fdinfo/%d", pid, fd))
            sum = maybe_add(sum, sysfile_value(&file, "pos:"));
    return sum;
}

/* One that is beyond what a capture holds is as good as none. */
static maybe_int soft_limit(const struct sysfile *file, const char *name, int64_t largest)
{
    maybe_int limit = sysfile_value(file, name);
    return int_or(limit, largest) < largest ? limit : UNKNOWN_INT;
}

void process_read_limits(struct program_usage *program, pid_t pid)
{
    struct sysfile file;
    if (!sysfile_read(&file, "/proc/%d/limits", pid))
        return;
    program->stack_limit_bytes = soft_limit(&file, "Max stack size", UNITS_MAX);
    program->address_limit_bytes = soft_limit(&file, "Max address space", UNITS_MAX);
    program->cpu_limit_s = soft_limit(&file, "Max cpu time", INT32_MAX);
}

enum process_result process_read_brief(struct process *process, pid_t pid)
{
    struct stat_line stat;
    enum process_result result = read_stat(&stat, pid);
    if (result != PROCESS_READ)
        return result;
    const int64_t *fields = stat.fields;
    process->parent = (pid_t)fields[STAT_PARENT];
    process->birth_us = ticks_to_us(fields[STAT_BIRTH]);
    process->image = (uint64_t)fields[STAT_ARGUMENTS_ADDRESS];
    memcpy(process->name, stat.name, sizeof process->name);
    process->threads = fields[STAT_THREADS];
    process->is_running = stat.state == 'R';
    /* A first thread that ends before the others is a zombie too. Others than root are told 0. */
    if (stat.state == 'Z' && process->threads <= 1 && (fields[STAT_WAIT_STATUS] || geteuid() == 0))
        process->wait_status = known_int(fields[STAT_WAIT_STATUS]);
    process->own_cpu_us = ticks_to_us(fields[STAT_USER] + fields[STAT_SYSTEM]);
    take_stat_counters(&process->counters, &stat, true);
    return PROCESS_READ;
}

/* The list of a user's groups comes before the lines on memory, and can be very long. */
static const char *read_status(struct sysfile *file, pid_t pid)
{
    if (!sysfile_read(file, "/proc/%d/status", pid))
        return NULL;
    bool is_whole = strlen(file->text) < sizeof file->text - 1;
    return is_whole ? file->text : sysfile_read_whole(path_of(pid, "/status").text);
}

enum process_result process_read_rest(struct process *process, pid_t pid)
{
    struct sysfile file;
    const char *status = read_status(&file, pid);
    if (!status)
        return failure();
    process->memory = (struct process_memory){
        .heap = sysfile_line_number(status, "RssAnon:").value * KIB,
        .shared = sysfile_line_number(status, "RssShmem:").value * KIB,
        .mapped = sysfile_line_number(status, "RssFile:").value * KIB,
        .high_water = sysfile_line_number(status, "VmHWM:").value * KIB,
        .kernel = sysfile_line_number(status, "VmPTE:").value * KIB + PROCESS_KERNEL_BYTES +
                  process->threads * THREAD_KERNEL_BYTES,
    };
    read_io(&process->counters, path_of(pid, "").text);
    return PROCESS_READ;
}

static void subtract_thread(void *total, const char *folder)
{
    struct counters thread = {0}, *counters = total;
    read_io(&thread, folder);
    for (size_t i = 0; i < MAX_COUNTERS; i++)
        counters->of[i] -= thread.of[i];
}

/* The kernel has no I/O counter for children alone. The threads are read last, so that what they
 * do meanwhile is never taken for the children's. */
bool process_read_reaped(struct counters *counters, pid_t pid, int64_t birth_us)
{
    struct stat_line stat;
    if (read_stat(&stat, pid) != PROCESS_READ || ticks_to_us(stat.fields[STAT_BIRTH]) != birth_us)
        return false;
    *counters = (struct counters){0};
    take_stat_counters(counters, &stat, false);
    if (read_io(counters, path_of(pid, "").text))
        sysfile_each_folder(path_of(pid, "/task").text, subtract_thread, counters);
    return true;
}

static void visit_thread(void *visitor, const char *folder)
{
    const struct number_visitor *to = visitor;
    sysfile_each_number(folder, "children", to->each, to->context);
}

void process_each_child(pid_t pid, void (*each)(void *context, int64_t child), void *context)
{
    sysfile_each_folder(path_of(pid, "/task").text, visit_thread,
                        &(struct number_visitor){each, context});
}

/* The line lists its ids from the namespace of /proc inwards, with tabs between. */
maybe_int process_own_pid(pid_t pid)
{
    struct sysfile file;
    const char *at = sysfile_line(read_status(&file, pid), "NSpid:");
    if (!at)
        return UNKNOWN_INT;
    maybe_int innermost = units_take_count(&at);
    while (*at == '\t') {
        at++;
        innermost = units_take_count(&at);
    }
    return innermost;
}

bool process_ids_are_ours(void)
{
    struct sysfile link;
    return !sysfile_read_link(&link, "/proc/self") ||
           units_parse_count(link.text).value == getpid();
}

/* With contain_spank, a hook runs in a child of slurmstepd. */
pid_t pid_of_sender(pid_t own_pid, maybe_int sender)
{
    if (!process_ids_are_ours())
        return 0;
    if (!sender.known || sender.value == own_pid)
        return own_pid;
    pid_t pid = (pid_t)sender.value;
    if (int_or(process_own_pid(pid), 0) == own_pid)
        return pid;
    struct process child = {0};
    if (process_read_brief(&child, pid) != PROCESS_READ)
        return 0;
    return int_or(process_own_pid(child.parent), 0) == own_pid ? child.parent : 0;
}

struct search {
    pid_t own_pid;
    pid_t found;
};

static void try_child(void *context, int64_t child)
{
    struct search *search = context;
    if (!search->found && int_or(process_own_pid((pid_t)child), 0) == search->own_pid)
        search->found = (pid_t)child;
}

pid_t pid_of_child(pid_t parent, pid_t own_pid)
{
    struct search search = {.own_pid = own_pid};
    process_each_child(parent, try_child, &search);
    return search.found;
}

ssize_t process_read_memory(void *bytes, size_t size, pid_t pid, uint64_t address)
{
    int fd = sysfile_open(path_of(pid, "/mem").text, O_RDONLY);
    if (fd < 0)
        return -1;
    ssize_t length = pread(fd, bytes, size, (off_t)address);
    close(fd);
    return length;
}

#define MAX_THREADS 512
/* A thread is busy if it has run for this part of the time of the busiest. */
#define BUSY_DIVISOR 10

struct thread_times {
    size_t count;
    pid_t ids[MAX_THREADS];
    int64_t run_ns[MAX_THREADS];
    int64_t max_run_ns;
    maybe_int wait_us;
};

/* The file is "RUN_NS WAIT_NS TIMESLICES". */
static void read_thread(void *context, const char *folder)
{
    struct thread_times *times = context;
    struct sysfile file;
    if (times->count == MAX_THREADS || !sysfile_read(&file, "%s/schedstat", folder))
        return;
    const char *at = file.text;
    int64_t run_ns = units_take_count(&at).value;
    at += *at == ' ';
    times->wait_us = maybe_add(times->wait_us, known_int(units_take_count(&at).value / 1000));
    times->max_run_ns = max(times->max_run_ns, run_ns);
    times->ids[times->count] = (pid_t)units_parse_count(strrchr(folder, '/') + 1).value;
    times->run_ns[times->count++] = run_ns;
}

/* An idle thread, such as one that only started the others, is often not bound as they are. */
maybe_int threads_read_wait_us(pid_t pid, int64_t threads, cpu_set_t *allowed)
{
    if (threads > MAX_THREADS)
        return UNKNOWN_INT;
    struct thread_times times = {0};
    struct short_text folder;
    snprintf(folder.text, sizeof folder.text, "/proc/%d/task", pid);
    sysfile_each_folder(folder.text, read_thread, &times);
    for (size_t i = 0; i < times.count; i++) {
        cpu_set_t own;
        bool is_busy = times.run_ns[i] >= times.max_run_ns / BUSY_DIVISOR;
        if (is_busy && sched_getaffinity(times.ids[i], sizeof own, &own) == 0)
            CPU_OR(allowed, allowed, &own);
    }
    return times.wait_us;
}
