/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/measure/sampled_processes.h"

#include <ctype.h>
#include <signal.h>
#include <stdlib.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/capture/classes.h"

#define UNIT_BYTES_OF_CODE 4096
#define MAX_FILES 1024
#define MAX_CODE 32768
#define MAX_ANCESTORS 16
/* Each known process adds this to the pause between two checks that one is still the same. */
#define CHECK_PAUSE_MS 200
/* One that has missed its ticks for this long may have ended, and left its id to another. */
#define ABSENT_AFTER_MS 5000
#define FORGET_AFTER_MS 120000
/* A map is read again after this, since one library may have taken the place of another. */
#define MAP_LIFE_MS(processes) (30000 + 10000 * (int64_t)(processes))
#define READER_PATIENCE_MS 3000

static void forget_code(struct sampled_process *process)
{
    free(process->code);
    process->code = NULL;
    process->code_count = 0;
}

static void forget(struct sampled_processes *processes, struct sampled_process *process)
{
    forget_code(process);
    *process = processes->items[--processes->count];
}

static struct sampled_process *find(const struct sampled_processes *processes, pid_t pid)
{
    for (size_t i = 0; i < processes->count; i++)
        if (processes->items[i].pid == pid)
            return &processes->items[i];
    return NULL;
}

struct sampled_process *sampled_process_of_job(const struct sampled_processes *processes, pid_t pid)
{
    struct sampled_process *process = find(processes, pid);
    return process && process->owner == OWNER_THIS_JOB ? process : NULL;
}

/* Without a cgroup, a step has what its last scan found, and what descends from that. */
static bool descends_from(struct step *step, pid_t pid, struct thread_status status)
{
    for (int depth = 0; depth < MAX_ANCESTORS; depth++) {
        const struct tracked_process *known = process_table_find(&step->processes, pid);
        if (known && known->last.birth_us == status.birth_us)
            return true;
        pid = status.parent;
        if (pid <= 1 || !thread_read_status(&status, pid, pid))
            break;
    }
    return false;
}

static void find_owner(struct sampled_process *process, const struct thread_status *status,
                       const struct job_steps *steps)
{
    struct sysfile file;
    struct cgroup_place place = {0};
    sysfile_read(&file, "/proc/%d/cgroup", process->pid);
    process->owner = strstr(file.text, "/step_") ? OWNER_OTHER_JOB : OWNER_NO_JOB;
    cgroup_locate(&place, file.text, steps->job_id);
    for (struct step *step = steps->items; step < steps->items + steps->count; step++) {
        const char *members = step->state.place.members;
        if (!step->state.tasks_started || process->pid == step->state.stepd)
            continue;
        if (*members ? text_is(members, place.members)
                     : descends_from(step, process->pid, *status)) {
            process->owner = OWNER_THIS_JOB;
            process->is_in_step = isdigit((unsigned char)*step->state.usage.id);
            return;
        }
        /* Then nothing tells other jobs from the rest. */
        if (!*members)
            process->owner = OWNER_OTHER_JOB;
    }
}

static struct sampled_process *make_room(struct sampled_processes *processes, int64_t now_ms)
{
    for (size_t i = processes->count; i-- > 0;)
        if (now_ms - processes->items[i].sampled_ms > FORGET_AFTER_MS)
            forget(processes, &processes->items[i]);
    struct sampled_process *stalest = processes->items;
    for (size_t i = 0; i < processes->count; i++)
        stalest =
            processes->items[i].sampled_ms < stalest->sampled_ms ? &processes->items[i] : stalest;
    if (processes->count == MAX_SAMPLED_PROCESSES)
        forget(processes, stalest);
    struct sampled_process *larger =
        reallocarray(processes->items, processes->count + 1, sizeof *larger);
    if (!larger)
        return NULL;
    processes->items = larger;
    return &larger[processes->count++];
}

/* One that has ended since its samples were taken keeps what was known of it. */
struct sampled_process *sampled_process_identify(struct sampled_processes *processes,
                                                 const struct cpu_sample *sample,
                                                 const struct job_steps *steps, int64_t now_ms)
{
    pid_t pid = sample->pid;
    struct sampled_process *process = find(processes, pid);
    struct thread_status status;
    bool is_fresh = process &&
                    now_ms - process->checked_ms < CHECK_PAUSE_MS * (int64_t)processes->count &&
                    now_ms - process->sampled_ms < ABSENT_AFTER_MS + sample->period_us / 1000;
    bool is_read = !is_fresh && pid > 0 && thread_read_status(&status, pid, pid);
    bool is_same = process && (!is_read || (status.birth_us == process->birth_us &&
                                            (!status.image || status.image == process->image)));
    if (!is_same && is_read) {
        if (process)
            forget(processes, process);
        process = make_room(processes, now_ms);
        if (!process)
            return NULL;
        *process = (struct sampled_process){
            .pid = pid, .birth_us = status.birth_us, .image = status.image};
        find_owner(process, &status, steps);
    }
    if (!process)
        return NULL;
    process->checked_ms = is_fresh ? process->checked_ms : now_ms;
    process->sampled_ms = now_ms;
    process->wants_map |=
        process->code && now_ms - process->mapped_ms > MAP_LIFE_MS(processes->count);
    return process;
}

