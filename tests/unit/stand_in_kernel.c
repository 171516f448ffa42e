/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/unit/stand_in_kernel.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/files.h"
#include "tests/unit/support.h"

#define MAX_PROCESSES 256
#define NUMBER "%" PRId64

static struct {
    const char *folder;
    int fd;
    enum source version;
    struct kernel_process processes[MAX_PROCESSES];
    size_t count;
} kernel;

/* A removed cgroup's files fail to read even where they are open. Emptying them has that effect. */
static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)walk;
    (void)type;
    if (S_ISREG(status->st_mode) && truncate(path, 0) < 0)
        return -1;
    return remove(path);
}

void kernel_remove(const char *path)
{
    nftw(TEXT("%s%s", kernel.folder, path), remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void kernel_end(void)
{
    if (!kernel.folder)
        return;
    kernel_remove("");
    sysfile_use_root(-1);
    close(kernel.fd);
    kernel.folder = NULL;
    kernel.count = 0;
}

void kernel_begin(enum source version)
{
    static bool ends_at_exit;
    if (!ends_at_exit)
        ends_at_exit = atexit(kernel_end) == 0;
    kernel_end();
    kernel.version = version;
    kernel.folder = mkdtemp(TEXT("/tmp/kernel.XXXXXX"));
    assert_non_null(kernel.folder);
    kernel.fd = folder_open(AT_FDCWD, kernel.folder);
    sysfile_use_root(kernel.fd);
    kernel_write("/proc/sys/kernel/random/boot_id", "00000000-0000-0000-0000-000000000001\n");
}

static void write_bytes(const char *path, const char *bytes, size_t length)
{
    char *relative = TEXT("%s", path + 1);
    for (char *slash = relative; (slash = strchr(slash, '/')); slash++) {
        *slash = '\0';
        mkdirat(kernel.fd, relative, 0700);
        *slash = '/';
    }
    int fd = openat(kernel.fd, relative, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_true(fd >= 0 && file_write(fd, bytes, length));
    close(fd);
}

void kernel_write(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}

static void write_in(const char *folder, const char *name, const char *text)
{
    kernel_write(TEXT("%s/%s", folder, name), text);
}

static void write_number(const char *folder, const char *name, int64_t number)
{
    write_in(folder, name, TEXT(NUMBER "\n", number));
}

static const char *cgroup_path(uint32_t job_id, const char *step)
{
    bool is_v2 = kernel.version == SOURCE_CGROUP_V2;
    const char *job = TEXT("%s/job_%" PRIu32, is_v2 ? "/slurmstepd.scope" : "/slurm/uid_1", job_id);
    return step ? TEXT("%s/step_%s%s", job, step, is_v2 ? "/user" : "") : job;
}

static const char *cgroup_folder(const char *controller, uint32_t job_id, const char *step)
{
    if (kernel.version == SOURCE_CGROUP_V2)
        return TEXT("/sys/fs/cgroup%s", cgroup_path(job_id, step));
    return TEXT("/sys/fs/cgroup/%s%s", controller, cgroup_path(job_id, step));
}

static const char *membership(const struct kernel_process *process)
{
    if (!process->step || kernel.version == SOURCE_NONE)
        return "0::/slurmd.service\n";
    const char *path = cgroup_path(process->job_id, process->step);
    if (kernel.version == SOURCE_CGROUP_V2)
        return TEXT("0::%s/task_0\n", path);
    return TEXT("3:freezer:%s\n2:memory:%s/task_0\n1:cpuacct:%s/task_0\n", path, path, path);
}

/* Writes the two lists that `changed` is or was in. */
static void write_lists(const struct kernel_process *changed)
{
    const char *siblings = "", *members = "";
    bool has_parent = false;
    for (size_t i = 0; i < kernel.count; i++) {
        const struct kernel_process *process = &kernel.processes[i];
        has_parent |= process->pid == changed->parent;
        if (process->parent == changed->parent)
            siblings = TEXT("%s%d ", siblings, process->pid);
        if (process->job_id == changed->job_id && text_is(process->step, changed->step) &&
            !process->is_zombie)
            members = TEXT("%s%d\n", members, process->pid);
    }
    if (has_parent)
        kernel_write(TEXT("/proc/%d/task/%d/children", changed->parent, changed->parent), siblings);
    if (changed->step && kernel.version != SOURCE_NONE)
        write_in(cgroup_folder("freezer", changed->job_id, changed->step), "cgroup.procs", members);
}

static int64_t ticks(int64_t milliseconds)
{
    return milliseconds * sysconf(_SC_CLK_TCK) / 1000;
}

static const char *io_text(const struct kernel_counters *own, const struct kernel_counters *reaped)
{
    return TEXT("rchar: " NUMBER "\nwchar: " NUMBER "\nsyscr: 1\nsyscw: 1\nread_bytes: " NUMBER
                "\nwrite_bytes: " NUMBER "\ncancelled_write_bytes: " NUMBER "\n",
                own->read_bytes + reaped->read_bytes, own->write_bytes + reaped->write_bytes,
                own->storage_read_bytes + reaped->storage_read_bytes,
                own->storage_write_bytes + reaped->storage_write_bytes,
                own->cancelled_bytes + reaped->cancelled_bytes);
}

static const char *stat_text(const struct kernel_process *process)
{
    const struct kernel_counters *own = &process->own, *reaped = &process->reaped;
    const char *faults = TEXT(NUMBER " " NUMBER " " NUMBER " " NUMBER, own->minor_faults,
                              reaped->minor_faults, own->major_faults, reaped->major_faults);
    const char *times =
        TEXT(NUMBER " " NUMBER " " NUMBER " " NUMBER, ticks(own->user_ms), ticks(own->system_ms),
             ticks(reaped->user_ms), ticks(reaped->system_ms));
    return TEXT("%d (%.15s) %c %d 1 1 0 -1 0 %s %s 20 0 %d 0 " NUMBER
                " 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 17 0 0 0 0 0 0 0 0 0 " NUMBER " 0 0 0 %d\n",
                process->pid, process->name,
                process->is_zombie    ? 'Z'
                : process->is_stopped ? 'T'
                                      : 'S',
                process->parent, faults, times, process->threads, ticks(process->birth_ms),
                process->image, process->wait_status);
}

static const char *status_text(const struct kernel_process *process)
{
    const char *groups = "";
    for (int i = 0; i < process->groups; i++)
        groups = TEXT("%s%d ", groups, 1000000000 + i);
    int64_t resident = process->heap_bytes + process->shared_bytes + process->mapped_bytes;
    return TEXT("Name:\t%.15s\nGroups:\t%s\nNSpid:\t%d%s\nVmHWM:\t" NUMBER " kB\nRssAnon:\t" NUMBER
                " kB\nRssFile:\t" NUMBER " kB\nRssShmem:\t" NUMBER " kB\nVmPTE:\t0 kB\n"
                "Threads:\t%d\nCpus_allowed_list:\t0-3\n",
                process->name, groups, process->pid,
                process->own_pid ? TEXT("\t%d", process->own_pid) : "",
                max(process->high_water_bytes, resident) / KIB, process->heap_bytes / KIB,
                process->mapped_bytes / KIB, process->shared_bytes / KIB, process->threads);
}

static void write_command_line(const char *folder, const char *line, const char *file)
{
    char *words = TEXT("%s", line);
    for (char *space = words; (space = strchr(space, ' ')); space++)
        *space = '\0';
    write_bytes(TEXT("%s/cmdline", folder), words, strlen(line) + 1);
    const char *link = TEXT("%s/exe", folder + 1);
    unlinkat(kernel.fd, link, 0);
    assert_int_equal(symlinkat(file ? file : words, kernel.fd, link), 0);
}

static struct kernel_process *find_process(pid_t pid)
{
    for (size_t i = 0; i < kernel.count; i++)
        if (kernel.processes[i].pid == pid)
            return &kernel.processes[i];
    return NULL;
}

void kernel_set_process(const struct kernel_process *process)
{
    struct kernel_process *kept = find_process(process->pid);
    if (!kept) {
        assert_true(kernel.count < MAX_PROCESSES);
        kept = &kernel.processes[kernel.count++];
    }
    *kept = *process;
    kept->name = process->name ? process->name : "program";
    kept->threads = (int)max(process->threads, 1);
    const char *folder = TEXT("/proc/%d", process->pid);
    write_in(folder, "stat", stat_text(kept));
    write_in(folder, "status", status_text(kept));
    write_in(folder, "cgroup", membership(kept));
    write_in(folder, "io", io_text(&kept->own, &kept->reaped));
    write_in(folder, TEXT("task/%d/io", kept->pid),
             io_text(&kept->own, &(struct kernel_counters){0}));
    write_in(folder, TEXT("task/%d/schedstat", kept->pid),
             TEXT(NUMBER " " NUMBER " 1\n", kept->own.user_ms * 1000000, kept->wait_ms * 1000000));
    if (kept->command_line)
        write_command_line(folder, kept->command_line, kept->file);
    write_lists(kept);
}

void kernel_remove_process(pid_t pid)
{
    struct kernel_process *kept = find_process(pid);
    assert_non_null(kept);
    struct kernel_process removed = *kept;
    *kept = kernel.processes[--kernel.count];
    kernel_remove(TEXT("/proc/%d", pid));
    write_lists(&removed);
}

static int64_t total_bytes(const struct kernel_cgroup *cgroup)
{
    return cgroup->heap_bytes + cgroup->shared_bytes + cgroup->kernel_bytes + cgroup->slab_bytes +
           cgroup->cache_bytes;
}

/* Both versions count shared memory as cache. `keys` are those for the heap, the cache, shared
 * memory, mapped files and refaults. */
static const char *memory_stat(const struct kernel_cgroup *cgroup, const char *const keys[5])
{
    return TEXT("%s " NUMBER "\n%s " NUMBER "\n%s " NUMBER "\n%s " NUMBER "\n%s " NUMBER "\n",
                keys[0], cgroup->heap_bytes, keys[1], cgroup->cache_bytes + cgroup->shared_bytes,
                keys[2], cgroup->shared_bytes, keys[3], cgroup->mapped_bytes, keys[4],
                cgroup->refault_bytes / sysconf(_SC_PAGESIZE));
}

static void write_v1(uint32_t job_id, const char *step, const struct kernel_cgroup *cgroup)
{
    static const char *const keys[] = {"total_rss", "total_cache", "total_shmem",
                                       "total_mapped_file", "total_workingset_refault_file"};
    const char *cpu = cgroup_folder("cpuacct", job_id, step);
    write_number(cpu, "cpuacct.usage", (cgroup->user_ms + cgroup->system_ms) * 1000000);
    write_in(cpu, "cpuacct.stat",
             TEXT("user " NUMBER "\nsystem " NUMBER "\n", ticks(cgroup->user_ms),
                  ticks(cgroup->system_ms)));
    const char *memory = cgroup_folder("memory", job_id, step);
    write_in(memory, "memory.stat",
             TEXT("%stotal_swap " NUMBER "\n", memory_stat(cgroup, keys), cgroup->swap_bytes));
    write_number(memory, "memory.usage_in_bytes", total_bytes(cgroup));
    write_number(memory, "memory.max_usage_in_bytes", max(cgroup->peak_bytes, total_bytes(cgroup)));
    write_number(memory, "memory.kmem.usage_in_bytes", cgroup->kernel_bytes + cgroup->slab_bytes);
    write_number(memory, "memory.limit_in_bytes",
                 cgroup->limit_bytes ? cgroup->limit_bytes : INT64_MAX / 4096 * 4096);
    write_in(memory, "memory.oom_control", TEXT("oom_kill " NUMBER "\n", cgroup->oom_kills));
}

static void write_v2(const char *folder, const struct kernel_cgroup *cgroup)
{
    static const char *const keys[] = {"anon", "file", "shmem", "file_mapped",
                                       "workingset_refault_file"};
    static const char *const stalls[] = {"cpu.pressure", "memory.pressure", "io.pressure"};
    write_in(folder, "cpu.stat",
             TEXT("usage_usec " NUMBER "\nuser_usec " NUMBER "\nsystem_usec " NUMBER "\n",
                  (cgroup->user_ms + cgroup->system_ms) * 1000, cgroup->user_ms * 1000,
                  cgroup->system_ms * 1000));
    write_in(folder, "memory.stat",
             TEXT("%skernel " NUMBER "\nslab_reclaimable " NUMBER "\n", memory_stat(cgroup, keys),
                  cgroup->kernel_bytes + cgroup->slab_bytes, cgroup->slab_bytes));
    write_number(folder, "memory.current", total_bytes(cgroup));
    write_number(folder, "memory.swap.current", cgroup->swap_bytes);
    write_number(folder, "memory.peak", max(cgroup->peak_bytes, total_bytes(cgroup)));
    write_in(folder, "memory.max",
             cgroup->limit_bytes ? TEXT(NUMBER "\n", cgroup->limit_bytes) : "max\n");
    write_in(folder, "memory.events", TEXT("oom_kill " NUMBER "\n", cgroup->oom_kills));
    for (size_t i = 0; i < COUNT_OF(stalls); i++)
        write_in(folder, stalls[i],
                 TEXT("some avg10=0.00 total=" NUMBER "\n", cgroup->stall_ms * 1000));
}

void kernel_set_cgroup(uint32_t job_id, const char *step, const struct kernel_cgroup *cgroup)
{
    if (kernel.version == SOURCE_CGROUP_V1)
        write_v1(job_id, step, cgroup);
    else if (kernel.version == SOURCE_CGROUP_V2)
        write_v2(cgroup_folder("", job_id, step), cgroup);
}

void kernel_remove_cgroup(uint32_t job_id, const char *step)
{
    static const char *const controllers[] = {"cpuacct", "memory", "freezer"};
    for (size_t i = 0; i < COUNT_OF(controllers); i++)
        kernel_remove(cgroup_folder(controllers[i], job_id, step));
}
