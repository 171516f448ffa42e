/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/log_others.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/core/util/files.h"

#define SOURCE_MAX_BYTES MIB
#define MAX_ENTRIES 40000
#define WORD_ENDS " \t<>=&|;'\""
#define MAX_OPENED 64
#define MAX_VISITED 16
/* A file server's clock may be a little behind. */
#define CLOCK_SLACK_S 2

struct search {
    const struct run *run;
    other_log_visitor *visit;
    void *data;
    int entries;
    int opened;
    int visited;
    bool in_script;
    bool stopped;
};

int log_open_plain(const char *path, struct stat *status)
{
    if (stat(path, status) < 0 || !S_ISREG(status->st_mode))
        return -1;
    return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

char *log_read_source(const char *path)
{
    struct stat status;
    int fd = path && *path == '/' ? log_open_plain(path, &status) : -1;
    if (fd < 0)
        return NULL;
    struct buffer source = {0};
    bool whole = file_read(&source, fd, SOURCE_MAX_BYTES);
    close(fd);
    if (whole)
        return source.bytes;
    free(source.bytes);
    return NULL;
}

int64_t log_inode(const struct stat *status)
{
    return (int64_t)(status->st_ino & INT32_MAX);
}

static void offer(struct search *search, const char *path)
{
    const struct run *run = search->run;
    const char *ending = strrchr(path, '.');
    bool is_a_log = text_is(path, run->output) ||
                    (!search->in_script && (text_is(ending, ".log") || text_is(ending, ".err")));
    struct other_log log = {.path = path, .may_be_data = !is_a_log};
    search->stopped = ++search->opened == MAX_OPENED;
    if (text_is(path, run->log_path) || (log.fd = log_open_plain(path, &log.status)) < 0)
        return;
    if (log.status.st_uid == int_or(run->uid, -1) && log.status.st_size > 0 &&
        log.status.st_mtime + CLOCK_SLACK_S >= int_or(run->start_at, INT64_MAX))
        search->stopped |= !search->visit(&log, search->data) || ++search->visited == MAX_VISITED;
    close(log.fd);
}

/* A shorter number before the id is part of a name, and one after it is a task's. */
static bool has_id(const char *name, const char *id)
{
    size_t wanted = strspn(id, "0123456789");
    while (*name) {
        size_t digits = strspn(name, "0123456789");
        if (digits >= wanted)
            return after_prefix(name, id) && !isdigit((unsigned char)name[strlen(id)]);
        name += digits ? digits : 1;
    }
    return false;
}

static bool is_named_as_log(const char *name)
{
    static const char *const endings[] = {".err",  ".out",    ".log",   ".txt",
                                          ".Rout", ".stderr", ".stdout"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_is(strrchr(name, '.'), endings[i]))
            return true;
    return false;
}

/* One task of an array has the array's id as its own, and so do all their logs' names. */
static bool is_named_for(const struct run *run, const char *name)
{
    char id[48];
    snprintf(id, sizeof id, "%" PRId64 "_%" PRId64, run->array_job_id.value,
             run->array_task_id.value);
    if (run->array_task_id.known && has_id(name, id))
        return true;
    snprintf(id, sizeof id, "%" PRId64, run->job_id.value);
    return int_or(run->array_job_id, -1) != run->job_id.value && has_id(name, id);
}

/* Offers the logs whose names fit `pattern`, or without one those that have the job's id. */
static void search_folder(struct search *search, const char *folder, const char *pattern)
{
    DIR *listing = *folder == '/' && !search->stopped ? opendir(folder) : NULL;
    if (!listing)
        return;
    const struct dirent *entry;
    while (!search->stopped && search->entries++ < MAX_ENTRIES && (entry = readdir(listing))) {
        const char *name = entry->d_name;
        char path[PATH_MAX];
        if (is_named_as_log(name) &&
            (pattern ? fnmatch(pattern, name, 0) == 0 : is_named_for(search->run, name)) &&
            snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path &&
            !text_is(path, search->run->output))
            offer(search, path);
    }
    closedir(listing);
}

/* srun puts a task's number for %t, a node's for %n and a step's for %s. Any other name that is
 * worked out as the job runs might be another job's. */
static void offer_named(struct search *search, const char *word)
{
    /* `R CMD BATCH code/fit.R` writes to fit.Rout. */
    bool is_r = text_is(strrchr(word, '.'), ".R");
    if (!is_r && !is_named_as_log(word))
        return;
    const char *name = is_r ? basename(word) : word;
    char path[PATH_MAX];
    const char *folder = *name == '/' ? "" : search->run->work_dir;
    if (!folder || strpbrk(name, "$*?[\\") ||
        snprintf(path, sizeof path, "%s%s%s%s", folder, *folder ? "/" : "", name,
                 is_r ? "out" : "") >= (int)sizeof path)
        return;
    char *slash = strrchr(path, '/'), *field = slash ? strchr(slash, '%') : NULL;
    if (!field) {
        if (!text_is(path, search->run->output))
            offer(search, path);
        return;
    }
    for (; field && strchr("tns", field[1]); field = strchr(field, '%'))
        field[0] = field[1] = '*';
    *slash = '\0';
    search_folder(search, path, slash + 1);
}

/* Such as those of `srun -o task.log` and `solver >solver.out`. */
static void search_script(struct search *search)
{
    char *script = log_read_source(search->run->command);
    search->in_script = true;
    for (char *rest = script; rest && !search->stopped;) {
        char *line = strsep(&rest, "\n");
        for (char *word; !search->stopped && (word = strsep(&line, WORD_ENDS)) && *word != '#';)
            offer_named(search, word);
    }
    free(script);
}

void log_visit_others(const struct run *run, bool by_name, other_log_visitor *visit, void *data)
{
    struct search search = {.run = run, .visit = visit, .data = data};
    if (run->output && *run->output == '/')
        offer(&search, run->output);
    if (!by_name)
        return;
    char beside[PATH_MAX] = "";
    const char *slash = run->log_path ? strrchr(run->log_path, '/') : NULL;
    if (slash)
        snprintf(beside, sizeof beside, "%.*s", (int)(slash - run->log_path), run->log_path);
    search_folder(&search, beside, NULL);
    if (run->work_dir && !text_is(run->work_dir, beside))
        search_folder(&search, run->work_dir, NULL);
    search_script(&search);
}
