/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plugin's part in sbatch, with the real sreceipt-fit and a store, and a stand-in for sbatch.
 */
#include "tests/unit/support.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <pty.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/slurm/submit/ask.h"
#include "plugin/slurm/submit/protocol.h"
#include "plugin/slurm/submit/sbatch.h"
#include "plugin/slurm/submit/submit.h"
#include "plugin/user/fit/question.h"
#include "shared/core/capture/fingerprint.h"
#include "shared/core/util/files.h"
#include "shared/user/history/captures.h"
#include "tests/unit/publish_text.h"
#include "tests/unit/scratch_store.h"

#define MAX_OPTIONS 16
#define AS_TYPED "mem=16G time=10:00:00 typed=-\n"

/* One run of sbatch. Options are "name=value", and a later one overrides an earlier. */
struct call {
    const char *options[4];
    const char *fit;      /* the value of --fit */
    const char *variable; /* NAME=VALUE */
    const char *setting;
    const char *missing_symbol;
    const char *program; /* a script in the place of sreceipt-fit */
    const char *query;   /* one in the place of sreceipt-query, which otherwise finds no minimum */
    bool terminal;
    bool second_component;
};

static struct scratch_store store;
static struct call call;
static const char *options[MAX_OPTIONS];
static size_t option_count;
static struct spank_option *registered;

slurm_conf_t slurm_conf;

spank_context_t spank_context(void)
{
    return S_CTX_ALLOCATOR;
}

spank_err_t spank_option_register(spank_t spank, struct spank_option *opt)
{
    (void)spank;
    registered = opt;
    return ESPANK_SUCCESS;
}

void slurm_error(const char *format, ...)
{
    fprintf(stderr, "%s\n", format);
}

static const char *get_option(const void *all, const char *name)
{
    (void)all;
    for (size_t i = option_count; i-- > 0;)
        if (after_prefix(options[i], TEXT("%s=", name)))
            return options[i] + strlen(name) + 1;
    return NULL;
}

static bool has_option(const void *all, const char *name)
{
    const char *value = get_option(all, name);
    return value && *value;
}

static int set_option(const void *all, const char *name, const char *value, bool early)
{
    (void)all;
    (void)early;
    options[option_count++] = TEXT("%s=%s", name, value);
    return 0;
}

static struct option *make_table(const void *all, const char **short_options)
{
    static struct option none[1];
    (void)all;
    *short_options = "+";
    return none;
}

/* NOLINTBEGIN(*reserved-identifier,cert-dcl*): the linker's --wrap chooses these names. */
void *__wrap_dlsym(const void *handle, const char *name);
int __wrap_dladdr(const void *address, Dl_info *info);

void *__wrap_dlsym(const void *handle, const char *name)
{
    const struct {
        const char *name;
        void *address;
    } symbols[] = {
        {"opt", options},
        {"sbopt", options},
        {"slurm_option_get", (void *)get_option},
        {"slurm_option_isset", (void *)has_option},
        {"slurm_option_set", (void *)set_option},
        {"slurm_option_table_create", (void *)make_table},
    };
    (void)handle;
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (text_is(name, symbols[i].name) && !text_is(name, call.missing_symbol))
            return symbols[i].address;
    return NULL;
}

int __wrap_dladdr(const void *address, Dl_info *info)
{
    (void)address;
    info->dli_fname = TEXT("%s/sreceipt.so", store.path);
    return 1;
}
/* NOLINTEND(*reserved-identifier,cert-dcl*) */

static void take_options(void)
{
    static const char *const usual[] = {"job-name=train", "mem=16G", "time=10:00:00",
                                        "cpus-per-task=8", "wrap=train"};
    option_count = 0;
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        options[option_count++] = usual[i];
    for (size_t i = 0; i < COUNT_OF(call.options) && call.options[i]; i++)
        options[option_count++] = call.options[i];
}

static _Noreturn void act_as_sbatch(void)
{
    char *words[] = {TEXT("store=%s", store.path), TEXT("submit_wait_ms=30000"),
                     TEXT("%s", call.setting ? call.setting : "hint=on")};
    take_options();
    unsetenv("SRECEIPT_FIT");
    unsetenv("SRECEIPT_HINT");
    setenv(TYPED_MEM_VARIABLE, "1", true);
    if (call.variable)
        putenv(TEXT("%s", call.variable));
    submit_register_option(NULL);
    if (call.fit && registered->cb(0, call.fit, 0) != 0)
        exit(EXIT_SUCCESS);
    submit_consider(COUNT_OF(words), words);
    if (call.second_component)
        submit_consider(COUNT_OF(words), words);
    const char *typed = getenv(TYPED_MEM_VARIABLE);
    fprintf(stderr, "mem=%s time=%s typed=%s\n",
            get_option(NULL, has_option(NULL, "mem") ? "mem" : "mem-per-gpu"),
            get_option(NULL, "time"), typed ? typed : "-");
    exit(EXIT_SUCCESS);
}

