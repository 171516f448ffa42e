#include "shared/capture/keys.h"

#include <inttypes.h>

#include "shared/capture/escape.h"
#include "shared/util/units.h"

#define MAX_ROWS 1024
#define MAX_EPOCH (INT64_C(1) << 36)

static const char *const kinds[] = {"", "start", "checkpoint", "end", NULL};
static const char *const roles[] = {"head", "part", NULL};
static const char *const endings[] = {"", "controller", "unanswered", "lost", NULL};
static const char *const sharings[] = {"whole", "shared", "mig", NULL};
static const char *const sources[] = {"",     "cgroup-v2", "cgroup-v1", "task-clock",
                                      "proc", "no-steps",  "site",      NULL};

enum type {
    TYPE_NUMBER, /* maybe_int */
    TYPE_TEXT,   /* const char * */
    TYPE_CHARS,  /* char[] */
    TYPE_WORD,   /* an enum */
};

struct key {
    const char *name;
    enum type type;
    size_t offset;
    int64_t limit; /* the largest number, or the size of the array */
    const char *const *words;
};

/* clang-format off */
#define NUMBER(name, member, limit) {name, TYPE_NUMBER, offsetof(OWNER, member), limit, NULL}
#define TEXT(name, member) {name, TYPE_TEXT, offsetof(OWNER, member), 0, NULL}
#define CHARS(name, member) \
    {name, TYPE_CHARS, offsetof(OWNER, member), sizeof ((OWNER *)0)->member, NULL}
#define WORD(name, member, words) {name, TYPE_WORD, offsetof(OWNER, member), 0, words}
/* clang-format on */

#define OWNER struct snapshot
static const struct key snapshot_keys[] = {
    WORD("Snapshot", kind, kinds),
    WORD("Role", role, roles),
    WORD("Ending", ending, endings),
    TEXT("Cluster", cluster),
    NUMBER("CapturedAt", captured_at, MAX_EPOCH),
    NUMBER("NextDueAt", next_due_at, MAX_EPOCH),
    NUMBER("SubmittedAt", submit_at, MAX_EPOCH),
    NUMBER("StartedAt", start_at, MAX_EPOCH),
    NUMBER("EndedAt", end_at, MAX_EPOCH),
    NUMBER("DefaultMemPerCpuBytes", default_mem_per_cpu_bytes, UNITS_MAX),
    NUMBER("DefaultMemPerNodeBytes", default_mem_per_node_bytes, UNITS_MAX),
    TEXT("MeasuredOn", usage.node),
    NUMBER("FirstSeenAt", usage.first_seen, MAX_EPOCH),
    NUMBER("MeasuredAt", usage.measured_at, MAX_EPOCH),
    NUMBER("StopsEarly", usage.stops_early, 1),
    NUMBER("AllocCpus", usage.cpus, INT32_MAX),
    NUMBER("AllocMemBytes", usage.mem_alloc_bytes, UNITS_MAX),
    NUMBER("CoreThreads", usage.threads_per_core, UINT16_MAX),
    NUMBER("NodeMemBytes", usage.node_mem_bytes, UNITS_MAX),
    WORD("CpuSource", usage.cpu_source, sources),
    NUMBER("CpuUs", usage.cpu_us, UNITS_MAX),
    WORD("MemSource", usage.mem_source, sources),
    NUMBER("MemPeakBytes", usage.mem_peak_bytes, UNITS_MAX),
    NUMBER("MemPeakWithCacheBytes", usage.mem_peak_with_cache_bytes, UNITS_MAX),
    NUMBER("OomKills", usage.oom_kills, INT32_MAX),
    WORD("IoSource", usage.io_source, sources),
    NUMBER("ReadBytes", usage.read_bytes, UNITS_MAX),
    NUMBER("WriteBytes", usage.write_bytes, UNITS_MAX),
    NUMBER("CpuStallUs", usage.cpu_stall_us, UNITS_MAX),
    NUMBER("MemStallUs", usage.mem_stall_us, UNITS_MAX),
    NUMBER("IoStallUs", usage.io_stall_us, UNITS_MAX),
    NUMBER("StepsRun", usage.steps_run, UINT32_MAX),
    NUMBER("TimelineStepS", usage.timeline.step_s, MAX_EPOCH),
    TEXT("TimelineCpu", usage.timeline.series[SERIES_CPU]),
    TEXT("TimelineCpuPeak", usage.timeline.series[SERIES_CPU_PEAK]),
    TEXT("TimelineMemPeak", usage.timeline.series[SERIES_MEM_PEAK]),
    TEXT("TimelineRead", usage.timeline.series[SERIES_READ]),
    TEXT("TimelineWrite", usage.timeline.series[SERIES_WRITE]),
    TEXT("TimelineGpu", usage.timeline.series[SERIES_GPU]),
    TEXT("TimelineGpuMemPeak", usage.timeline.series[SERIES_GPU_MEM_PEAK]),
};
#undef OWNER
_Static_assert(COUNT_OF(snapshot_keys) <= 64, "key_reader.seen has a bit for each key");

