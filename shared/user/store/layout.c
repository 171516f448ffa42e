/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/store/layout.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

struct store_path store_path_of(const char *format, ...)
{
    struct store_path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

struct store_path store_bucket_path(int64_t bucket)
{
    return store_path_of(STORE_JOBS "/%" PRId64 "/%" PRId64, bucket / STORE_BUCKETS_PER_SHELF,
                         bucket);
}

static struct store_path job_path(int64_t job_id, const char *suffix)
{
    return store_path_of("%s/%" PRId64 "%s", store_bucket_path(job_id / STORE_BUCKET_SIZE).text,
                         job_id, suffix);
}

struct store_path store_parts_path(int64_t job_id)
{
    return job_path(job_id, STORE_PARTS_SUFFIX);
}

struct store_path store_members_path(int64_t group_id)
{
    return job_path(group_id, STORE_MEMBERS_SUFFIX);
}

struct store_path store_day_path(time_t when)
{
    struct store_path path = {""};
    struct tm fields;
    if (gmtime_r(&when, &fields))
        strftime(path.text, sizeof path.text, STORE_DAYS "/%Y/%m%d", &fields);
    return path;
}

struct store_path store_file_path(const struct store_name *name)
{
    struct store_path path = job_path(name->job_id, name->node ? STORE_PARTS_SUFFIX "/" : "");
    char *end = path.text + strlen(path.text);
    for (const char *at = name->node; at && *at && at < name->node + 128; at++)
        *end++ = (char)(*at == '/' || (*at == '.' && at == name->node) ? '_' : *at);
    *end = '\0';
    if (!name->node && name->member_mark)
        path = store_path_of("%s.%" PRId64 "%c%" PRId64, path.text, name->group_id,
                             name->member_mark, name->member);
    if (!name->end.known)
        return store_path_of("%s.%" PRId64 "-.txt", path.text, name->start);
    return store_path_of("%s.%" PRId64 "-%" PRId64 ".txt", path.text, name->start, name->end.value);
}

/* Returns the dot before the span, or NULL. */
static const char *read_span(struct store_name *name, const char *text)
{
    const char *suffix = strrchr(text, '.');
    const char *dot = text_is(suffix, ".txt") ? memrchr(text, '.', (size_t)(suffix - text)) : NULL;
    if (!dot)
        return NULL;
    const char *at = dot + 1;
    maybe_int start = units_take_count(&at);
    if (!start.known || *at++ != '-')
        return NULL;
    name->start = start.value;
    name->end = units_take_count(&at);
    return at == suffix ? dot : NULL;
}

bool store_span_parse(struct store_name *name, const char *text)
{
    return read_span(name, text) != NULL;
}

bool store_name_parse(struct store_name *name, const char *text)
{
    *name = (struct store_name){0};
    const char *span = read_span(name, text);
    maybe_int job_id = units_take_count(&text);
    if (!span || !job_id.known || *text != '.')
        return false;
    name->job_id = job_id.value;
    if (text == span)
        return true;
    text++;
    maybe_int group_id = units_take_count(&text);
    name->group_id = group_id.value;
    name->member_mark = *text;
    if (!group_id.known || (*text != '_' && *text != '+'))
        return false;
    text++;
    maybe_int member = units_take_count(&text);
    name->member = member.value;
    return member.known && text == span;
}

bool store_path_parse(struct store_name *name, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return false;
    const char *file = slash + 1, *parent = memrchr(path, '/', (size_t)(slash - path));
    const char *after_id = parent ? parent + 1 : "";
    maybe_int job_id = units_take_count(&after_id);
    struct store_path folder;
    if (job_id.known && after_prefix(after_id, STORE_PARTS_SUFFIX "/")) {
        *name = (struct store_name){.job_id = job_id.value, .node = file};
        if (*file == '.' || !store_span_parse(name, file))
            return false;
        folder = store_parts_path(name->job_id);
    } else if (store_name_parse(name, file)) {
        folder = store_bucket_path(name->job_id / STORE_BUCKET_SIZE);
    } else {
        return false;
    }
    return after_prefix(path, folder.text) == slash;
}

struct store_path store_pack_name(const struct pack_span *span, uint64_t unique)
{
    return store_path_of("%" PRId64 "-%" PRId64 ".%" PRId64 "-%" PRId64
                         ".%016" PRIx64 STORE_PACK_SUFFIX,
                         span->first_id, span->last_id, span->start, span->end, unique);
}

bool store_pack_name_parse(struct pack_span *span, const char *text)
{
    int64_t *const numbers[] = {&span->first_id, &span->last_id, &span->start, &span->end};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        maybe_int number = units_take_count(&text);
        if (!number.known || *text++ != (i % 2 ? '.' : '-'))
            return false;
        *numbers[i] = number.value;
    }
    return text_is(strchr(text, '.'), STORE_PACK_SUFFIX);
}

struct store_path store_index_name(const char *pack_name)
{
    return store_path_of("%.*s" STORE_INDEX_SUFFIX,
                         (int)(strlen(pack_name) - strlen(STORE_PACK_SUFFIX)), pack_name);
}
