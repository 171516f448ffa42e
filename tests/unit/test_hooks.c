/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The built plugin and recorder, with this program in slurmd's place. */
#include "tests/unit/stand_in_site.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/common/compat/slurm_compat.h"
#include "plugin/common/protocol/rendezvous.h"
#include "shared/core/util/files.h"

static const char *build_folder;
static void *plugin;
static const char *deadline_setting;
static const char *slurmd_log;
static spank_context_t context;
static pid_t task;
static char *job_environment[] = {"SLURM_JOB_NODELIST=n1", "SLURM_JOB_NUM_NODES=1", NULL};
static struct spank_option *receipt_option;

/* What Slurm gives a plugin. */

slurm_conf_t slurm_conf;

spank_context_t spank_context(void)
{
    return context;
}

spank_err_t spank_option_register(spank_t spank, struct spank_option *option)
{
    (void)spank;
    if (text_is(option->name, "receipt"))
        receipt_option = option;
    return ESPANK_SUCCESS;
}

static maybe_int number_of(spank_item_t item)
{
    const struct {
        spank_item_t item;
        uint32_t value;
    } numbers[] = {
        {S_JOB_ID, SITE_JOB},        {S_JOB_UID, getuid()},
        {S_JOB_GID, getgid()},       {S_JOB_STEPID, SLURM_BATCH_SCRIPT},
        {S_JOB_LOCAL_TASK_COUNT, 1}, {S_TASK_PID, (uint32_t)task},
        {S_TASK_EXIT_STATUS, 0},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].item == item)
            return known_int(numbers[i].value);
    return UNKNOWN_INT;
}

spank_err_t spank_get_item(spank_t spank, spank_item_t item, ...)
{
    (void)spank;
    static char *arguments[] = {"/spool/slurm_script", NULL};
    static gid_t group;
    spank_err_t result = ESPANK_SUCCESS;
    va_list places;
    va_start(places, item);
    if (number_of(item).known) {
        *va_arg(places, uint32_t *) = (uint32_t)number_of(item).value;
    } else if (item == S_JOB_ENV) {
        *va_arg(places, char ***) = job_environment;
    } else if (item == S_JOB_ARGV) {
        *va_arg(places, int *) = 1;
        *va_arg(places, char ***) = arguments;
    } else if (item == S_JOB_ALLOC_CORES || item == S_STEP_ALLOC_CORES) {
        *va_arg(places, const char **) = "0-7";
    } else if (item == S_JOB_SUPPLEMENTARY_GIDS) {
        group = getgid();
        *va_arg(places, gid_t **) = &group;
        *va_arg(places, int *) = 1;
    } else {
        result = ESPANK_ERROR;
    }
    va_end(places);
    return result;
}

void slurm_error(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    slurmd_log = TEXT("%s%s\n", slurmd_log, line);
}

void slurm_info(const char *format, ...) __attribute__((alias("slurm_error")));

static void install_recorder(void)
{
    unlink(site_path("sreceipt-recorder"));
    assert_int_equal(
        symlink(TEXT("%s/sreceipt-recorder", build_folder), site_path("sreceipt-recorder")), 0);
}

/* The plugin looks for its programs beside itself, and is loaded anew for each case. */
static int begin(void **state)
{
    site_begin(state);
    install_recorder();
    assert_int_equal(symlink(TEXT("%s/sreceipt.so", build_folder), site_path("sreceipt.so")), 0);
    plugin = dlopen(site_path("sreceipt.so"), RTLD_NOW);
    if (!plugin)
        fail_msg("%s", dlerror());
    slurmd_log = "";
    deadline_setting = "deadline=30";
    return 0;
}

/* Recorders become this program's children when their parents exit. */
static void await_recorders(void)
{
    while (wait(NULL) > 0)
        continue;
}

static int end(void **state)
{
    await_recorders();
    dlclose(plugin);
    return site_end(state);
}

#define HOOKS_CASE(name) cmocka_unit_test_setup_teardown(name, begin, end)

static void call(const char *name)
{
    char *words[] = {TEXT("store=%s", site_path("store")), TEXT("spool=%s", site_path("spool")),
                     TEXT("%s", deadline_setting)};
    int (*hook)(spank_t, int, char *[]) = dlsym(plugin, TEXT("slurm_spank_%s", name));
    context = after_prefix(name, "job_") ? S_CTX_JOB_SCRIPT : S_CTX_REMOTE;
    assert_int_equal(hook(NULL, COUNT_OF(words), words), ESPANK_SUCCESS);
}

