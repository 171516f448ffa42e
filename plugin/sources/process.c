#include "plugin/sources/process.h"

#include <stdio.h>
#include <unistd.h>

#include "plugin/os/sysfile.h"
#include "shared/util/units.h"

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_PARENT = 4,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_CHILDREN_USER = 16,
    STAT_CHILDREN_SYSTEM = 17,
    STAT_BIRTH = 22,
};

/* The second field is the command's name, which the user chose, in brackets. */
static bool read_stat(int64_t fields[STAT_BIRTH + 1], pid_t pid)
{
    struct sysfile file;
    sysfile_read(&file, "/proc/%d/stat", pid);
    const char *at = strrchr(file.text, ')');
    for (int field = 3; at && field <= STAT_BIRTH; field++) {
        if ((at = strchr(at, ' '))) {
            at++;
            fields[field] = units_take_count(&at).value;
        }
    }
    return at != NULL;
}

int64_t ticks_to_us(int64_t ticks)
{
    return ticks * (USEC_PER_SEC / sysconf(_SC_CLK_TCK));
}

static bool add_io(struct counters *counters, const char *folder, int sign)
{
    struct sysfile file;
    sysfile_read(&file, "%s/io", folder);
    counters->of[COUNTER_READ] += sign * sysfile_value(&file, "rchar:").value;
    counters->of[COUNTER_WRITE] += sign * sysfile_value(&file, "wchar:").value;
    return *file.text;
}

static struct short_text folder_of(pid_t pid, const char *suffix)
{
    struct short_text folder;
    snprintf(folder.text, sizeof folder.text, "/proc/%d%s", pid, suffix);
    return folder;
}

bool process_exists(pid_t pid)
{
    return sysfile_inode(folder_of(pid, "").text).known;
}

bool process_read(struct process *process, pid_t pid)
{
    int64_t stat[STAT_BIRTH + 1];
    if (!read_stat(stat, pid))
        return false;
    struct sysfile status;
    sysfile_read(&status, "/proc/%d/status", pid);
    *process = (struct process){
        .parent = (pid_t)stat[STAT_PARENT],
        .birth = stat[STAT_BIRTH],
        .private_bytes = sysfile_value(&status, "RssAnon:").value * KIB,
        .shared_bytes = sysfile_value(&status, "RssShmem:").value * KIB,
        .file_bytes = sysfile_value(&status, "RssFile:").value * KIB,
        .high_water_bytes = sysfile_value(&status, "VmHWM:").value * KIB,
    };
    process->counters.of[COUNTER_CPU_US] =
        ticks_to_us(stat[STAT_USER] + stat[STAT_SYSTEM] + stat[STAT_CHILDREN_USER] +
                    stat[STAT_CHILDREN_SYSTEM]);
    process->has_io = add_io(&process->counters, folder_of(pid, "").text, 1);
    return true;
}

static void subtract_thread(void *counters, const char *folder)
{
    add_io(counters, folder, -1);
}

/* The kernel has no I/O counter for children alone. The threads are read last, so that what they
 * do meanwhile is never taken for the children's. */
bool process_read_reaped(struct counters *counters, pid_t pid)
{
    int64_t stat[STAT_BIRTH + 1];
    if (!read_stat(stat, pid))
        return false;
    *counters = (struct counters){0};
    counters->of[COUNTER_CPU_US] =
        ticks_to_us(stat[STAT_CHILDREN_USER] + stat[STAT_CHILDREN_SYSTEM]);
    if (add_io(counters, folder_of(pid, "").text, 1))
        sysfile_each_folder(folder_of(pid, "/task").text, subtract_thread, counters);
    return true;
}

static void visit_thread(void *visitor, const char *folder)
{
    const struct number_visitor *to = visitor;
    sysfile_each_number(folder, "children", to->each, to->context);
}

void process_each_child(pid_t pid, void (*each)(void *context, int64_t child), void *context)
{
    sysfile_each_folder(folder_of(pid, "/task").text, visit_thread,
                        &(struct number_visitor){each, context});
}
