/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/profile.h"

#include <inttypes.h>
#include <stdlib.h>

#include "shared/core/capture/key.h"

/* Of PROFILE_MAX_BYTES: what the keys' names take, and the most for two of their values. */
#define NAMES_BYTES 64
#define MOUNTS_MAX_BYTES 256
#define TIMELINE_MAX_BYTES 640
#define FULLEST_POINT_UNITS 50

const char *const class_words[CLASS_COUNT + 1] = {"unknown", "own", "interpreter", "math",   "mpi",
                                                  "threads", "gpu", "compression", "kernel", NULL};
const char *const wait_words[WAIT_KIND_COUNT + 1] = {"filesystem", "pipe",  "network",
                                                     "lock",       "timer", NULL};
static const char class_letters[CLASS_COUNT + 1] = "uoiamtgck";

#define COUNT(name, member) NUMBER_KEY(name, NULL, NULL, member, UNIT_COUNT, UINT32_MAX)
#define TIME(name, member) NUMBER_KEY(name, NULL, NULL, member, UNIT_COUNT, PROFILE_MAX_MS)

#define KEY_OWNER struct profile
static const struct key total_keys[] = {
    COUNT("samples", samples),
    TIME("unknown", class_ms[CLASS_UNKNOWN]),
    TIME("own", class_ms[CLASS_OWN]),
    TIME("interpreter", class_ms[CLASS_INTERPRETER]),
    TIME("math", class_ms[CLASS_MATH]),
    TIME("mpi", class_ms[CLASS_MPI]),
    TIME("threads", class_ms[CLASS_THREADS]),
    TIME("gpu", class_ms[CLASS_GPU]),
    TIME("compression", class_ms[CLASS_COMPRESSION]),
    TIME("kernel", class_ms[CLASS_KERNEL]),
    TIME("k_read", kernel_ms[KERNEL_READ]),
    TIME("k_write", kernel_ms[KERNEL_WRITE]),
    TIME("k_files", kernel_ms[KERNEL_FILES]),
    TIME("k_memory", kernel_ms[KERNEL_MEMORY]),
    TIME("k_processes", kernel_ms[KERNEL_PROCESSES]),
    TIME("k_other", kernel_ms[KERNEL_OTHER]),
    TIME("filesystem", wait_ms[WAIT_FILESYSTEM]),
    TIME("pipe", wait_ms[WAIT_PIPE]),
    TIME("network", wait_ms[WAIT_NETWORK]),
    TIME("lock", wait_ms[WAIT_LOCK]),
    TIME("timer", wait_ms[WAIT_TIMER]),
    COUNT("ranks", ranks),
    COUNT("mpi_ranks", mpi_ranks),
    TIME("ranks_cpu", ranks_cpu_ms),
    TIME("ranks_mpi", ranks_mpi_ms),
    COUNT("busiest", busiest.rank),
    TIME("busiest_cpu", busiest.cpu_ms),
    TIME("busiest_mpi", busiest.mpi_ms),
    COUNT("idlest", idlest.rank),
    TIME("idlest_cpu", idlest.cpu_ms),
    TIME("idlest_mpi", idlest.mpi_ms),
    COUNT("stuck_s", stuck_s),
};
#undef KEY_OWNER

#define KEY_OWNER struct mount_wait
static const struct key mount_keys[] = {TIME("ms", wait_ms), CHARS_KEY("on", NULL, NULL, mount)};
#undef KEY_OWNER

#define KEY_OWNER struct hot_function
static const struct key function_keys[] = {
    TIME("ms", cpu_ms),
    WORD_KEY("is", NULL, cpu_class, class_words),
    CHARS_KEY("in", NULL, NULL, library),
    CHARS_KEY("fn", NULL, NULL, name),
};
#undef KEY_OWNER

/* Rows of items, with semicolons between them. */
struct list {
    struct key_table keys;
    size_t row_size;
    size_t max_rows;
};

static const struct list of_totals = {
    {total_keys, COUNT_OF(total_keys)}, sizeof(struct profile), 1};
static const struct list of_mounts = {
    {mount_keys, COUNT_OF(mount_keys)}, sizeof(struct mount_wait), PROFILE_MAX_MOUNTS};
