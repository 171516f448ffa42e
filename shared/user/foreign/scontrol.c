/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/foreign/scontrol.h"

/* How far a value with newlines in it, or a line that was wrapped, may reach. */
#define MAX_VALUE_LINES 256
/* JobState stands no further down than this in Slurm's own layout. */
#define MAX_LINES_TO_STATE 6

/* Slurm escapes nothing, so it is the order of the keys that shows where a user's text ends. */
enum {
    KEY_ONCE = 1,       /* we read it, so a second one makes the record ambiguous */
    KEY_FREE_TEXT = 2,  /* a user typed it, and it has the rest of its line */
    KEY_AFTER_NAME = 4, /* it can follow JobName */
    KEY_TAIL = 8,       /* it comes with or after Command, so it can follow the other free texts */
    KEY_NEEDED = 16,    /* a record that ends without it is refused */
    KEY_SPACED = 32,    /* no free text, yet it may hold a space */
};

struct key_traits {
    unsigned flags;
    uint64_t bit; /* stands for the key in a set of keys */
};

struct known_key {
    const char *name;
    unsigned flags;
};

static const struct known_key known_keys[] = {
    {"JobId", KEY_ONCE},
    {"ArrayJobId", KEY_ONCE},
    {"ArrayTaskId", KEY_ONCE},
    {"HetJobId", KEY_ONCE},
    {"JobName", KEY_ONCE | KEY_FREE_TEXT},
    {"Name", KEY_FREE_TEXT},
    {"SLUID", KEY_AFTER_NAME},
    {"HetJobIdSet", KEY_AFTER_NAME},
    {"PackJobIdSet", KEY_AFTER_NAME},
    {"UserId", KEY_ONCE | KEY_AFTER_NAME | KEY_SPACED},
    {"GroupId", KEY_ONCE | KEY_SPACED},
    {"Reason", KEY_SPACED},
    {"Account", KEY_ONCE},
    {"JobState", KEY_ONCE | KEY_NEEDED},
    {"Restarts", KEY_ONCE},
    {"BatchFlag", KEY_ONCE},
    {"ExitCode", KEY_ONCE},
    {"DerivedExitCode", KEY_ONCE},
    {"RunTime", KEY_ONCE},
    {"TimeLimit", KEY_ONCE | KEY_NEEDED},
    {"SubmitTime", KEY_ONCE},
    {"StartTime", KEY_ONCE},
    {"EndTime", KEY_ONCE},
    {"Partition", KEY_ONCE},
    {"NodeList", KEY_ONCE},
    {"NumNodes", KEY_ONCE | KEY_NEEDED},
    {"NumCPUs", KEY_ONCE},
    {"NumTasks", KEY_ONCE},
    {"TRES", KEY_ONCE},
    {"ReqTRES", KEY_ONCE},
    {"AllocTRES", KEY_ONCE},
    {"JOB_GRES", KEY_ONCE},
    {"MinMemoryCPU", KEY_ONCE},
    {"MinMemoryNode", KEY_ONCE},
    {"Command", KEY_ONCE | KEY_FREE_TEXT | KEY_TAIL},
    {"SubmitLine", KEY_FREE_TEXT | KEY_TAIL},
    {"WorkDir", KEY_ONCE | KEY_FREE_TEXT | KEY_TAIL},
    {"AdminComment", KEY_FREE_TEXT | KEY_TAIL},
    {"SystemComment", KEY_FREE_TEXT | KEY_TAIL},
    {"Comment", KEY_FREE_TEXT | KEY_TAIL},
    {"Extra", KEY_FREE_TEXT | KEY_TAIL},
    {"StdErr", KEY_ONCE | KEY_FREE_TEXT | KEY_TAIL},
    {"StdIn", KEY_ONCE | KEY_FREE_TEXT | KEY_TAIL},
    {"StdOut", KEY_ONCE | KEY_FREE_TEXT | KEY_TAIL},
    {"Switches", KEY_TAIL},
    {"BurstBuffer", KEY_FREE_TEXT | KEY_TAIL},
    {"CPU_min_freq", KEY_TAIL},
    {"Power", KEY_TAIL},
    {"CpusPerTres", KEY_ONCE | KEY_TAIL},
    {"MemPerTres", KEY_ONCE | KEY_TAIL},
    {"TresBind", KEY_TAIL},
    {"TresFreq", KEY_TAIL},
    {"TresPerJob", KEY_ONCE | KEY_TAIL},
    {"TresPerNode", KEY_ONCE | KEY_TAIL},
    {"TresPerSocket", KEY_ONCE | KEY_TAIL},
    {"TresPerTask", KEY_ONCE | KEY_TAIL},
    {"MailUser", KEY_TAIL},
    {"NtasksPerTRES", KEY_TAIL},
    {"Container", KEY_FREE_TEXT | KEY_TAIL},
    {"OOMKillStep", KEY_TAIL},
};
_Static_assert(COUNT_OF(known_keys) <= 64, "a set of keys has a bit for each key");