#define OWNER struct step_usage
static const struct key step_keys[] = {
    CHARS("id", id),
    NUMBER("start_s", start_s, MAX_EPOCH),
    NUMBER("elapsed_s", elapsed_s, MAX_EPOCH),
    NUMBER("tasks", tasks, INT32_MAX),
    NUMBER("cpu_us", cpu_us, UNITS_MAX),
    NUMBER("mem_peak", mem_peak_bytes, UNITS_MAX),
    NUMBER("read", read_bytes, UNITS_MAX),
    NUMBER("write", write_bytes, UNITS_MAX),
    NUMBER("oom_kills", oom_kills, INT32_MAX),
    NUMBER("exit", exit_code, UINT8_MAX),
    NUMBER("signal", exit_signal, UINT8_MAX),
};
#undef OWNER

#define OWNER struct gpu_usage
static const struct key gpu_keys[] = {
    NUMBER("index", index, INT32_MAX),
    CHARS("uuid", uuid),
    CHARS("model", model),
    CHARS("source", source),
    WORD("sharing", sharing, sharings),
    NUMBER("watched_s", watched_s, MAX_EPOCH),
    NUMBER("util_permille", util_permille, 1000),
    NUMBER("idle_s", idle_s, MAX_EPOCH),
    NUMBER("mem_peak", mem_peak_bytes, UNITS_MAX),
    NUMBER("mem_total", mem_total_bytes, UNITS_MAX),
    NUMBER("energy_mj", energy_mj, UNITS_MAX),
};
#undef OWNER

const char *source_name(enum source source)
{
    return source == SOURCE_NONE ? NULL : sources[source];
}

const char *ending_name(enum ending ending)
{
    return ending == ENDING_NONE ? NULL : endings[ending];
}

const char *sharing_name(enum gpu_sharing sharing)
{
    return sharings[sharing];
}

/* NULL for what is unknown. */
static const char *value_of(const struct key *key, const void *owner, struct short_text *digits)
{
    const void *member = (const char *)owner + key->offset;
    const maybe_int *number = member;
    const char *text = member;
    switch (key->type) {
    case TYPE_NUMBER:
        snprintf(digits->text, sizeof digits->text, "%" PRId64, number->value);
        return number->known ? digits->text : NULL;
    case TYPE_TEXT:
        return *(const char *const *)member;
    case TYPE_WORD:
        text = key->words[*(const unsigned *)member];
        break;
    case TYPE_CHARS:
        break;
    }
    return *text ? text : NULL;
}

static void write_row(FILE *out, const char *name, const struct key keys[], size_t count,
                      const void *row)
{
    fprintf(out, "%s=", name);
    const char *separator = "";
    for (const struct key *key = keys; key < keys + count; key++) {
        struct short_text digits;
        const char *value = value_of(key, row, &digits);
        if (!value)
            continue;
        fprintf(out, "%s%s:", separator, key->name);
        escape_write(out, value, "=,");
        separator = ",";
    }
    fputc('\n', out);
}

