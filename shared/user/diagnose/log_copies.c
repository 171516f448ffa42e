/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/log_copies.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/core/util/checksum.h"
#include "shared/core/util/files.h"
#include "shared/user/diagnose/bottlenecks.h"
#include "shared/user/diagnose/log_others.h"
#include "shared/user/diagnose/log_tail.h"
#include "shared/user/run/failure.h"

#define MAX_RESULTS 1024
#define MAX_SOURCES 8
#define MAX_WORDS_TRIED 64
#define SOURCE_MAX_BYTES MIB

/* A line that the job printed. */
struct result {
    uint64_t text;  /* a checksum */
    uint64_t shape; /* that of its words, which is the same whatever its numbers are */
    int64_t count;
    bool says_alone;
    bool is_vague; /* it has no number or only a time, so tasks with other work may print it too */
};

struct results {
    size_t count;
    struct result items[MAX_RESULTS];
};

/* What an MPI program prints when it finds that it is the only rank. */
static bool says_alone(const char *line)
{
    static const char *const patterns[] = {"*[ (]1 MPI *",
                                           "1 MPI *",
                                           "* on 1 proc*",
                                           "* 0 of 1",
                                           "* 0 of 1[!0-9]*",
                                           "* 0 out of 1",
                                           "* 0 out of 1[!0-9]*",
                                           "*rank 0/1",
                                           "*rank 0/1[!0-9]*",
                                           "*rank*size[ =:]1",
                                           "*rank*size[ =:]1[!0-9]*",
                                           "* 1 rank*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], line, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* Copies differ in these. */
static bool tells_time(const struct log_line *line)
{
    static const char *const words[] = {"time", "elapsed", "took ", "sec",
                                        "s ",   "ms ",     "wall",  NULL};
    return words_have(&line->words, words);
}

static void add_result(struct results *results, const struct log_line *line)
{
    char shape[LOG_LINE_MAX_BYTES];
    size_t length = 0;
    for (const char *at = line->text; *at; at++)
        if (isalpha((unsigned char)*at))
            shape[length++] = *at;
    bool alone = says_alone(line->text);
    bool is_vague = !alone && (!strpbrk(line->text, "0123456789") || tells_time(line));
    if (is_vague && !length)
        return;
    uint32_t words = checksum(0, shape, length);
    uint32_t text = is_vague ? words : checksum(0, line->text, strlen(line->text));
    size_t i = 0;
    while (i < results->count && results->items[i].text != text)
        i++;
    if (i < results->count)
        results->items[i].count++;
    else if (i < MAX_RESULTS)
        results->items[results->count++] = (struct result){text, words, 1, alone, is_vague};
}

static void read_results(struct results *results, const struct log_tail *tail)
{
    struct log_span span;
    for (size_t start = 0; log_next_line(tail->text, tail->length, &start, &span);) {
        struct log_line line;
        log_line_read(&line, tail->text + span.offset, span.length);
        if (!log_line_is_slurms(&line) && !log_line_is_warning(&line))
            add_result(results, &line);
    }
}

/* Lines that are printed once, and differ from another such only in their numbers. */
static size_t count_differing(const struct results *results)
{
    size_t differing = 0;
    const struct result *end = results->items + results->count;
    for (const struct result *a = results->items; a < end; a++) {
        const struct result *b = a->count == 1 ? results->items : end;
        while (b < end && (b == a || b->count != 1 || b->shape != a->shape))
            b++;
        differing += b < end;
    }
    return differing;
}

/* What the job's script and the files that it names mention. */
struct sources {
    const struct run *run;
    int tried, read;
    bool has_program; /* the program itself, or its script, is among them */
    bool use_task_id;
    bool share_work; /* through MPI, or through files that each task claims or names for itself */
    bool may_differ; /* they use chance, or something else that could give each task other work */
};

static bool mentions(const struct buffer *file, const char *const words[])
{
    for (; *words; words++)
        if (memmem(file->bytes, file->length, *words, strlen(*words)))
            return true;
    return false;
}

static void read_source(struct sources *sources, const char *name)
{
    static const char *const task_ids[] = {
        "PROCID", "LOCALID", "NODEID", "GTIDS", "RANK", "multi-prog", "torch.distributed", NULL};
    static const char *const sharing[] = {"MPI_Init", "mpi_init", "mpi4py", "MPI.Init", "Rmpi",
                                          "pbdMPI",   "libmpi",   "getpid", "uuid",     "flock",
                                          "lockf",    "O_EXCL",   NULL};
    static const char *const differing[] = {
        "rand",     "rnorm",  "runif",       "sample", "environ",   "getenv",  "ENV",
        "hostname", "socket", "http",        "ueue",   "sql",       "redis",   "rename",
        "Lock",     "worker", "distributed", "torch",  "lightning", "horovod", NULL};
    const char *folder = *name == '/' ? "" : sources->run->work_dir;
    char path[PATH_MAX];
    struct stat status;
    if (!folder || sources->read == MAX_SOURCES || sources->tried++ >= MAX_WORDS_TRIED ||
        snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return;
    int fd = log_open_plain(path, &status);
    if (fd < 0)
        return;
    struct buffer file = {0};
    if (status.st_size > 0 && status.st_size <= SOURCE_MAX_BYTES &&
        file_read(&file, fd, SOURCE_MAX_BYTES)) {
        sources->read++;
        sources->use_task_id |= mentions(&file, task_ids);
        sources->share_work |= mentions(&file, sharing);
        sources->may_differ |= mentions(&file, differing);
    }
    free(file.bytes);
    close(fd);
}

static struct sources sources_of(const struct run *run, const struct program_usage *program)
{
    struct sources sources = {.run = run};
    const char *script_name = strchr(program->name, ' ');
    read_source(&sources, script_name ? script_name + 1 : program->name);
    sources.has_program = sources.read > 0;
    if (run->command)
        read_source(&sources, run->command);
    char *script = log_read_source(run->command);
    for (char *rest = script, *word; (word = strsep(&rest, " \t\n'\";&|"));)
        if (strpbrk(word, "./") && !strchr(word, '#'))
            read_source(&sources, word);
    free(script);
    return sources;
}

struct repeats {
    size_t lines;
    int64_t copies; /* of the rarest */
    bool say_alone;
};

static struct repeats repeats_among(const struct results *results, bool vague)
{
    struct repeats repeats = {.copies = INT64_MAX};
    for (size_t i = 0; i < results->count; i++) {
        const struct result *result = &results->items[i];
        if (result->count < 2 || result->is_vague != vague)
            continue;
        repeats.lines++;
        repeats.copies = min(repeats.copies, result->count);
        repeats.say_alone |= result->says_alone;
    }
    return repeats;
}

maybe_int log_count_copies(int fd, int64_t start, int64_t end, const struct run *run)
{
    const struct program_usage *program = run_main_program(run);
    if (!program || (int_or(program->processes, 1) < 2 && int_or(run->nodes, 1) < 2))
        return UNKNOWN_INT;
    static struct results results;
    results.count = 0;
    struct log_tail tail = log_tail_read(fd, start, end);
    read_results(&results, &tail);

    struct repeats repeats = repeats_among(&results, false);
    bool is_vague = !repeats.lines;
    /* Tasks that hardly computed have too little to gain for a guess. */
    if (is_vague && trait_wanted_cpus(run) >= 0.5)
        repeats = repeats_among(&results, true);
    /* Lines are cut where the tail begins, and where the tasks' buffers meet. */
    if (!repeats.lines || (!repeats.say_alone && 10 * count_differing(&results) > repeats.lines))
        return UNKNOWN_INT;
    struct sources sources = sources_of(run, program);
    if (sources.use_task_id || (sources.share_work && !repeats.say_alone) ||
        (is_vague && (!sources.has_program || sources.may_differ)))
        return UNKNOWN_INT;
    return known_int(repeats.copies);
}
