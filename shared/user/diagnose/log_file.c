/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/log_file.h"

#include <sys/stat.h>

#include "shared/user/diagnose/log_copies.h"
#include "shared/user/diagnose/log_others.h"
#include "shared/user/diagnose/log_progress.h"
#include "shared/user/diagnose/log_scan.h"
#include "shared/user/diagnose/log_tail.h"
#include "shared/user/run/failure.h"
#include "shared/user/run/programs.h"

/* So many tracebacks at most are checked against their source, however many the log has. */
#define SOURCE_MAX_READS 32
/* A program that lasts or computes for this long is work, and not a line of set-up. */
#define WORK_MIN_S 2
#define WORK_MIN_CPU_US (USEC_PER_SEC / 2)

static int source_reads;

static char *read_source(const char *path)
{
    return source_reads++ < SOURCE_MAX_READS ? log_read_source(path) : NULL;
}

static bool is_known_to_have_failed(const struct run *run)
{
    return run_is(run, "FAILED") || (run_is(run, "COMPLETED") && run_inner_failure(run).found);
}

/* Programs too brief to have a row may have failed all the same. */
static bool programs_ended_well(const struct run *run)
{
    const struct program_usage *main_program = run_main_program(run);
    for (size_t i = 0; i < run->program_count; i++)
        if (program_has_failed(&run->programs[i]))
            return false;
    return main_program && main_program->exit_code.known;
}

static bool did_work(const struct run *run)
{
    if (int_or(run->nodes, 1) > 1 || !run->program_count)
        return int_or(run->cpu_us, 0) >= WORK_MIN_CPU_US || int_or(run->elapsed_s, 0) > WORK_MIN_S;
    for (size_t i = 0; i < run->program_count; i++) {
        const struct program_usage *program = &run->programs[i];
        if (!program_only_waits(program) &&
            int_or(program->end_s, 0) - int_or(program->start_s, 0) >= WORK_MIN_S)
            return true;
    }
    return int_or(run->cpu_us, 0) >= WORK_MIN_CPU_US;
}

/* What the end of one file shows. */
struct reading {
    struct logged_cause found;
    enum rank rank;
    bool is_quiet; /* none of its lines says anything */
};

struct inquiry {
    bool has_counted_copies;
    const struct run *run;
    struct log_context context;
    struct reading best;
    mode_t readers; /* those of the log, besides its owner */
};

static struct log_context context_of(const struct run *run)
{
    return (struct log_context){.job_id = run->job_id.value,
                                .failed = is_known_to_have_failed(run),
                                .exit_code = int_or(run->exit_code, 0),
                                .did_work = did_work(run),
                                .program_failed = run_may_have_failed_inside(run),
                                .cut_off = run->state && !run_is(run, "COMPLETED") &&
                                           !run_is(run, "FAILED"),
                                .programs_ended_well = programs_ended_well(run) && did_work(run),
                                .script_path = run->command,
                                .read_source = read_source};
}

static void note_last_lines(struct reading *reading, const struct log_tail *tail)
{
    struct log_span lines[LOG_LAST_LINES];
    size_t count = log_tail_last_lines(tail, lines);
    reading->is_quiet = count == 0;
    if (!count)
        return;
    size_t end = lines[count - 1].offset + lines[count - 1].length;
    reading->found.last_offset = known_int(tail->offset + (int64_t)lines[0].offset);
    reading->found.last_bytes = known_int((int64_t)(end - lines[0].offset));
}

