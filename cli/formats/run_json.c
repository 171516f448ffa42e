#include "cli/formats/run_json.h"

#include "cli/env/site.h"
#include "shared/capture/keys.h"
#include "shared/diagnose/notes.h"
#include "shared/diagnose/verdict.h"

static void put_int(json_t *object, const char *key, maybe_int number)
{
    json_put(object, key, json_of_int(number));
}

static void put_real(json_t *object, const char *key, maybe_real number)
{
    json_put(object, key, json_of_real(number));
}

static void put_scaled(json_t *object, const char *key, maybe_int number, double unit)
{
    put_real(object, key, (maybe_real){(double)number.value / unit, number.known});
}

static void put_text(json_t *object, const char *key, const char *text)
{
    json_put(object, key, json_of_text(text));
}

static void put_chars(json_t *object, const char *key, const char *text)
{
    put_text(object, key, *text ? text : NULL);
}

/* A run and a node name these figures alike. */
#define PUT_USAGE(object, from)                                    \
    do {                                                           \
        put_scaled(object, "cpu_s", (from)->cpu_us, 1e6);          \
        put_int(object, "oom_kills", (from)->oom_kills);           \
        put_int(object, "mem_peak_bytes", (from)->mem_peak_bytes); \
        put_int(object, "read_bytes", (from)->read_bytes);         \
        put_int(object, "write_bytes", (from)->write_bytes);       \
    } while (0)

static json_t *step_json(const struct step_usage *step)
{
    json_t *object = json_object();
    put_chars(object, "step", step->id);
    put_int(object, "start_s", step->start_s);
    put_int(object, "elapsed_s", step->elapsed_s);
    put_int(object, "tasks", step->tasks);
    PUT_USAGE(object, step);
    put_int(object, "exit_code", step->exit_code);
    put_int(object, "exit_signal", step->exit_signal);
    return object;
}

static json_t *gpu_json(const struct gpu_usage *gpu)
{
    json_t *object = json_object();
    put_int(object, "index", gpu->index);
    put_chars(object, "uuid", gpu->uuid);
    put_chars(object, "model", gpu->model);
    put_chars(object, "source", gpu->source);
    put_text(object, "sharing", sharing_name(gpu->sharing));
    put_scaled(object, "utilisation", gpu->util_permille, 1000);
    put_int(object, "watched_s", gpu->watched_s);
    put_int(object, "idle_s", gpu->idle_s);
    put_int(object, "mem_peak_bytes", gpu->mem_peak_bytes);
    put_int(object, "mem_total_bytes", gpu->mem_total_bytes);
    put_scaled(object, "energy_j", gpu->energy_mj, 1000);
    return object;
}

static json_t *timeline_json(const struct timeline *timeline)
{
    static const struct {
        const char *key;
        bool in_thousandths;
    } names[SERIES_COUNT] = {
        [SERIES_CPU] = {"cpus", true},
        [SERIES_CPU_PEAK] = {"cpus_peak", true},
        [SERIES_MEM_PEAK] = {"mem_peak_bytes", false},
        [SERIES_READ] = {"read_bytes", false},
        [SERIES_WRITE] = {"write_bytes", false},
        [SERIES_GPU] = {"gpu_utilisation", true},
        [SERIES_GPU_MEM_PEAK] = {"gpu_mem_peak_bytes", false},
    };
    if (!timeline->step_s.known)
        return json_null();
    json_t *object = json_object();
    put_int(object, "step_s", timeline->step_s);
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        struct points points = timeline_points(timeline, series);
        json_t *array = points.count ? json_array() : json_null();
        for (const maybe_int *point = points.items; point < points.items + points.count; point++)
            json_push(array, names[series].in_thousandths && point->known
                                 ? json_real((double)point->value / 1000)
                                 : json_of_int(*point));
        json_put(object, names[series].key, array);
    }
    return object;
}

static void put_node_detail(json_t *object, const struct node_usage *node)
{
    put_int(object, "threads_per_core", node->threads_per_core);
    put_text(object, "cpu_source", source_name(node->cpu_source));
    put_text(object, "mem_source", source_name(node->mem_source));
    put_text(object, "io_source", source_name(node->io_source));
    put_scaled(object, "cpu_stall_s", node->cpu_stall_us, 1e6);
    put_scaled(object, "mem_stall_s", node->mem_stall_us, 1e6);
    put_scaled(object, "io_stall_s", node->io_stall_us, 1e6);
    put_int(object, "steps_run", node->steps_run);
    json_t *steps = json_array(), *gpus = json_array();
    for (size_t i = 0; i < node->step_count; i++)
        json_push(steps, step_json(&node->steps[i]));
    for (size_t i = 0; i < node->gpu_count; i++)
        json_push(gpus, gpu_json(&node->gpus[i]));
    json_put(object, "steps", steps);
    json_put(object, "gpu_devices", gpus);
    json_put(object, "timeline", timeline_json(&node->timeline));
}

