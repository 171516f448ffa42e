/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/totals.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/site.h"
#include "cli/read/store.h"
#include "shared/core/capture/escape.h"
#include "shared/core/capture/key.h"
#include "shared/user/diagnose/stalls.h"
#include "shared/user/run/failure.h"
#include "shared/user/store/layout.h"

#define FORMAT "TotalsFormat="
#define COUNTED "Counted="
#define LAST_LINE "End"

/* A fingerprint is a line of 15 hexadecimal digits. */
#define FINGERPRINT_BYTES 16

#define MAX_SUMS 16384
#define MAX_SUMS_BYTES ((long)8 * MIB)
#define MAX_LINE_BYTES (8 * KIB)
#define MAX_KEY_BYTES 255

enum word_type {
    WORD_TEXT,
    WORD_COUNT,
    WORD_AMOUNT,
    WORD_HOURS, /* a double, which is left out if it is 0 */
    WORD_ENERGY_BASIS,
};

#define AT(member) offsetof(struct monthly_total, member)
static const struct word {
    const char *key;
    enum word_type type;
    size_t offset;
} words[] = {
    {"Month", WORD_TEXT, AT(keys[TOTAL_MONTH])},
    {"Cluster", WORD_TEXT, AT(keys[TOTAL_CLUSTER])},
    {"User", WORD_TEXT, AT(user)},
    {"Account", WORD_TEXT, AT(keys[TOTAL_ACCOUNT])},
    {"Partition", WORD_TEXT, AT(keys[TOTAL_PARTITION])},
    {"QOS", WORD_TEXT, AT(keys[TOTAL_QOS])},
    {"FromFormat", WORD_TEXT, AT(keys[TOTAL_FORMAT])},
    {"FirstEndAt", WORD_COUNT, AT(first_end_at)},
    {"LastEndAt", WORD_COUNT, AT(last_end_at)},
    {"Runs", WORD_COUNT, AT(runs)},
    {"Failed", WORD_COUNT, AT(failed)},
    {"CpuHours", WORD_AMOUNT, AT(waste.cpu.allocated)},
    {"CpuHoursUsed", WORD_AMOUNT, AT(waste.cpu.used)},
    {"CpuHoursWasted", WORD_AMOUNT, AT(waste.cpu.wasted)},
    {"CpuHoursOwn", WORD_HOURS, AT(classes.placed[CLASS_OWN])},
    {"CpuHoursInterpreter", WORD_HOURS, AT(classes.placed[CLASS_INTERPRETER])},
    {"CpuHoursMath", WORD_HOURS, AT(classes.placed[CLASS_MATH])},
    {"CpuHoursMpi", WORD_HOURS, AT(classes.placed[CLASS_MPI])},
    {"CpuHoursThreads", WORD_HOURS, AT(classes.placed[CLASS_THREADS])},
    {"CpuHoursGpu", WORD_HOURS, AT(classes.placed[CLASS_GPU])},
    {"CpuHoursCompression", WORD_HOURS, AT(classes.placed[CLASS_COMPRESSION])},
    {"CpuHoursKernel", WORD_HOURS, AT(classes.placed[CLASS_KERNEL])},
    {"CpuHoursProfiled", WORD_HOURS, AT(classes.profiled)},
    {"CpuHoursComputing", WORD_HOURS, AT(classes.computing)},
    {"CpuHoursSpun", WORD_HOURS, AT(classes.spun)},
    {"GpuHours", WORD_AMOUNT, AT(waste.gpu.allocated)},
    {"GpuHoursUsed", WORD_AMOUNT, AT(waste.gpu.used)},
    {"GpuHoursWasted", WORD_AMOUNT, AT(waste.gpu.wasted)},
    {"GibHours", WORD_AMOUNT, AT(waste.mem.allocated)},
    {"GibHoursUsed", WORD_AMOUNT, AT(waste.mem.used)},
    {"GibHoursWasted", WORD_AMOUNT, AT(waste.mem.wasted)},
    {"BillingHours", WORD_AMOUNT, AT(cost.billing_hours)},
    {"BillingHoursWasted", WORD_AMOUNT, AT(cost.wasted_billing_hours)},
    {"Money", WORD_AMOUNT, AT(cost.money)},
    {"MoneyWasted", WORD_AMOUNT, AT(cost.wasted_money)},
    {"EnergyKwh", WORD_AMOUNT, AT(cost.kwh)},
    {"Co2Kg", WORD_AMOUNT, AT(cost.co2_kg)},
    {"EnergyBasis", WORD_ENERGY_BASIS, AT(cost.energy_basis)},
};

