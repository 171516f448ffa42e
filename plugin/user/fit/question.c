/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/user/fit/question.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/slurm/submit/protocol.h"
#include "shared/core/capture/fingerprint.h"
#include "shared/core/slurm/tres.h"
#include "shared/core/util/files.h"
#include "shared/user/advice/rounding.h"

/* Slurm's default limit on a script is 4 MiB. */
#define MAX_SCRIPT_BYTES ((size_t)16 * MIB)
#define DEFAULT_WARNING_S 60

static const char *either(const char *key, const char *synonym)
{
    const char *value = getenv(key);
    return value ? value : getenv(synonym);
}

/* The least of a range such as "2-4"; 0 if there is no number. */
static int64_t count_in(const char *value)
{
    return value ? min(int_or(units_take_count(&value), 0), INT32_MAX) : 0;
}

/* Of a value such as "a100:4". */
static int64_t gpus_in(const char *value)
{
    const char *colon = value ? strrchr(value, ':') : NULL;
    return count_in(colon ? colon + 1 : value);
}

/* 0 where the count is not given for each node. */
static int64_t gpus_per_node(void)
{
    const char *per_node = getenv("gpus-per-node");
    return per_node ? gpus_in(per_node) : int_or(tres_gpus(getenv("gres")).count, 0);
}

static void read_memory(struct memory_request *request)
{
    static const enum mem_form forms[] = {MEM_PER_NODE, MEM_PER_CPU, MEM_PER_GPU};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        int64_t bytes = int_or(units_parse_size(getenv(mem_form_option(forms[i])), MIB), 0);
        if (bytes > 0) {
            request->form = forms[i];
            request->bytes = bytes;
        }
    }
    request->shape =
        shape_of(count_in(getenv("ntasks")), count_in(getenv("cpus-per-task")),
                 count_in(either("ntasks-per-node", "tasks-per-node")), count_in(getenv("nodes")));
    request->shape.gpus_per_node = max(1, gpus_per_node());
}

/* How long before the limit a signal such as "B:USR1@900" comes. sbatch leaves out its default. */
static int64_t warning_s_of(const char *signal)
{
    const char *at = signal ? strchr(signal, '@') : NULL;
    if (at)
        return count_in(at + 1);
    return signal ? DEFAULT_WARNING_S : 0;
}

/* What the text of a script or of --wrap shows. */
struct signs {
    bool heterogeneous;
    bool runs_srun;
    bool states_memory; /* not for sbatch, and not from Slurm's own variables */
    maybe_int fingerprint;
};

static bool states_memory(const char *line)
{
    for (const char *at = line; (at = strstr(at, "--mem")); at++) {
        const char *value = at + strlen("--mem");
        if (after_prefix(value, "-per-cpu") || after_prefix(value, "-per-gpu"))
            value += strlen("-per-cpu");
        if ((*value == '=' || *value == ' ') &&
            !after_prefix(value + strspn(value, "= \"${"), "SLURM_MEM_"))
            return true;
    }
    return false;
}

static void read_lines(struct signs *signs, char *text)
{
    for (const char *line = NULL; (line = strsep(&text, "\n"));) {
        if (after_prefix(line, "#SBATCH") || after_prefix(line, "#SLURM"))
            signs->heterogeneous |= strcasestr(line, "hetjob") || strcasestr(line, "packjob");
        if (line[strspn(line, " \t")] == '#')
            continue;
        signs->runs_srun |= strstr(line, "srun") != NULL;
        signs->states_memory |= states_memory(line) && !strstr(line, "sbatch ");
    }
}

/* A script that is a pipe has been read by sbatch, and opening a FIFO again would block. */
static struct signs signs_of(const char *path)
{
    struct signs signs = {0};
    const char *wrap = getenv("wrap");
    char *copy = wrap ? strdup(wrap) : NULL;
    if (copy)
        signs.fingerprint = fingerprint_of_script(copy);
    read_lines(&signs, copy);
    free(copy);
    struct stat status;
    bool is_file = path && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    int fd = is_file ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return signs;
    struct buffer script = {0};
    if (file_read(&script, fd, MAX_SCRIPT_BYTES)) {
        signs.fingerprint = fingerprint_of_script_file(fd);
        read_lines(&signs, script.bytes);
    }
    free(script.bytes);
    close(fd);
    return signs;
}

