/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/sacct/rows.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/rights.h"
#include "shared/core/util/child.h"
#include "shared/core/util/units.h"

struct command {
    const struct row_query *query;
    const char *name;
    struct child child;
    size_t rows;
};

/* The first byte occurs only there, so no ending of a field can shift where the delimiter is found.
 * It is no digit, which squeue would take for a width. */
struct delimiter delimiter_new(void)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz012345";
    struct delimiter delimiter = {"\x1f"};
    unsigned char random[sizeof delimiter.text - 2];
    if (getentropy(random, sizeof random) < 0)
        abort();
    for (size_t i = 0; i < sizeof random; i++)
        delimiter.text[i + 1] = letters[random[i] % (sizeof letters - 1)];
    return delimiter;
}

/* The user's own defaults for these commands would change or hide rows. */
static const char **environment_new(void)
{
    static const char *const own[] = {"SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0", "TZ=UTC"};
    static const char *const dropped[] = {
        "SLURM_TIME_FORMAT=", "SLURM_BITSTR_LEN=", "TZ=", "SQUEUE_", "SACCT_", "SCONTROL_"};
    size_t count = 0;
    while (environ[count])
        count++;
    const char **environment = must(calloc(count + COUNT_OF(own) + 1, sizeof *environment));
    const char **next = mempcpy(environment, own, sizeof own);
    for (size_t i = 0; i < count; i++) {
        bool is_dropped = false;
        for (size_t j = 0; j < COUNT_OF(dropped); j++)
            is_dropped |= after_prefix(environ[i], dropped[j]) != NULL;
        if (!is_dropped)
            *next++ = environ[i];
    }
    return environment;
}

/* scontrol can do anything, so all that comes before the filters of assoc_mgr is fixed. */
static bool is_plain_show(char *const words[])
{
    static const char *const first[] = {"scontrol", "--oneliner", "--all", "show"};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        if (!text_is(*words++, first[i]))
            return false;
    bool is_plain = text_is(*words, "partition") || text_is(*words, "reservation") ||
                    text_is(*words, "licenses") || text_is(*words, "assoc_mgr");
    while (is_plain && *++words)
        is_plain = after_prefix(*words, "flags=") || after_prefix(*words, "users=") ||
                   after_prefix(*words, "qos=");
    return is_plain;
}

/* These only choose jobs and fields. Others would have root read any file. */
static bool is_plain_query(char *const words[])
{
    static const char *const options[] = {
        "--noheader", "--parsable",  "--noconvert",  "--duplicates", "--delimiter=",
        "--format=",  "--Format=",   "--all",        "--states=",    "--jobs=",
        "--user=",    "--clusters=", "--starttime=", "--endtime=",   "--partition="};
    bool is_plain = text_is(*words, "sacct") || text_is(*words, "squeue");
    while (is_plain && *++words) {
        is_plain = false;
        for (size_t i = 0; i < COUNT_OF(options); i++)
            is_plain |= after_prefix(*words, options[i]) != NULL;
    }
    return is_plain;
}

void rows_become_command(char *const words[])
{
    if (!is_plain_query(words) && !is_plain_show(words))
        return;
    const char **environment = environment_new();
    execvpe(*words, words, (char **)environment);
    fputs(strerror(errno), stderr);
    free(environment);
}

static bool run_command(const void *arguments)
{
    caller_exec(rows_become_command, arguments);
}

/* Returns the row's length without its newline, or 0 if the row is not all there yet. */
static size_t split(const struct row_query *query, char *row, size_t length, char *fields[])
{
    size_t delimiter_length = strlen(query->delimiter), at = 0;
    char *stops[ROW_MAX_FIELDS];
    for (size_t i = 0; i < query->field_count; i++) {
        fields[i] = row + at;
        stops[i] = memmem(row + at, length - at, query->delimiter, delimiter_length);
        if (!stops[i])
            return 0;
        at = (size_t)(stops[i] - row) + delimiter_length;
    }
    if (at == length)
        return 0;
    for (size_t i = 0; i < query->field_count; i++)
        *stops[i] = '\0';
    return at;
}