static json_t *node_json(const struct run_node *node, enum run_detail detail)
{
    const struct node_usage *usage = &node->usage;
    json_t *object = json_object();
    put_text(object, "node", usage->node);
    put_int(object, "cpus", usage->cpus);
    put_int(object, "mem_alloc_bytes", usage->mem_alloc_bytes);
    PUT_USAGE(object, usage);
    put_int(object, "mem_peak_with_cache_bytes", usage->mem_peak_with_cache_bytes);
    json_put(object, "complete", json_boolean(node->finished));
    if (detail == RUN_FULL)
        put_node_detail(object, usage);
    return object;
}

static void put_identity(json_t *object, const struct run *run)
{
    put_int(object, "job_id", run->job_id);
    put_int(object, "array_job_id", run->array_job_id);
    put_int(object, "array_task_id", run->array_task_id);
    put_text(object, "array_range", run->array_range);
    put_int(object, "het_job_id", run->het_job_id);
    put_int(object, "het_offset", run->het_offset);
    put_int(object, "restart", run->restart);
    put_text(object, "cluster", run->cluster);
    put_text(object, "name", run->name);
    put_text(object, "user", run->user);
    put_int(object, "uid", run->uid);
    put_text(object, "account", run->account);
    put_text(object, "partition", run->partition);
    put_text(object, "node_list", run->node_list);
}

static void put_progress(json_t *object, const struct run *run)
{
    static const char *const phases[] = {[PHASE_PENDING] = "pending",
                                         [PHASE_RUNNING] = "running",
                                         [PHASE_ENDED] = "ended",
                                         [PHASE_SILENT] = "silent"};
    put_text(object, "state", run->state);
    put_text(object, "phase", phases[run->phase]);
    put_text(object, "ending", ending_name(run->ending));
    put_int(object, "exit_code", run->exit_code);
    put_int(object, "exit_signal", run->exit_signal);
    put_int(object, "submit_at", run->submit_at);
    put_int(object, "start_at", run->start_at);
    put_int(object, "end_at", run->end_at);
    put_int(object, "measured_at", run->measured_at);
    put_int(object, "wait_s", run->wait_s);
    put_int(object, "elapsed_s", run->elapsed_s);
    put_int(object, "time_limit_s", run->time_limit_s);
}

static void put_figures(json_t *object, const struct run *run)
{
    put_int(object, "nodes", run->nodes);
    put_int(object, "cpus", run->cpus);
    put_int(object, "gpus", run->gpus);
    put_int(object, "mem_alloc_bytes", run->mem_alloc_bytes);
    PUT_USAGE(object, run);
    put_int(object, "mem_peak_with_cache_bytes", run->mem_peak_with_cache_bytes);
    put_scaled(object, "gpu_energy_j", run->gpu_energy_mj, 1000);
    put_real(object, "cpu_efficiency", run->cpu_efficiency);
    put_real(object, "mem_efficiency", run->mem_efficiency);
    put_real(object, "gpu_utilisation", run->gpu_utilisation);
    struct waste waste = waste_of(run);
    put_real(object, "cpu_hours_wasted", waste.cpu.wasted);
    put_real(object, "gpu_hours_wasted", waste.gpu.wasted);
    put_real(object, "gib_hours_wasted", waste.mem.wasted);
    json_put(object, "approximate", json_boolean(run->approximate));
    json_put(object, "complete", json_boolean(run->complete));
    put_text(object, "missing_nodes", run->missing_nodes);
}

static void put_diagnosis(json_t *object, const struct run *run)
{
    struct notes notes;
    notes_of(&notes, run, &site()->settings.policy);
    json_t *array = json_array();
    for (size_t i = 0; i < notes.count; i++)
        json_push(array, json_pack("{s:s,s:s}", "id", notes.items[i].id, "text",
                                   notes.items[i].prose.text));
    put_text(object, "verdict", verdict_of(run).prose.text);
    json_put(object, "notes", array);
}

json_t *run_json(const struct run *run, enum run_detail detail)
{
    json_t *object = json_object(), *nodes = json_array();
    put_identity(object, run);
    put_progress(object, run);
    put_figures(object, run);
    if (detail == RUN_FULL)
        put_diagnosis(object, run);
    for (size_t i = 0; i < run->per_node_count; i++)
        json_push(nodes, node_json(&run->per_node[i], detail));
    json_put(object, "per_node", nodes);
    return object;
}
