/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/config/settings.h"

#include <ctype.h>
#include <string.h>

#include "shared/core/util/units.h"

static const struct settings defaults = {
    .spool = "/var/spool/sreceipt",
    .nvml_library = "libnvidia-ml.so.1",
    .sysfs = "/sys",
    .gpus = true,
    .programs = true,
    .profile = true,
    .looks = true,
    .report = REPORT_STDERR,
    .interval_s = 1,
    .checkpoint_s = 1800,
    .deadline_s = 5,
    .spool_max_bytes = 64 * MIB,
    .hint = true,
    .submit_wait_ms = 250,
    .mail = {.sendmail = "/usr/sbin/sendmail",
             .wait_s = 20,
             .digest_dir = "/var/lib/sreceipt",
             .digest_waste = {.value = 500, .known = true}},
    .policy = {.min_elapsed_s = 600,
               .cpu_low_percent = 60,
               .gpu_low_percent = 25,
               .mem_low_percent = 50,
               .time_low_percent = 33},
};

enum kind {
    KIND_PATH,
    KIND_TEXT,
    KIND_REPORT,
    KIND_SWITCH,
    KIND_SPAN,
    KIND_SIZE,
    KIND_PRICE,
    KIND_DECIMAL,
    KIND_COUNT,
};

#define AT(member) offsetof(struct settings, member)

static const struct setting {
    const char *key;
    enum kind kind;
    size_t offset;
    int64_t lowest, highest;
    const char *expected;
} table[] = {
    {"store", KIND_PATH, AT(store), 0, 0, "an absolute path"},
    {"spool", KIND_PATH, AT(spool), 0, 0, "an absolute path"},
    {"nvml", KIND_PATH, AT(nvml_library), 0, 0, "an absolute path"},
    {"sysfs", KIND_PATH, AT(sysfs), 0, 0, "an absolute path"},
    {"users", KIND_TEXT, AT(pilot.users), 0, 0, "names or uids, with commas"},
    {"partitions", KIND_TEXT, AT(pilot.partitions), 0, 0, "names, with commas"},
    {"gpus", KIND_SWITCH, AT(gpus), 0, 0, "on or off"},
    {"programs", KIND_SWITCH, AT(programs), 0, 0, "on or off"},
    {"profile", KIND_SWITCH, AT(profile), 0, 0, "on or off"},
    {"looks", KIND_SWITCH, AT(looks), 0, 0, "on or off"},
    {"banner", KIND_TEXT, AT(banner), 0, 0, "some text"},
    {"help", KIND_TEXT, AT(policy.help), 0, 0, "a link"},
    {"report", KIND_REPORT, AT(report), 0, 0, "stderr, file or off"},
    {"interval", KIND_SPAN, AT(interval_s), 1, 3600, "1s to 1h"},
    {"checkpoint", KIND_SPAN, AT(checkpoint_s), 0, 86400, "1s to 1d, or 0 for none"},
    {"deadline", KIND_SPAN, AT(deadline_s), 1, 30, "1s to 30s"},
    {"spool_max", KIND_SIZE, AT(spool_max_bytes), 16 * KIB, 1024 * GIB, "16K to 1T"},
    {"price", KIND_PRICE, AT(policy.price), 0, 1000000, "a price such as 0.05, $0.05 or 0.05EUR"},
    {"co2", KIND_DECIMAL, AT(policy.co2_g_per_kwh), 0, 5000, "grams for each kWh, 0 to 5000"},
    {"hint", KIND_SWITCH, AT(hint), 0, 0, "on or off"},
    {"submit_wait_ms", KIND_COUNT, AT(submit_wait_ms), 10, 30000, "10 to 30000"},
    {"min_mem", KIND_SIZE, AT(min_mem_bytes), MIB, 1024 * GIB, "1M to 1T"},
    {"min_time", KIND_SPAN, AT(min_time_s), 60, 30 * SEC_PER_DAY, "1m to 30d"},
    {"min_cpus", KIND_COUNT, AT(min_cpus), 1, 1000000, "1 to 1000000"},
    {"sendmail", KIND_PATH, AT(mail.sendmail), 0, 0, "an absolute path"},
    {"mail_from", KIND_TEXT, AT(mail.from), 0, 0, "a mail address"},
    {"mail_wait", KIND_SPAN, AT(mail.wait_s), 0, 60, "0s to 60s"},
    {"digest_dir", KIND_PATH, AT(mail.digest_dir), 0, 0, "an absolute path"},
    {"digest_waste", KIND_DECIMAL, AT(mail.digest_waste), 0, 1000000000, "CPU-hours, such as 500"},
    {"min_elapsed", KIND_SPAN, AT(policy.min_elapsed_s), 0, 86400, "0s to 1d"},
    {"cpu_low", KIND_COUNT, AT(policy.cpu_low_percent), 0, 100, "0 to 100"},
    {"gpu_low", KIND_COUNT, AT(policy.gpu_low_percent), 0, 100, "0 to 100"},
    {"mem_low", KIND_COUNT, AT(policy.mem_low_percent), 0, 100, "0 to 100"},
    {"time_low", KIND_COUNT, AT(policy.time_low_percent), 0, 100, "0 to 100"},
};

