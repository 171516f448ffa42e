/* What this node can measure, and what waits in its spool. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/doctor/doctor.h"
#include "cli/env/message.h"
#include "cli/env/subprocess.h"
#include "shared/store/spool.h"
#include "shared/text/human.h"

#define PROBE_SECONDS 40
/* A younger capture may simply be on its way. */
#define STUCK_AFTER_S 30

static bool mentions(const char *setting, const char *word)
{
    return setting && strcasestr(setting, word);
}

static bool any_file(const char *pattern)
{
    glob_t found = {0};
    bool any = glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &found) == 0;
    globfree(&found);
    return any;
}

static void check_prolog_flags(void)
{
    const char *flags = site()->prolog_flags;
    if (mentions(flags, "Alloc") || mentions(flags, "Contain") || mentions(flags, "X11") ||
        mentions(flags, "RunInJob")) {
        doctor_say(FINDING_OK, "with PrologFlags=%s, every node sees a job start", flags);
        return;
    }
    doctor_say(
        FINDING_NOTE,
        "without PrologFlags=Alloc, a node first sees a job when a step runs on it: until then "
        "an salloc job has no capture, and its GPUs are not watched");
    doctor_say(FINDING_FIX, "if that matters, add PrologFlags=Alloc to %s",
               site()->slurm_conf.text);
}

static void check_sources(void)
{
    const struct site *found = site();
    bool v2 = access("/sys/fs/cgroup/cgroup.controllers", F_OK) == 0,
         gathered = mentions(found->gather, "cgroup");
    bool tasks = gathered || mentions(found->task_plugin, "cgroup");
    if (v2 && (tasks || !found->proctrack || mentions(found->proctrack, "cgroup"))) {
        doctor_say(
            FINDING_OK,
            "CPU time, memory and memory kills come from cgroup v2; I/O from process counters");
        if (!any_file("/sys/fs/cgroup{,/*}/memory.peak"))
            doctor_say(FINDING_NOTE,
                       "this kernel has no memory.peak, so the peak with cache is unknown");
        if (access("/proc/pressure/cpu", F_OK) < 0)
            doctor_say(FINDING_NOTE,
                       "this kernel does not count stalls; booting with psi=1 may turn that on");
    } else if (tasks) {
        doctor_say(FINDING_OK,
                   "CPU time comes from %s, memory from cgroup v1%s; I/O from process counters",
                   gathered ? "cgroup v1" : "the kernel's task clock",
                   gathered ? "" : " if ConstrainRAMSpace=yes");
    } else {
        doctor_say(
            FINDING_NOTE,
            "Slurm makes no cgroups: CPU time comes from the kernel's task clock, memory and I/O "
            "from process counters, and memory kills are unknown");
        doctor_say(FINDING_FIX, "for exact memory, set JobAcctGatherType=jobacct_gather/cgroup");
    }
}

static void check_gpus(const char *plugin)
{
    const struct site *found = site();
    struct conf_path recorder = conf_file_beside(plugin, "sreceipt-recorder");
    const char *arguments[CONF_MAX_WORDS + 2] = {recorder.text, "gpus",
                                                 any_file("/dev/nvidia0") ? "5" : "1"};
    for (size_t i = 2; i < found->word_count; i++)
        arguments[i + 1] = found->words[i];
    struct buffer output = {0};
    int status = subprocess_run(&output, arguments, PROBE_SECONDS);
    size_t count = 0;
    for (char *rest = status < 0 ? NULL : output.bytes; rest;) {
        const char *row = after_prefix(strsep(&rest, "\n"), "Gpu=");
        const char *model = row ? strstr(row, "model:") : NULL;
        model = model ? model + strlen("model:") : "of no stated model";
        if (row)
            doctor_say(FINDING_OK, "GPU %zu: %.*s", count++, (int)strcspn(model, ","), model);
    }
    if (!count && any_file("/dev/nvidia[0-9]*")) {
        doctor_say(FINDING_FAULT, "this node has NVIDIA devices that cannot be read: %s",
                   output.length ? output.bytes : "no answer");
        doctor_say(FINDING_FIX,
                   "install the driver's libnvidia-ml.so.1, or give its path as nvml= in %s",
                   found->line_file);
    } else if (!count) {
        doctor_say(FINDING_OK, "no GPUs are found on this host");
    }
    free(output.bytes);
}

static int64_t count_dropped(int folder)
{
    struct buffer text = {0};
    const char *digits =
        file_read_owned(&text, folder, SPOOL_LOCK, geteuid(), KIB) ? text.bytes : "";
    int64_t dropped = units_take_count(&digits).value;
    free(text.bytes);
    return dropped;
}

static void check_backlog(struct arena *arena, const char *path)
{
    struct listing listing = {0};
    int folder = folder_open(AT_FDCWD, path);
    if (folder < 0)
        return;
    folder_list(&listing, arena, folder, "");
    int64_t waiting = 0, oldest = 0, dropped = count_dropped(folder);
    for (size_t i = 0; i < listing.count; i++) {
        struct stat status;
        if (text_is(strchr(listing.entries[i].name, '.'), SPOOL_WAITING_SUFFIX) &&
            fstatat(folder, listing.entries[i].name, &status, 0) == 0) {
            waiting++;
            oldest = max(oldest, time(NULL) - status.st_mtime);
        }
    }
    close(folder);
    if (waiting) {
        doctor_say(oldest >= STUCK_AFTER_S ? FINDING_FAULT : FINDING_NOTE,
                   "%" PRId64 " capture%s waiting in %s, the oldest for %s", waiting,
                   waiting == 1 ? " is" : "s are", path, human_duration(oldest).text);
        doctor_say(FINDING_FIX,
                   "mend the store (slurmd's log says why it refuses), then: srun -w %s true",
                   basename(path));
    } else {
        doctor_say(FINDING_OK, "no capture waits in %s", path);
    }
    if (dropped) {
        doctor_say(FINDING_NOTE, "%" PRId64 " capture%s had to be dropped at that spool's cap",
                   dropped, human_plural(dropped));
        doctor_say(FINDING_FIX,
                   "raise spool_max=, and reset the count: truncate -s 0 %s/" SPOOL_LOCK, path);
    }
}

static void check_spool(void)
{
    const char *spool = site()->settings.spool;
    struct arena arena = {0};
    struct listing nodes;
    struct stat status;
    if (!folder_list_at(&nodes, &arena, AT_FDCWD, must(arena_printf(&arena, "%s/", spool)))) {
        doctor_say(FINDING_NOTE, "the spool %s %s", spool,
                   errno == ENOENT ? "does not exist: no job has run on this host yet"
                                   : "can be checked only by root");
    } else if (stat(spool, &status) == 0 && status.st_uid != geteuid()) {
        doctor_say(geteuid() ? FINDING_NOTE : FINDING_FAULT,
                   "the spool %s belongs to uid %u, and only slurmd's user can use it", spool,
                   status.st_uid);
        doctor_say(FINDING_FIX, "chown root %s", spool);
    }
    for (size_t i = 0; i < nodes.count; i++)
        check_backlog(&arena, must(arena_printf(&arena, "%s/%s", spool, nodes.entries[i].name)));
    arena_free(&arena);
}

void doctor_check_node(const char *plugin)
{
    check_spool();
    check_prolog_flags();
    check_sources();
    check_gpus(plugin);
}
