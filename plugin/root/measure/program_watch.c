/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/measure/program_watch.h"

#include <signal.h>
#include <stdlib.h>

#include "plugin/root/measure/program_scan.h"
#include "plugin/root/sources/program_name.h"
#include "shared/core/util/clock.h"

void program_watch_task(struct program_watch *watch, pid_t task)
{
    exit_listener_add_cpus(&watch->listener, task);
    if (!watch->oom_log.is_open)
        kernel_log_open(&watch->oom_log, "/dev/kmsg");
}

void program_watch_close(struct program_watch *watch)
{
    exit_listener_close(&watch->listener);
    kernel_log_close(&watch->oom_log);
    free(watch->exits.records);
    *watch = (struct program_watch){0};
}

static void name_victim(const struct program_watch *watch, const struct program_scan *scan,
                        struct step *step)
{
    struct step_usage *usage = &step->state.usage;
    char name[PROCESS_NAME_SIZE];
    bool is_logged = oom_log_find_victim(&watch->oom_log, step->state.place.memory, name);
    struct program_row *row =
        program_scan_victim(scan, is_logged ? name : NULL, usage->oom_limit_bytes);
    if (!row)
        return;
    row->usage.oom_kills = known_int(row->usage.oom_kills.value + step->new_kills);
    program_row_note_ending(row, SIGKILL);
    if (usage->oom_kills.value == step->new_kills)
        memcpy(usage->oom_victim, row->usage.name, sizeof usage->oom_victim);
}

void program_watch_step(struct program_watch *watch, struct program_table *table, struct step *step,
                        int64_t now_ms)
{
    struct step_state *state = &step->state;
    exit_listener_drain(&watch->listener, state->uid, &watch->exits);
    struct program_scan scan = {
        .programs = table,
        .processes = &step->processes,
        .exits = &watch->exits,
        .failed_script_reads = &watch->failed_script_reads,
        .command = step_is_extern(step) ? NULL : state->usage.name,
        .boot_ms = now_ms - clock_us(CLOCK_BOOTTIME) / 1000,
        .previous_ms = state->scanned_ms,
        .unchanged_ms = max(step->unchanged_ms, state->scanned_ms),
        .now_ms = now_ms,
        .is_resumed = step->is_resumed,
        .uncredited_us = state->usage.cpu_us.value - state->scanned_cpu_us,
    };
    program_scan_apply(&scan);
    if (step->new_kills)
        name_victim(watch, &scan, step);
}

/* A process that is too young for a name gets one now, unless a loop in the background started it.
 */
void program_watch_leftovers(struct program_table *table, struct step *step, int64_t now_ms)
{
    if (!step->state.lists_programs || step_is_extern(step))
        return;
    for (size_t i = 0; i < step->processes.count; i++) {
        struct tracked_process *process = &step->processes.processes[i];
        if (!process->is_seen || process->last.wait_status.known)
            continue;
        const struct tracked_process *parent =
            process_table_find(&step->processes, process->last.parent);
        struct program_row *row = process->program.row;
        if (!row && (!parent || parent->program.is_too_young)) {
            row = program_table_row(table, program_name_from(process->last.name).text);
            row->usage.processes = known_int(row->usage.processes.value + 1);
            program_row_note_span(row, now_ms, now_ms);
        }
        if (row && row->usage.leftover != LEFTOVER_COMPUTING)
            row->usage.leftover = process->last.is_running ? LEFTOVER_COMPUTING : LEFTOVER_WAITING;
    }
}

void program_watch_end_scan(struct program_watch *watch, struct program_table *table, bool whole)
{
    program_table_end_scan(table, whole);
    if (whole) {
        free(watch->exits.records);
        watch->exits = (struct exit_batch){0};
    }
}
