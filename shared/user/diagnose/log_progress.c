/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/log_progress.h"

#include <sys/stat.h>

#include "shared/user/diagnose/log_counts.h"
#include "shared/user/diagnose/log_others.h"
#include "shared/user/diagnose/log_tail.h"
#include "shared/user/diagnose/phases.h"

/* The beginning shows where a run resumed. The end must reach back past one epoch's redraws. */
#define HEAD_BYTES (256 * KIB)
#define END_BYTES MIB
#define MAX_COUNTERS 32
/* A count that no word or bar vouches for must rise so many times, and in even strides. */
#define BARE_MIN_RISES 3
/* With fewer, the last one's share of the time is much in doubt. */
#define FIRM_MIN_RISES 5
/* A counter is over, or has stopped, once this many of its longest gaps have gone by. */
#define LATE_GAPS 3
#define LATE_MIN_BYTES (4 * KIB)
#define LATE_MIN_S 30
/* A first rise that is this many times the second was the jump to a checkpoint. */
#define RESUME_STRIDES 10
#define MAX_NEEDED_S (3650.0 * SEC_PER_DAY)
/* A total that is this many time limits away stands for "until it is good enough". */
#define MAX_LIMITS_NEEDED 1000

/* A count, and where the log has it. */
struct mark {
    struct log_count count;
    int64_t offset;
};

/* The counts of one kind and total, since they last began again. */
struct counter {
    struct mark first, last;         /* `last` is the first with the highest count */
    struct log_count earlier, later; /* at a quarter to a half of its clock, and after that */
    int64_t rises, uneven_rises, falls;
    double stride;
    int64_t gap_bytes; /* the longest between two rises */
    int64_t gap_s;     /* the latest, by its own clock */
    bool has_restarted;
};

struct survey {
    struct counter counters[MAX_COUNTERS];
    size_t count;
    struct log_growth growth;
    int64_t end;        /* offsets count from the run's first byte */
    int64_t cut_at;     /* where Slurm said that the time was up */
    int64_t skipped_to; /* where reading went on, if a part was left out */
    int64_t written_s;  /* after the run's start, like the next */
    int64_t now_s;
    double most_s; /* that a count may need */
};

static bool are_alike(const struct log_count *a, const struct log_count *b)
{
    return a->kind == b->kind && a->is_percent == b->is_percent &&
           a->clock_s.known == b->clock_s.known && (int64_t)a->total == (int64_t)b->total;
}

/* A full table gives up the least telling, and of those the oldest. */
static struct counter *vacancy(struct survey *survey)
{
    if (survey->count < MAX_COUNTERS)
        return &survey->counters[survey->count++];
    struct counter *least = survey->counters;
    for (struct counter *counter = least; counter < survey->counters + MAX_COUNTERS; counter++) {
        enum count_kind kind = counter->last.count.kind, other = least->last.count.kind;
        if (kind != other ? kind < other : counter->last.offset < least->last.offset)
            least = counter;
    }
    return least;
}

static struct counter counter_from(struct mark mark, bool has_restarted)
{
    return (struct counter){mark, mark, mark.count, mark.count, .has_restarted = has_restarted};
}

/* Counts that reach the file together, as from a buffer, were made before the last of them. */
static bool came_together(const struct survey *survey, struct mark a, struct mark b)
{
    struct period when = log_growth_reached(&survey->growth, b.offset);
    return when.found && when.from_s == log_growth_reached(&survey->growth, a.offset).from_s;
}