static void start_script(void)
{
    call("job_prolog");
    call("init");
    call("init_post_opt");
    task = fork();
    if (task == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
    call("task_post_fork");

    call("task_init_privileged");
    int own_errors = dup(STDERR_FILENO), log = open(site_path("log"), O_WRONLY);
    dup2(log, STDERR_FILENO);
    call("task_init");
    dup2(own_errors, STDERR_FILENO);
    close(own_errors);
    close(log);
}

static void end_script(void)
{
    kill(task, SIGKILL);
    waitpid(task, NULL, 0);
    call("task_exit");
    call("exit");
    controller_gives(site_record("COMPLETED"));
}

static void finish_job(void)
{
    end_script();
    call("job_epilog");
}

static pid_t recorder_pid(void)
{
    int folder = folder_open(AT_FDCWD, site_path("spool/n1"));
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = rendezvous_address(folder, SITE_JOB, SUFFIX_SOCKET);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    maybe_int pid = rendezvous_peer(fd);
    close(fd);
    close(folder);
    assert_true(pid.known);
    return (pid_t)pid.value;
}

static void expect_published(void)
{
    await_recorders();
    assert_string_equal(run_state(site_only_run()), "COMPLETED");
    assert_string_equal(site_spooled("n1"), "");
}

static void expect_one_line(const char *part)
{
    assert_contains(slurmd_log, part);
    assert_string_equal(strchr(slurmd_log, '\n'), "\n");
}

TEST(the_receipt_is_written_when_the_epilog_returns)
{
    start_script();
    finish_job();
    assert_contains(read_text(site_path("log")), "Job 42 (train): COMPLETED");
    expect_published();
    assert_true(site_only_run()->complete);
    assert_string_equal(slurmd_log, "");
}

TEST(the_option_takes_only_its_three_words)
{
    call("init");
    assert_contains(receipt_option->usage, site_path("store"));
    assert_int_not_equal(receipt_option->cb(0, "loud", 0), 0);
    assert_int_equal(receipt_option->cb(0, "file", 0), 0);
    start_script();
    finish_job();
    assert_string_equal(read_text(site_path("log")), "result\n");
    assert_contains(read_text(site_path("log.receipt")), "Job 42");
}

TEST(a_killed_recorder_is_replaced_by_the_next_hook)
{
    start_script();
    call("task_post_fork");
    pid_t pid = recorder_pid();
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    finish_job();
    expect_one_line("a new one has taken over");
    expect_published();
    assert_true(site_only_run()->complete);
}

TEST(a_frozen_recorder_is_replaced_at_the_end)
{
    start_script();
    call("task_post_fork");
    kill(recorder_pid(), SIGSTOP);
    deadline_setting = "deadline=1";
    finish_job();
    expect_one_line("did not answer in time");
    expect_published();
    assert_contains(read_text(site_path("log")), "Job 42 (train): COMPLETED");
}

TEST(a_recorder_that_starts_after_the_script_has_ended_still_writes_the_receipt)
{
    assert_int_equal(mkfifo(site_path("gate"), 0600), 0);
    site_write("sreceipt-recorder", TEXT("#!/bin/bash\nread -r <%s\nexec -a \"$0\" %s/%s \"$@\"\n",
                                         site_path("gate"), build_folder, "sreceipt-recorder"));
    deadline_setting = "deadline=1";
    start_script();
    end_script();
    close(open(site_path("gate"), O_WRONLY));
    deadline_setting = "deadline=30";
    call("job_epilog");
    expect_one_line("did not answer in time");
    expect_published();
    assert_int_equal(site_only_run()->per_node[0].usage.gap, GAP_RECORDER_LATE);
    assert_int_not_equal(int_or(site_only_run()->cpu_us, -1), 0);
    assert_contains(read_text(site_path("log")), "Job 42 (train): COMPLETED");
}

static void expect_only_a_line(const char *part)
{
    start_script();
    finish_job();
    expect_one_line(part);
    await_recorders();
    assert_string_equal(site_spooled("n1"), "");
}

TEST(a_missing_recorder_costs_one_line)
{
    unlink(site_path("sreceipt-recorder"));
    expect_only_a_line("No such file");
}

TEST(a_recorder_that_keeps_crashing_costs_one_line)
{
    site_write("sreceipt-recorder", "#!/bin/sh\nexit 1\n");
    expect_only_a_line("keeps crashing");
}

TEST(a_spool_below_a_folder_that_others_can_change_is_not_used)
{
    assert_int_equal(chmod(site_path(""), 0777), 0);
    expect_only_a_line("can be changed by others");
    assert_int_equal(access(site_path("spool"), F_OK), -1);
    assert_unknown(site_only_run()->cpu_us);
}

int main(int argc, char *argv[])
{
    (void)argc;
    char *self = realpath(argv[0], NULL);
    build_folder = TEXT("%s", dirname(dirname(self)));
    free(self);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    setenv("SLURMD_NODENAME", "n1", 1);
    setenv("SLURM_NODELIST", "n1", 1);
    setenv("SLURM_JOB_NUM_NODES", "1", 1);
    const struct CMUnitTest tests[] = {
        HOOKS_CASE(the_receipt_is_written_when_the_epilog_returns),
        HOOKS_CASE(the_option_takes_only_its_three_words),
        HOOKS_CASE(a_killed_recorder_is_replaced_by_the_next_hook),
        HOOKS_CASE(a_frozen_recorder_is_replaced_at_the_end),
        HOOKS_CASE(a_recorder_that_starts_after_the_script_has_ended_still_writes_the_receipt),
        HOOKS_CASE(a_missing_recorder_costs_one_line),
        HOOKS_CASE(a_recorder_that_keeps_crashing_costs_one_line),
        HOOKS_CASE(a_spool_below_a_folder_that_others_can_change_is_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