static int compare_keys(const struct monthly_total *a, const struct monthly_total *b, size_t count)
{
    int order = 0;
    for (size_t i = 0; !order && i < count; i++)
        order = a->keys[i] && b->keys[i] ? strncmp(a->keys[i], b->keys[i], MAX_KEY_BYTES)
                                         : !a->keys[i] - !b->keys[i];
    return order;
}

static int by_keys(const void *left, const void *right)
{
    return compare_keys(left, right, TOTAL_KEY_COUNT);
}

/* A month depends on the zone, so a run is matched by its end. Both give the same order. */
static int by_keys_and_ends(const void *left, const void *right)
{
    const struct monthly_total *a = left, *b = right;
    int order = compare_keys(a, b, TOTAL_MONTH);
    return order ? order : (a->first_end_at > b->last_end_at) - (a->last_end_at < b->first_end_at);
}

static const char *copy_key(struct arena *arena, const char *key)
{
    return key ? must(arena_copy(arena, key, strnlen(key, MAX_KEY_BYTES))) : NULL;
}

static void add_new(struct totals *totals, const struct monthly_total *part)
{
    struct arena *arena = &totals->arena;
    struct monthly_total *total = must(arena_alloc(arena, 1, sizeof *total));
    *total = *part;
    for (size_t i = 0; i < TOTAL_KEY_COUNT; i++)
        total->keys[i] = copy_key(arena, part->keys[i]);
    total->user = copy_key(arena, part->user);
    must(tsearch(total, &totals->tree, by_keys));
    totals->items =
        must(arena_grow(arena, totals->items, totals->count, &totals->capacity, sizeof total));
    totals->items[totals->count++] = total;
}

static void add(struct totals *totals, const struct monthly_total *part)
{
    struct monthly_total *const *found = tfind(part, &totals->tree, by_keys);
    if (!found) {
        add_new(totals, part);
        return;
    }
    struct monthly_total *total = *found;
    total->first_end_at = min(total->first_end_at, part->first_end_at);
    total->last_end_at = max(total->last_end_at, part->last_end_at);
    total->runs += part->runs;
    total->failed += part->failed;
    waste_add(&total->waste, &part->waste);
    class_hours_add(&total->classes, &part->classes);
    cost_add(&total->cost, &part->cost);
}

/* FNV-1a. An ending can be learnt late, so it has no part in this. */
int64_t totals_fingerprint(const struct run *run)
{
    char text[MAX_KEY_BYTES + 64];
    snprintf(text, sizeof text, "%" PRId64 " %" PRId64 " %.*s", int_or(run->job_id, 0),
             int_or(run->start_at, 0), MAX_KEY_BYTES, run->cluster ? run->cluster : "");
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const char *at = text; *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
    return (int64_t)(hash & UNITS_MAX);
}

static struct monthly_total keys_of(const struct run *run)
{
    int64_t end = min(run_last_seen(run), MAX_EPOCH);
    return (struct monthly_total){
        .keys = {NULL, run->cluster, run->account, run->partition, run->qos},
        .user = run->user,
        .first_end_at = end,
        .last_end_at = end,
    };
}

void totals_add_run(struct totals *totals, const struct run *run)
{
    struct monthly_total total = keys_of(run);
    struct short_text month = units_local_time(total.last_end_at, "%Y-%m", "unknown");
    total.keys[TOTAL_MONTH] = month.text;
    total.runs = 1;
    total.failed = run_has_failed(run);
    total.waste = waste_of(run);
    total.classes = class_hours_of(run, &total.waste.cpu, run_spun_share(run));
    total.cost = cost_of(run, &site()->settings.policy);
    add(totals, &total);
    must(numbers_add(&totals->added, &totals->arena, totals_fingerprint(run)));
}

/* Negative, with errno set, if the line is none. */
static int64_t fingerprint_in(const char line[FINGERPRINT_BYTES])
{
    errno = EBADMSG;
    if (line[FINGERPRINT_BYTES - 1] != '\n' ||
        strspn(line, "0123456789abcdef") != FINGERPRINT_BYTES - 1)
        return -1;
    return strtoll(line, NULL, 16);
}

