/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/measure/mpi_stall.h"

#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/checksum.h"

#define STACK_WORDS 2048
/* A function saves its caller's registers just below the address that it returns to. */
#define SAVED_REGISTERS 6
#define FIRST_LOOK_MS 2000
#define PAUSE_FOR_A_PROCESS_MS 100
#define LONGEST_PAUSE_MS 60000
/* A rank without a sample for this long has ended, or sleeps. */
#define BUSY_WITHIN_MS 30000
/* Ranks that are being killed wake up to die, which is no progress. */
#define DYING_MS 5000

struct look {
    int64_t pid;
    int64_t callers;
};

static void note_progress(struct mpi_stall *stall, int64_t now_ms)
{
    stall->since_ms = now_ms;
    stall->is_confirmed = false;
}

/* A process that never waited so, such as a monitor, says nothing of the others. */
void mpi_stall_note(struct mpi_stall *stall, struct sampled_process *process,
                    const struct cpu_sample *sample, enum cpu_class cpu_class, int64_t now_ms)
{
    struct mpi_call *call = &process->call;
    bool is_first_thread = sample->thread == sample->pid;
    if (cpu_class == CLASS_MPI || (cpu_class == CLASS_THREADS && is_first_thread)) {
        if (now_ms - stall->sampled_ms > BUSY_WITHIN_MS || !stall->sampled_ms)
            note_progress(stall, now_ms);
        stall->sampled_ms = now_ms;
        call->has_waited |= is_first_thread;
        if (is_first_thread && sample->stack_pointer > call->stack_pointer)
            call->stack_pointer = sample->stack_pointer;
    } else if (cpu_class != CLASS_THREADS &&
               (process->rank.kind == RANK_OF_MPI || call->has_waited)) {
        *call = (struct mpi_call){.has_waited = true};
        note_progress(stall, now_ms);
    }
}

static bool is_in_program(const struct sampled_processes *processes,
                          const struct sampled_process *process, uint64_t address)
{
    uint64_t offset;
    const struct code_file *file = sampled_process_file_at(processes, process, address, &offset);
    return file && file->cpu_class != CLASS_MPI && file->cpu_class != CLASS_THREADS &&
           !file->serves_callers;
}

static void print_look(const struct sampled_processes *processes,
                       const struct sampled_process *process)
{
    uint64_t words[STACK_WORDS];
    ssize_t bytes =
        process_read_memory(words, sizeof words, process->pid, process->call.stack_pointer);
    if (int_or(process_birth_us(process->pid), -1) != process->birth_us)
        return;
    int64_t count = bytes / (int64_t)sizeof *words, caller = 0;
    while (caller < count && !is_in_program(processes, process, words[caller]))
        caller++;
    if (caller >= count)
        return;
    int64_t from = max(0, caller - SAVED_REGISTERS), to = min(count, from + STACK_WORDS / 2);
    struct look look = {process->pid,
                        (int64_t)checksum(0, words + from, (size_t)(to - from) * sizeof *words)};
    fwrite(&look, sizeof look, 1, stdout);
}

static bool print_looks(const void *argument)
{
    const struct sampled_processes *processes = argument;
    for (size_t i = 0; i < processes->count; i++)
        if (processes->items[i].call.stack_pointer)
            print_look(processes, &processes->items[i]);
    return true;
}

static void take_looks(struct mpi_stall *stall, const struct sampled_processes *processes,
                       int64_t now_ms)
{
    const struct buffer *output = &stall->reader.output;
    bool has_changed = false, has_stayed = false;
    for (size_t at = 0; at + sizeof(struct look) <= output->length; at += sizeof(struct look)) {
        struct look look;
        memcpy(&look, output->bytes + at, sizeof look);
        struct sampled_process *process = sampled_process_of_job(processes, (pid_t)look.pid);
        /* mpirun has MPI's libraries too, and wakes now and then. */
        if (!process || now_ms - process->sampled_ms > BUSY_WITHIN_MS)
            continue;
        maybe_int before = process->call.callers;
        has_changed |= before.known && before.value != look.callers;
        has_stayed |= before.known && before.value == look.callers;
        process->call.callers = known_int(look.callers);
    }
    stall->is_confirmed = has_stayed;
    if (has_changed)
        note_progress(stall, now_ms);
}

int64_t mpi_stall_follow(struct mpi_stall *stall, struct sampled_processes *processes,
                         int64_t now_ms)
{
    if (child_wait(&stall->reader, 0)) {
        if (stall->reader.succeeded)
            take_looks(stall, processes, now_ms);
        child_discard(&stall->reader);
    }
    if (!stall->sampled_ms || now_ms - stall->sampled_ms > BUSY_WITHIN_MS)
        return 0;
    int64_t length_ms = now_ms - stall->since_ms;
    int64_t pause_ms = max(FIRST_LOOK_MS + PAUSE_FOR_A_PROCESS_MS * (int64_t)processes->count,
                           min(length_ms / 4, LONGEST_PAUSE_MS));
    if (length_ms >= FIRST_LOOK_MS && now_ms - stall->asked_ms >= pause_ms && !stall->reader.pid) {
        stall->asked_ms = now_ms;
        child_start(&stall->reader,
                    &(struct child_work){print_looks, processes, .errors = CHILD_ERRORS_DROPPED,
                                         .keep = {sysfile_root()}});
    }
    if (stall->is_confirmed) {
        stall->confirmed_ms = now_ms;
        stall->length_ms = length_ms;
    }
    return stall->since_ms <= stall->confirmed_ms + DYING_MS ? stall->length_ms : 0;
}