static void note_rise(const struct survey *survey, struct counter *counter, struct mark mark)
{
    const struct log_count *count = &mark.count;
    double stride = count->done - counter->last.count.done;
    if (counter->rises == 1 && counter->stride > RESUME_STRIDES * stride) {
        counter->first = counter->last;
        counter->earlier = counter->later = counter->last.count;
    } else if (counter->rises) {
        counter->uneven_rises += stride > 1.5 * counter->stride || counter->stride > 1.5 * stride;
    }
    if (came_together(survey, counter->first, mark))
        counter->first = mark;
    if (count->clock_s.value >= 2 * counter->later.clock_s.value) {
        counter->earlier = counter->later;
        counter->later = *count;
    }
    if (counter->last.offset >= survey->skipped_to)
        counter->gap_bytes = max(counter->gap_bytes, mark.offset - counter->last.offset);
    counter->gap_s = count->clock_s.value - counter->last.count.clock_s.value;
    counter->stride = stride;
    counter->rises++;
    counter->last = mark;
}

static void note_mark(struct survey *survey, struct mark mark)
{
    struct counter *counter = survey->counters;
    while (counter < survey->counters + survey->count &&
           !are_alike(&counter->last.count, &mark.count))
        counter++;
    if (counter == survey->counters + survey->count) {
        *vacancy(survey) = counter_from(mark, false);
        return;
    }
    /* Ranks that each print the count are a little out of step. */
    const struct log_count *last = &counter->last.count;
    if (mark.count.done > last->done)
        note_rise(survey, counter, mark);
    else if (mark.count.done < last->done &&
             (2 * mark.count.done <= last->done || last->done >= last->total))
        *counter = counter_from(mark, true);
    else
        counter->falls += mark.count.done < last->done;
}

static void read_line(struct survey *survey, const char *bytes, size_t length, int64_t offset)
{
    struct log_line line;
    struct log_count counts[LOG_MAX_COUNTS];
    log_line_read(&line, bytes, length);
    if (log_line_closes_receipt(&line))
        survey->count = 0;
    size_t count = log_line_counts(&line, counts);
    for (size_t i = 0; i < count; i++)
        note_mark(survey, (struct mark){counts[i], offset});
    if (strstr(line.text, " DUE TO TIME LIMIT ***"))
        survey->cut_at = offset;
}

/* Each redrawing of a bar is a line here. */
static void read_part(struct survey *survey, int fd, int64_t start, int64_t from, int64_t to)
{
    for (bool is_whole = from == 0; from < to;) {
        struct log_tail part =
            log_tail_read(fd, start + from, start + min(to, from + LOG_TAIL_BYTES));
        bool is_last = from + (int64_t)part.length >= survey->end;
        size_t begin = 0;
        for (size_t i = 0; i < part.length + is_last; i++) {
            if (i < part.length && part.text[i] != '\n' && part.text[i] != '\r')
                continue;
            if (is_whole && i > begin)
                read_line(survey, part.text + begin, i - begin, from + (int64_t)begin);
            begin = i + 1;
            is_whole = true;
        }
        is_whole &= begin > 0;
        if (from + LOG_TAIL_BYTES >= to || !part.length)
            return;
        from += (int64_t)(begin ? begin : part.length);
    }
}

/* Much has been printed since it last rose, so the job has gone on to other things. */
static bool is_over(const struct survey *survey, const struct counter *counter)
{
    const struct log_count *count = &counter->last.count;
    int64_t end =
        survey->cut_at && survey->cut_at >= counter->last.offset ? survey->cut_at : survey->end;
    if (count->kind != COUNT_PASSES && count->done >= count->total)
        return true;
    bool holds_others =
        !counter->gap_bytes && (count->kind == COUNT_PASSES || count->clock_s.known);
    return !holds_others &&
           end - counter->last.offset > LATE_GAPS * counter->gap_bytes + LATE_MIN_BYTES;
}

static bool is_credible(const struct counter *counter)
{
    const struct log_count *count = &counter->last.count;
    if (count->kind == COUNT_BARE)
        return counter->rises >= BARE_MIN_RISES && !counter->falls &&
               4 * counter->uneven_rises <= counter->rises;
    return 2 * counter->falls <= counter->rises &&
           (counter->rises >= 2 || count->kind == COUNT_PASSES || count->clock_s.known);
}

struct estimate {
    double left_s;  /* from when the log was last written; 0 if it is not known */
    double whole_s; /* from 0 to its total */
    double gap_s;   /* that is usual between two rises */
    bool is_rough;
};