static struct reading read_end(const struct inquiry *inquiry, int fd, int64_t start,
                               const struct stat *status)
{
    const struct run *run = inquiry->run;
    struct log_context context = inquiry->context;
    /* Slurm's word that it has cut a job off hides when the job itself last wrote. */
    int64_t silent_s = int_or(run->end_at, status->st_mtime) - status->st_mtime;
    context.worked_on = context.did_work && (context.cut_off || silent_s > WORK_MIN_S);
    /* A script that went on for most of its time after the last line has outlived that line. */
    bool outlived = !context.failed && !context.cut_off && context.worked_on &&
                    2 * silent_s > run->elapsed_s.value;

    struct log_tail tail = log_tail_read(fd, start, status->st_size);
    struct log_finding finding = {0};
    if (!outlived)
        finding = log_scan(tail.text, tail.length, &context);
    struct reading reading = {.found.cause = finding.cause, .rank = finding.rank};
    if (finding.rank != RANK_NONE) {
        reading.found.line_offset = known_int(tail.offset + (int64_t)finding.line.offset);
        reading.found.line_bytes = known_int((int64_t)finding.line.length);
    }
    /* What MPI goes on to say is always the same, and hides the program's own last lines. */
    if (finding.rank == RANK_ECHO && finding.cause == CAUSE_MPI)
        tail.length = finding.line.offset + finding.line.length;
    if (finding.rank != RANK_NONE || !run_succeeded(run))
        note_last_lines(&reading, &tail);
    return reading;
}

/* Standard output may hold results, so it alone accuses a job only by a program's dying words. */
static bool says_more(const struct inquiry *inquiry, const struct reading *other)
{
    const struct reading *best = &inquiry->best;
    if (!inquiry->context.failed && other->rank != RANK_NONE && other->rank < RANK_ERROR)
        return false;
    if (other->rank > RANK_ECHO || !best->is_quiet)
        return other->rank > best->rank;
    return !other->is_quiet && (other->rank != RANK_NONE || best->found.cause == CAUSE_NONE);
}

static bool read_other(const struct other_log *log, void *data)
{
    struct inquiry *inquiry = data;
    struct reading other = read_end(inquiry, log->fd, 0, &log->status);
    /* The last lines of a file of results, or of a password, must not be copied into the log. */
    bool may_be_secret = log->may_be_data || (inquiry->readers & ~log->status.st_mode);
    if (says_more(inquiry, &other) && (!may_be_secret || other.rank >= RANK_SETUP)) {
        if (other.found.cause == CAUSE_NONE && inquiry->best.found.cause == CAUSE_CRASH)
            other.found.cause = CAUSE_CRASH;
        inquiry->best = other;
        inquiry->best.found.file_inode = known_int(log_inode(&log->status));
    }
    return inquiry->best.rank < RANK_MESSAGE;
}

/* Results are in standard output, if that is a file of its own. */
static bool count_copies_in_output(const struct other_log *log, void *data)
{
    struct inquiry *inquiry = data;
    inquiry->best.found.copies = log_count_copies(log->fd, 0, log->status.st_size, inquiry->run);
    inquiry->has_counted_copies = true;
    return false;
}

struct logged_cause log_find_cause(int fd, int64_t start, const struct run *run)
{
    struct inquiry inquiry = {.run = run, .context = context_of(run)};
    struct stat status;
    if (fstat(fd, &status) < 0)
        return (struct logged_cause){0};
    source_reads = 0;
    inquiry.readers = status.st_mode & (S_IRGRP | S_IROTH);
    /* A log that is now shorter was emptied by the job itself. */
    start = start <= status.st_size ? start : 0;
    inquiry.best = read_end(&inquiry, fd, start, &status);
    inquiry.context.failed |= inquiry.best.rank == RANK_ECHO;
    if (inquiry.best.rank < RANK_MESSAGE && inquiry.best.rank != RANK_SETUP)
        log_visit_others(run, inquiry.context.failed, read_other, &inquiry);

    if (int_or(run->cpus, 1) > 1 && inquiry.context.did_work) {
        log_visit_others(run, false, count_copies_in_output, &inquiry);
        if (!inquiry.has_counted_copies)
            inquiry.best.found.copies = log_count_copies(fd, start, status.st_size, run);
    }

    struct logged_cause found = inquiry.best.found;
    /* Whatever a program says as the kernel kills for memory is only a symptom. */
    if (run_was_killed_for_memory(run))
        return (struct logged_cause){.file_inode = found.file_inode,
                                     .last_offset = found.last_offset,
                                     .last_bytes = found.last_bytes};
    if (run->cause == CAUSE_TIMEOUT)
        found.progress = log_find_progress(fd, start, run, run->end_at.value);
    return found;
}
