/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/naming/naming.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/core/capture/classes.h"
#include "shared/core/util/child.h"
#include "shared/user/naming/symbols.h"

/* Only the hottest files are read. */
#define MAX_FILES 12
/* And none for a job that was hardly seen. */
#define MIN_SAMPLES 10

/* What a child found for a spot. It is in shared memory, so it outlasts a crash. */
struct finding {
    struct hot_function function; /* its name and its class */
    enum kernel_work work;
    int is_hidden; /* it may be in the program's own code, or in a library that is linked in */
};

struct file {
    struct spots spots;
    struct finding *findings; /* one for each spot */
    int64_t cpu_ms;
};

struct files {
    struct file *items;
    size_t count;
    struct naming_limits limits;
};

static void note_symbol(void *context, size_t index, const char *symbol)
{
    const struct file *file = context;
    const struct spot *spot = &file->spots.items[index];
    struct finding *found = &file->findings[index];
    enum cpu_class file_class = class_of_file(spot->path);
    enum cpu_class cpu_class = class_of_function(symbol, file_class);
    if (cpu_class != file_class &&
        (spot->cpu_class != CLASS_KERNEL || class_keeps_kernel_time(cpu_class)))
        found->function.cpu_class = cpu_class;
    found->work = kernel_work_of(symbol);
    symbol_name(found->function.name, sizeof found->function.name, symbol);
}

static void note_hidden_library(void *context)
{
    const struct file *file = context;
    for (size_t i = 0; i < file->spots.count; i++)
        file->findings[i].is_hidden =
            !*file->findings[i].function.name && file->spots.items[i].cpu_class == CLASS_OWN;
}

/* A container's file has another inode than the node's of the same path. One that was built again
 * can have the old inode. */
static bool is_what_was_mapped(const struct stat *status, const struct spot *spot)
{
    return S_ISREG(status->st_mode) && status->st_ino == (ino_t)spot->inode.value &&
           status->st_mtime <= spot->seen_at.value;
}

