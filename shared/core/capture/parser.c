/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/parser.h"

#include <inttypes.h>

#include "shared/core/capture/escape.h"
#include "shared/core/capture/keys.h"
#include "shared/core/util/units.h"

/* Four for each node of the largest job, and the rest. */
#define MAX_FIELDS ((size_t)1 << 18)

bool parser_open(struct parser *parser, const char *text, size_t length)
{
    const char *name = parser->name;
    if (length > CAPTURE_MAX_BYTES) {
        warning_add(parser->warnings, "%s: larger than the limit of %d MiB", name,
                    (int)(CAPTURE_MAX_BYTES / MIB));
        return false;
    }
    parser->name = arena_copy(parser->arena, name, strlen(name));
    if (!parser->name || !lines_open(&parser->lines, parser->arena, text, strnlen(text, length))) {
        warning_add(parser->warnings, "%s: out of memory", name);
        return false;
    }
    lines_skip_blank(&parser->lines);
    return true;
}

void parser_report(struct parser *parser, size_t line, const char *cause)
{
    parser->error_count++;
    if (parser->error_count <= PARSER_MAX_ERRORS)
        warning_add(parser->warnings, "%s:%zu: %s%s", parser->name, line, cause,
                    parser->error_count == PARSER_MAX_ERRORS ? "; giving up on this file" : "");
}

void parser_read_heading(struct parser *parser, struct snapshot *snapshot, char *heading)
{
    struct lines *lines = &parser->lines;
    const char *digits = heading + sizeof HEADING;
    snapshot->job_id = units_take_count(&digits);
    *heading = '\0';
    snapshot->banner = heading > lines->text ? lines->text : parser->banner;
    lines_next(lines);
    lines_skip_blank(lines);
    if (lines->text && after_prefix(lines->text, "captured"))
        lines_next(lines);
    lines_skip_blank(lines);
}

bool parser_in_usage_block(const struct lines *lines)
{
    return lines->text && key_length(lines->text) && !after_prefix(lines->text, "JobId=") &&
           !after_prefix(lines->text, "UserId=");
}

/* The keys before the format's version are for the site's scripts, and are skipped. */
static bool read_usage_block(struct parser *parser, struct snapshot *snapshot,
                             maybe_int *record_lines, struct error *error)
{
    struct lines *lines = &parser->lines;
    struct key_reader reader = {.snapshot = snapshot, .arena = parser->arena};
    bool versioned = false;
    for (; parser_in_usage_block(lines); lines_next(lines), lines_skip_blank(lines)) {
        if (lines->unended)
            return error_set(error, "cut short in the usage block");
        const char *key = lines->text, *wrong = NULL;
        char *value = field_end_key(lines->text);
        if (text_is(key, KEY_FORMAT) && int_or(units_parse_count(value), 0) != CAPTURE_FORMAT)
            return error_set(error,
                             "this is capture format %s, and this sreceipt reads %d; "
                             "a later release may read it",
                             value, CAPTURE_FORMAT);
        if (text_is(key, KEY_FORMAT))
            versioned = true;
        else if (text_is(key, KEY_RECORD_LINES))
            *record_lines = units_parse_count(value);
        else if (versioned)
            wrong = keys_read(&reader, key, value);
        if (wrong)
            return error_set(error, "%s %s", key, wrong);
    }
    return true;
}

bool field_append(struct record *record, struct arena *arena, struct field field,
                  struct error *error)
{
    if (record->count == MAX_FIELDS)
        return error_set(error, "the record has more than %zu keys", MAX_FIELDS);
    if (!record_append(record, arena, field))
        return error_set(error, "out of memory");
    return true;
}

char *field_end_key(char *key)
{
    char *equals = strchr(key, '=');
    *equals = '\0';
    return equals + 1;
}

char *field_end_value(char *value, bool (*is_next_key)(const char *text))
{
    for (char *space = strchr(value, ' '); space; space = strchr(space + 1, ' ')) {
        char *key = space + 1;
        if (is_next_key ? is_next_key(key) : key_length(key) > 0) {
            while (space > value && space[-1] == ' ')
                space--;
            *space = '\0';
            return key;
        }
    }
    return NULL;
}

