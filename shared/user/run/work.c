/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/run/work.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "shared/core/slurm/command.h"

#define DIGITS "0123456789"
#define SEPARATORS "_-. /"
#define UUID_LENGTH 36
#define CROMWELL_ID_LENGTH 8
/* A sample's accession, such as SRR1234567, has at least this many digits. */
#define ACCESSION_DIGITS 5

#define FNV_OFFSET UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

/* Names that Slurm gives by default, or that people give to anything. */
static const char *const vague_names[] = {
    "wrap",  "sbatch",      "bash",   "sh",      "zsh",      "python", "python3", "stdin",
    "batch", "interactive", "job",    "myjob",   "test",     "run",    "submit",  "script",
    "slurm", "my_job",      "my-job", "jobname", "job_name", "tmp",    "debug"};

/* Patterns for the names that tools give to whatever they launch. Their scripts only start the
 * tool, so those say nothing of the work either. */
static const char *const launchers[] = {"submitit",
                                        "dask-worker",
                                        "dask_worker",
                                        "parsl.*",
                                        "parsl-*",
                                        "cmq[0-9]*",
                                        "aiida-[0-9]*",
                                        "FW_job",
                                        "sys/dashboard*",
                                        "*/sys/dashboard*",
                                        "*/sys/myjobs*",
                                        "ondemand/*",
                                        "ood-*",
                                        "spawner-jupyterhub",
                                        "jupyterhub*",
                                        "jupyter",
                                        "jupyterlab",
                                        "jupyter-lab",
                                        "jupyter-notebook",
                                        "rstudio",
                                        "rstudio-server",
                                        "code-server",
                                        "vscode"};

/* A number straight after one of these is a counter, as in run7. After any other word it may be
 * part of a name, as in resnet50 or hg38. */
static const char *const counted_words[] = {
    "run",  "rep",  "replica", "sample", "seed",    "task",   "chunk", "shard", "fold",
    "case", "iter", "trial",   "sim",    "subject", "window", "frame", "exp",   "train"};

/* A number after one of these is a stage or a size, even with a separator between. */
static const char *const measured_words[] = {"step", "stage", "phase", "pass",  "level", "version",
                                             "v",    "n",     "np",    "nodes", "cpus",  "gpus",
                                             "size", "dim",   "grid",  "res",   "bs",    "chr"};

struct span {
    const char *text;
    size_t length;
};

static struct span span_of(const char *text)
{
    return (struct span){text ? text : "", text ? strlen(text) : 0};
}

static struct span span_between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(end - start)};
}

static bool is_among(struct span word, const char *const words[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == word.length && strncasecmp(word.text, words[i], word.length) == 0)
            return true;
    return false;
}

static struct span base_name(struct span path)
{
    const char *slash = memrchr(path.text, '/', path.length);
    return slash ? span_between(slash + 1, path.text + path.length) : path;
}

static struct span script_of(const struct work_clues *clues)
{
    const char *command = span_of(clues->command).text;
    return (struct span){command, command_path_length(command, clues->name)};
}

static bool is_counter(struct span word, struct span previous)
{
    size_t letters = 0, capitals = 0;
    for (; letters < word.length && isalpha((unsigned char)word.text[letters]); letters++)
        capitals += isupper((unsigned char)word.text[letters]) != 0;
    size_t digits = word.length - letters;
    if (!digits || strspn(word.text + letters, DIGITS) < digits)
        return false;
    if (!letters)
        return !is_among(previous, measured_words, COUNT_OF(measured_words));
    bool is_accession = previous.length && capitals == letters && digits >= ACCESSION_DIGITS;
    return is_accession ||
           is_among((struct span){word.text, letters}, counted_words, COUNT_OF(counted_words));
}

/* Copies `text` with "*" for the digits of each counter. Returns whether it had one. */
static bool mask_counters(char *masked, size_t size, struct span text)
{
    struct span previous = {"", 0};
    size_t length = 0;
    bool found = false;
    for (size_t at = 0; at < text.length && length + 1 < size;) {
        struct span word = {text.text + at, strcspn(text.text + at, SEPARATORS)};
        word.length = (size_t)min((int64_t)word.length, (int64_t)(text.length - at));
        if (!word.length) {
            masked[length++] = text.text[at++];
            continue;
        }
        bool counts = is_counter(word, previous);
        int kept = (int)(counts ? strcspn(word.text, DIGITS) : word.length);
        snprintf(masked + length, size - length, "%.*s%s", kept, word.text, counts ? "*" : "");
        length += strlen(masked + length);
        found |= counts;
        previous = word;
        at += word.length;
    }
    masked[length] = '\0';
    return found;
}