static void write_program(const char *name, const char *body)
{
    const char *text = TEXT("#!/bin/sh\n%s\n", body);
    unlink(TEXT("%s/%s", store.path, name));
    int fd = open(TEXT("%s/%s", store.path, name), O_WRONLY | O_CREAT | O_EXCL, 0700);
    assert_true(file_write(fd, text, strlen(text)) && close(fd) == 0);
}

/* What sbatch said, and then the request that it would send. */
static const char *submitted(struct call wanted)
{
    call = wanted;
    const char *fit = TEXT("%s/" FIT_PROGRAM, store.path);
    unlink(fit);
    /* This program is in the build's folder tests, and sreceipt-fit is in the folder above. */
    char self[PATH_MAX];
    assert_non_null(realpath("/proc/self/exe", self));
    *strrchr(self, '/') = '\0';
    if (call.program)
        write_program(FIT_PROGRAM, call.program);
    else
        assert_int_equal(symlink(TEXT("%s/../" FIT_PROGRAM, self), fit), 0);
    write_program("sreceipt-query", call.query ? call.query : "printf 0");
    struct termios raw = {0};
    cfmakeraw(&raw);
    int ends[2];
    assert_int_equal(call.terminal ? openpty(&ends[0], &ends[1], NULL, &raw, NULL) : pipe(ends), 0);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        act_as_sbatch();
    }
    close(ends[1]);
    char said[4096] = "";
    size_t length = 0;
    for (ssize_t got = 0; (got = read(ends[0], said + length, sizeof said - 1 - length)) > 0;)
        length += (size_t)got;
    close(ends[0]);
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    return TEXT("%s", said);
}

#define SBATCH(...) submitted((struct call){__VA_ARGS__})

/* Six runs of train, each of which used 1 GiB of 16 for an hour. */
static int make_history(void **state __attribute__((unused)))
{
    scratch_store_make(&store);
    for (int64_t i = 1; i <= 6; i++) {
        struct snapshot run = sample_snapshot(SNAPSHOT_END, "n1", time(NULL) - i * SEC_PER_DAY);
        set_key(&run, "JobName", "train");
        set_key(&run, "MinMemoryNode", "16G");
        set_key(&run, "TimeLimit", "10:00:00");
        run.usage.mem_peak_bytes = known_int(GIB);
        run.script.text = fingerprint_of_script("train");
        run.script.queue = fingerprint_of_words((const char *[3]){NULL}, 3);
        slurm_conf.cluster_name = TEXT("%s", run.cluster);
        const char *text = written(&run);
        struct error error;
        assert_true(history_publish(&store.folder, text, strlen(text), &error));
    }
    return 0;
}

static int remove_history(void **state __attribute__((unused)))
{
    scratch_store_remove(&store);
    return 0;
}

static bool is_lowered(const char *said)
{
    const char *request = strstr(said, "mem=");
    return request && after_prefix(request, "mem=1") && strstr(request, "M time=") &&
           strstr(request, "typed=17179869184\n");
}

TEST(the_option_or_the_variable_lowers_and_the_option_wins)
{
    assert_string_equal(SBATCH(.fit = NULL), AS_TYPED);
    assert_true(is_lowered(SBATCH(.fit = "")));
    assert_contains(SBATCH(.fit = "mem"), "time=10:00:00");
    assert_contains(SBATCH(.fit = "all"), "time=0");
    assert_true(is_lowered(SBATCH(.variable = "SRECEIPT_FIT=1")));
    assert_string_equal(SBATCH(.variable = "SRECEIPT_FIT=all", .fit = "off"), AS_TYPED);
    assert_string_equal(SBATCH(.fit = "most"), "--fit takes mem, all or off\n");
    assert_contains(SBATCH(.variable = "SRECEIPT_FIT=most", .terminal = true), "is ignored");
}

TEST(only_a_person_gets_the_hint_and_the_job_stays_as_typed)
{
    const char *said = SBATCH(.terminal = true);
    assert_contains(said, "sreceipt: your last 6 runs of train used at most 1 GiB of 16 GiB");
    assert_contains(said, AS_TYPED);
    assert_string_equal(SBATCH(.terminal = true, .options = {"parsable=set"}), AS_TYPED);
    assert_string_equal(SBATCH(.terminal = true, .variable = "SRECEIPT_HINT=off"), AS_TYPED);
    assert_string_equal(SBATCH(.terminal = true, .setting = "hint=off"), AS_TYPED);
}

TEST(memory_for_each_gpu_counts_a_nodes_gpus)
{
    const char *one = SBATCH(.fit = "", .options = {"mem=", "mem-per-gpu=16G", "gres=gpu:1"});
    const char *four =
        SBATCH(.fit = "", .options = {"mem=", "mem-per-gpu=16G", "gpus-per-node=a100:4"});
    assert_true(is_lowered(one));
    assert_in_range(strtol(four + strlen("mem="), NULL, 10), 4 * 1024, 8 * 1024);
}