/* Leaves `lines` after the record, or on the line in error. */
static bool record_parse_escaped(struct record *record, struct arena *arena, struct lines *lines,
                                 size_t line_count, struct error *error)
{
    for (size_t done = 0; done < line_count; done++, lines_next(lines)) {
        lines_skip_blank(lines);
        if (!lines->text || !key_length(lines->text) || heading_start(lines->text))
            return error_set(error, "cut short: the record has %zu of its %zu lines", done,
                             line_count);
        bool escaped = memchr(lines->text, '\\', lines->length);
        for (char *key = lines->text, *next = NULL; key; key = next) {
            char *value = field_end_key(key);
            next = field_end_value(value, NULL);
            if (escaped)
                escape_undo(value);
            if (!field_append(record, arena, (struct field){key, value, key == lines->text}, error))
                return false;
        }
    }
    return true;
}

bool parser_read_versioned(struct parser *parser, struct snapshot *snapshot, struct error *error)
{
    struct lines *lines = &parser->lines;
    struct record *record = &snapshot->record;
    maybe_int record_lines = UNKNOWN_INT;
    if (!read_usage_block(parser, snapshot, &record_lines, error))
        return false;
    if (!lines->text || heading_start(lines->text))
        return error_set(error, "cut short: the snapshot on line %zu has no record",
                         snapshot->line);
    if (snapshot->kind == SNAPSHOT_FOREIGN || int_or(record_lines, 0) == 0)
        return error_set(error, "the usage block lacks Snapshot or " KEY_RECORD_LINES);
    if (!after_prefix(lines->text, "JobId="))
        return error_set(error, "the job's record should start here; is the file cut short, "
                                "or were its lines wrapped?");
    if (!record_parse_escaped(record, parser->arena, lines, (size_t)record_lines.value, error))
        return false;
    /* Our writer ends every line, so a last one with no newline may have lost the end of a value.
     * Of the keys that can stand last, only the lists of resources hold figures. */
    const char *last_key = record->fields[record->count - 1].key;
    if (!lines->text && lines->unended && strstr(last_key, "Tres"))
        return error_set(error, "may be cut short: the last line has no newline");
    return true;
}

/* An array's task may stand under the heading of its array. */
static bool fits_heading(const struct snapshot *snapshot, int64_t own_id)
{
    if (!snapshot->job_id.known || snapshot->job_id.value == own_id)
        return true;
    maybe_int array_id = units_parse_count(record_get(&snapshot->record, "ArrayJobId"));
    return int_or(array_id, -1) == snapshot->job_id.value;
}

bool parser_keep(struct parser *parser, struct snapshot *snapshot, struct error *error)
{
    maybe_int own_id = units_parse_count(record_get(&snapshot->record, "JobId"));
    if (own_id.known && !fits_heading(snapshot, own_id.value))
        return error_set(
            error, "ambiguous: the heading is of job %" PRId64 ", and the record of job %" PRId64,
            snapshot->job_id.value, own_id.value);
    if (own_id.known)
        snapshot->job_id = own_id;

    struct capture *capture = parser->capture;
    struct snapshot *snapshots = arena_grow(parser->arena, capture->snapshots, capture->count,
                                            &capture->capacity, sizeof *snapshot);
    if (!snapshots)
        return error_set(error, "out of memory");
    capture->snapshots = snapshots;
    snapshots[capture->count++] = *snapshot;
    return true;
}

static bool read_snapshot(struct parser *parser, char *heading, struct error *error)
{
    struct snapshot snapshot = {.file = parser->name, .line = parser->lines.number};
    parser_read_heading(parser, &snapshot, heading);
    parser->banner = NULL;
    return parser_read_versioned(parser, &snapshot, error) && parser_keep(parser, &snapshot, error);
}

bool capture_parse(struct capture *capture, struct arena *arena, const char *text, size_t length,
                   const char *name, const struct warnings *warnings)
{
    struct parser parser = {.capture = capture, .arena = arena, .warnings = warnings, .name = name};
    struct lines *lines = &parser.lines;
    size_t count_before = capture->count;
    if (!parser_open(&parser, text, length))
        return false;
    for (; lines->text && parser.error_count < PARSER_MAX_ERRORS; lines_skip_blank(lines)) {
        char *heading = heading_start(lines->text);
        struct error error;
        if (!heading) {
            parser.banner = lines->text;
            lines_next(lines);
        } else if (!read_snapshot(&parser, heading, &error)) {
            parser_report(&parser, lines->number, error.text);
        }
    }
    bool text_is_left = parser.banner || memchr(text, '\0', length);
    if (!parser.error_count && (text_is_left || parser.capture->count == count_before))
        parser_report(&parser, lines->number, "cut short at the start of a snapshot");
    return parser.error_count == 0;
}
