/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/code_map.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plugin/root/sources/process.h"
#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/units.h"

#define MAX_RANGES 1024
#define MAX_ANSWER_BYTES (8 * MIB)
/* A process can declare any part of its memory to be its environment. */
#define MAX_ENVIRONMENT_BYTES (2 * MIB)
#define LINE_BYTES (PATH_MAX + 128)

struct request {
    const struct code_map_subject *subjects;
    size_t count;
    int answer;
};

static FILE *stream_of(pid_t pid, const char *name)
{
    struct short_text path;
    snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, name);
    return sysfile_stream(path.text);
}

static void take_number(maybe_int *number, const char *entry, const char *variable)
{
    maybe_int read = units_parse_count(after_prefix(entry, variable));
    if (int_or(read, INT32_MAX) < INT32_MAX)
        *number = read;
}

/* Under mpirun, the variables that srun sets are those of the launcher's daemon. */
static struct rank_numbers read_ranks(FILE *environment)
{
    maybe_int open_mpi = UNKNOWN_INT, pmi = UNKNOWN_INT, task = UNKNOWN_INT;
    char *text = malloc(MAX_ENVIRONMENT_BYTES + 1);
    size_t length = text && environment ? fread(text, 1, MAX_ENVIRONMENT_BYTES, environment) : 0;
    if (text)
        text[length] = '\0';
    for (size_t at = 0; at < length; at += strlen(text + at) + 1) {
        take_number(&open_mpi, text + at, "OMPI_COMM_WORLD_RANK=");
        take_number(&pmi, text + at, "PMIX_RANK=");
        take_number(&pmi, text + at, "PMI_RANK=");
        take_number(&task, text + at, "SLURM_PROCID=");
    }
    free(text);
    return (struct rank_numbers){open_mpi.known ? open_mpi : pmi, task};
}

/* A line is "START-END r-xp OFFSET DEVICE INODE PATH", and the kernel escapes a path's newlines. */
static void copy_ranges(FILE *out, FILE *maps)
{
    char *line = NULL;
    size_t size = 0;
    for (size_t count = 0; count < MAX_RANGES && getline(&line, &size, maps) > 0;) {
        const char *rights = strchr(line, ' ');
        if (rights && strlen(rights) > 3 && rights[3] == 'x' && strlen(line) < LINE_BYTES) {
            fputs(line, out);
            count++;
        }
    }
    free(line);
}

/* It ends with the line "=PID RANK TASK". An open file stays that of the same process. */
static void print_map(FILE *out, struct code_map_subject subject)
{
    FILE *maps = stream_of(subject.pid, "maps"), *environment = stream_of(subject.pid, "environ");
    if (maps && int_or(process_birth_us(subject.pid), -1) == subject.birth_us) {
        copy_ranges(out, maps);
        struct rank_numbers ranks = read_ranks(environment);
        fprintf(out, "=%d %d %d\n", subject.pid, (int)int_or(ranks.of_mpi, -1),
                (int)int_or(ranks.of_task, -1));
        fflush(out);
    }
    if (maps)
        fclose(maps);
    if (environment)
        fclose(environment);
}

static bool print_maps(const void *argument)
{
    const struct request *request = argument;
    FILE *out = fdopen(request->answer, "w");
    for (size_t i = 0; out && i < request->count && ftell(out) < MAX_ANSWER_BYTES; i++)
        print_map(out, request->subjects[i]);
    return out != NULL;
}

bool code_map_ask(struct code_map_reader *reader, const struct code_map_subject subjects[],
                  size_t count)
{
    struct request request = {subjects, count, memfd_create("sreceipt", MFD_CLOEXEC)};
    if (request.answer < 0)
        return false;
    if (!child_start(&reader->child,
                     &(struct child_work){print_maps, &request, .errors = CHILD_ERRORS_DROPPED,
                                          .keep = {sysfile_root(), request.answer}})) {
        close(request.answer);
        return false;
    }
    reader->answer = request.answer;
    return true;
}

static char *after_word(char *at)
{
    at += strspn(at, " ");
    return at + strcspn(at, " ");
}

static void visit_range(char *at, const struct code_map_visitor *visitor)
{
    struct code_range range = {.start = strtoull(at, &at, 16)};
    if (*at != '-')
        return;
    range.end = strtoull(at + 1, &at, 16);
    range.offset = strtoull(after_word(at), &at, 16);
    uint64_t inode = strtoull(after_word(at), &at, 10);
    char *path = at + strspn(at, " "), *deleted = strstr(path, " (deleted)\n");
    *(deleted ? deleted : strchrnul(path, '\n')) = '\0';
    range.path = path;
    if (!deleted && inode && inode <= UNITS_MAX)
        range.inode = known_int((int64_t)inode);
    visitor->range(visitor->context, &range);
}

static void visit_end(char *at, const struct code_map_visitor *visitor)
{
    pid_t pid = (pid_t)strtol(at + 1, &at, 10);
    int64_t rank = strtol(at, &at, 10), task = strtol(at, &at, 10);
    visitor->end(visitor->context, pid,
                 (struct rank_numbers){{rank, rank >= 0}, {task, task >= 0}});
}

void code_map_collect(struct code_map_reader *reader, const struct code_map_visitor *visitor)
{
    child_discard(&reader->child);
    if (!reader->answer)
        return;
    FILE *answer =
        visitor && lseek(reader->answer, 0, SEEK_SET) == 0 ? fdopen(reader->answer, "r") : NULL;
    for (char line[LINE_BYTES]; answer && fgets(line, sizeof line, answer);) {
        if (*line == '=')
            visit_end(line, visitor);
        else
            visit_range(line, visitor);
    }
    if (answer)
        fclose(answer);
    else
        close(reader->answer);
    reader->answer = 0;
}
