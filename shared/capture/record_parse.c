#include "shared/capture/record_parse.h"

#include "shared/capture/escape.h"

/* Four for each node of the largest job, and the rest. */
#define MAX_FIELDS ((size_t)1 << 18)
/* How far a value with newlines in it may reach. */
#define MAX_VALUE_LINES 256

enum {
    ONCE = 1,       /* we read it, so a second one makes the record ambiguous */
    FREE_TEXT = 2,  /* a user typed it, and it has the rest of its line */
    AFTER_NAME = 4, /* it can follow JobName */
    TAIL = 8,       /* it comes with or after Command, so it can follow the other free texts */
    NEEDED = 16,
};

static const struct known_key {
    const char *name;
    unsigned flags;
} known_keys[] = {
    {"JobId", ONCE},
    {"ArrayJobId", ONCE},
    {"ArrayTaskId", ONCE},
    {"HetJobId", ONCE},
    {"JobName", ONCE | FREE_TEXT},
    {"Name", FREE_TEXT},
    {"SLUID", AFTER_NAME},
    {"HetJobIdSet", AFTER_NAME},
    {"PackJobIdSet", AFTER_NAME},
    {"UserId", ONCE | AFTER_NAME},
    {"GroupId", ONCE},
    {"Account", ONCE},
    {"JobState", ONCE | NEEDED},
    {"Restarts", ONCE},
    {"BatchFlag", ONCE},
    {"ExitCode", ONCE},
    {"DerivedExitCode", ONCE},
    {"RunTime", ONCE},
    {"TimeLimit", ONCE | NEEDED},
    {"SubmitTime", ONCE},
    {"StartTime", ONCE},
    {"EndTime", ONCE},
    {"Partition", ONCE},
    {"NodeList", ONCE},
    {"NumNodes", ONCE | NEEDED},
    {"NumCPUs", ONCE},
    {"NumTasks", ONCE},
    {"TRES", ONCE},
    {"ReqTRES", ONCE},
    {"AllocTRES", ONCE},
    {"JOB_GRES", ONCE},
    {"MinMemoryCPU", ONCE},
    {"MinMemoryNode", ONCE},
    {"Command", ONCE | FREE_TEXT | TAIL},
    {"SubmitLine", FREE_TEXT | TAIL},
    {"WorkDir", ONCE | FREE_TEXT | TAIL},
    {"AdminComment", FREE_TEXT | TAIL},
    {"SystemComment", FREE_TEXT | TAIL},
    {"Comment", FREE_TEXT | TAIL},
    {"Extra", FREE_TEXT | TAIL},
    {"StdErr", ONCE | FREE_TEXT | TAIL},
    {"StdIn", ONCE | FREE_TEXT | TAIL},
    {"StdOut", ONCE | FREE_TEXT | TAIL},
    {"Switches", TAIL},
    {"BurstBuffer", FREE_TEXT | TAIL},
    {"CPU_min_freq", TAIL},
    {"Power", TAIL},
    {"CpusPerTres", ONCE | TAIL},
    {"MemPerTres", ONCE | TAIL},
    {"TresBind", TAIL},
    {"TresFreq", TAIL},
    {"TresPerJob", ONCE | TAIL},
    {"TresPerNode", ONCE | TAIL},
    {"TresPerSocket", ONCE | TAIL},
    {"TresPerTask", ONCE | TAIL},
    {"MailUser", TAIL},
    {"NtasksPerTRES", TAIL},
    {"Container", FREE_TEXT | TAIL},
    {"OOMKillStep", TAIL},
};
_Static_assert(COUNT_OF(known_keys) <= 64, "raw_reader.seen has a bit for each key");

struct raw_reader {
    struct record *record;
    struct arena *arena;
    struct error *error;
    bool one_line;
    uint64_t seen;
    unsigned last_flags; /* of the latest key */
};

char *record_start(char *line)
{
    static const char *const followers[] = {
        " JobName=", " ArrayJobId=", " HetJobId=", " PackJobId=", " Name="};
    char *start = strstr(line, "JobId=");
    const char *space = start ? strchr(start, ' ') : NULL;
    while (space && space[1] == ' ')
        space++;
    for (size_t i = 0; space && i < COUNT_OF(followers); i++)
        if (after_prefix(space, followers[i]))
            return start;
    return NULL;
}

