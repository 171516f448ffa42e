/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/select/dates.h"

#include <strings.h>

#include "shared/core/util/base.h"
#include "shared/core/util/units.h"

/* "2days", "36h", "90min". A bare number is seconds only after "now", as in sacct. */
static maybe_int parse_span(const char *text, bool may_be_bare)
{
    static const struct {
        const char *word;
        int64_t seconds;
    } units[] = {{"seconds", 1},  {"secs", 1},   {"minutes", 60},       {"mins", 60},
                 {"hours", 3600}, {"hrs", 3600}, {"days", SEC_PER_DAY}, {"weeks", 7 * SEC_PER_DAY}};
    maybe_int count = units_take_count(&text);
    text += *text == ' ';
    for (size_t i = 0; count.known && count.value < INT32_MAX && i < COUNT_OF(units); i++)
        if ((*text || may_be_bare) && strncasecmp(units[i].word, text, strlen(text)) == 0)
            return known_int(count.value * units[i].seconds);
    return UNKNOWN_INT;
}

static maybe_int parse_relative(const char *text, time_t now)
{
    bool from_now = strncasecmp(text, "now", 3) == 0;
    if (from_now && !text[3])
        return known_int(now);
    if (from_now && text[3] != '-' && text[3] != '+')
        return UNKNOWN_INT;
    maybe_int span = parse_span(from_now ? text + 4 : text, from_now);
    if (!span.known && strchr(text, '-') && strchr(text, ':'))
        span = units_parse_duration(from_now ? text + 4 : text);
    int64_t when = from_now && text[3] == '+' ? now + span.value : now - span.value;
    return span.known ? known_int(max(when, 0)) : UNKNOWN_INT;
}

static maybe_int parse_word(const char *text, struct tm midnight)
{
    static const struct {
        const char *word;
        int days, hour;
    } words[] = {{"today", 0, 0},
                 {"midnight", 0, 0},
                 {"noon", 0, 12},
                 {"yesterday", -1, 0},
                 {"tomorrow", 1, 0}};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i].word) == 0) {
            midnight.tm_mday += words[i].days;
            midnight.tm_hour = words[i].hour;
            return known_int(mktime(&midnight));
        }
    }
    return UNKNOWN_INT;
}

/* Months come before days, as in Slurm. mktime would turn 31 June into 1 July. */
static maybe_int parse_calendar(const char *text, const struct tm *midnight)
{
    static const char *const formats[] = {
        "%Y-%m-%dT%T", "%Y-%m-%dT%R", "%Y-%m-%dT%H", "%Y-%m-%d %T", "%Y-%m-%d %R",
        "%Y-%m-%d",    "%m/%d/%y-%T", "%m/%d/%y-%R", "%m/%d-%T",    "%m/%d-%R",
        "%m/%d/%y",    "%m/%d/%Y",    "%m/%d",       "%m.%d.%y",    "%m.%d",
        "%T",          "%R",          "%I:%M %p",    "%m%d%y",      "%m%d"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct tm fields = *midnight;
        bool bare_digits = after_prefix(formats[i], "%m%d");
        const char *end = strptime(text, formats[i], &fields);
        int day = fields.tm_mday;
        if (!end || *end || fields.tm_year < 70 ||
            (bare_digits && strlen(text) != strlen(formats[i])))
            continue;
        time_t when = mktime(&fields);
        return when >= 0 && fields.tm_mday == day ? known_int(when) : UNKNOWN_INT;
    }
    return UNKNOWN_INT;
}

maybe_int date_parse(const char *text, time_t now)
{
    struct tm midnight;
    localtime_r(&now, &midnight);
    midnight.tm_hour = midnight.tm_min = midnight.tm_sec = 0;
    midnight.tm_isdst = -1;
    maybe_int when = parse_word(text, midnight);
    if (!when.known)
        when = parse_calendar(text, &midnight);
    return when.known ? when : parse_relative(text, now);
}
