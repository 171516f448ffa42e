/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/log_quote.h"

#include <errno.h>
#include <unistd.h>

#include "shared/user/diagnose/log_others.h"
#include "shared/user/diagnose/log_progress.h"
#include "shared/user/diagnose/log_scan.h"
#include "shared/user/diagnose/log_shapes.h"
#include "shared/user/diagnose/log_tail.h"
#include "shared/user/run/work.h"
#include "shared/user/text/human.h"

/* The receipt is appended a moment after the end, and a file server's clock may be off. */
#define LAST_WRITE_SLACK_S 300
/* Two lines of a receipt. */
#define QUOTE_COLUMNS 140
#define QUOTE_WORD_COLUMNS 60
#define MESSAGE_MAX_LINES 3

static bool ends_a_line(int fd, int64_t offset)
{
    char rest[LOG_LINE_MAX_BYTES] = "\n";
    ssize_t length = offset < 0 ? 0 : pread(fd, rest, sizeof rest, offset);
    return length >= 0 &&
           (*rest == '\n' || *rest == '\r' || !log_find_notice(rest, (size_t)length));
}

static bool holds_whole_lines(int fd, const struct stat *status, maybe_int offset, maybe_int bytes)
{
    return offset.known && int_or(bytes, 0) > 0 && bytes.value <= LOG_TAIL_BYTES &&
           offset.value <= status->st_size - bytes.value && ends_a_line(fd, offset.value - 1) &&
           ends_a_line(fd, offset.value + bytes.value);
}

static const char *trimmed(struct log_line *line)
{
    for (size_t end = strlen(line->buffer); end && strchr(" \t", line->buffer[end - 1]);)
        line->buffer[--end] = '\0';
    return line->text + strspn(line->text, " \t");
}

/* The paragraph that follows a heading such as "Fatal error:", as one line. */
static struct prose message_after(int fd, int64_t heading_end)
{
    struct prose message = {""};
    struct log_tail rest = log_tail_read(fd, heading_end, heading_end + LOG_LINE_MAX_BYTES);
    struct log_span span;
    size_t start = 0;
    for (int taken = 0;
         taken < MESSAGE_MAX_LINES && log_next_line(rest.text, rest.length, &start, &span);) {
        struct log_line line;
        log_line_read(&line, rest.text + span.offset, span.length);
        const char *text = trimmed(&line);
        bool is_empty = words_are_none(&line.words);
        if (log_line_opens_receipt(&line) || log_line_is_slurms(&line) ||
            (taken && (is_empty || log_line_match(&line).rank == RANK_ECHO)))
            break;
        if (is_empty)
            continue;
        prose_add(&message, "%s%s", taken++ ? " " : "", text);
        if (strlen(text) < QUOTE_WORD_COLUMNS || text[strlen(text) - 1] == '.')
            break;
    }
    return message;
}

static void quote_cause(struct run *run, struct arena *arena, int fd)
{
    int64_t offset = run->logged_cause.line_offset.value;
    int64_t end = offset + run->logged_cause.line_bytes.value;
    struct log_tail tail = log_tail_read(fd, offset, end);
    struct log_line line;
    log_line_read(&line, tail.text, tail.length);
    enum rank rank = log_line_match(&line).rank;
    bool tells_nothing = rank == RANK_ECHO && after_prefix(line.text, "srun: ");
    if (memchr(tail.text, '\n', tail.length) || tells_nothing ||
        (rank == RANK_NONE && !python_is_exception(line.text)))
        return;
    struct prose message = {""};
    if (shape_is_heading(line.text))
        message = message_after(fd, end);
    run->cause_line =
        arena_printf(arena, "%s%s%s", trimmed(&line), *message.text ? "\n" : "", message.text);
    run->cause_line_is_echo = rank == RANK_ECHO;
}

static void quote_last_lines(struct run *run, struct arena *arena, struct log_tail tail)
{
    struct log_span spans[LOG_LAST_LINES];
    size_t count = log_tail_last_lines(&tail, spans);
    for (size_t i = 0; i < count; i++) {
        struct log_line line;
        log_line_read(&line, tail.text + spans[i].offset, spans[i].length);
        const char *text = trimmed(&line), *before = i ? run->last_lines : NULL;
        run->last_line = arena_printf(arena, "%s", text);
        run->last_lines = before ? arena_printf(arena, "%s\n%s", before, text) : run->last_line;
    }
}

void log_quote_from(struct run *run, struct arena *arena, int fd)
{
    const struct logged_cause *logged = &run->logged_cause;
    struct stat status;
    if (fstat(fd, &status) < 0)
        return;
    if (run->phase == PHASE_RUNNING)
        quote_last_lines(run, arena, log_tail_read(fd, 0, status.st_size));
    if (!run->end_at.known || status.st_mtime > run->end_at.value + LAST_WRITE_SLACK_S)
        return;
    if (holds_whole_lines(fd, &status, logged->line_offset, logged->line_bytes))
        quote_cause(run, arena, fd);
    int64_t from = logged->last_offset.value;
    if (!run_succeeded(run) &&
        holds_whole_lines(fd, &status, logged->last_offset, logged->last_bytes))
        quote_last_lines(run, arena, log_tail_read(fd, from, from + logged->last_bytes.value));
}

struct quoting {
    struct run *run;
    struct arena *arena;
};

