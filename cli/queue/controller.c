/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/queue/controller.h"

#include "cli/env/message.h"
#include "cli/sacct/rows.h"

#define DEADLINE_S 5
#define MAX_WORDS 8

/* Each field's suffix is the next one's key. */
#define JOB_FORMAT                                                                         \
    "--Format=JobID:0 Label=,JobArrayID:0 State=,State:0 Partition=,Partition:0 Account=," \
    "Account:0 QOS=,QOS:0 Priority=,PriorityLong:0 End=,EndTime:0 Tres=,tres-alloc:0 "     \
    "Reservation=,Reservation:0 Licenses=,Licenses:0 ReqNodes=,ReqNodes:0"

struct listener {
    struct arena *arena;
    const char *prefix;
    struct lines lines;
};

static bool keep_lines(void *context, char *const fields[])
{
    struct listener *listener = context;
    struct lines *lines = &listener->lines;
    for (char *rest = fields[0], *line; (line = strsep(&rest, "\n"));) {
        lines->items = must(arena_grow(listener->arena, lines->items, lines->count,
                                       &lines->capacity, sizeof *lines->items));
        if (*line)
            lines->items[lines->count++] =
                must(arena_printf(listener->arena, "%s%s", listener->prefix, line));
    }
    return true;
}

static struct lines ask(struct controller *controller, const char *question,
                        const char *const arguments[], const char *prefix)
{
    for (size_t i = 0; i < controller->answer_count; i++)
        if (text_is(controller->answers[i].question, question))
            return controller->answers[i].lines;
    struct listener listener = {&controller->arena, prefix, {0}};
    if (controller->is_closed || controller->answer_count == CONTROLLER_MAX_QUESTIONS)
        return listener.lines;
    struct row_query query = {arguments, .deadline_s = rows_deadline_or(DEADLINE_S),
                              .visit = keep_lines, .context = &listener};
    struct error error;
    controller->is_closed = rows_read(&query, &error) == ANSWER_BROKEN;
    if (controller->is_closed)
        print_error("%s", error.text);
    controller->answers[controller->answer_count].question =
        must(arena_printf(&controller->arena, "%s", question));
    return controller->answers[controller->answer_count++].lines = listener.lines;
}

struct lines controller_show(struct controller *controller, const char *what)
{
    const char *arguments[MAX_WORDS + 1] = {"scontrol", "--oneliner", "--all", "show"};
    char *rest = must(arena_printf(&controller->arena, "%s", what));
    for (size_t i = 4; rest && i < MAX_WORDS; i++)
        arguments[i] = strsep(&rest, " ");
    return ask(controller, what, arguments, "");
}

struct lines controller_jobs(struct controller *controller, const char *option)
{
    static const char format[] = JOB_FORMAT;
    const char *const arguments[] = {"squeue", "--noheader", "--all", "--noconvert",
                                     format,   option,       NULL};
    return ask(controller, option, arguments, "Id=");
}

/* NULL if the line lacks the key. */
static const char *after_key(const char *line, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = line; at && (at = strstr(at, key)); at++)
        if (at[length] == '=' && (at == line || at[-1] == ' ' || at[-1] == '{'))
            return at + length + 1;
    return NULL;
}

const char *controller_value(struct controller *controller, const char *line, const char *key)
{
    const char *value = after_key(line, key);
    if (!value || after_prefix(value, "(null)"))
        return "";
    return must(arena_copy(&controller->arena, value, strcspn(value, " }")));
}

const char *controller_find(struct controller *controller, struct lines lines, const char *key,
                            const char *value)
{
    for (size_t i = 0; i < lines.count; i++)
        if (text_is(controller_value(controller, lines.items[i], key), value))
            return lines.items[i];
    return NULL;
}