static bool read_file(const void *argument)
{
    struct file file = *(const struct file *)argument;
    const struct spot *spot = file.spots.items;
    struct stat status;
    if (stat(spot->path, &status) < 0 || !is_what_was_mapped(&status, spot))
        return false;
    int fd = open(spot->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_own = class_of_file(spot->path) == CLASS_OWN && !file_serves_callers(spot->path);
    symbols_find(fd, file.spots,
                 (struct symbol_visitor){note_symbol, &file, is_own ? note_hidden_library : NULL});
    return close(fd) == 0;
}

static bool read_files(const void *argument)
{
    const struct files *files = argument;
    struct naming_limits limits = files->limits;
    if (limits.take_slot && !limits.take_slot(limits.locks))
        return false;
    struct child children[MAX_FILES];
    for (size_t i = 0; i < files->count; i++)
        child_start(&children[i],
                    &(struct child_work){read_file, &files->items[i], .keep = {limits.locks}});
    for (size_t i = 0; i < files->count; i++)
        child_wait(&children[i], NEVER);
    return true;
}

static int by_time(const void *left, const void *right)
{
    return compare_numbers(((const struct file *)right)->cpu_ms,
                           ((const struct file *)left)->cpu_ms);
}

static void find_functions(struct spots spots, struct finding findings[], struct arena *scratch,
                           struct naming_limits limits)
{
    struct files files = {arena_alloc(scratch, spots.count, sizeof *files.items), 0, limits};
    for (size_t i = 0; files.items && i < spots.count; i++) {
        struct spot *spot = &spots.items[i];
        if (!spot->inode.known)
            continue;
        if (!files.count || !spots_share_file(files.items[files.count - 1].spots.items, spot))
            files.items[files.count++] = (struct file){{spot, 0}, &findings[i], 0};
        files.items[files.count - 1].spots.count++;
        files.items[files.count - 1].cpu_ms += spot->cpu_ms.value;
    }
    if (!files.count)
        return;
    qsort(files.items, files.count, sizeof *files.items, by_time);
    files.count = (size_t)min((int64_t)files.count, MAX_FILES);
    child_run(&(struct child_work){read_files, &files, .errors = CHILD_ERRORS_DROPPED,
                                   .keep = {limits.locks}},
              NULL, limits.deadline);
}

/* A child that met a damaged file may have written anything. */
static struct finding checked(struct finding found, const struct spot *spot)
{
    struct hot_function *function = &found.function;
    function->name[sizeof function->name - 1] = '\0';
    if (function->cpu_class == CLASS_UNKNOWN || function->cpu_class >= CLASS_COUNT)
        function->cpu_class = found.is_hidden ? CLASS_UNKNOWN : spot->cpu_class;
    if (!*function->name || found.work >= KERNEL_WORK_COUNT)
        found.work = KERNEL_OTHER;
    snprintf(function->library, sizeof function->library, "%s", basename(spot->path));
    function->cpu_ms = known_int(spot->cpu_ms.value);
    return found;
}

/* When that time was spent is known only for its old class as a whole. */
static void move_time(struct profile *totals, struct class_timeline *timeline, enum cpu_class from,
                      enum cpu_class to, int64_t ms)
{
    int64_t all_ms = totals->class_ms[from].value;
    ms = min(ms, all_ms);
    if (from == to || !ms)
        return;
    totals->class_ms[from].value -= ms;
    totals->class_ms[to] = known_int(totals->class_ms[to].value + ms);
    for (size_t i = 0; i < timeline->count; i++) {
        int64_t *point = timeline->cpu_ms[i];
        int64_t part_ms = (int64_t)((double)point[from] * (double)ms / (double)all_ms);
        point[from] -= part_ms;
        point[to] += part_ms;
    }
}

/* The recorder takes a rank's time in an MPI that is linked statically for its own work. */
static void forget_ranks(struct profile *totals)
{
    totals->ranks = totals->mpi_ranks = totals->ranks_cpu_ms = totals->ranks_mpi_ms = UNKNOWN_INT;
    totals->busiest = totals->idlest = (struct rank_time){0};
}

static int by_identity(const void *left, const void *right)
{
    return hot_function_compare(left, right);
}

/* `all` has a row for each spot. */
static struct hot_functions hottest_of(struct hot_function all[], size_t count)
{
    size_t kept = 0;
    qsort(all, count, sizeof *all, by_identity);
    for (size_t i = 0; i < count; i++) {
        if (kept && hot_function_compare(&all[kept - 1], &all[i]) == 0)
            all[kept - 1].cpu_ms.value += all[i].cpu_ms.value;
        else if (all[i].cpu_class != CLASS_UNKNOWN)
            all[kept++] = all[i];
    }
    return hot_functions_choose(all, kept);
}

static void write_named(struct profile_text *text, struct arena *arena, struct spots spots,
                        const struct finding findings[], struct hot_function functions[])
{
    struct profile totals = profile_totals(text);
    struct mount_waits mounts = profile_mounts(text);
    struct class_timeline timeline;
    profile_timeline(&timeline, text);
    int64_t moved_ms[CLASS_COUNT][CLASS_COUNT] = {0};
    int64_t recorded_mpi_ms = totals.class_ms[CLASS_MPI].value;
    for (size_t i = 0; i < spots.count; i++) {
        struct finding found = checked(findings[i], &spots.items[i]);
        functions[i] = found.function;
        moved_ms[spots.items[i].cpu_class][found.function.cpu_class] += found.function.cpu_ms.value;
        if (found.function.cpu_class == CLASS_KERNEL)
            totals.kernel_ms[found.work] =
                maybe_add(totals.kernel_ms[found.work], found.function.cpu_ms);
    }
    for (enum cpu_class from = 0; from < CLASS_COUNT; from++)
        for (enum cpu_class to = 0; to < CLASS_COUNT; to++)
            move_time(&totals, &timeline, from, to, moved_ms[from][to]);
    if (totals.class_ms[CLASS_MPI].value > 2 * recorded_mpi_ms ||
        moved_ms[CLASS_OWN][CLASS_UNKNOWN] > recorded_mpi_ms)
        forget_ranks(&totals);
    struct hot_functions hottest = hottest_of(functions, spots.count);
    struct profile_text named = {0};
    if (profile_write(&named, arena, &totals, &mounts, &timeline, &hottest))
        *text = named;
}

void profile_name(struct profile_text *text, struct arena *arena, struct naming_limits limits)
{
    struct arena scratch = {0};
    struct spots spots = spots_read(&scratch, text->raw);
    text->raw = NULL;
    size_t size = spots.count * sizeof(struct finding);
    struct hot_function *functions =
        size ? arena_alloc(&scratch, spots.count, sizeof *functions) : NULL;
    struct finding *findings =
        functions ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)
                  : MAP_FAILED;
    if (findings != MAP_FAILED) {
        if (profile_totals(text).samples.value >= MIN_SAMPLES)
            find_functions(spots, findings, &scratch, limits);
        write_named(text, arena, spots, findings, functions);
        munmap(findings, size);
    }
    arena_free(&scratch);
}