static const struct list of_functions = {
    {function_keys, COUNT_OF(function_keys)}, sizeof(struct hot_function), PROFILE_MAX_FUNCTIONS};

/* Fills zeroed rows, and returns how many. */
static size_t read_list(const struct list *list, void *rows, const char *text)
{
    char copy[PROFILE_MAX_BYTES], *rest = copy;
    if (!text || !memccpy(copy, text, '\0', sizeof copy))
        return 0;
    size_t count = 0;
    for (; rest && count < list->max_rows; count++)
        if (key_read_items(list->keys, (char *)rows + count * list->row_size, strsep(&rest, ";")))
            return 0;
    return count;
}

struct profile profile_totals(const struct profile_text *text)
{
    struct profile totals = {0};
    return read_list(&of_totals, &totals, text->totals) ? totals : (struct profile){0};
}

struct mount_waits profile_mounts(const struct profile_text *text)
{
    struct mount_waits mounts = {0};
    mounts.count = read_list(&of_mounts, mounts.items, text->mounts);
    return mounts;
}

struct hot_functions profile_functions(const struct profile_text *text)
{
    struct hot_functions functions = {0};
    functions.count = read_list(&of_functions, functions.items, text->functions);
    return functions;
}

int hot_function_compare(const struct hot_function *a, const struct hot_function *b)
{
    int order = strcmp(a->name, b->name);
    if (!order)
        order = strcmp(a->library, b->library);
    return order ? order : compare_numbers(a->cpu_class, b->cpu_class);
}

static int by_heat(const void *left, const void *right)
{
    const struct hot_function *a = left, *b = right;
    int order = compare_numbers(b->cpu_ms.value, a->cpu_ms.value);
    return order ? order : hot_function_compare(a, b);
}

struct hot_functions hot_functions_choose(struct hot_function all[], size_t count)
{
    qsort(all, count, sizeof *all, by_heat);
    struct hot_functions hottest = {.count = (size_t)min((int64_t)count, PROFILE_MAX_FUNCTIONS)};
    memcpy(hottest.items, all, hottest.count * sizeof *all);
    return hottest;
}

static int by_wait(const void *left, const void *right)
{
    const struct mount_wait *a = left, *b = right;
    int order = compare_numbers(b->wait_ms.value, a->wait_ms.value);
    return order ? order : strcmp(a->mount, b->mount);
}

struct mount_waits mount_waits_choose(struct mount_wait all[], size_t count)
{
    qsort(all, count, sizeof *all, by_wait);
    struct mount_waits longest = {.count = (size_t)min((int64_t)count, PROFILE_MAX_MOUNTS)};
    memcpy(longest.items, all, longest.count * sizeof *all);
    return longest;
}

/* "STEP_S,UNIT_MS" and then a point after each comma, such as "o45m5". */
static bool read_timeline(struct class_timeline *timeline, const char *at)
{
    timeline->step_s = int_or(units_take_count(&at), 0);
    if (timeline->step_s < 1 || timeline->step_s > MAX_EPOCH || *at++ != ',')
        return false;
    int64_t unit_ms = int_or(units_take_count(&at), 0);
    if (unit_ms < 1 || unit_ms > PROFILE_MAX_MS / FULLEST_POINT_UNITS)
        return false;
    for (; *at == ',' && timeline->count < PROFILE_MAX_POINTS; timeline->count++) {
        for (at++; *at && *at != ',';) {
            const char *letter = strchr(class_letters, *at++);
            maybe_int units = units_take_count(&at);
            if (!units.known || units.value > FULLEST_POINT_UNITS)
                return false;
            timeline->cpu_ms[timeline->count][letter ? letter - class_letters : CLASS_UNKNOWN] =
                units.value * unit_ms;
        }
    }
    return !*at;
}

void profile_timeline(struct class_timeline *timeline, const struct profile_text *text)
{
    *timeline = (struct class_timeline){0};
    if (text->timeline && !read_timeline(timeline, text->timeline))
        *timeline = (struct class_timeline){0};
}

/* A text as it grows, which starts again after each is taken. */
struct draft {
    FILE *out;
    char *bytes;
    size_t length;
};