static bool quote_other(const struct other_log *log, void *data)
{
    const struct quoting *quoting = data;
    maybe_int wanted = quoting->run->logged_cause.file_inode;
    if (wanted.known && wanted.value != log_inode(&log->status))
        return true;
    log_quote_from(quoting->run, quoting->arena, log->fd);
    quoting->run->quoted_path = arena_printf(quoting->arena, "%s", log->path);
    return false;
}

/* Of a success there is nothing to quote, but a workflow engine may have removed its log. */
static bool log_has_news(const struct run *run)
{
    struct work work;
    work_of_run(&work, run);
    return !run_succeeded(run) || work_is_of_an_engine(&work);
}

bool log_may_be_quoted(const struct run *run)
{
    return run->log_path && *run->log_path == '/' && run->batch && !run_never_started(run) &&
           run->phase != PHASE_PENDING && geteuid() != 0 && geteuid() == int_or(run->uid, -1) &&
           log_has_news(run);
}

void log_quote(struct run *run, struct arena *arena)
{
    if (!log_may_be_quoted(run))
        return;
    struct stat status;
    errno = 0;
    int fd = log_open_plain(run->log_path, &status);
    run->log_is_gone =
        fd < 0 && errno == ENOENT && run->source == FROM_CAPTURE && run->cause != CAUSE_NOT_STARTED;
    bool is_elsewhere = run->logged_cause.file_inode.known;
    if (fd >= 0 && !is_elsewhere && status.st_uid == int_or(run->uid, -1))
        log_quote_from(run, arena, fd);
    if (fd >= 0 && run->phase == PHASE_RUNNING && status.st_uid == int_or(run->uid, -1))
        run->logged_cause.progress = log_find_progress(fd, 0, run, time(NULL));
    if (fd >= 0)
        close(fd);
    if (is_elsewhere || (run->phase == PHASE_RUNNING && !run->last_line))
        log_visit_others(run, is_elsewhere, quote_other, &(struct quoting){run, arena});
}

/* The shell begins its messages with the path of slurmd's copy of the script, which is no help. */
static const char *without_script_folder(const char *line)
{
    const char *found = strstr(line, "/slurm_script: ");
    return found ? found + 1 : line;
}

/* Box drawing and blocks, U+2500 to U+25BF, of which progress bars are made. */
static bool is_drawing(const char *text)
{
    return *text == '\xe2' && text[1] && strchr("\x94\x95\x96", text[1]) && text[2];
}

/* A receipt in ASCII could only escape those, and the quotes of GNU tools in a UTF-8 locale. */
static struct prose with_plain_signs(const char *line)
{
    struct prose plain = {""};
    for (size_t i = 0; *line && i + 1 < sizeof plain.text; i++) {
        const char *after = after_prefix(line, "\u2018");
        after = after ? after : after_prefix(line, "\u2019");
        plain.text[i] = (char)(after ? '\'' : *line);
        if (is_drawing(line)) {
            plain.text[i] = '#';
            after = line + strlen("\u2588");
        }
        line = after ? after : line + 1;
    }
    return plain;
}

/* A long word is usually a path, of which the end tells most. */
static void quote_line(struct prose *prose, const char *line, int columns)
{
    struct inert_text whole =
        human_text(with_plain_signs(without_script_folder(line)).text, CHARSET_ASCII, 500);
    struct prose shortened = {""};
    char *rest = NULL;
    for (char *word = strtok_r(whole.text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        size_t length = strlen(word);
        prose_add(&shortened, "%s", *shortened.text ? " " : "");
        if (length > QUOTE_WORD_COLUMNS)
            prose_add(&shortened, "...%s", word + length - (QUOTE_WORD_COLUMNS - 3));
        else
            prose_add(&shortened, "%s", word);
    }
    if (strlen(shortened.text) > (size_t)columns)
        prose_add(prose, "%.*s...", columns - 3, shortened.text);
    else
        prose_add(prose, "%s", shortened.text);
}

static struct prose first_line_of(const char *lines)
{
    struct prose line = {""};
    prose_add(&line, "%.*s", (int)strcspn(lines, "\n"), lines);
    return line;
}

/* Of two lines, the second has the message, and so gets more of the room. */
static void quote_error(struct prose *quote, const char *lines)
{
    const char *second = strchr(lines, '\n');
    if (second) {
        quote_line(quote, first_line_of(lines).text, QUOTE_COLUMNS / 2);
        prose_add(quote, " ");
    }
    quote_line(quote, second ? second + 1 : lines, QUOTE_COLUMNS - (int)strlen(quote->text));
}

struct prose log_quote_for_receipt(const struct run *run)
{
    struct prose quote = {""};
    const char *lines = run->last_lines;
    if (run->cause_line && !(run->cause_line_is_echo && lines)) {
        quote_error(&quote, run->cause_line);
        return quote;
    }
    bool is_explained = run->cause == CAUSE_OUT_OF_MEMORY || run->cause == CAUSE_CUT_OFF;
    /* The lines before a count are mostly earlier counts. */
    if (run->logged_cause.progress.kind != PROGRESS_NONE)
        lines = run->last_line;
    for (; lines && run_went_wrong(run) && !is_explained; lines = strchr(lines, '\n')) {
        lines += *lines == '\n';
        prose_add(&quote, "%s", *quote.text ? "\n" : "");
        quote_line(&quote, first_line_of(lines).text, QUOTE_COLUMNS);
    }
    return quote;
}
