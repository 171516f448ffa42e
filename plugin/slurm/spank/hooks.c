/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The SPANK hooks. They only pass events to the recorder, or a submission to plugin/slurm/submit,
 * and always return success. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plugin/common/protocol/rendezvous.h"
#include "plugin/slurm/spank/describe.h"
#include "plugin/slurm/spank/look.h"
#include "plugin/slurm/spank/relay.h"
#include "plugin/slurm/submit/submit.h"
#include "shared/core/config/settings.h"
#include "shared/core/util/clock.h"

SPANK_PLUGIN(sreceipt, 1)

#define HOOK(name)                                                   \
    int slurm_spank_##name(spank_t spank, int count, char *words[]); \
    int slurm_spank_##name(spank_t spank, int count, char *words[])

static char report_option[8];
static maybe_int profile_is_off; /* known if the option was given */
static int task_socket = -1;     /* to the recorder, from when the task was still root */
/* Noted while a hook runs in slurmstepd itself: under contain_spank some run in a clone. */
static pid_t stepd_pid;
static int64_t step_began_at;

static int take_report_option(int value, const char *text, int remote)
{
    (void)value;
    enum report_mode mode = REPORT_OFF;
    if (report_mode_parse(&mode, text)) {
        memcpy(report_option, text, strlen(text) + 1);
    } else if (!remote) {
        slurm_error("--receipt takes stderr, file or off");
        return -1;
    }
    return 0;
}

static struct spank_option option = {
    .name = "receipt",
    .arginfo = "stderr|file|off",
    .has_arg = 1,
    .cb = take_report_option,
};

static int take_profile_option(int value, const char *text, int remote)
{
    (void)value;
    if (text_is(text, "on") || text_is(text, "off")) {
        profile_is_off = known_int(text_is(text, "off"));
    } else if (!remote) {
        slurm_error("--receipt-profile takes on or off");
        return -1;
    }
    return 0;
}

static struct spank_option profile_option = {
    .name = "receipt-profile",
    .arginfo = "on|off",
    .usage = "whether to sample where the job's time goes",
    .has_arg = 1,
    .cb = take_profile_option,
};

/* In slurmstepd, slurm_error would also write to the job's stderr. */
static void write_log(void *context, const char *message)
{
    const maybe_int *job_id = context;
    if (spank_context() == S_CTX_REMOTE)
        slurm_info("sreceipt: job %" PRId64 ": %s", job_id->value, message);
    else
        slurm_error("sreceipt: job %" PRId64 ": %s", job_id->value, message);
}

/* The prolog and epilog may be in the job's mount namespace; their parent, slurmd, is not. */
static struct host host_of(int count, char *words[])
{
    const char *node = getenv("SLURMD_NODENAME");
    return (struct host){
        .node = node && *node ? node : "unnamed",
        .outside_pid = stepd_pid ? stepd_pid : getppid(),
        .word_count = count,
        .words = words,
    };
}

static int send_event(spank_t spank, enum event_kind kind, int count, char *words[])
{
    if (stepd_pid && step_is_look(spank) &&
        (kind < EVENT_TASK_EXIT || !look_has_worked(now_ms() - step_began_at)))
        return ESPANK_SUCCESS;
    struct host host = host_of(count, words);
    struct event event = describe(spank, kind);
    if (stepd_pid)
        event.stepd_pid = known_int(stepd_pid);
    if (profile_is_off.known)
        event.profile_is_off = profile_is_off;
    relay_event(event, &host, &(struct warnings){write_log, &event.job_id});
    return ESPANK_SUCCESS;
}

/* A login node without any of Slurm's files has only `sbatch --help` to learn the store from. */
HOOK(init)
{
    static char usage[1024];
    struct settings settings;
    settings_parse(&settings, (size_t)count, words, NULL);
    snprintf(usage, sizeof usage, "where a batch job's receipt goes. " STORE_NOTICE "%s",
             settings.store ? settings.store : "no store");
    option.usage = usage;
    if (spank_context() != S_CTX_SLURMD && spank_context() != S_CTX_JOB_SCRIPT) {
        spank_option_register(spank, &option);
        spank_option_register(spank, &profile_option);
    }
    submit_register_option(spank);
    return ESPANK_SUCCESS;
}

HOOK(job_prolog)
{
    return send_event(spank, EVENT_PROLOG, count, words);
}

HOOK(init_post_opt)
{
    if (spank_context() == S_CTX_ALLOCATOR)
        submit_consider(count, words);
    if (spank_context() != S_CTX_REMOTE)
        return ESPANK_SUCCESS;
    stepd_pid = getpid();
    step_began_at = now_ms();
    return send_event(spank, EVENT_STEP_BEGIN, count, words);
}

/* Only the task itself knows which file is its stderr, and by then it is no longer root. */
HOOK(task_init_privileged)
{
    bool is_look = step_is_look(spank);
    if (is_look)
        look_block_signals();
    if (is_look || step_is(spank, SLURM_BATCH_SCRIPT)) {
        struct host host = host_of(count, words);
        struct event event = describe(spank, EVENT_TASK_START);
        task_socket = relay_connect(&event, &host, is_look ? SUFFIX_LOOK : SUFFIX_SOCKET);
    }
    return ESPANK_SUCCESS;
}

HOOK(task_init)
{
    (void)count;
    (void)words;
    if (step_is_look(spank))
        look_relay(spank, task_socket);
    if (task_socket >= 0) {
        struct event event = describe(spank, EVENT_BATCH_LOG);
        event.report_is_typed = known_int(*report_option != 0);
        if (*report_option)
            event.report = report_option;
        relay_post(task_socket, &event);
        close(task_socket);
    }
    return ESPANK_SUCCESS;
}

HOOK(task_post_fork)
{
    return send_event(spank, EVENT_TASK_START, count, words);
}

HOOK(task_exit)
{
    return send_event(spank, EVENT_TASK_EXIT, count, words);
}

HOOK(exit)
{
    if (spank_context() != S_CTX_REMOTE)
        return ESPANK_SUCCESS;
    send_event(spank, EVENT_STEP_END, count, words);
    if (PROLOG_RUNS_IN_JOB && step_is(spank, SLURM_EXTERN_CONT))
        send_event(spank, EVENT_JOB_END, count, words);
    return ESPANK_SUCCESS;
}

HOOK(job_epilog)
{
    return send_event(spank, EVENT_JOB_END, count, words);
}
