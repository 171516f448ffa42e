/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/util/units.h"

#include <inttypes.h>
#include <stdio.h>

#include "shared/core/util/base.h"

#define MAX_SECONDS (INT64_C(1) << 36)

maybe_int units_take_count(const char **text)
{
    const char *start = *text, *at = start;
    uint64_t value = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        value = value > UNITS_MAX ? value : value * 10 + (uint64_t)(*at - '0');
    *text = at;
    return at == start || value > UNITS_MAX ? UNKNOWN_INT : known_int((int64_t)value);
}

maybe_int units_parse_count(const char *text)
{
    maybe_int count = text ? units_take_count(&text) : UNKNOWN_INT;
    return count.known && !*text ? count : UNKNOWN_INT;
}

maybe_int units_parse_size(const char *text, int64_t bare_unit)
{
    static const char suffixes[] = "KMGTP";
    maybe_int whole = text ? units_take_count(&text) : UNKNOWN_INT;
    if (!whole.known)
        return UNKNOWN_INT;
    double fraction = 0;
    if (*text == '.') {
        double place = 1;
        for (text++; *text >= '0' && *text <= '9'; text++)
            fraction += (*text - '0') * (place /= 10);
    }
    int64_t unit = bare_unit;
    if (*text) {
        const char *suffix = strchr(suffixes, *text & ~0x20);
        if (!suffix || !*suffix || text[1])
            return UNKNOWN_INT;
        unit = KIB << (10 * (suffix - suffixes));
    }
    if (whole.value >= UNITS_MAX / unit)
        return UNKNOWN_INT;
    double part = fraction * (double)unit + 0.5;
    return known_int(whole.value * unit + (int64_t)part);
}

maybe_int units_parse_duration(const char *text)
{
    if (!text)
        return UNKNOWN_INT;
    int64_t parts[3] = {0}, days = 0;
    size_t count = 0;
    bool has_days = false;
    for (;; text++) {
        maybe_int part = units_take_count(&text);
        if (!part.known || part.value > UINT32_MAX || count == COUNT_OF(parts))
            return UNKNOWN_INT;
        if (*text == '-' && !has_days && count == 0) {
            has_days = true;
            days = part.value;
            continue;
        }
        parts[count++] = part.value;
        if (*text != ':')
            break;
    }
    int64_t seconds = has_days || count == 3
                          ? days * SEC_PER_DAY + parts[0] * 3600 + parts[1] * 60 + parts[2]
                          : parts[0] * 60 + parts[1];
    return *text || seconds > MAX_SECONDS ? UNKNOWN_INT : known_int(seconds);
}

maybe_int units_parse_span(const char *text)
{
    static const char suffixes[] = "smhdw";
    static const int64_t seconds[] = {1, 60, 3600, SEC_PER_DAY, 7 * SEC_PER_DAY, 1};
    maybe_int count = text ? units_take_count(&text) : UNKNOWN_INT;
    const char *suffix = count.known ? strchr(suffixes, *text) : NULL;
    if (!suffix || (*text && text[1]) || count.value > MAX_SECONDS / seconds[suffix - suffixes])
        return UNKNOWN_INT;
    return known_int(count.value * seconds[suffix - suffixes]);
}

maybe_int units_parse_time(const char *text)
{
    maybe_int epoch = units_parse_count(text);
    if (!text || epoch.known)
        return epoch.value >= 100000000 && epoch.value <= MAX_SECONDS ? epoch : UNKNOWN_INT;
    struct tm fields = {.tm_isdst = -1};
    const char *end = strptime(text, "%Y-%m-%dT%H:%M:%S", &fields);
    time_t when = end && !*end ? mktime(&fields) : -1;
    return when > 0 ? known_int(when) : UNKNOWN_INT;
}

maybe_int units_parse_clock_time(const char *text)
{
    struct tm fields = {0};
    const char *end = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &fields) : NULL;
    return end && !*end ? known_int(timegm(&fields)) : UNKNOWN_INT;
}

struct short_text units_slurm_duration(int64_t seconds)
{
    struct short_text result;
    int length = seconds < SEC_PER_DAY ? 0
                                       : snprintf(result.text, sizeof result.text, "%" PRId64 "-",
                                                  seconds / SEC_PER_DAY);
    snprintf(result.text + length, sizeof result.text - (size_t)length, "%02d:%02d:%02d",
             (int)(seconds / 3600 % 24), (int)(seconds / 60 % 60), (int)(seconds % 60));
    return result;
}

struct short_text units_local_time(time_t when, const char *format, const char *otherwise)
{
    struct short_text result;
    struct tm fields;
    if (!localtime_r(&when, &fields) || !strftime(result.text, sizeof result.text, format, &fields))
        snprintf(result.text, sizeof result.text, "%s", otherwise);
    return result;
}

struct short_text units_slurm_time(time_t when)
{
    return units_local_time(when, "%Y-%m-%dT%H:%M:%S", "Unknown");
}

struct short_text units_slurm_size(int64_t mebibytes)
{
    const char *suffix = "MGTP";
    for (; mebibytes && mebibytes % 1024 == 0 && suffix[1]; suffix++)
        mebibytes /= 1024;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%" PRId64 "%.*s", mebibytes, mebibytes != 0, suffix);
    return result;
}