struct site_floors settings_floors(const struct settings *settings)
{
    return (struct site_floors){{settings->min_mem_bytes, settings->min_mem_bytes > 0},
                                {settings->min_time_s, settings->min_time_s > 0},
                                {settings->min_cpus, settings->min_cpus > 0}};
}

bool settings_allow_profile(const struct settings *settings)
{
    return settings->profile && settings->programs;
}

bool report_mode_parse(enum report_mode *mode, const char *text)
{
    static const char *const names[] = {
        [REPORT_STDERR] = "stderr", [REPORT_FILE] = "file", [REPORT_OFF] = "off"};
    for (size_t i = 0; text && i < COUNT_OF(names); i++) {
        if (strcmp(text, names[i]) == 0) {
            *mode = (enum report_mode)i;
            return true;
        }
    }
    return false;
}

/* Reads "12" or "0.05" at *text, whatever the locale, and moves past it. */
static maybe_real take_decimal(const char **text, const struct setting *setting)
{
    maybe_int whole = units_take_count(text), fraction = known_int(0);
    double scale = 1;
    if (**text == '.') {
        const char *digit = ++*text;
        fraction = units_take_count(text);
        for (; digit < *text; digit++)
            scale *= 10;
    }
    double value = (double)whole.value + (double)fraction.value / scale;
    bool is_allowed = value >= (double)setting->lowest && value <= (double)setting->highest;
    return whole.known && fraction.known && is_allowed ? known_real(value) : UNKNOWN_REAL;
}

/* A receipt in a log is ASCII, so a currency is letters or a dollar sign. */
static void take_currency(char *currency, size_t size, const char **text)
{
    for (size_t i = 0; i + 1 < size && (**text == '$' || (isascii(**text) && isalpha(**text))); i++)
        currency[i] = *(*text)++;
}

static bool assign_price(struct price *price, const struct setting *setting, const char *value)
{
    struct price read = {0};
    take_currency(read.prefix, sizeof read.prefix, &value);
    read.amount = take_decimal(&value, setting);
    take_currency(read.suffix, sizeof read.suffix, &value);
    if (!read.amount.known || *value)
        return false;
    *price = read;
    return true;
}

static bool assign_decimal(maybe_real *number, const struct setting *setting, const char *value)
{
    maybe_real read = take_decimal(&value, setting);
    if (!read.known || *value)
        return false;
    *number = read;
    return true;
}

static bool assign(struct settings *settings, const struct setting *setting, const char *value)
{
    void *member = (char *)settings + setting->offset;
    maybe_int number = {0};
    switch (setting->kind) {
    case KIND_PATH:
    case KIND_TEXT:
        if (!*value || (setting->kind == KIND_PATH && *value != '/'))
            return false;
        *(const char **)member = value;
        return true;
    case KIND_REPORT:
        return report_mode_parse(member, value);
    case KIND_SWITCH:
        if (!text_is(value, "on") && !text_is(value, "off"))
            return false;
        *(bool *)member = text_is(value, "on");
        return true;
    case KIND_PRICE:
        return assign_price(member, setting, value);
    case KIND_DECIMAL:
        return assign_decimal(member, setting, value);
    case KIND_SPAN:
        number = units_parse_span(value);
        break;
    case KIND_SIZE:
        number = units_parse_size(value, MIB);
        break;
    case KIND_COUNT:
        number = units_parse_count(value);
        break;
    }
    if (!number.known || number.value < setting->lowest || number.value > setting->highest)
        return false;
    *(int64_t *)member = number.value;
    return true;
}

/* NULL also where a pilot's setting has run into the word, as in "store=/s,users=alice". */
static const struct setting *setting_of(const char *word)
{
    size_t key_length = strcspn(word, "=");
    if (strstr(word + key_length, "users=") || strstr(word + key_length, "partitions="))
        return NULL;
    for (const struct setting *setting = table; setting < table + COUNT_OF(table); setting++)
        if (strlen(setting->key) == key_length && strncmp(word, setting->key, key_length) == 0)
            return setting;
    return NULL;
}

/* The default is every job, which an admin who meant a pilot wants least. Nothing tells what an
 * unknown word was meant to be, so any of them may have been a pilot's. */
static bool apply(struct settings *settings, const char *word, const struct warnings *warnings)
{
    const struct setting *setting = setting_of(word);
    const char *value = strchr(word, '=');
    if (setting && value && assign(settings, setting, value + 1))
        return true;
    if (setting && setting->offset != AT(pilot.users) && setting->offset != AT(pilot.partitions)) {
        warning_add(warnings, "setting \"%s\" is ignored: %s= takes %s", word, setting->key,
                    setting->expected);
        return false;
    }
    settings->pilot.is_closed = true;
    warning_add(warnings, "setting \"%s\" is not understood, so no new job is recorded", word);
    return false;
}

bool settings_parse(struct settings *settings, size_t count, char *const words[],
                    const struct warnings *warnings)
{
    bool clean = true;
    *settings = defaults;
    for (size_t i = 0; i < count; i++)
        clean &= apply(settings, words[i], warnings);
    if (!settings->store)
        warning_add(warnings, "the plugin's line has no store=DIR, so captures wait in the spool");
    return clean && settings->store;
}