/* A bar's own forecast follows its last few rounds, so one pause can throw it far off. */
static struct estimate by_own_clock(const struct counter *counter)
{
    const struct log_count *last = &counter->last.count, *earlier = &counter->earlier;
    double left = last->total - last->done, left_s = (double)last->left_s.value;
    double span_s = (double)(last->clock_s.value - earlier->clock_s.value);
    if (last->done > earlier->done && span_s > 0) {
        double measured_s = left * span_s / (last->done - earlier->done);
        left_s = left_s < measured_s       ? measured_s
                 : left_s > 2 * measured_s ? 2 * measured_s
                                           : left_s;
    }
    return (struct estimate){left_s, left_s + (double)last->clock_s.value, (double)counter->gap_s,
                             counter->rises < 2};
}

/* A count may be printed as its work begins, so that work is taken to be still ahead. */
static struct estimate by_timeline(const struct survey *survey, const struct counter *counter,
                                   double share_of_last)
{
    const struct log_count *last = &counter->last.count;
    struct period began = log_growth_reached(&survey->growth, counter->first.offset);
    double done = last->done - counter->first.count.done + share_of_last;
    if (done <= 0 ||
        (!began.found && (counter->has_restarted ||
                          (survey->skipped_to && counter->first.offset >= survey->skipped_to))))
        return (struct estimate){0};
    double pace_s = (double)max(0, survey->written_s - began.from_s) / done;
    return (struct estimate){pace_s * (last->total - last->done + 1 - share_of_last),
                             pace_s * last->total, pace_s * counter->stride,
                             !began.found ||
                                 (counter->rises < FIRM_MIN_RISES && share_of_last <= 0)};
}

/* The counter that has run since `outer` last rose, or on the same line. NULL if there is none. */
static const struct counter *inner_of(const struct survey *survey, const struct counter *outer)
{
    const struct counter *inner = NULL;
    for (const struct counter *counter = survey->counters;
         counter < survey->counters + survey->count; counter++)
        if (counter != outer && counter->last.count.kind != COUNT_PASSES && is_credible(counter) &&
            counter->rises && (counter->has_restarted || !outer->rises) &&
            counter->last.offset >= outer->last.offset &&
            (!inner || counter->last.count.total > inner->last.count.total))
            inner = counter;
    return inner;
}

static struct estimate estimate_of(const struct survey *survey, const struct counter *counter)
{
    const struct log_count *count = &counter->last.count;
    if (count->clock_s.known && (counter->rises || count->left_s.known))
        return by_own_clock(counter);
    const struct counter *inner = inner_of(survey, counter);
    if (!inner || (count->kind != COUNT_PASSES && !count->clock_s.known && !inner->has_restarted))
        return by_timeline(survey, counter, 0);
    const struct log_count *part = &inner->last.count;
    if (counter->rises)
        return by_timeline(survey, counter, part->done / part->total);
    struct estimate pass =
        part->clock_s.known ? by_own_clock(inner) : by_timeline(survey, inner, 0);
    pass.left_s += pass.whole_s * (count->total - count->done);
    pass.is_rough = true;
    return pass;
}

/* Others like it came before, so others may follow. */
static bool is_one_of_several(const struct survey *survey, const struct counter *counter)
{
    for (const struct counter *other = survey->counters; other < survey->counters + survey->count;
         other++) {
        const struct log_count *count = &other->last.count;
        if (other->last.offset < counter->first.offset &&
            (10 * count->clock_s.value > survey->now_s ||
             (count->kind == COUNT_PASSES && count->done < count->total)))
            return true;
    }
    return counter->has_restarted || counter->last.count.is_of_part;
}

