/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/receipt/profile_lines.h"

#include "shared/core/capture/classes.h"
#include "shared/user/run/profile.h"

#define ROUGH_STEP 0.05
#define NOTABLE_SHARE 0.02
#define NOTABLE_WAIT_MS 10000
#define LIBRARY_COLUMNS 20
#define MOUNT_COLUMNS 24

static bool is_notable(const struct run *run, int64_t cpu_ms)
{
    return run_time_share(run, cpu_ms).value >=
           (run_profile_is_rough(run) ? ROUGH_STEP : NOTABLE_SHARE);
}

struct short_text profile_percent(const struct run *run, int64_t cpu_ms)
{
    double share = run_time_share(run, cpu_ms).value;
    if (run_profile_is_rough(run) && share >= ROUGH_STEP)
        share = (double)(int)(share / ROUGH_STEP + 0.5) * ROUGH_STEP;
    return human_percent(share);
}

static const char *opening(const struct prose *line, const struct run *run)
{
    if (*line->text)
        return ", ";
    return run_profile_is_rough(run) ? "about " : "";
}

const char *class_preposition(enum cpu_class cpu_class)
{
    if (cpu_class == CLASS_UNKNOWN)
        return "";
    return cpu_class == CLASS_KERNEL || cpu_class == CLASS_INTERPRETER ? "in the " : "in ";
}

/* The `count` largest classes, of which the unknown one stands last. */
static struct prose list_classes(const struct run *run, size_t count, bool is_terse)
{
    struct prose line = {""};
    double left[CLASS_COUNT];
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
        left[each] = (double)run->class_ms[each];
    bool tells_unknown = false;
    while (count--) {
        enum cpu_class next = class_take_largest(left);
        if (!is_notable(run, run->class_ms[next]))
            break;
        tells_unknown |= next == CLASS_UNKNOWN;
        if (next != CLASS_UNKNOWN)
            prose_add(&line, "%s%s %s%s", opening(&line, run),
                      profile_percent(run, run->class_ms[next]).text,
                      is_terse ? "" : class_preposition(next), class_title(next));
    }
    if (tells_unknown)
        prose_add(&line, "%s%s unknown", opening(&line, run),
                  profile_percent(run, run->class_ms[CLASS_UNKNOWN]).text);
    return line;
}

void profile_describe_classes(struct prose *prose, const struct run *run, size_t columns)
{
    *prose = list_classes(run, CLASS_COUNT, false);
    for (size_t count = CLASS_COUNT; count && strlen(prose->text) > columns; count--)
        *prose = list_classes(run, count, true);
}

void profile_describe_computing(struct prose *prose, const struct run *run)
{
    int64_t mpi_ms = run->class_ms[CLASS_MPI], threads_ms = run->class_ms[CLASS_THREADS];
    if (!run->cpu_compute_efficiency.known ||
        run_time_share(run, mpi_ms + threads_ms).value < ROUGH_STEP)
        return;
    const char *rest = class_title(mpi_ms > threads_ms ? CLASS_MPI : CLASS_THREADS);
    if (is_notable(run, min(mpi_ms, threads_ms)))
        rest = "MPI and threads";
    int64_t computing_ms = min(run_profile_ms(run) - mpi_ms - threads_ms, UNITS_MAX / 1000);
    prose_add(prose, "%s%s of that, the rest in %s", opening(prose, run),
              human_cpu_time(computing_ms * 1000).text, rest);
}

/* Without its version, or what Python adds: "libgomp" for "libgomp-a34b3233.so.1". */
static struct inert_text library_in_words(const struct hot_function *function)
{
    char name[sizeof function->library];
    memcpy(name, function->library, sizeof name);
    if (strstr(name, ".so") || strstr(name, ".cpython")) {
        char *version = strrchr(name, '-');
        if (version && !strstr(name, ".cpython") &&
            strcspn(version, "0123456789") < strcspn(version, "."))
            *version = '\0';
        name[1 + strcspn(name + 1, ".")] = '\0';
    }
    return human_text(name, CHARSET_ASCII, LIBRARY_COLUMNS);
}