/* Without its counters and extension, as in job_*.sh, it is one of the vague names or nothing. */
static bool is_vague(const char *masked)
{
    const char *start = masked + strspn(masked, SEPARATORS "*");
    struct span stem = {start, strcspn(start, ".*")};
    while (stem.length && strchr(SEPARATORS, start[stem.length - 1]))
        stem.length--;
    const char *rest = start + stem.length + strspn(start + stem.length, SEPARATORS "*");
    bool only_extension = !*rest || (rest[-1] == '.' && !strpbrk(rest, SEPARATORS));
    return !stem.length || (only_extension && is_among(stem, vague_names, COUNT_OF(vague_names)));
}

static bool ends_in_uuid(struct span name)
{
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    if (name.length < UUID_LENGTH)
        return false;
    const char *uuid = name.text + name.length - UUID_LENGTH;
    for (size_t i = 0; i < UUID_LENGTH; i++)
        if (shape[i] == '-' ? uuid[i] != '-' : !isxdigit((unsigned char)uuid[i]))
            return false;
    return true;
}

/* From snakejob.RULE.7.sh, or snakejob_RULE_7. Empty for any other name. */
static struct span rule_in_job_name(struct span name)
{
    const char *rest = after_prefix(name.text, "snakejob"), *end = name.text + name.length;
    if (!rest || rest >= end || (*rest != '.' && *rest != '_'))
        return span_of(NULL);
    if (end - rest > 3 && memcmp(end - 3, ".sh", 3) == 0)
        end -= 3;
    const char *last = memrchr(rest, *rest, (size_t)(end - rest));
    bool numbered = last > rest && last + 1 < end;
    return numbered ? span_between(rest + 1, last) : span_of(NULL);
}

/* Snakemake's Slurm executor gives all the jobs of a run one UUID as their name. The rule is in
 * the comment, unless a site has taken that over, and by default in the log's path. */
static struct span rule_beside_uuid(const struct work_clues *clues)
{
    const char *rule = clues->comment ? after_prefix(clues->comment, "rule_") : NULL;
    if (rule) {
        const char *wildcards = strstr(rule, "_wildcards_");
        return wildcards ? span_between(rule, wildcards) : span_of(rule);
    }
    static const char logs[] = "slurm_logs/rule_";
    const char *folder = clues->output ? strstr(clues->output, logs) : NULL;
    if (!folder)
        return span_of(NULL);
    rule = folder + strlen(logs);
    return (struct span){rule, strcspn(rule, "/")};
}

/* Where a profile has its own pattern for names, the script still has Snakemake's. */
static struct span snakemake_rule(const struct work_clues *clues, struct span script)
{
    struct span name = span_of(clues->name), rule = rule_in_job_name(name);
    if (!rule.length)
        rule = rule_in_job_name(base_name(script));
    if (!rule.length && ends_in_uuid(name))
        rule = rule_beside_uuid(clues);
    return rule;
}

/* From nf-PROCESS_(tag). People name the job that runs a whole pipeline nf-core-something. */
static struct span nextflow_process(const char *name)
{
    const char *process = name ? after_prefix(name, "nf-") : NULL;
    if (!process || after_prefix(process, "core"))
        return span_of(NULL);
    const char *tag = strstr(process, "_(");
    return tag ? span_between(process, tag) : span_of(process);
}

/* From cromwell_1a2b3c4d_CALL, where the digits are those of one run of the workflow. */
static struct span cromwell_call(const char *name)
{
    const char *id = name ? after_prefix(name, "cromwell_") : NULL;
    bool has_id =
        id && strspn(id, DIGITS "abcdef") == CROMWELL_ID_LENGTH && id[CROMWELL_ID_LENGTH] == '_';
    return span_of(has_id ? id + CROMWELL_ID_LENGTH + 1 : NULL);
}