static struct log_progress progress_of(const struct survey *survey, const struct counter *counter,
                                       struct estimate estimate)
{
    const struct log_count *count = &counter->last.count;
    struct log_progress progress = {PROGRESS_STOPPED,
                                    known_int((int64_t)count->done),
                                    {(int64_t)count->total, !count->is_percent},
                                    UNKNOWN_INT};
    int64_t silent_s = survey->now_s - survey->written_s;
    if ((double)(silent_s - max(LATE_MIN_S, survey->now_s / 10)) > LATE_GAPS * estimate.gap_s)
        return progress;
    /* A count that covers little of the job's time is no measure of it. */
    bool is_part =
        is_one_of_several(survey, counter) || 4 * estimate.whole_s < (double)survey->now_s;
    progress.kind = estimate.is_rough ? PROGRESS_ROUGH : PROGRESS_WHOLE;
    if (is_part)
        progress.kind = PROGRESS_PART;
    progress.needed_s = known_int(max(survey->now_s, survey->written_s + (int64_t)estimate.left_s));
    return progress;
}

/* The work lasts at least as long as each of its counters, and an outer one outlasts the others. */
static struct log_progress longest_of(const struct survey *survey)
{
    struct log_progress progress = {0};
    double longest_s = 0;
    for (const struct counter *counter = survey->counters;
         counter < survey->counters + survey->count; counter++) {
        if (!is_credible(counter) || is_over(survey, counter))
            continue;
        struct estimate estimate = estimate_of(survey, counter);
        if (estimate.left_s > longest_s && estimate.left_s < survey->most_s) {
            longest_s = estimate.left_s;
            progress = progress_of(survey, counter, estimate);
        }
    }
    return progress;
}

/* Slurm's last words hide this from the file's own time. A count is no part of a job's dying. */
static int64_t last_written_s(const struct survey *survey)
{
    int64_t written_s = int_or(survey->growth.ended_s, survey->now_s);
    for (size_t i = 0; i < survey->count; i++) {
        struct period when = log_growth_reached(&survey->growth, survey->counters[i].last.offset);
        written_s = max(written_s, when.from_s + when.length_s);
    }
    return min(written_s, survey->now_s);
}

static struct log_progress progress_in(int fd, int64_t start, const struct run *run, time_t now)
{
    struct stat status;
    if (!run->elapsed_s.known || fstat(fd, &status) < 0)
        return (struct log_progress){0};
    struct survey survey = {.growth = trait_log_growth(run),
                            .end = status.st_size - start,
                            .now_s = run->elapsed_s.value};
    double far_s = MAX_LIMITS_NEEDED * (double)int_or(run->time_limit_s, UNITS_MAX);
    survey.most_s = far_s < MAX_NEEDED_S ? far_s : MAX_NEEDED_S;
    if (run->phase == PHASE_RUNNING) {
        survey.now_s += max(0, now - int_or(run->measured_at, now));
        survey.written_s = max(0, survey.now_s - max(0, now - status.st_mtime));
    }
    bool is_long = survey.end > HEAD_BYTES + END_BYTES;
    read_part(&survey, fd, start, 0, is_long ? HEAD_BYTES : survey.end);
    if (is_long) {
        survey.skipped_to = survey.end - END_BYTES;
        read_part(&survey, fd, start, survey.skipped_to, survey.end);
    }
    if (run->phase != PHASE_RUNNING)
        survey.written_s = last_written_s(&survey);
    return longest_of(&survey);
}

struct inquiry {
    const struct run *run;
    time_t now;
    struct log_progress found;
};

/* Epochs are often printed to standard output, and the bars inside them to standard error. */
static bool read_output(const struct other_log *log, void *data)
{
    struct inquiry *inquiry = data;
    struct log_progress other = progress_in(log->fd, 0, inquiry->run, inquiry->now);
    if (inquiry->found.kind == PROGRESS_NONE ||
        other.needed_s.value > inquiry->found.needed_s.value)
        inquiry->found = other;
    return false;
}

struct log_progress log_find_progress(int fd, int64_t start, const struct run *run, time_t now)
{
    struct inquiry inquiry = {run, now, progress_in(fd, start, run, now)};
    log_visit_others(run, false, read_output, &inquiry);
    return inquiry.found;
}
