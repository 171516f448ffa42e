/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/text/human.h"

#include <inttypes.h>
#include <string.h>

#include "shared/core/util/base.h"

struct short_text human_size(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1023.5; unit++)
        amount /= 1024;
    bool tenths = amount < 99.95 && (int64_t)(amount * 10 + 0.5) % 10 != 0;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", tenths, amount, units[unit]);
    return result;
}

struct short_text human_duration(int64_t seconds)
{
    static const struct {
        int64_t major_s, minor_s;
        char major, minor;
        int digits;
    } scales[] = {{86400, 3600, 'd', 'h', 1}, {3600, 60, 'h', 'm', 2}, {60, 1, 'm', 's', 2}};
    struct short_text result;
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        if (seconds < scales[i].major_s)
            continue;
        int rest = (int)(seconds % scales[i].major_s / scales[i].minor_s);
        int length = snprintf(result.text, sizeof result.text, "%" PRId64 "%c",
                              seconds / scales[i].major_s, scales[i].major);
        if (rest)
            snprintf(result.text + length, sizeof result.text - (size_t)length, " %0*d%c",
                     scales[i].digits, rest, scales[i].minor);
        return result;
    }
    snprintf(result.text, sizeof result.text, "%" PRId64 "s", seconds);
    return result;
}

struct short_text human_percent(double ratio)
{
    double percent = ratio * 100;
    if (percent > 0 && percent < 0.5)
        return (struct short_text){"<1%"};
    if (percent >= 1000)
        return (struct short_text){">999%"};
    if (percent > 99 && percent < 99.9)
        percent = 99;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%d%%", percent > 0 ? (int)(percent + 0.5) : 0);
    return result;
}

struct short_text human_permille(int64_t thousandths)
{
    return human_percent((double)thousandths / 1000);
}

struct short_text human_count(int64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    struct short_text result = {""};
    char *end = result.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && digits[i - 1] != '-' && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return result;
}

struct short_text human_amount(double amount)
{
    if (amount > 0 && amount < 0.005)
        return (struct short_text){"<0.01"};
    if (amount >= 9.95 && amount < 1e15)
        return human_count((int64_t)(amount + 0.5));
    struct short_text result;
    if (amount > 0 && amount < 0.1)
        snprintf(result.text, sizeof result.text, "%.2f", amount);
    else
        snprintf(result.text, sizeof result.text, "%.2g", amount);
    return result;
}

struct short_text human_money(double amount)
{
    if ((amount > 0 && amount < 0.005) || amount >= 999.995)
        return human_amount(amount);
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.2f", amount);
    return result;
}

struct short_text human_cpu_time(int64_t microseconds)
{
    struct short_text result = human_duration((microseconds + USEC_PER_SEC / 2) / USEC_PER_SEC);
    if (microseconds < 10 * USEC_PER_SEC)
        snprintf(result.text, sizeof result.text, "%.1fs", (double)microseconds / 1e6);
    return result;
}

struct short_text human_energy(int64_t millijoules)
{
    double watt_hours = (double)millijoules / 3.6e6;
    bool large = watt_hours >= 1000;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.24s %sWh",
             human_amount(large ? watt_hours / 1000 : watt_hours).text, large ? "k" : "");
    return result;
}

struct short_text human_moment(time_t when)
{
    return units_local_time(when, "%Y-%m-%d %H:%M", "unknown");
}

const char *human_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