struct prose function_in_words(const struct hot_function *function, size_t columns)
{
    struct prose words = {""};
    struct inert_text library = library_in_words(function);
    bool is_kernel = function->cpu_class == CLASS_KERNEL;
    if (!*function->name) {
        bool has_room = library.columns + strlen(" (kernel)") <= columns;
        prose_add(&words, "%s%s", library.text, is_kernel && has_room ? " (kernel)" : "");
        return words;
    }
    struct prose place = {""};
    /* That MPI called "poll" says more than that it is in the C library. */
    if (class_keeps_kernel_time(function->cpu_class) && file_serves_callers(function->library))
        prose_add(&place, " (for %s)", class_title(function->cpu_class));
    else
        prose_add(&place, " (%s)", is_kernel ? "kernel" : library.text);
    if (strlen(place.text) > columns / 2)
        *place.text = '\0';
    size_t room = columns - strlen(place.text);
    /* A name loses its namespaces before its end. */
    const char *name = function->name;
    while (strlen(name) > room && strstr(name, "::"))
        name = strstr(name, "::") + 2;
    prose_add(&words, "%s%s", human_text(name, CHARSET_ASCII, room).text, place.text);
    return words;
}

void profile_describe_functions(struct prose *prose, const struct run *run, size_t columns)
{
    if (!run_has_profile(run))
        return;
    struct hot_functions hottest = run_hot_functions(run);
    for (size_t i = 0; i < hottest.count && is_notable(run, hottest.items[i].cpu_ms.value); i++) {
        struct prose line = *prose;
        prose_add(&line, "%s%s in ", opening(&line, run),
                  profile_percent(run, hottest.items[i].cpu_ms.value).text);
        size_t room = columns - (i ? 0 : strlen(line.text));
        prose_add(&line, "%s", function_in_words(&hottest.items[i], room).text);
        if (strlen(line.text) > columns)
            return;
        *prose = line;
    }
}

const char *wait_title(enum wait_kind kind)
{
    static const char *const titles[WAIT_KIND_COUNT] = {[WAIT_FILESYSTEM] = "files",
                                                        [WAIT_PIPE] = "pipes",
                                                        [WAIT_NETWORK] = "the network",
                                                        [WAIT_LOCK] = "locks",
                                                        [WAIT_TIMER] = "timers"};
    return titles[kind];
}

static void add_wait(struct prose *prose, const struct run *run, size_t columns, int64_t wait_ms,
                     const char *what)
{
    int64_t wait_s = wait_ms / 1000;
    if (wait_ms < NOTABLE_WAIT_MS || wait_s < run->elapsed_s.value / 10)
        return;
    struct prose line = *prose;
    prose_add(&line, "%s%s for %s%s", *line.text ? ", " : "", human_duration(wait_s).text, what,
              wait_s > run->elapsed_s.value ? " (all threads)" : "");
    if (strlen(line.text) <= columns)
        *prose = line;
}

static void add_kind(struct prose *prose, const struct run *run, size_t columns,
                     const struct profile *totals, enum wait_kind kind)
{
    add_wait(prose, run, columns, totals->wait_ms[kind].value, wait_title(kind));
}

/* Beside work that goes on, a thread that waits for anything but a filesystem is only a spare. */
void profile_describe_waits(struct prose *prose, const struct run *run, size_t columns)
{
    struct profile totals = run_profile(run).totals;
    struct mount_waits mounts = run_mount_waits(run);
    int64_t rest_ms = totals.wait_ms[WAIT_FILESYSTEM].value;
    for (size_t i = 0; i < mounts.count; i++) {
        size_t before = strlen(prose->text);
        add_wait(prose, run, columns, mounts.items[i].wait_ms.value,
                 human_path(mounts.items[i].mount, CHARSET_ASCII, MOUNT_COLUMNS).text);
        rest_ms -= prose->text[before] ? mounts.items[i].wait_ms.value : 0;
    }
    add_wait(prose, run, columns, rest_ms,
             *prose->text ? "other files" : wait_title(WAIT_FILESYSTEM));
    int64_t cpu_s = run->cpu_us.value / USEC_PER_SEC;
    if (cpu_s >= run->elapsed_s.value / 2)
        return;
    add_kind(prose, run, columns, &totals, WAIT_NETWORK);
    add_kind(prose, run, columns, &totals, WAIT_TIMER);
    /* A pipe's other end is the job's too, so what that waits for is the better answer. */
    if (!*prose->text)
        add_kind(prose, run, columns, &totals, WAIT_PIPE);
    /* Every idle pool of threads waits for a lock, so that is the explanation of last resort. */
    if (!*prose->text && cpu_s < run->elapsed_s.value / 20)
        add_kind(prose, run, columns, &totals, WAIT_LOCK);
}
