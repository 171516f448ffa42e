/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/foreign/foreign.h"

#include "shared/core/capture/escape.h"
#include "shared/core/capture/keys.h"
#include "shared/core/capture/parser.h"
#include "shared/core/util/units.h"
#include "shared/user/foreign/scontrol.h"

static maybe_int *site_figure(struct node_usage *usage, const char *key)
{
    if (text_is(key, "MaxRAM"))
        return &usage->mem_peak_bytes;
    if (text_is(key, "AveDiskRead"))
        return &usage->read_bytes;
    return text_is(key, "AveDiskWrite") ? &usage->write_bytes : NULL;
}

/* The site's files write 0G, or nothing, for memory that was not measured. Returns NULL, or what
 * is wrong with the value. */
static const char *read_site_key(struct node_usage *usage, const char *key, const char *value)
{
    maybe_int *figure = site_figure(usage, key);
    bool is_memory = figure == &usage->mem_peak_bytes;
    if (!figure || !*value || text_is(value, "G"))
        return NULL;
    if (figure->known)
        return "appears twice";
    *figure = units_parse_size(value, 1);
    if (!figure->known)
        return "holds no possible size";
    if (is_memory && figure->value && units_parse_count(value).known)
        return "has no unit";
    if (is_memory && !figure->value)
        *figure = UNKNOWN_INT;
    return NULL;
}

static bool read_site_snapshot(struct parser *parser, struct snapshot *snapshot,
                               struct error *error)
{
    struct lines *lines = &parser->lines;
    struct node_usage *usage = &snapshot->usage;
    for (; parser_in_usage_block(lines); lines_next(lines), lines_skip_blank(lines)) {
        if (lines->unended)
            return error_set(error, "cut short in the usage block");
        const char *value = field_end_key(lines->text);
        const char *wrong = read_site_key(usage, lines->text, value);
        if (wrong)
            return error_set(error, "%s %s", lines->text, wrong);
    }
    if (!lines->text || heading_start(lines->text))
        return error_set(error, "cut short: the snapshot on line %zu has no record",
                         snapshot->line);
    usage->mem_source = usage->mem_peak_bytes.known ? SOURCE_SITE : SOURCE_NONE;
    usage->io_source = usage->read_bytes.known ? SOURCE_SITE : SOURCE_NONE;
    /* A program wrote this file, so a record that stops early is damage, and not a paste. */
    return scontrol_parse(&snapshot->record, parser->arena, lines, error) == RECORD_WHOLE;
}

static bool is_versioned(struct lines lines)
{
    for (; parser_in_usage_block(&lines); lines_next(&lines), lines_skip_blank(&lines))
        if (after_prefix(lines.text, KEY_FORMAT "="))
            return true;
    return false;
}

static bool read_snapshot(struct parser *parser, struct snapshot *snapshot, char *heading,
                          struct error *error)
{
    snapshot->offset += (size_t)(heading - parser->lines.text);
    parser_read_heading(parser, snapshot, heading);
    if (is_versioned(parser->lines))
        return parser_read_versioned(parser, snapshot, error);
    return read_site_snapshot(parser, snapshot, error);
}

static bool read_bare_record(struct parser *parser, struct snapshot *snapshot, struct error *error)
{
    struct lines *lines = &parser->lines;
    struct error warning;
    snapshot->offset -= lines->indent;
    switch (scontrol_parse(&snapshot->record, parser->arena, lines, error)) {
    case RECORD_REFUSED:
        return false;
    case RECORD_WHOLE:
        return true;
    case RECORD_STOPS_EARLY:
        warning_add(parser->warnings, "%s:%zu: %s; what later keys would say is unknown",
                    parser->name, lines->number, error->text);
        break;
    case RECORD_CUT:
        error_set(&warning, "%s (that may itself be cut, and is left out)", error->text);
        parser_report(parser, lines->number, warning.text);
        break;
    }
    snapshot->partial = true;
    return true;
}

/* After an error under a heading, that snapshot's record must not pass for plain scontrol output,
 * whose text is not escaped. */
static void skip_damage(struct lines *lines, size_t first_line, bool had_heading)
{
    if (lines->text && lines->number == first_line)
        lines_next(lines);
    while (lines->text && !heading_start(lines->text) &&
           (had_heading || !record_start(lines->text)))
        lines_next(lines);
}

/* `heading` is NULL for a bare record. */
static void read_one(struct parser *parser, char *heading)
{
    struct lines *lines = &parser->lines;
    struct snapshot snapshot = {
        .file = parser->name, .line = lines->number, .offset = lines_offset(lines)};
    struct error error;
    bool whole = heading ? read_snapshot(parser, &snapshot, heading, &error)
                         : read_bare_record(parser, &snapshot, &error);
    /* What follows a record shows whether it may be cut, so the first byte of that belongs to it.
     */
    snapshot.length = lines_offset(lines) + (lines->text != NULL) - snapshot.offset;
    parser->banner = NULL;
    if (whole && parser_keep(parser, &snapshot, &error))
        return;
    parser_report(parser, whole ? snapshot.line : lines->number, error.text);
    skip_damage(lines, snapshot.line, heading != NULL);
}