TEST(a_job_that_cannot_be_told_or_sized_goes_as_typed_with_the_reason)
{
    static const char *const cases[][2] = {
        {"job-name=wrap", "give it a name of its own"},
        {"job-name=other", "needs 3 successful runs"},
        {"clusters=elsewhere", "needs 3 successful runs"},
        {"clusters=a,b", "which cluster"},
        {"ntasks-per-gpu=2", "--ntasks-per-gpu"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *said = SBATCH(.fit = "all", .terminal = true, .options = {cases[i][0]});
        assert_contains(said, cases[i][1]);
        assert_contains(said, AS_TYPED);
    }
    assert_contains(SBATCH(.fit = "", .terminal = true, .setting = "store=/no/such/store"),
                    "could not be read\n" AS_TYPED);
}

TEST(a_missing_symbol_leaves_the_job_as_typed)
{
    static const char *const symbols[] = {"opt",
                                          "sbopt",
                                          "slurm_option_get",
                                          "slurm_option_isset",
                                          "slurm_option_set",
                                          "slurm_option_table_create"};
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        assert_string_equal(SBATCH(.fit = "all", .missing_symbol = symbols[i]), AS_TYPED);
}

#define LOWERS "message\\0memory.option=mem\\0memory.value.text=5M\\0"

TEST(only_a_whole_answer_in_time_counts)
{
    assert_contains(SBATCH(.fit = "", .program = "printf '" LOWERS "end\\0'"), "mem=5M");
    assert_string_equal(SBATCH(.fit = "", .program = "printf '" LOWERS "'"), AS_TYPED);
    assert_string_equal(SBATCH(.fit = "", .program = "while printf '" LOWERS "'; do :; done"),
                        AS_TYPED);
    assert_contains(SBATCH(.fit = "", .program = "printf '" LOWERS "'; exec /bin/sleep 600",
                           .setting = "submit_wait_ms=10", .terminal = true),
                    "in time\n" AS_TYPED);
}

TEST(memory_is_lowered_only_to_what_the_controller_allows_today)
{
    assert_contains(SBATCH(.fit = "", .query = "printf 8589934592"), "mem=8192M");
    const char *said = SBATCH(.fit = "", .query = "exit 1", .terminal = true);
    assert_contains(said, "partition and QOS is not known yet\n" AS_TYPED);
}

TEST(a_second_component_starts_from_what_was_typed)
{
    assert_contains(SBATCH(.fit = "all", .second_component = true), "mem=16G time=10:00:00");
}

TEST(the_question_holds_what_was_given_and_nothing_else)
{
    call = (struct call){.options = {"licenses=matlab", "comment=two\nlines"}};
    take_options();
    setenv("PATH", "/bin", true);
    unsetenv(QUEUE_VARIABLE);
    unsetenv("SLURM_CONF");
    unsetenv("SLURM_CONF_SERVER");
    assert_true(sbatch_find());
    const char *all = "";
    for (const char **entry = question_environment(&test_arena, FIT_ALL); *entry; entry++)
        all = TEXT("%s%s|", all, *entry);
    assert_string_equal(all,
                        TEXT("job-name=train|comment=two\nlines|wrap=train|mem=16G|time=10:00:00|"
                             "cpus-per-task=8|PATH=/bin|this-cluster=%s|fit-mode=2|",
                             slurm_conf.cluster_name));
}

/* The stand-in has no command line, so this question is put directly. */
TEST(a_script_is_found_from_sbatchs_folder_and_refused_if_it_has_components)
{
    char before[PATH_MAX];
    assert_true(getcwd(before, sizeof before) && chdir(store.path) == 0);
    struct work plain, dotted;
    struct submission submission;
    write_program(FIT_PROGRAM, "#SBATCH --mem=1G");
    setenv("job-name", FIT_PROGRAM, true);
    setenv("chdir", store.path, true);
    setenv(QUESTION_SCRIPT, FIT_PROGRAM, true);
    assert_null(question_read(&plain, &submission));
    setenv(QUESTION_SCRIPT, "./" FIT_PROGRAM, true);
    assert_null(question_read(&dotted, &submission));
    assert_int_equal(plain.source, WORK_SCRIPT);
    assert_int_equal(plain.key, dotted.key);
    write_program(FIT_PROGRAM, "#SBATCH --mem=1G\n#SBATCH hetjob");
    assert_contains(question_read(&plain, &submission), "heterogeneous");
    assert_int_equal(chdir(before), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_option_or_the_variable_lowers_and_the_option_wins),
        CASE(only_a_person_gets_the_hint_and_the_job_stays_as_typed),
        CASE(memory_for_each_gpu_counts_a_nodes_gpus),
        CASE(a_job_that_cannot_be_told_or_sized_goes_as_typed_with_the_reason),
        CASE(a_missing_symbol_leaves_the_job_as_typed),
        CASE(only_a_whole_answer_in_time_counts),
        CASE(a_second_component_starts_from_what_was_typed),
        CASE(memory_is_lowered_only_to_what_the_controller_allows_today),
        CASE(the_question_holds_what_was_given_and_nothing_else),
        CASE(a_script_is_found_from_sbatchs_folder_and_refused_if_it_has_components),
    };
    return cmocka_run_group_tests(tests, make_history, remove_history);
}
