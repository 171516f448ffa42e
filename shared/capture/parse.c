#include <inttypes.h>

#include "shared/capture/escape.h"
#include "shared/capture/keys.h"
#include "shared/capture/record_parse.h"
#include "shared/util/units.h"

#define MAX_WARNINGS 20

struct parser {
    struct capture *capture;
    struct arena *arena;
    struct lines lines;
    const char *name;
    const struct warnings *warnings;
    size_t fault_count;
    const char *banner; /* the last line of text before the current one */
};

/* The usage block's own bookkeeping. */
struct block {
    maybe_int format;
    maybe_int record_lines;
    struct node_usage site;
};

static void fault(struct parser *parser, size_t line, const char *cause)
{
    if (++parser->fault_count <= MAX_WARNINGS)
        warning_add(parser->warnings, "%s:%zu: %s%s", parser->name, line, cause,
                    parser->fault_count == MAX_WARNINGS ? "; giving up on this file" : "");
}

/* The site's files write 0G, or nothing, for memory that was not measured. */
static const char *read_site_key(struct node_usage *site, const char *key, const char *value)
{
    bool is_memory = text_is(key, "MaxRAM");
    maybe_int *figure = is_memory                      ? &site->mem_peak_bytes
                        : text_is(key, "AveDiskRead")  ? &site->read_bytes
                        : text_is(key, "AveDiskWrite") ? &site->write_bytes
                                                       : NULL;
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

static bool starts_record(const char *line)
{
    return after_prefix(line, "JobId=") || after_prefix(line, "UserId=") || !key_length(line);
}

static bool read_usage_block(struct parser *parser, struct snapshot *snapshot, struct block *block,
                             struct error *error)
{
    struct lines *lines = &parser->lines;
    struct key_reader reader = {.snapshot = snapshot, .arena = parser->arena};
    for (lines_skip_blank(lines); lines->text && !starts_record(lines->text);) {
        if (lines->unended)
            return error_set(error, "cut short in the usage block");
        char *value = lines->text;
        const char *key = strsep(&value, "="), *wrong = NULL;
        if (text_is(key, KEY_FORMAT))
            block->format = known_int(int_or(units_parse_count(value), 0));
        else if (text_is(key, KEY_RECORD_LINES))
            block->record_lines = units_parse_count(value);
        else if (block->format.known)
            wrong = keys_read(&reader, key, value);
        else
            wrong = read_site_key(&block->site, key, value);
        if (wrong)
            return error_set(error, "%s %s", key, wrong);
        if (block->format.known && block->format.value != CAPTURE_FORMAT)
            return error_set(error,
                             "this is capture format %s, and this sreceipt reads %d; "
                             "a later release may read it",
                             value, CAPTURE_FORMAT);
        lines_next(lines);
        lines_skip_blank(lines);
    }
    return true;
}

/* Our writer ends every line, so a last one with no newline may have lost the end of a value. The
 * key is kept only if no cut could have changed it. */
static bool read_versioned_record(struct parser *parser, struct snapshot *snapshot,
                                  const struct block *block, struct error *error)
{
    struct lines *lines = &parser->lines;
    if (snapshot->kind == SNAPSHOT_FOREIGN || int_or(block->record_lines, 0) == 0)
        return error_set(error, "the usage block lacks Snapshot or " KEY_RECORD_LINES);
    if (!after_prefix(lines->text, "JobId="))
        return error_set(error, "the job's record should start here; is the file cut short, "
                                "or were its lines wrapped?");
    struct record *record = &snapshot->record;
    if (!record_parse_escaped(record, parser->arena, lines, (size_t)block->record_lines.value,
                              error))
        return false;
    const char *last_key = record->fields[record->count - 1].key;
    if (!lines->text && lines->unended && strstr(last_key, "Tres"))
        return error_set(error, "may be cut short: the last line has no newline");
    return true;
}

static bool read_snapshot(struct parser *parser, struct snapshot *snapshot, char *heading,
                          struct error *error)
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

    struct block block = {0};
    if (!read_usage_block(parser, snapshot, &block, error))
        return false;
    if (!lines->text || heading_start(lines->text))
        return error_set(error, "cut short: the snapshot on line %zu has no record",
                         snapshot->line);
    if (block.format.known)
        return read_versioned_record(parser, snapshot, &block, error);
    snapshot->usage = block.site;
    snapshot->usage.mem_source = block.site.mem_peak_bytes.known ? SOURCE_SITE : SOURCE_NONE;
    snapshot->usage.io_source = block.site.read_bytes.known ? SOURCE_SITE : SOURCE_NONE;
    return record_parse_raw(&snapshot->record, parser->arena, lines, error);
}