char *heading_start(char *line)
{
    char *start = strstr(line, HEADING " ");
    return start && !strchr(start + sizeof HEADING, ' ') ? start : NULL;
}

static bool append(struct record *record, struct arena *arena, struct field field,
                   struct error *error)
{
    if (record->count == MAX_FIELDS)
        return error_set(error, "the record has more than %zu keys", MAX_FIELDS);
    return record_append(record, arena, field) || error_set(error, "out of memory");
}

static const struct known_key *known_key_at(const char *text)
{
    size_t length = key_length(text);
    for (size_t i = 0; length && i < COUNT_OF(known_keys); i++) {
        const char *name = known_keys[i].name;
        if (*name == *text && strncmp(name, text, length) == 0 && !name[length])
            return &known_keys[i];
    }
    return NULL;
}

static unsigned flags_at(const char *text)
{
    const struct known_key *known = known_key_at(text);
    return known ? known->flags : 0;
}

/* Ends the value before the next key that has one of `flags`, or before any key for 0. Returns
 * that key, or NULL. */
static char *end_value(char *value, unsigned flags)
{
    for (char *space = strchr(value, ' '); space; space = strchr(space + 1, ' ')) {
        char *key = space + 1;
        if (flags ? flags_at(key) & flags : key_length(key) > 0) {
            while (space > value && space[-1] == ' ')
                space--;
            *space = '\0';
            return key;
        }
    }
    return NULL;
}

static char *end_key(char *key)
{
    char *equals = strchr(key, '=');
    *equals = '\0';
    return equals + 1;
}

bool record_parse_escaped(struct record *record, struct arena *arena, struct lines *lines,
                          size_t line_count, struct error *error)
{
    for (size_t done = 0; done < line_count; done++, lines_next(lines)) {
        lines_skip_blank(lines);
        if (!lines->text || !key_length(lines->text) || heading_start(lines->text))
            return error_set(error, "cut short: the record has %zu of its %zu lines", done,
                             line_count);
        bool escaped = memchr(lines->text, '\\', lines->length);
        for (char *key = lines->text, *next = NULL; key; key = next) {
            char *value = end_key(key);
            next = end_value(value, 0);
            if (escaped)
                escape_undo(value);
            if (!append(record, arena, (struct field){key, value, key == lines->text}, error))
                return false;
        }
    }
    return true;
}

static unsigned followers_of(unsigned flags)
{
    return flags & TAIL ? TAIL : AFTER_NAME;
}

static bool take_line(struct raw_reader *reader, char *line)
{
    for (char *key = line, *next = NULL; key; key = next) {
        const struct known_key *known = known_key_at(key);
        unsigned flags = reader->last_flags = known ? known->flags : 0;
        uint64_t bit = known ? UINT64_C(1) << (known - known_keys) : 0;
        char *value = end_key(key);
        if ((flags & ONCE) && (reader->seen & bit))
            return error_set(reader->error,
                             "ambiguous: %s appears twice in one record; a newline or a key in "
                             "the job's name, comment or a path can forge the rest",
                             key);
        reader->seen |= bit;
        if (!(flags & FREE_TEXT))
            next = end_value(value, 0);
        else
            next = reader->one_line ? end_value(value, followers_of(flags)) : NULL;
        /* Slurm 20.11 ends a record with this, which has no "=". */
        char *stray = next ? NULL : strstr(value, " NtasksPerTRES:");
        if (stray)
            *stray = '\0';
        struct field field = {key, value, key == line};
        if (!append(reader->record, reader->arena, field, reader->error))
            return false;
    }
    return true;
}

/* Some of the site's files have lost the record's start, up to and with "UserId=". */
static bool take_first_line(struct raw_reader *reader, const struct lines *lines)
{
    char *line = lines->text;
    if (record_start(line))
        line = record_start(line);
    if (key_length(line))
        return take_line(reader, line);
    char *rest = strstr(line, " GroupId=");
    if (!rest)
        return error_set(reader->error, "the job's record should start here");
    *rest = '\0';
    struct field user = {"UserId", line, true};
    return append(reader->record, reader->arena, user, reader->error) &&
           take_line(reader, rest + 1);
}

static bool has_reached_its_end(const struct record *record)
{
    return record_get(record, "StdOut") || record_get(record, "Power") ||
           (record_get(record, "WorkDir") && !text_is(record_get(record, "BatchFlag"), "1"));
}