const struct code_file *sampled_process_file_at(const struct sampled_processes *processes,
                                                const struct sampled_process *process,
                                                uint64_t address, uint64_t *offset)
{
    uint64_t unit = address / UNIT_BYTES_OF_CODE;
    for (size_t low = 0, high = process->code_count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct mapped_code *code = &process->code[middle];
        uint64_t start = code->start;
        if (unit < start) {
            high = middle;
        } else if (unit >= start + code->length) {
            low = middle + 1;
        } else {
            *offset = address - (start - code->offset) * UNIT_BYTES_OF_CODE;
            return &processes->files[code->file];
        }
    }
    return NULL;
}

static void forget_files(struct sampled_processes *processes)
{
    for (size_t i = 0; i < processes->count; i++)
        forget_code(&processes->items[i]);
    for (size_t i = 0; i < processes->file_count; i++)
        free(processes->files[i].path);
    free(processes->files);
    processes->files = NULL;
    processes->file_count = 0;
}

struct collection {
    struct sampled_processes *processes;
    size_t room; /* for more code, in all the processes */
    struct mapped_code *code;
    size_t count;
    bool has_mpi;
};

/* -1 if there is no room. */
static int64_t file_index(struct sampled_processes *processes, const struct code_range *range)
{
    const char *path = range->path + max(0, (int64_t)strlen(range->path) + 1 - TALLY_PATH_SIZE);
    for (size_t i = 0; i < processes->file_count; i++)
        if (int_or(processes->files[i].inode, -1) == int_or(range->inode, -1) &&
            strcmp(processes->files[i].path, path) == 0)
            return (int64_t)i;
    struct code_file *larger =
        processes->file_count < MAX_FILES
            ? reallocarray(processes->files, processes->file_count + 1, sizeof *larger)
            : NULL;
    if (!larger)
        return -1;
    processes->files = larger;
    larger[processes->file_count] = (struct code_file){
        strdup(path), range->inode, now_epoch(), class_of_file(path), file_serves_callers(path)};
    return larger[processes->file_count].path ? (int64_t)processes->file_count++ : -1;
}

static void take_range(void *context, const struct code_range *range)
{
    struct collection *taken = context;
    int64_t file = taken->count < taken->room ? file_index(taken->processes, range) : -1;
    struct mapped_code *larger =
        file < 0 ? NULL : reallocarray(taken->code, taken->count + 1, sizeof *larger);
    if (!larger)
        return;
    taken->code = larger;
    larger[taken->count++] =
        (struct mapped_code){.start = range->start / UNIT_BYTES_OF_CODE,
                             .file = (uint64_t)file,
                             .length = (uint32_t)((range->end - range->start) / UNIT_BYTES_OF_CODE),
                             .offset = (uint32_t)(range->offset / UNIT_BYTES_OF_CODE)};
    taken->has_mpi |= taken->processes->files[file].cpu_class == CLASS_MPI;
}

/* All that a batch script starts inherits its task id. */
static struct tallied_rank rank_of(const struct sampled_process *process, struct rank_numbers ranks,
                                   bool has_mpi)
{
    maybe_int number = ranks.of_mpi.known || !process->is_in_step ? ranks.of_mpi : ranks.of_task;
    if (!number.known)
        return (struct tallied_rank){.kind = RANK_PROCESS, .number = process->pid};
    return (struct tallied_rank){.kind = has_mpi ? RANK_OF_MPI : RANK_OF_STEP,
                                 .number = (int)number.value};
}

static void take_process(void *context, pid_t pid, struct rank_numbers ranks)
{
    struct collection *taken = context;
    struct sampled_process *process = sampled_process_of_job(taken->processes, pid);
    if (process && taken->count) {
        taken->room += process->code_count - taken->count;
        forget_code(process);
        process->code = taken->code;
        process->code_count = taken->count;
        process->rank = rank_of(process, ranks, taken->has_mpi);
    } else {
        free(taken->code);
    }
    *taken = (struct collection){.processes = taken->processes, .room = taken->room};
}

/* The reader starts at another place each time, so that a process that hangs it hides no other. */
void sampled_processes_ask(struct sampled_processes *processes, int64_t now_ms)
{
    struct code_map_subject subjects[MAX_SAMPLED_PROCESSES];
    size_t count = 0;
    for (size_t i = 0; !processes->reader.answer && i < processes->count; i++) {
        struct sampled_process *process =
            &processes->items[(i + (size_t)now_ms) % processes->count];
        if (!process->wants_map)
            continue;
        subjects[count++] = (struct code_map_subject){process->pid, process->birth_us};
        process->wants_map = false;
        process->mapped_ms = now_ms;
    }
    if (count && code_map_ask(&processes->reader, subjects, count))
        processes->asked_ms = now_ms;
}

bool sampled_processes_collect(struct sampled_processes *processes, int64_t now_ms,
                               int64_t deadline)
{
    if (!processes->reader.answer)
        return true;
    /* An old kernel does not let it die, and then it has no successor. */
    if (!child_wait(&processes->reader.child, deadline)) {
        if (now_ms - processes->asked_ms >= READER_PATIENCE_MS)
            kill(processes->reader.child.pid, SIGKILL);
        return false;
    }
    if (processes->file_count == MAX_FILES)
        forget_files(processes);
    struct collection taken = {.processes = processes, .room = MAX_CODE};
    for (size_t i = 0; i < processes->count; i++)
        taken.room -= processes->items[i].code_count;
    code_map_collect(&processes->reader,
                     &(struct code_map_visitor){take_range, take_process, &taken});
    free(taken.code);
    return true;
}

void sampled_processes_free(struct sampled_processes *processes)
{
    code_map_collect(&processes->reader, NULL);
    forget_files(processes);
    free(processes->items);
    *processes = (struct sampled_processes){0};
}