static bool keep(struct parser *parser, struct snapshot *snapshot, struct error *error)
{
    maybe_int own_id = units_parse_count(record_get(&snapshot->record, "JobId"));
    maybe_int array_id = own_id.known && snapshot->job_id.value != own_id.value
                             ? units_parse_count(record_get(&snapshot->record, "ArrayJobId"))
                             : own_id;
    if (own_id.known && snapshot->job_id.known && int_or(array_id, -1) != snapshot->job_id.value)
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

/* After a fault under a heading, that snapshot's record must not pass for plain scontrol output,
 * whose text is not escaped. */
static void skip_damage(struct parser *parser, size_t start, bool to_heading)
{
    struct lines *lines = &parser->lines;
    while (lines->text && (lines->number == start || !(heading_start(lines->text) ||
                                                       (!to_heading && record_start(lines->text)))))
        lines_next(lines);
}

static void read_one(struct parser *parser, char *heading)
{
    struct snapshot snapshot = {.file = parser->name, .line = parser->lines.number};
    struct error error;
    bool whole = heading
                     ? read_snapshot(parser, &snapshot, heading, &error)
                     : record_parse_raw(&snapshot.record, parser->arena, &parser->lines, &error);
    if (!whole || !keep(parser, &snapshot, &error)) {
        fault(parser, whole ? snapshot.line : parser->lines.number, error.text);
        skip_damage(parser, snapshot.line, heading != NULL);
    }
    parser->banner = NULL;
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
         is_start_of(last, "UCT HPC cluster" HEADING)))
        fault(parser, parser->lines.number, "cut short at the start of a snapshot");
}

static void read_all(struct parser *parser)
{
    struct lines *lines = &parser->lines;
    while (lines->text && parser->fault_count < MAX_WARNINGS) {
        char *heading = heading_start(lines->text);
        const char *record = lines->length ? record_start(lines->text) : NULL;
        if (heading || record) {
            read_one(parser, record ? NULL : heading);
            continue;
        }
        if (after_prefix(lines->text, "JobState=") && strstr(lines->text, " Reason="))
            fault(parser, lines->number, "cut short: this record has lost its start");
        if (lines->length)
            parser->banner = lines->text;
        lines_next(lines);
    }
    check_last_line(parser);
}

static const char *nature_of_binary(const char *text)
{
    if (after_prefix(text, "\xff\xfe") || after_prefix(text, "\xfe\xff"))
        return "this is UTF-16; save it as UTF-8, or convert it with iconv -f UTF-16";
    if (after_prefix(text, "\x1f\x8b"))
        return "this is compressed; try zcat FILE | sreceipt -";
    return "binary data (a NUL byte); nothing from here on is read";
}

bool capture_parse(struct capture *capture, struct arena *arena, const char *text, size_t length,
                   const char *name, const struct warnings *warnings)
{
    struct parser parser = {
        .capture = capture,
        .arena = arena,
        .name = arena_copy(arena, name, strlen(name)),
        .warnings = warnings,
    };
    size_t count_before = capture->count, text_length = strnlen(text, length);
    if (length > CAPTURE_MAX_BYTES) {
        warning_add(warnings, "%s: larger than the limit of %d MiB", name,
                    (int)(CAPTURE_MAX_BYTES / MIB));
        return false;
    }
    if (!parser.name || !lines_open(&parser.lines, arena, text, text_length)) {
        warning_add(warnings, "%s: out of memory", name);
        return false;
    }
    lines_skip_blank(&parser.lines);
    bool blank = !parser.lines.text;
    read_all(&parser);
    if (text_length < length)
        fault(&parser, parser.lines.number + (parser.lines.unended ? 0 : 1),
              nature_of_binary(text));
    else if (capture->count == count_before && !parser.fault_count)
        fault(&parser, 1,
              blank ? "the file is empty"
                    : "no capture here: no line has \"" HEADING "\" or \"JobId=... JobName=\"");
    return parser.fault_count == 0;
}