static bool is_launchers_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        bool may_match = *launchers[i] == '*' ||
                         tolower((unsigned char)*launchers[i]) == tolower((unsigned char)*name);
        if (may_match && fnmatch(launchers[i], name, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

/* FNV-1a, with a NUL after each text so that two texts cannot run together. */
static void hash_text(uint64_t *hash, struct span text)
{
    for (size_t i = 0; i < text.length; i++)
        *hash = (*hash ^ (unsigned char)text.text[i]) * FNV_PRIME;
    *hash *= FNV_PRIME;
}

static void hash_number(uint64_t *hash, int64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%lld", (long long)number);
    hash_text(hash, span_of(text));
}

/* "sbatch ./job.sh" and "sbatch job.sh" leave different spellings of one path in the record. */
static void hash_path(uint64_t *hash, struct span path)
{
    const char *end = path.text + path.length;
    for (const char *at = path.text; at < end;) {
        const char *slash = memchr(at, '/', (size_t)(end - at));
        struct span part = span_between(at, slash ? slash : end);
        if (part.length > 1 || (part.length == 1 && *at != '.'))
            hash_text(hash, part);
        at += part.length + 1;
    }
}

static void set_name(struct work *work, struct span name)
{
    snprintf(work->name, sizeof work->name, "%.*s", (int)name.length, name.text);
}

/* Sets the source and the name. */
static void classify(struct work *work, const struct work_clues *clues, struct span script)
{
    struct span name = span_of(clues->name), base = base_name(script);
    bool is_default = base.length == name.length && !memcmp(base.text, name.text, name.length);
    const struct {
        enum work_source source;
        struct span step;
    } engines[] = {{WORK_SNAKEMAKE, snakemake_rule(clues, script)},
                   {WORK_NEXTFLOW, nextflow_process(is_default ? NULL : clues->name)},
                   {WORK_CROMWELL, cromwell_call(clues->name)}};
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        if (engines[i].step.length) {
            work->source = engines[i].source;
            set_name(work, engines[i].step);
            return;
        }
    }
    bool has_counter = mask_counters(work->name, sizeof work->name, name);
    /* Outside sbatch the command is a program, such as python, that may run anything. */
    bool has_script = clues->batch && *script.text == '/' && !after_prefix(script.text, "/dev/") &&
                      !after_prefix(script.text, "/proc/");
    bool needs_script = is_default || is_vague(work->name);
    if ((needs_script && !has_script) || ends_in_uuid(name) ||
        (!is_default && is_launchers_name(name.text))) {
        work->source = WORK_ONE_JOB;
        set_name(work, name);
    } else if (has_counter) {
        work->source = WORK_SERIES;
    } else {
        work->source = needs_script ? WORK_SCRIPT : WORK_NAMED;
    }
}

void work_identify(struct work *work, const struct work_clues *clues)
{
    /* sbatch makes a script's path absolute, unless it starts with a dot. */
    char path[PATH_MAX]; /* cppcheck-suppress variableScope ; `script` may point into it */
    struct span script = script_of(clues);
    if (*script.text == '.' && clues->work_dir) {
        snprintf(path, sizeof path, "%s/%.*s", clues->work_dir, (int)script.length, script.text);
        script = span_of(path);
    }
    classify(work, clues, script);
    work->key = FNV_OFFSET;
    hash_text(&work->key, span_of(clues->cluster));
    hash_number(&work->key, work->source);
    hash_number(&work->key, clues->het_offset);
    hash_text(&work->key, span_of(work->name));
    char masked[PATH_MAX];
    if (work->source == WORK_ONE_JOB) {
        hash_number(&work->key, clues->job_id);
    } else if (work->source == WORK_SCRIPT) {
        hash_path(&work->key, script);
    } else if (work->source == WORK_SERIES) {
        mask_counters(masked, sizeof masked, script);
        hash_path(&work->key, span_of(masked));
    }
}

void work_of_run(struct work *work, const struct run *run)
{
    struct work_clues clues = {
        .cluster = run->cluster,
        .name = run->name,
        .comment = run->comment,
        .command = run->command,
        .work_dir = run->work_dir,
        .output = run->output,
        .batch = run->batch,
        .het_offset = int_or(run->het_offset, 0),
        .job_id = int_or(run->array_job_id, int_or(run->job_id, 0)),
    };
    work_identify(work, &clues);
}

int64_t work_key_of(const struct run *run)
{
    if (run->work_key.known)
        return run->work_key.value;
    struct work work;
    work_of_run(&work, run);
    return work_recurs(&work) || run->array_job_id.known ? (uint32_t)work.key : 0;
}

size_t work_script_length(const struct run *run)
{
    return script_of(&(struct work_clues){.name = run->name, .command = run->command}).length;
}