/* What it will take in a capture, which escapes each backslash once more. */
static size_t draft_size(struct draft *draft)
{
    fflush(draft->out);
    size_t size = draft->length;
    for (size_t i = 0; i < draft->length; i++)
        size += draft->bytes[i] == '\\' ? sizeof "x5c" - 1 : 0;
    return size;
}

static bool draft_take(struct draft *draft, struct arena *arena, const char **text, size_t *room)
{
    *room -= draft_size(draft);
    *text = draft->length ? arena_copy(arena, draft->bytes, draft->length) : NULL;
    bool is_taken = !ferror(draft->out) && (*text || !draft->length);
    rewind(draft->out);
    return is_taken;
}

/* Leaves out the rows that do not fit. */
static void write_list(struct draft *draft, const struct list *list, const void *rows, size_t count,
                       size_t room)
{
    for (size_t i = 0; i < count; i++) {
        long before = ftell(draft->out);
        fputs(before ? ";" : "", draft->out);
        key_write_items(draft->out, list->keys, (const char *)rows + i * list->row_size, "=,;");
        if (draft_size(draft) > room)
            fseek(draft->out, before, SEEK_SET);
    }
}

/* `span` of its points make one. */
static int64_t spanned_ms(const struct class_timeline *timeline, size_t first, size_t span,
                          enum cpu_class cpu_class)
{
    int64_t sum = 0;
    for (size_t i = first; i < first + span && i < timeline->count; i++)
        sum += timeline->cpu_ms[i][cpu_class];
    return sum;
}

static void write_points(FILE *out, const struct class_timeline *timeline, size_t span)
{
    int64_t fullest_ms = 0;
    for (size_t i = 0; i < timeline->count; i += span) {
        int64_t point_ms = 0;
        for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
            point_ms += spanned_ms(timeline, i, span, each);
        fullest_ms = max(fullest_ms, point_ms);
    }
    int64_t unit_ms = max(1, (fullest_ms + FULLEST_POINT_UNITS - 1) / FULLEST_POINT_UNITS);
    fprintf(out, "%" PRId64 ",%" PRId64, timeline->step_s * (int64_t)span, unit_ms);
    for (size_t i = 0; i < timeline->count; i += span) {
        fputc(',', out);
        for (enum cpu_class each = 0; each < CLASS_COUNT; each++) {
            int64_t ms = spanned_ms(timeline, i, span, each);
            if (ms)
                fprintf(out, "%c%" PRId64, class_letters[each],
                        max(1, (ms + unit_ms / 2) / unit_ms));
        }
    }
}

static void write_timeline(struct draft *draft, const struct class_timeline *timeline, size_t room)
{
    for (size_t span = 1; timeline && span <= timeline->count; span *= 2) {
        write_points(draft->out, timeline, span);
        if (draft_size(draft) <= room)
            return;
        rewind(draft->out);
    }
}

bool profile_write(struct profile_text *text, struct arena *arena, const struct profile *totals,
                   const struct mount_waits *mounts, const struct class_timeline *timeline,
                   const struct hot_functions *functions)
{
    struct draft draft = {0};
    draft.out = open_memstream(&draft.bytes, &draft.length);
    if (!draft.out)
        return false;
    size_t room = PROFILE_MAX_BYTES - NAMES_BYTES;
    write_list(&draft, &of_totals, totals, 1, room - MOUNTS_MAX_BYTES - TIMELINE_MAX_BYTES);
    bool is_whole = draft_take(&draft, arena, &text->totals, &room);
    if (mounts)
        write_list(&draft, &of_mounts, mounts->items, mounts->count, MOUNTS_MAX_BYTES);
    is_whole &= draft_take(&draft, arena, &text->mounts, &room);
    write_timeline(&draft, timeline, TIMELINE_MAX_BYTES);
    is_whole &= draft_take(&draft, arena, &text->timeline, &room);
    if (functions)
        write_list(&draft, &of_functions, functions->items, functions->count, room);
    is_whole &= draft_take(&draft, arena, &text->functions, &room);
    fclose(draft.out);
    free(draft.bytes);
    return is_whole;
}
