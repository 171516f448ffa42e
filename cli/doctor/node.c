/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/doctor/checks.h"
#include "cli/env/site.h"
#include "cli/env/subprocess.h"

#define PROBE_SECONDS 30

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
        finding_say(FINDING_OK, "prolog-flags", "with PrologFlags=%s, every node sees a job start",
                    flags);
        return;
    }
    finding_say(FINDING_NOTE, "prolog-flags-absent",
                "without PrologFlags=Alloc, a node first sees a job when a step runs on it: until "
                "then an salloc job has no capture");
    finding_fix("if that matters, add PrologFlags=Alloc to %s", site()->slurm_conf.text);
}

static void check_cgroups(void)
{
    const struct site *found = site();
    bool v2 = access("/sys/fs/cgroup/cgroup.controllers", F_OK) == 0,
         gathered = mentions(found->gather, "cgroup");
    bool tasks = gathered || mentions(found->task_plugin, "cgroup");
    if (v2 && (tasks || !found->proctrack || mentions(found->proctrack, "cgroup"))) {
        finding_say(
            FINDING_OK, "cgroups",
            "CPU time, memory and memory kills come from cgroup v2; I/O from process counters");
        if (!any_file("/sys/fs/cgroup{,/*}/memory.peak"))
            finding_say(FINDING_NOTE, "no-memory-peak",
                        "this kernel has no memory.peak, so the peak with cache is unknown");
        if (access("/proc/pressure/cpu", F_OK) < 0)
            finding_say(FINDING_NOTE, "no-stalls",
                        "this kernel does not count stalls; booting with psi=1 may turn that on");
    } else if (tasks) {
        finding_say(FINDING_OK, "cgroups",
                    "CPU time comes from %s, memory from cgroup v1%s; I/O from process counters",
                    gathered ? "cgroup v1" : "the kernel's task clock",
                    gathered ? "" : " if ConstrainRAMSpace=yes");
    } else {
        finding_say(
            FINDING_NOTE, "no-cgroups",
            "Slurm makes no cgroups: CPU time comes from the kernel's task clock, memory and I/O "
            "from process counters, and memory kills are unknown");
        finding_fix("for exact memory, set JobAcctGatherType=jobacct_gather/cgroup");
    }
}

static void check_energy(void)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/class/powercap/intel-rapl:*/energy_uj",
             site()->settings.sysfs);
    if (any_file(pattern))
        finding_say(FINDING_OK, "energy", "the energy of processors and memory comes from RAPL");
    else
        finding_say(FINDING_NOTE, "no-energy",
                    "this host has no RAPL counters, so only the energy of GPUs can be known");
}

/* A profile needs a clock on a whole CPU, which is root's right alone. */
static void check_profile(void)
{
    struct conf_path plugin = plugin_path();
    if (!settings_allow_profile(&site()->settings)) {
        finding_say(FINDING_NOTE, "profile-off", "with %s=off, no job is told where its time went",
                    site()->settings.programs ? "profile" : "programs");
        return;
    }
    if (geteuid() != 0 || !*plugin.text)
        return;
    struct conf_path recorder = conf_file_beside(plugin.text, "sreceipt-recorder");
    char *output;
    int status =
        subprocess_run(&output, (const char *[]){recorder.text, "clock", NULL}, PROBE_SECONDS);
    if (status == 0) {
        finding_say(FINDING_OK, "profile",
                    "the kernel's software clock samples where CPU time goes");
    } else if (status == EXIT_FAILURE && output) {
        finding_say(FINDING_NOTE, "profile-refused",
                    "the kernel refuses root a clock on a whole CPU (perf_event_open: %.*s), so "
                    "where CPU time goes is unknown",
                    (int)strcspn(output, "\n"), output);
        finding_fix("give slurmd CAP_PERFMON outside any user namespace, and let its seccomp or "
                    "SELinux policy allow that call; or set profile=off");
    }
}

void check_sources(void)
{
    if (!site()->line_count)
        return;
    check_prolog_flags();
    check_cgroups();
    check_energy();
    check_profile();
}

/* Says each of the probe's rows, and returns their number. `error` gets its first other line. */
static size_t say_gpus(char *output, const char **error)
{
    size_t count = 0;
    while (output) {
        const char *line = strsep(&output, "\n"), *row = after_prefix(line, "Gpu=");
        const char *model = row ? strstr(row, "model:") : NULL;
        model = model ? model + strlen("model:") : "of no stated model";
        if (row)
            finding_say(FINDING_OK, "gpu", "GPU %zu: %.*s", count++, (int)strcspn(model, ","),
                        model);
        else if (*line && !*error)
            *error = line;
    }
    return count;
}

/* The devices are only named. To open one would keep a job's Prolog or Epilog from resetting it. */
static void probe_gpus(const char *plugin)
{
    const struct site *found = site();
    struct conf_path recorder = conf_file_beside(plugin, "sreceipt-recorder");
    const char *arguments[CONF_MAX_WORDS + 2] = {recorder.text, "gpus", "0"};
    for (size_t i = 2; i < found->word_count; i++)
        arguments[i + 1] = found->words[i];
    char *output;
    int status = subprocess_run(&output, arguments, PROBE_SECONDS);
    const char *error = NULL;
    size_t count = say_gpus(output, &error);
    if (status != 0 && (count || any_file("/dev/nvidia[0-9]*"))) {
        finding_say(FINDING_FAULT, "gpus-unreadable",
                    "this node has NVIDIA devices that cannot be read: %s",
                    error ? error : "no answer");
        finding_fix("install the driver's libnvidia-ml.so.1, or give its path as nvml= in %s",
                    found->line_file);
    } else if (!count) {
        finding_say(FINDING_OK, "no-gpus", "no GPUs are found on this host");
    }
}

void check_gpus(void)
{
    struct conf_path plugin = plugin_path();
    if (!site()->settings.gpus)
        finding_say(FINDING_NOTE, "gpus-off", "with gpus=off, the use of GPUs is not measured");
    else if (*plugin.text)
        probe_gpus(plugin.text);
}