static void read_all(struct parser *parser)
{
    struct lines *lines = &parser->lines;
    while (lines->text && parser->error_count < PARSER_MAX_ERRORS) {
        bool is_record = lines->length && record_start(lines->text);
        char *heading = is_record ? NULL : heading_start(lines->text);
        if (is_record || heading) {
            read_one(parser, heading);
            continue;
        }
        if (after_prefix(lines->text, "JobState=") && strstr(lines->text, " Reason="))
            parser_report(parser, lines->number, "cut short: this record has lost its start");
        if (lines->length)
            parser->banner = lines->text;
        lines_next(lines);
    }
}

static bool is_start_of(const char *part, const char *whole)
{
    return whole && strncmp(part, whole, strlen(part)) == 0;
}

/* A file that stops in a banner or heading has lost a snapshot. */
static void check_last_line(struct parser *parser)
{
    const struct capture *capture = parser->capture;
    const char *last = parser->banner;
    const char *banner = capture->count ? capture->snapshots[capture->count - 1].banner : NULL;
    if (last && banner && after_prefix(last, banner))
        last += strlen(banner);
    if (last && capture->count &&
        (is_start_of(last, banner) || is_start_of(last, HEADING) ||
         is_start_of(last, SITE_BANNER HEADING)))
        parser_report(parser, parser->lines.number, "cut short at the start of a snapshot");
}

static const char *nature_of_binary(const char *text)
{
    if (after_prefix(text, "\xff\xfe") || after_prefix(text, "\xfe\xff"))
        return "this is UTF-16; save it as UTF-8, or convert it with iconv -f UTF-16";
    if (after_prefix(text, "\x1f\x8b"))
        return "this is compressed; try zcat FILE | sreceipt -";
    return "binary data (a NUL byte); nothing from here on is read";
}

/* False if the text holds a NUL, at which the parser has stopped. */
static bool check_is_text(struct parser *parser, const char *text, size_t length)
{
    if (!memchr(text, '\0', length))
        return true;
    parser_report(parser, parser->lines.number + !parser->lines.unended, nature_of_binary(text));
    return false;
}

bool capture_parse_any(struct capture *capture, struct arena *arena, const char *text,
                       size_t length, const char *name, const struct warnings *warnings)
{
    struct parser parser = {.capture = capture, .arena = arena, .warnings = warnings, .name = name};
    size_t count_before = capture->count;
    if (!parser_open(&parser, text, length))
        return false;
    bool blank = !parser.lines.text;
    read_all(&parser);
    check_last_line(&parser);
    check_is_text(&parser, text, length);
    if (parser.capture->count == count_before && !parser.error_count)
        parser_report(&parser, 1, blank ? "the file is empty" : NO_CAPTURE_HERE);
    return parser.error_count == 0;
}

/* The last place before `end` where `mark` stands, or NULL. */
static const char *find_last(const char *text, const char *end, const char *mark)
{
    size_t length = strlen(mark);
    for (const char *at = end; (at = memrchr(text, *mark, (size_t)(at - text)));)
        if ((size_t)(end - at) >= length && memcmp(at, mark, length) == 0)
            return at;
    return NULL;
}

static const char *start_of_line(const char *text, const char *at)
{
    while (at > text && at[-1] != '\n' && at[-1] != '\r')
        at--;
    return at;
}

/* A piece ends before its last heading, or failing that before its last bare record. */
size_t piece_length(const char *text, size_t length)
{
    const char *end = start_of_line(text, text + length);
    const char *heading = find_last(text, end, HEADING " ");
    if (heading && heading != text)
        return (size_t)(heading - text);
    const char *id = find_last(text, end, "JobId=");
    while (id && id > text && id[-1] >= 'a' && id[-1] <= 'z')
        id = find_last(text, id, "JobId=");
    const char *record = id ? start_of_line(text, id) : text;
    bool has_own_heading = heading && !find_last(text, record, "JobState=");
    if (record > text && !has_own_heading)
        return (size_t)(record - text);
    return end > text ? (size_t)(end - text) : length;
}

bool capture_parse_piece(struct capture *capture, struct arena *arena, struct piece *piece,
                         const char *name, const struct warnings *warnings)
{
    struct parser parser = {.capture = capture, .arena = arena, .warnings = warnings, .name = name};
    if (!parser_open(&parser, piece->text, piece->length)) {
        piece->error_count++;
        return false;
    }
    parser.lines.number += piece->lines_before;
    parser.error_count = piece->error_count;
    read_all(&parser);
    bool is_text = check_is_text(&parser, piece->text, piece->length);
    piece->lines_before = parser.lines.number - parser.lines.unended;
    piece->error_count = parser.error_count;
    return is_text && parser.error_count < PARSER_MAX_ERRORS;
}