/* sbatch looks in its own directory and then along PATH, for a name that starts with neither a dot
 * nor a slash. NULL if the script is not there. */
static const char *find_script(const char *name, char path[PATH_MAX])
{
    if (*name == '.' || *name == '/')
        return access(name, R_OK) == 0 ? name : NULL;
    char here[PATH_MAX];
    if (getcwd(here, sizeof here) && snprintf(path, PATH_MAX, "%s/%s", here, name) < PATH_MAX &&
        access(path, R_OK) == 0)
        return path;
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        size_t length = strcspn(folder, ":");
        if (snprintf(path, PATH_MAX, "%.*s/%s", (int)length, folder, name) < PATH_MAX &&
            access(path, R_OK) == 0)
            return path;
        folder += length + (folder[length] == ':');
    }
    return NULL;
}

bool question_is_for_this_cluster(void)
{
    const char *clusters = either("clusters", "cluster");
    return !clusters || text_is(clusters, getenv(QUESTION_CLUSTER));
}

const char *question_read(struct work *work, struct submission *submission)
{
    char path[PATH_MAX];
    const char *operand = getenv(QUESTION_SCRIPT), *clusters = either("clusters", "cluster");
    const char *script = operand ? find_script(operand, path) : NULL;
    struct signs signs = signs_of(script);
    /* Each component inherits the request of the one before it, so none can be lowered alone. */
    if (text_is(operand, ":") || signs.heterogeneous)
        return "a heterogeneous job is not fitted";
    if (operand && !signs.fingerprint.known)
        return "its script cannot be read a second time";
    if (signs.runs_srun && signs.states_memory)
        return "its script may give srun a --mem of its own, which must not exceed the job's";
    /* The history could then not tell that a failure was a fitted run's. */
    if (getenv("export-file"))
        return "with --export-file, the receipt could not tell what you had asked for";
    if (clusters && (strchr(clusters, ',') || text_is(clusters, "all")))
        return "it is not known which cluster will run it";
    if (getenv("ntasks-per-gpu"))
        return "with --ntasks-per-gpu, Slurm decides the number of tasks";
    if (getenv("overcommit"))
        return "with --overcommit, Slurm decides the number of CPUs";

    const char *name = getenv("job-name");
    struct work_clues clues = {
        .cluster = clusters ? clusters : getenv(QUESTION_CLUSTER),
        .name = name ? name : "sbatch",
        .comment = getenv("comment"),
        .command = script,
        .work_dir = getenv("chdir"),
        .output = getenv("output"),
        .batch = true,
    };
    work_identify(work, &clues);

    const char *limit = getenv("time");
    *submission = (struct submission){
        .time_limit_s =
            text_is(limit, "UNLIMITED") ? known_int(TIME_UNLIMITED) : units_parse_duration(limit),
        .time_min_s = int_or(units_parse_duration(getenv("time-min")), 0),
        .warning_s = warning_s_of(getenv("signal")),
        .whole_nodes = text_is(getenv("exclusive"), "exclusive"),
        .nodes = count_in(getenv("nodes")),
        .script = signs.fingerprint,
        .queue = units_parse_count(getenv(QUEUE_VARIABLE)),
    };
    read_memory(&submission->memory);
    bool counts_gpus = gpus_per_node() > 0;
    submission->gpus = counts_gpus ? gpus_per_node()
                                   : divide_up(gpus_in(getenv("gpus")), max(1, submission->nodes));
    submission->may_get_more =
        submission->memory.form == MEM_PER_GPU ? !counts_gpus : getenv("cpus-per-gpu") != NULL;
    return NULL;
}