/* What stood before "JobId=", such as a label or quote mark, may stand before every line. */
struct margin {
    const char *text;
    size_t length;
    size_t indent;
};

static void next_line(struct lines *lines, const struct margin *margin)
{
    lines_next(lines);
    if (lines->text && margin->length && strncmp(lines->text, margin->text, margin->length) == 0)
        lines_drop(lines, margin->length);
}

/* A site's file ends without a newline, so the next file's banner or heading may be glued on. */
static bool take_glued_line(struct raw_reader *reader, struct lines *lines)
{
    char *heading = heading_start(lines->text), *banner = strstr(lines->text, "UCT HPC cluster");
    char *end =
        banner && (banner < heading || !strchr(banner + sizeof "UCT HPC", ' ')) ? banner : heading;
    size_t length = end ? (size_t)(end - lines->text) : lines->length;
    char *line = arena_copy(reader->arena, lines->text, length);
    lines_drop(lines, length);
    return line ? take_line(reader, line) : error_set(reader->error, "out of memory");
}

/* Passes blank lines, and the further lines of a free text, if the record goes on after them. */
static bool resume(const struct raw_reader *reader, struct lines *lines,
                   const struct margin *margin)
{
    bool ended = has_reached_its_end(reader->record);
    bool in_text = !ended && (reader->last_flags & FREE_TEXT);
    struct lines ahead = *lines;
    for (size_t passed = 0; ahead.text && passed < MAX_VALUE_LINES; passed++) {
        if (record_start(ahead.text) || heading_start(ahead.text))
            return false;
        unsigned flags = flags_at(ahead.text);
        bool goes_on = in_text ? flags & followers_of(reader->last_flags)
                       : ended ? flags & TAIL
                               : key_length(ahead.text) > 0;
        if (goes_on) {
            *lines = ahead;
            return true;
        }
        if (ahead.length && !in_text)
            return false;
        next_line(&ahead, margin);
    }
    return false;
}

static bool take_other_lines(struct raw_reader *reader, struct lines *lines,
                             const struct margin *margin)
{
    while (lines->text && !record_start(lines->text)) {
        bool own = key_length(lines->text) &&
                   (lines->indent > margin->indent || flags_at(lines->text) ||
                    (!(reader->last_flags & FREE_TEXT) && !has_reached_its_end(reader->record)));
        if (!own && !resume(reader, lines, margin))
            break;
        if (!take_glued_line(reader, lines))
            return false;
        if (lines->length)
            break;
        next_line(lines, margin);
    }
    return true;
}

/* A record that people have shortened is good enough if it got past the figures and then ended
 * in a blank line. Anything else that stops early may stop in the middle of a number. */
static bool check_whole(const struct raw_reader *reader, const struct lines *lines)
{
    bool shortened = lines->text && !lines->length && record_get(reader->record, "MinCPUsNode");
    if (!has_reached_its_end(reader->record) && !shortened)
        return error_set(reader->error, "cut short: the record stops after %s=%s",
                         reader->record->fields[reader->record->count - 1].key,
                         lines->length ? "; was the line wrapped?" : "");
    for (size_t i = 0; i < COUNT_OF(known_keys); i++)
        if ((known_keys[i].flags & NEEDED) && !(reader->seen & UINT64_C(1) << i))
            return error_set(reader->error, "the record that ends here has no %s",
                             known_keys[i].name);
    return true;
}

bool record_parse_raw(struct record *record, struct arena *arena, struct lines *lines,
                      struct error *error)
{
    const char *start = record_start(lines->text);
    size_t before = start ? (size_t)(start - lines->text) : 0;
    struct margin margin = {lines->text, before, lines->indent};
    while (margin.length && margin.text[margin.length - 1] == ' ')
        margin.length--;

    struct lines second = *lines;
    next_line(&second, &margin);
    struct raw_reader reader = {
        .record = record,
        .arena = arena,
        .error = error,
        .one_line = strstr(lines->text, " JobState=") &&
                    !(second.text && (flags_at(second.text) & AFTER_NAME)),
    };
    if (!take_first_line(&reader, lines))
        return false;
    *lines = second;
    if (!reader.one_line && !take_other_lines(&reader, lines, &margin))
        return false;
    return check_whole(&reader, lines);
}