static bool is_listed(struct totals *totals, int64_t wanted)
{
    for (size_t low = 0, high = totals->list_count; low < high;) {
        char line[FINGERPRINT_BYTES];
        size_t middle = low + (high - low) / 2, offset = totals->list_offset + middle * sizeof line;
        int64_t found = file_read_at(fileno(totals->file), line, offset, sizeof line)
                            ? fingerprint_in(line)
                            : -1;
        if (found < 0)
            totals->list_error = errno;
        if (found < 0 || found == wanted)
            return found == wanted;
        if (found < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

enum cover totals_cover(struct totals *totals, const struct run *run)
{
    if (!totals->count || run->start_at.value > totals->last_end_at)
        return NOT_COVERED;
    if (is_listed(totals, totals_fingerprint(run)))
        return COVERED;
    struct monthly_total keys = keys_of(run);
    keys.keys[TOTAL_FORMAT] = "1";
    return tfind(&keys, &totals->tree, by_keys_and_ends) ? PRESUMED_COVERED : NOT_COVERED;
}

struct run totals_group_key(const struct monthly_total *total)
{
    struct run group_key = {.phase = PHASE_ENDED, .end_at = known_int(total->last_end_at)};
    group_key.cluster = total->keys[TOTAL_CLUSTER];
    group_key.user = total->user;
    group_key.account = total->keys[TOTAL_ACCOUNT];
    group_key.partition = total->keys[TOTAL_PARTITION];
    group_key.qos = total->keys[TOTAL_QOS];
    return group_key;
}

/* A word of a later release is taken for the least sure. */
static enum energy_basis energy_basis_named(const char *name)
{
    enum energy_basis basis = ENERGY_MEASURED;
    while (basis < ENERGY_PARTIAL && !text_is(name, energy_basis_name(basis)))
        basis++;
    return basis;
}

static bool assign(const struct word *word, void *place, char *value)
{
    if (word->type == WORD_ENERGY_BASIS) {
        *(enum energy_basis *)place = energy_basis_named(value);
        return true;
    }
    if (word->type == WORD_TEXT) {
        escape_undo(value);
        *(const char **)place = value;
        return true;
    }
    if (word->type == WORD_COUNT) {
        *(int64_t *)place = int_or(units_parse_count(value), -1);
        return *(int64_t *)place >= 0 && *(int64_t *)place <= MAX_EPOCH;
    }
    char *end = NULL;
    double amount = strtod(value, &end);
    if (word->type == WORD_HOURS)
        *(double *)place = amount;
    else
        *(maybe_real *)place = known_real(amount);
    return end > value && !*end && amount >= 0 && amount <= (double)UNITS_MAX;
}

/* Keys of a later release are skipped. */
static bool read_sum(struct totals *totals, char *line, size_t number, bool is_format_1)
{
    struct monthly_total total = {.keys[TOTAL_FORMAT] = is_format_1 ? "1" : NULL, .line = number};
    while (line) {
        char *value = strsep(&line, " ");
        const char *key = strsep(&value, "=");
        for (const struct word *word = words; word < words + COUNT_OF(words); word++)
            if (text_is(key, word->key) &&
                (!value || !assign(word, (char *)&total + word->offset, value)))
                return false;
    }
    if (!total.keys[TOTAL_MONTH] || !total.runs)
        return false;
    add(totals, &total);
    totals->last_end_at = max(totals->last_end_at, total.last_end_at);
    return true;
}

static bool next_line(char line[MAX_LINE_BYTES], FILE *file)
{
    char *end = fgets(line, MAX_LINE_BYTES, file) ? strchr(line, '\n') : NULL;
    if (end)
        *end = '\0';
    return end;
}

/* Only its length is checked here, so that it costs a report nothing. */
static bool find_list(struct totals *totals, maybe_int count, size_t offset)
{
    totals->list_offset = offset;
    totals->list_count = (size_t)count.value;
    return count.known && offset + totals->list_count * FINGERPRINT_BYTES + sizeof LAST_LINE ==
                              (size_t)totals->status.st_size;
}

static bool parse(struct totals *totals, struct error *error)
{
    char line[MAX_LINE_BYTES];
    if (!next_line(line, totals->file) || !(text_is(line, FORMAT "1") || text_is(line, FORMAT "2")))
        return error_set(error, "it does not start with " FORMAT "1 or 2");
    bool is_format_1 = text_is(line, FORMAT "1");
    size_t offset = strlen(line) + 1;
    for (size_t number = 2; next_line(line, totals->file); number++) {
        offset += strlen(line) + 1;
        if (is_format_1 && text_is(line, LAST_LINE))
            return true;
        if (after_prefix(line, COUNTED))
            return find_list(totals, units_parse_count(line + strlen(COUNTED)), offset) ||
                   error_set(error, "its list of runs is not as long as line %zu says", number);
        if (number > MAX_SUMS + 1 || offset > MAX_SUMS_BYTES)
            return error_set(error, "it has more than %d sums, or %ld MiB of them", MAX_SUMS,
                             MAX_SUMS_BYTES / MIB);
        /* That line of format 1 adds nothing to what the sums say of their runs. */
        if (!after_prefix(line, "PruningUntil=") && !read_sum(totals, line, number, is_format_1))
            return error_set(error, "line %zu makes no sense", number);
    }
    return error_set(error, "cut short");
}

bool totals_read(struct totals *totals, int user_folder, uid_t owner, struct error *error)
{
    int root = folder_open_below(user_folder, STORE_ROOT);
    int fd = root < 0 ? -1 : file_open_owned(root, basename(STORE_TOTALS), owner, &totals->status);
    bool whole = fd >= 0 || errno == ENOENT || error_set(error, "%s", strerror(errno));
    if (root >= 0)
        close(root);
    if (fd < 0)
        return whole;
    totals->file = must(fdopen(fd, "r"));
    whole = parse(totals, error);
    if (ferror(totals->file))
        whole = error_set(error, "%s", strerror(errno));
    if (!whole)
        totals->count = totals->list_count = 0;
    return whole;
}

/* Opening it makes NFS ask its server. While the old one is open, no new one has its inode. */
bool totals_are_replaced(const struct totals *totals, int user_folder)
{
    struct stat now;
    int fd = file_open_at(user_folder, STORE_TOTALS, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return totals->file || errno != ENOENT;
    bool is_same = fstat(fd, &now) == 0 && totals->file && now.st_ino == totals->status.st_ino;
    close(fd);
    return !is_same;
}

static void write_word(FILE *out, const struct word *word, const void *place)
{
    const char *space = word == words ? "" : " ";
    if (word->type == WORD_COUNT) {
        fprintf(out, "%s%s=%" PRId64, space, word->key, *(const int64_t *)place);
    } else if (word->type == WORD_AMOUNT && ((const maybe_real *)place)->known) {
        fprintf(out, "%s%s=%.17g", space, word->key, ((const maybe_real *)place)->value);
    } else if (word->type == WORD_HOURS && *(const double *)place > 0) {
        fprintf(out, "%s%s=%.17g", space, word->key, *(const double *)place);
    } else if (word->type == WORD_TEXT && *(const char *const *)place) {
        fprintf(out, "%s%s=", space, word->key);
        escape_write(out, *(const char *const *)place, "= ");
    } else if (word->type == WORD_ENERGY_BASIS) {
        const char *name = energy_basis_name(*(const enum energy_basis *)place);
        if (name)
            fprintf(out, "%s%s=%s", space, word->key, name);
    }
}

static int by_keys_of_pointers(const void *left, const void *right)
{
    return by_keys(*(const void *const *)left, *(const void *const *)right);
}

static bool write_list(FILE *out, const struct totals *totals)
{
    const struct numbers *added = &totals->added;
    size_t next = 0;
    int64_t last = 0;
    fprintf(out, COUNTED "%zu\n", totals->list_count + added->count);
    if (totals->list_count && fseeko(totals->file, (off_t)totals->list_offset, SEEK_SET) < 0)
        return false;
    for (size_t i = 0; i < totals->list_count; i++) {
        char line[FINGERPRINT_BYTES];
        errno = ENODATA;
        int64_t old = fread(line, sizeof line, 1, totals->file) ? fingerprint_in(line) : -1;
        if (old < last)
            return false;
        for (; next < added->count && added->items[next] < old; next++)
            fprintf(out, "%015" PRIx64 "\n", added->items[next]);
        fwrite(line, sizeof line, 1, out);
        last = old;
    }
    for (; next < added->count; next++)
        fprintf(out, "%015" PRIx64 "\n", added->items[next]);
    fputs(LAST_LINE "\n", out);
    return true;
}

bool totals_check_list(const struct totals *totals, struct error *error)
{
    FILE *nowhere = must(fopencookie(NULL, "w", (cookie_io_functions_t){0}));
    bool is_sound = write_list(nowhere, totals) ||
                    error_set(error, "its list of runs: %s",
                              errno == EBADMSG ? "a line is damaged" : strerror(errno));
    fclose(nowhere);
    return is_sound;
}

bool totals_write(FILE *out, const struct totals *totals)
{
    fputs(FORMAT "2\n", out);
    if (totals->count)
        qsort(totals->items, totals->count, sizeof *totals->items, by_keys_of_pointers);
    for (size_t i = 0; i < totals->count; i++) {
        for (const struct word *word = words; word < words + COUNT_OF(words); word++)
            write_word(out, word, (const char *)totals->items[i] + word->offset);
        fputc('\n', out);
    }
    long length = ftell(out);
    if (totals->count <= MAX_SUMS && length <= MAX_SUMS_BYTES)
        return length >= 0 && write_list(out, totals);
    errno = EFBIG;
    return false;
}

static void keep_item(void *total)
{
    (void)total;
}

void totals_free(struct totals *totals)
{
    if (totals->file)
        fclose(totals->file);
    tdestroy(totals->tree, keep_item);
    arena_free(&totals->arena);
}