/* Of the key with which `text` starts, as "Key="; zeroed for one that is not known. */
static struct key_traits scontrol_key_at(const char *text)
{
    size_t length = key_length(text);
    for (size_t i = 0; length && i < COUNT_OF(known_keys); i++) {
        const char *name = known_keys[i].name;
        if (name[0] == text[0] && name[1] == text[1] && strncmp(name, text, length) == 0 &&
            !name[length])
            return (struct key_traits){known_keys[i].flags, UINT64_C(1) << i};
    }
    return (struct key_traits){0};
}

/* The name of a needed key that is not in the set `seen`, or NULL. */
static const char *scontrol_key_missing(uint64_t seen)
{
    for (size_t i = 0; i < COUNT_OF(known_keys); i++)
        if ((known_keys[i].flags & KEY_NEEDED) && !(seen & UINT64_C(1) << i))
            return known_keys[i].name;
    return NULL;
}

/* What stood before "JobId=", such as a label or quote mark, may stand before every line. */
struct margin {
    const char *text;
    size_t length;
    size_t indent;
};

struct raw_reader {
    struct record *record;
    struct arena *arena;
    struct error *error;
    struct margin margin;
    bool one_line; /* as `scontrol -o` prints it, where keys follow a free text on its line */
    bool joined;   /* that line came in several */
    uint64_t seen;
    unsigned last_flags; /* of the latest key */
    bool unended;        /* no newline followed the latest line */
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

static unsigned flags_at(const char *text)
{
    return scontrol_key_at(text).flags;
}

static bool follows_name(const char *text)
{
    return flags_at(text) & KEY_AFTER_NAME;
}

static bool is_in_tail(const char *text)
{
    return flags_at(text) & KEY_TAIL;
}

/* Ends the value of a key that has `flags`. Returns the next key on the line, or NULL. */
static char *end_value(const struct raw_reader *reader, char *value, unsigned flags)
{
    char *next = NULL;
    if (!(flags & KEY_FREE_TEXT))
        next = field_end_value(value, NULL);
    else if (reader->one_line)
        next = field_end_value(value, flags & KEY_TAIL ? is_in_tail : follows_name);
    /* Slurm 20.11 ends a record with this, which has no "=". */
    char *stray = next ? NULL : strstr(value, " NtasksPerTRES:");
    if (stray)
        *stray = '\0';
    return next;
}

static bool take_line(struct raw_reader *reader, char *line)
{
    for (char *key = line, *next = NULL; key; key = next) {
        struct key_traits traits = scontrol_key_at(key);
        char *value = field_end_key(key);
        if ((traits.flags & KEY_ONCE) && (reader->seen & traits.bit))
            return error_set(reader->error,
                             "ambiguous: %s appears twice in one record; a newline or a key in "
                             "the job's name, comment or a path can forge the rest",
                             key);
        reader->seen |= traits.bit;
        reader->last_flags = traits.flags;
        next = end_value(reader, value, traits.flags);
        /* Joining lines puts a space into any word that was broken. */
        if (reader->joined && !(traits.flags & (KEY_FREE_TEXT | KEY_SPACED)) && strchr(value, ' '))
            return error_set(reader->error,
                             "the line was wrapped inside a word, after %s=; save scontrol's "
                             "output to a file instead",
                             key);
        struct field field = {key, value, key == line};
        if (!field_append(reader->record, reader->arena, field, reader->error))
            return false;
    }
    return true;
}

/* Some of the site's files have lost the record's start, up to and with "UserId=". */
static bool take_first_line(struct raw_reader *reader, char *line)
{
    if (key_length(line))
        return take_line(reader, line);
    char *rest = strstr(line, " GroupId=");
    if (!rest)
        return error_set(reader->error, "the job's record should start here");
    *rest = '\0';
    struct field user = {"UserId", line, true};
    return field_append(reader->record, reader->arena, user, reader->error) &&
           take_line(reader, rest + 1);
}

/* Only a batch job has StdOut, and the versions that write Name for JobName may lack it. */
static bool has_reached_its_end(const struct record *record)
{
    if (record_get(record, "StdOut") || record_get(record, "Power"))
        return true;
    return record_get(record, "WorkDir") &&
           (!text_is(record_get(record, "BatchFlag"), "1") || record_get(record, "Name"));
}

static void next_line(const struct raw_reader *reader, struct lines *lines)
{
    const struct margin *margin = &reader->margin;
    lines_next(lines);
    if (lines->text && margin->length && strncmp(lines->text, margin->text, margin->length) == 0)
        lines_drop(lines, margin->length);
}

static bool starts_another(const struct lines *lines)
{
    return record_start(lines->text) || heading_start(lines->text);
}

/* A site's file ends without a newline, so the next file's banner or heading may be glued on.
 * Returns the length of the line before those. */
static size_t own_length(const struct lines *lines)
{
    const char *heading = heading_start(lines->text), *banner = strstr(lines->text, SITE_BANNER);
    if (banner && (heading ? banner < heading : !strchr(banner + strlen(SITE_BANNER), ' ')))
        return (size_t)(banner - lines->text);
    return heading ? (size_t)(heading - lines->text) : lines->length;
}

static bool take_own_part(struct raw_reader *reader, struct lines *lines)
{
    size_t length = own_length(lines);
    char *line = arena_copy(reader->arena, lines->text, length);
    if (!line)
        return error_set(reader->error, "out of memory");
    reader->unended = lines->unended;
    lines_drop(lines, length);
    return take_line(reader, line);
}

/* Passes blank lines, and the further lines of a free text, if the record goes on after them. */
static bool resume(const struct raw_reader *reader, struct lines *lines)
{
    bool ended = has_reached_its_end(reader->record);
    bool in_text = !ended && (reader->last_flags & KEY_FREE_TEXT);
    struct lines ahead = *lines;
    for (size_t passed = 0; passed < MAX_VALUE_LINES; passed++, next_line(reader, &ahead)) {
        if (!ahead.text || starts_another(&ahead))
            return false;
        bool goes_on = key_length(ahead.text) > 0;
        if (in_text && !(reader->last_flags & KEY_TAIL))
            goes_on = follows_name(ahead.text);
        else if (in_text || ended)
            goes_on = is_in_tail(ahead.text);
        if (goes_on) {
            *lines = ahead;
            return true;
        }
        if (ahead.length && !in_text)
            return false;
    }
    return false;
}

static bool is_own_line(const struct raw_reader *reader, const struct lines *lines)
{
    if (!key_length(lines->text))
        return false;
    if (lines->indent > reader->margin.indent || flags_at(lines->text))
        return true;
    return !(reader->last_flags & KEY_FREE_TEXT) && !has_reached_its_end(reader->record);
}

static bool take_many_lines(struct raw_reader *reader, struct lines *lines, char *first)
{
    if (!take_first_line(reader, first))
        return false;
    next_line(reader, lines);
    while (lines->text && !record_start(lines->text)) {
        if (!is_own_line(reader, lines) && !resume(reader, lines))
            break;
        if (!take_own_part(reader, lines))
            return false;
        if (lines->length)
            break;
        next_line(reader, lines);
    }
    return true;
}

/* In Slurm's layout of many lines, UserId, Priority, JobState and Requeue each start a line. The
 * first line can seem to hold them all the same, since a job's name can be any text. */
static bool is_one_line(const struct raw_reader *reader, struct lines lines)
{
    bool has_user = strstr(lines.text, " UserId=") || strstr(lines.text, " JobState=");
    next_line(reader, &lines);
    if (has_user && !(lines.text && follows_name(lines.text)))
        return true;
    for (int i = 0; i < MAX_LINES_TO_STATE && lines.text && key_length(lines.text); i++) {
        if (after_prefix(lines.text, "JobState="))
            return strstr(lines.text, " Requeue=");
        if (strstr(lines.text, " Priority=") || strstr(lines.text, " JobState="))
            return true;
        next_line(reader, &lines);
    }
    return false;
}

/* The one line goes on over others where it was wrapped, or where a value holds a newline: as far
 * as StdOut if that can be found, and over any lines that start with a key that may come next. */
static size_t count_further_lines(const struct raw_reader *reader, struct lines lines)
{
    size_t count = 0;
    bool in_tail = false, has_output = false;
    for (size_t passed = 1; passed < MAX_VALUE_LINES; passed++) {
        in_tail = in_tail || strstr(lines.text, "Command=");
        if (!has_output && strstr(lines.text, "StdOut=")) {
            has_output = true;
            count = passed - 1;
        }
        next_line(reader, &lines);
        if (!lines.text || starts_another(&lines))
            break;
        if (count + 1 == passed && (in_tail ? is_in_tail(lines.text) : key_length(lines.text) > 0))
            count++;
        else if (has_output)
            break;
    }
    return count;
}

static bool take_one_line(struct raw_reader *reader, struct lines *lines, char *first)
{
    size_t further = count_further_lines(reader, *lines);
    char *end = first + strlen(first);
    reader->joined = further > 0;
    for (; further; further--) {
        next_line(reader, lines);
        *end++ = ' ';
        lines->text = memmove(end, lines->text, lines->length + 1);
        end += lines->length;
    }
    reader->unended = lines->unended;
    if (!take_first_line(reader, first))
        return false;
    next_line(reader, lines);
    return true;
}

/* A value that was cut may look whole, as 16 does for 160. */
static void drop_last_line(const struct raw_reader *reader)
{
    struct record *record = reader->record;
    do
        record->count--;
    while (record->count && !reader->one_line && !record->fields[record->count].starts_line);
}

/* A record that people have shortened is whole enough if it got past the figures and then ended in
 * a blank line. Text that follows a record at once may be the rest of a line that was wrapped. */
static enum record_extent judge_extent(const struct raw_reader *reader, const struct lines *lines)
{
    const struct record *record = reader->record;
    const char *last = record->fields[record->count - 1].key;
    const char *missing = scontrol_key_missing(reader->seen);
    bool text_follows = lines->text && lines->length && !starts_another(lines);
    bool shortened = lines->text && !lines->length && record_get(record, "MinCPUsNode");
    if (has_reached_its_end(record) || shortened) {
        if (missing)
            error_set(reader->error, "the record that ends here has no %s", missing);
        return missing ? RECORD_REFUSED : RECORD_WHOLE;
    }
    error_set(reader->error, "cut short: the record stops after %s=%s", last,
              text_follows ? "; was the line wrapped?" : "");
    bool may_be_cut = reader->unended || text_follows;
    if (may_be_cut)
        drop_last_line(reader);
    if (!record_get(record, "JobState"))
        return RECORD_REFUSED;
    return may_be_cut ? RECORD_CUT : RECORD_STOPS_EARLY;
}

enum record_extent scontrol_parse(struct record *record, struct arena *arena, struct lines *lines,
                                  struct error *error)
{
    char *first = record_start(lines->text) ? record_start(lines->text) : lines->text;
    struct raw_reader reader = {
        .record = record,
        .arena = arena,
        .error = error,
        .margin = {lines->text, (size_t)(first - lines->text), lines->indent},
        .unended = lines->unended,
    };
    while (reader.margin.length && reader.margin.text[reader.margin.length - 1] == ' ')
        reader.margin.length--;
    reader.one_line = is_one_line(&reader, *lines);
    bool taken = reader.one_line ? take_one_line(&reader, lines, first)
                                 : take_many_lines(&reader, lines, first);
    return taken ? judge_extent(&reader, lines) : RECORD_REFUSED;
}
