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

static json_t *json_in_unit(maybe_int number, enum unit unit)
{
    if (unit == UNIT_MICROSECONDS)
        return json_of_real((maybe_real){(double)number.value / 1e6, number.known});
    if (unit == UNIT_PERMILLE || unit == UNIT_MILLIJOULES)
        return json_of_real((maybe_real){(double)number.value / 1e3, number.known});
    return json_of_int(number);
}

static void put_keys(json_t *object, struct key_table table, const void *owner)
{
    for (const struct key *key = table.keys; key < table.keys + table.count; key++) {
        struct short_text digits;
        if (key->json_key)
            json_put(object, key->json_key,
                     key->type == KEY_NUMBER ? json_in_unit(key_number(key, owner), key->unit)
                                             : json_of_text(key_text(key, owner, &digits)));
    }
}

static void put_rows(json_t *object, struct rows rows)
{
    json_t *array = json_array();
    for (size_t i = 0; i < rows.count; i++) {
        json_t *row = json_object();
        put_keys(row, rows.kind->keys, rows_at(rows, i));
        json_push(array, row);
    }
    json_put(object, rows.kind->json_key, array);
}

static void put_usage(json_t *object, const maybe_int figures[], enum run_detail detail)
{
    for (enum figure id = 0; id < FIGURE_COUNT; id++) {
        const struct figure_info *figure = &figure_table[id];
        if (detail == RUN_FULL || (figure->places & SHOW_IN_LISTS))
            json_put(object, figure->json_key, json_in_unit(figures[id], figure->unit));
    }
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
    put_keys(object, usage_keys, node);
    for (size_t i = 0; i < ROW_KIND_COUNT; i++)
        put_rows(object, rows_of(node, &row_kinds[i]));
    json_put(object, "timeline", timeline_json(&node->timeline));
}

static json_t *node_json(const struct run_node *node, enum run_detail detail)
{
    const struct node_usage *usage = &node->usage;
    json_t *object = json_object();
    put_text(object, "node", usage->node);
    put_int(object, "cpus", usage->cpus);
    put_int(object, "mem_alloc_bytes", usage->mem_alloc_bytes);
    put_usage(object, usage->figures, detail);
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
    put_scaled(object, "gpu_energy_j", run->gpu_energy_mj, 1000);
    put_real(object, "cpu_efficiency", run->cpu_efficiency);
    put_real(object, "mem_efficiency", run->mem_efficiency);
    put_real(object, "gpu_utilisation", run->gpu_utilisation);
    struct waste waste = waste_of(run);
    put_real(object, "cpu_hours_wasted", waste.cpu.wasted);
    put_real(object, "gpu_hours_wasted", waste.gpu.wasted);
    put_real(object, "gib_hours_wasted", waste.mem.wasted);
    json_put(object, "approximate", json_boolean(run->approximate));
    json_put(object, "complete", json_boolean(run_is_fully_measured(run)));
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
    put_usage(object, run->figures, detail);
    if (detail == RUN_FULL) {
        put_diagnosis(object, run);
        put_rows(object,
                 (struct rows){&row_kinds[ROWS_PROGRAMS], run->programs, run->program_count});
    }
    for (size_t i = 0; i < run->per_node_count; i++)
        json_push(nodes, node_json(&run->per_node[i], detail));
    json_put(object, "per_node", nodes);
    return object;
}
