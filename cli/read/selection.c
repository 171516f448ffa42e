/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/selection.h"

#include <ctype.h>

#include "cli/env/message.h"
#include "shared/core/slurm/ranges.h"
#include "shared/core/slurm/sluid.h"

/* Each file's name is held against the whole list. */
#define MAX_TASK_LIST_BYTES 4096
/* A node's clock may be behind the controller's. */
#define CLOCK_SKEW_S 3600

const struct selection every_run = {0};

bool selection_has_name(const struct selection *selection, const struct store_name *head)
{
    bool in_group = head->member_mark && head->group_id == selection->job_id.value;
    if (selection->member_mark)
        return in_group && head->member_mark == selection->member_mark &&
               ranges_contain(selection->members, head->member);
    if (selection->job_id.known)
        return in_group || head->job_id == selection->job_id.value;
    return head->start <= int_or(selection->until, INT64_MAX) &&
           int_or(head->end, INT64_MAX) >= selection->since.value;
}

bool selection_has_parts(const struct selection *selection, int64_t job_id)
{
    return !selection->member_mark && int_or(selection->job_id, -1) == job_id;
}

bool selection_has_run(const struct selection *selection, const struct run *run)
{
    if (selection->sluid)
        return text_is(run->sluid, selection->sluid);
    struct store_name head = {.job_id = run->job_id.value};
    if (run->array_job_id.known) {
        head.member_mark = '_';
        head.group_id = run->array_job_id.value;
        head.member = run->array_task_id.value;
    } else if (run->het_job_id.known) {
        head.member_mark = '+';
        head.group_id = run->het_job_id.value;
        head.member = run->het_offset.value;
    }
    return !selection->job_id.known || selection_has_name(selection, &head);
}

bool selection_has_members(const struct selection *selection, int64_t first, int64_t last)
{
    if (!selection->member_mark)
        return true;
    struct range range;
    for (const char *at = selection->members; range_take(&range, &at); at += *at == ',')
        if (range.first <= last && range.last >= first)
            return true;
    return false;
}

/* squeue shows an array's limit of running tasks in the brackets too: 14_[1-9%2]. */
static const char *skip_task_list(const char *text)
{
    const char *at = text;
    struct range range;
    do {
        at++;
        if (!range_take(&range, &at))
            return NULL;
    } while (*at == ',');
    if (*at == '%') {
        at++;
        units_take_count(&at);
    }
    return *at == ']' && at - text <= MAX_TASK_LIST_BYTES ? at + 1 : NULL;
}

static const char *take_numbered(struct selection *job, struct arena *arena, const char *text)
{
    job->job_id = units_take_count(&text);
    if (!job->job_id.known)
        return NULL;
    if (*text != '_' && *text != '+')
        return text;
    job->member_mark = *text++;
    const char *end = text;
    if (*text == '[')
        end = skip_task_list(text++);
    else if (!units_take_count(&end).known)
        end = NULL;
    if (end)
        job->members = must(arena_copy(arena, text, (size_t)(end - text)));
    return end;
}

static const char *take_sluid(struct selection *job, struct arena *arena, const char *text)
{
    struct sluid sluid;
    if (!sluid_parse(&sluid, text))
        return NULL;
    job->sluid = must(arena_copy(arena, sluid.text, SLUID_LENGTH));
    job->since = known_int(max(0, sluid.created_at - CLOCK_SKEW_S));
    return text + SLUID_LENGTH;
}

const char *job_id_take(struct job_id *job, struct arena *arena, const char *text)
{
    *job = (struct job_id){0};
    const char *end = isdigit((unsigned char)*text) ? take_numbered(&job->selection, arena, text)
                                                    : take_sluid(&job->selection, arena, text);
    if (end)
        job->label = must(arena_copy(arena, text, (size_t)(end - text)));
    return end;
}

/* A step, as squeue and sacct print it, stands for its job. */
static const char *skip_step(const char *text)
{
    static const char *const names[] = {".batch", ".extern", ".interactive"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (after_prefix(text, names[i]))
            return text + strlen(names[i]);
    const char *number = text + (*text == '.');
    return *text == '.' && units_take_count(&number).known ? number : text;
}

static bool refuse(const char *text, struct error *error)
{
    bool is_attempt = isdigit((unsigned char)text[strspn(text, ",")]) && !strpbrk(text, "./");
    if (is_attempt && strchr(text, '[') && strlen(text) > MAX_TASK_LIST_BYTES)
        return error_set(error, "a list of tasks may have up to %d bytes", MAX_TASK_LIST_BYTES);
    if (is_attempt)
        return error_set(error, "\"%.60s\" is no file or job; write jobs as " JOB_ID_EXAMPLES,
                         text);
    return false;
}

bool job_list_parse(struct job_list *jobs, struct arena *arena, const char *text,
                    struct error *error)
{
    *jobs = (struct job_list){0};
    *error->text = '\0';
    const char *at = text;
    do {
        if (jobs->count == JOB_LIST_MAX_JOBS)
            return error_set(error, "a list may name up to %d jobs", JOB_LIST_MAX_JOBS);
        jobs->items =
            must(arena_grow(arena, jobs->items, jobs->count, &jobs->capacity, sizeof *jobs->items));
        at = job_id_take(&jobs->items[jobs->count++], arena, at);
        at = at ? skip_step(at) : NULL;
        if (!at || (*at && *at != ','))
            return refuse(text, error);
        at += *at == ',';
    } while (*at);
    return true;
}

bool job_id_of_log_name(struct job_id *job, struct arena *arena, const char *path)
{
    const char *id = after_prefix(basename(path), "slurm-");
    const char *rest = id ? job_id_take(job, arena, id) : NULL;
    return text_is(rest, ".out") || text_is(rest, ".err");
}