/* Visits the whole rows, and leaves the start of the next one in the output. */
static bool take_rows(struct command *command, struct error *error)
{
    struct buffer *output = &command->child.output;
    const struct row_query *query = command->query;
    char *row = output->bytes, *fields[ROW_MAX_FIELDS];
    for (size_t size; (size = split(query, row, output->length, fields));) {
        command->rows++;
        if (row[size] != '\n' || !query->visit(query->context, fields))
            return error_set(error, "row %zu from %s is not what was asked for", command->rows,
                             command->name);
        row += size + 1;
        output->length -= size + 1;
    }
    memmove(output->bytes, row, output->length);
    return output->length < ROW_MAX_BYTES ||
           error_set(error, "a row from %s is over the limit of %zu MiB", command->name,
                     ROW_MAX_BYTES / MIB);
}

/* Only waiting counts against the deadline, and not what the rows' reader does meanwhile. */
static bool read_rows(struct command *command, struct error *error)
{
    struct child *child = &command->child;
    for (int64_t left_ms = min(command->query->deadline_s, SEC_PER_DAY) * 1000; child->pid;) {
        int64_t deadline = now_ms() + left_ms;
        if (left_ms <= 0 || !child_listen(child, deadline))
            return error_set(
                error, "%s did not finish within %" PRId64 " s; SRECEIPT_TIMEOUT=10m waits longer",
                command->name, command->query->deadline_s);
        left_ms = deadline - now_ms();
        if (command->query->delimiter && child->output.length && !take_rows(command, error))
            return false;
    }
    return true;
}

/* Slurm's commands give the cause last. */
static void explain_failure(const struct command *command, struct error *error)
{
    char text[400];
    int errors = command->child.errors_fd;
    off_t size = lseek(errors, 0, SEEK_END);
    ssize_t length = pread(errors, text, sizeof text - 1, max(0, size - (off_t)(sizeof text - 1)));
    while (length > 0 && text[length - 1] == '\n')
        length--;
    text[max(0, length)] = '\0';
    const char *newline = strrchr(text, '\n');
    if (command->child.exit_status == CHILD_NOT_RUN)
        error_set(error, "cannot run %s: %s", command->name, text);
    else
        error_set(error, "%s failed%s%s", command->name, *text ? ": " : "",
                  newline ? newline + 1 : text);
}

static enum answer listen_to(struct command *command, struct error *error)
{
    if (!read_rows(command, error))
        return ANSWER_BROKEN;
    if (!command->child.succeeded) {
        explain_failure(command, error);
        return command->rows ? ANSWER_BROKEN : ANSWER_REFUSED;
    }
    const struct row_query *query = command->query;
    if (!command->child.output.length ||
        (!query->delimiter && query->visit(query->context, &command->child.output.bytes)))
        return ANSWER_WHOLE;
    error_set(error, "what %s printed ends in the middle of a row", command->name);
    return ANSWER_BROKEN;
}

int64_t rows_deadline_or(int64_t usual_s)
{
    int64_t chosen_s = int_or(units_parse_span(getenv("SRECEIPT_TIMEOUT")), 0);
    return chosen_s > 0 ? chosen_s : usual_s;
}

enum answer rows_read(const struct row_query *query, struct error *error)
{
    struct command command = {.query = query, .name = query->arguments[0]};
    struct child_work work = {run_command, query->arguments, .input = "",
                              .errors = CHILD_ERRORS_PASSED_ON, .keeps_descriptors = true};
    enum answer answer = ANSWER_REFUSED;
    root_give_up();
    if (child_start(&command.child, &work))
        answer = listen_to(&command, error);
    else
        error_set(error, "cannot run %s: %s", command.name, strerror(errno));
    /* Only the last line of its errors is shown, and only on a failure. */
    if (command.child.errors_fd)
        close(command.child.errors_fd);
    command.child.errors_fd = 0;
    child_discard(&command.child);
    return answer;
}