void keys_write_gpus(FILE *out, const struct gpu_usage gpus[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        write_row(out, KEY_GPU, gpu_keys, COUNT_OF(gpu_keys), &gpus[i]);
}

void keys_write(FILE *out, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < COUNT_OF(snapshot_keys); i++) {
        struct short_text digits;
        const char *value = value_of(&snapshot_keys[i], snapshot, &digits);
        if (!value)
            continue;
        fprintf(out, "%s=", snapshot_keys[i].name);
        escape_write(out, value, "=");
        fputc('\n', out);
    }
    const struct node_usage *usage = &snapshot->usage;
    keys_write_gpus(out, usage->gpus, usage->gpu_count);
    for (size_t i = 0; i < usage->step_count; i++)
        write_row(out, KEY_STEP, step_keys, COUNT_OF(step_keys), &usage->steps[i]);
}

/* Keys come in the table's order, so the search starts after the last one found. */
static const struct key *find_key(const struct key keys[], size_t count, size_t *next,
                                  const char *name)
{
    for (size_t tried = 0; tried < count; tried++) {
        *next = *next < count ? *next : 0;
        const struct key *key = &keys[(*next)++];
        if (text_is(key->name, name))
            return key;
    }
    return NULL;
}

/* A word from a later release stays at the enum's zero. */
static const char *assign(const struct key *key, void *owner, char *value)
{
    void *member = (char *)owner + key->offset;
    maybe_int *number = member;
    switch (key->type) {
    case TYPE_NUMBER:
        *number = units_parse_count(value);
        return number->known && number->value <= key->limit ? NULL : "holds no possible number";
    case TYPE_TEXT:
        escape_undo(value);
        *(const char **)member = value;
        break;
    case TYPE_CHARS:
        escape_undo(value);
        if (!memccpy(member, value, '\0', (size_t)key->limit))
            return "holds a name that is too long";
        break;
    case TYPE_WORD:
        for (unsigned i = 0; key->words[i]; i++)
            if (text_is(key->words[i], value))
                *(unsigned *)member = i;
        break;
    }
    return NULL;
}

static const char *read_row(const struct key keys[], size_t count, void *row, char *items)
{
    const char *fault = NULL;
    for (size_t next = 0; items && !fault;) {
        char *value = strsep(&items, ",");
        const struct key *key = find_key(keys, count, &next, strsep(&value, ":"));
        if (key && value)
            fault = assign(key, row, value);
    }
    return fault;
}

/* Adds a zeroed row, and returns all the rows; NULL if there is no room. */
static void *add_row(struct arena *arena, const void *rows, size_t *count, size_t *capacity,
                     size_t size)
{
    char *larger =
        *count < MAX_ROWS ? arena_grow(arena, (void *)rows, *count, capacity, size) : NULL;
    if (larger)
        memset(larger + (*count)++ * size, 0, size);
    return larger;
}

const char *keys_read(struct key_reader *reader, const char *key, char *value)
{
    static const char too_many[] = "appears too often";
    struct node_usage *usage = &reader->snapshot->usage;
    if (text_is(key, KEY_STEP)) {
        struct step_usage *steps = add_row(reader->arena, usage->steps, &usage->step_count,
                                           &reader->step_capacity, sizeof *steps);
        usage->steps = steps;
        return steps
                   ? read_row(step_keys, COUNT_OF(step_keys), &steps[usage->step_count - 1], value)
                   : too_many;
    }
    if (text_is(key, KEY_GPU)) {
        struct gpu_usage *gpus = add_row(reader->arena, usage->gpus, &usage->gpu_count,
                                         &reader->gpu_capacity, sizeof *gpus);
        usage->gpus = gpus;
        return gpus ? read_row(gpu_keys, COUNT_OF(gpu_keys), &gpus[usage->gpu_count - 1], value)
                    : too_many;
    }
    const struct key *found =
        find_key(snapshot_keys, COUNT_OF(snapshot_keys), &reader->next_key, key);
    if (!found)
        return NULL;
    uint64_t bit = UINT64_C(1) << (found - snapshot_keys);
    if (reader->seen & bit)
        return "appears twice";
    reader->seen |= bit;
    return assign(found, reader->snapshot, value);
}
