/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs and tables as an array of JSON objects. The man page lists the keys. */
#include "cli/env/site.h"
#include "cli/formats/formats.h"
#include "cli/formats/json.h"
#include "cli/view/columns.h"
#include "shared/core/capture/keys.h"
#include "shared/user/diagnose/forecast.h"
#include "shared/user/diagnose/notes.h"
#include "shared/user/diagnose/verdict.h"
#include "shared/user/run/profile.h"

enum run_detail {
    RUN_SUMMARY, /* the job's figures, and each node's usage */
    RUN_FULL,    /* also the verdict, notes and programs, and each node's rows and timeline */
};

static void put_int(json_t *object, const char *key, maybe_int number)
{
    json_put(object, key, json_of_int(number));
}

static void put_text(json_t *object, const char *key, const char *text)
{
    json_put(object, key, json_of_text(text));
}

static void put_cell(json_t *object, const char *key, enum cell_type type, struct cell cell)
{
    if (cell.real.known)
        json_put(object, key, json_of_real(cell.real));
    else if (cell.whole.known && type == CELL_FLAG)
        json_put(object, key, json_boolean(cell.whole.value));
    else if (cell.whole.known)
        put_int(object, key, cell.whole);
    else
        put_text(object, key, cell_text(&cell));
}

static void put_keys(json_t *object, struct key_table table, const void *owner)
{
    for (const struct key *key = table.keys; key < table.keys + table.count; key++)
        if (key->json_key)
            put_cell(object, key->json_key, CELL_TYPE_OF(key->unit), cell_of_key(key, owner));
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
            put_cell(object, figure->json_key, CELL_TYPE_OF(figure->unit),
                     cell_of_number(figures[id], figure->unit));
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
        [SERIES_LOG] = {"log_bytes", false},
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
    json_put(object, "cpu_efficiency", json_of_real(node->cpu_efficiency));
    json_put(object, "mem_efficiency", json_of_real(node->mem_efficiency));
    json_put(object, "complete", json_boolean(node->finished));
    if (detail == RUN_FULL)
        put_node_detail(object, usage);
    return object;
}

static void put_columns(json_t *object, const struct run *run, enum run_detail detail)
{
    unsigned wanted = detail == RUN_FULL ? COLUMN_IN_JSON | COLUMN_IN_FULL_JSON : COLUMN_IN_JSON;
    struct columns columns = columns_all();
    for (size_t i = 0; i < columns.count; i++) {
        const struct column *column = &columns.items[i];
        if (column->places & wanted)
            put_cell(object, column->heading.key, column->heading.type, column_cell(column, run));
    }
}

static json_t *progress_json(const struct run *run)
{
    const struct log_progress *progress = &run->logged_cause.progress;
    if (progress->kind == PROGRESS_NONE)
        return json_null();
    json_t *object = json_object();
    put_text(object, "kind", progress_kind_words[progress->kind]);
    put_cell(object, "done", CELL_COUNT, cell_of_number(progress->done, UNIT_COUNT));
    put_cell(object, "total", CELL_COUNT,
             cell_of_number(known_int(int_or(progress->total, 100)), UNIT_COUNT));
    put_cell(object, "needed_s", CELL_COUNT, cell_of_number(progress->needed_s, UNIT_COUNT));
    put_text(object, "forecast", forecast_words[forecast_of(run)]);
    return object;
}

static void put_diagnosis(json_t *object, const struct run *run)
{
    struct notes notes;
    notes_of(&notes, run, &site()->settings.policy);
    json_t *array = json_array();
    for (size_t i = 0; i < notes.count; i++)
        json_push(array, json_pack("{s:s,s:s}", "id", notes.items[i].id, "text",
                                   notes.items[i].prose.text));
    put_text(object, "verdict", verdict_without_quote(run).text);
    put_text(object, "start_command", run->start_command);
    put_text(object, "cause_line", run->cause_line);
    put_text(object, "last_line", run->last_line);
    json_put(object, "progress", progress_json(run));
    json_put(object, "notes", array);
}

static json_t *classes_json(const struct run *run)
{
    json_t *array = json_array();
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
        if (run->class_ms[each])
            json_push(array, json_pack("{s:s,s:f,s:o}", "class", class_words[each], "cpu_s",
                                       (double)run->class_ms[each] / 1000, "share",
                                       json_of_real(run_class_share(run, each))));
    return array;
}

static json_t *functions_json(const struct run *run)
{
    json_t *array = json_array();
    struct hot_functions hottest = run_hot_functions(run);
    for (const struct hot_function *one = hottest.items; one < hottest.items + hottest.count;
         one++) {
        json_t *object = json_object();
        put_text(object, "name", *one->name ? one->name : NULL);
        put_text(object, "library", *one->library ? one->library : NULL);
        put_text(object, "class", class_words[one->cpu_class]);
        json_put(object, "share", json_of_real(run_time_share(run, one->cpu_ms.value)));
        json_push(array, object);
    }
    return array;
}

static void push_wait(json_t *array, enum wait_kind kind, const char *mount, int64_t wait_ms)
{
    if (wait_ms > 0)
        json_push(array, json_pack("{s:s,s:o,s:f}", "kind", wait_words[kind], "mount",
                                   json_of_text(mount), "wait_s", (double)wait_ms / 1000));
}

static json_t *waits_json(const struct run *run)
{
    json_t *array = json_array();
    struct profile totals = run_profile(run).totals;
    struct mount_waits mounts = run_mount_waits(run);
    for (size_t i = 0; i < mounts.count; i++) {
        push_wait(array, WAIT_FILESYSTEM, mounts.items[i].mount, mounts.items[i].wait_ms.value);
        totals.wait_ms[WAIT_FILESYSTEM].value -= mounts.items[i].wait_ms.value;
    }
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
        push_wait(array, kind, NULL, totals.wait_ms[kind].value);
    return array;
}

static json_t *profile_json(const struct run *run)
{
    if (!run->profile_samples.known)
        return json_null();
    json_t *object = json_object();
    put_int(object, "samples", run->profile_samples);
    json_put(object, "classes", classes_json(run));
    json_put(object, "functions", functions_json(run));
    json_put(object, "waits", waits_json(run));
    return object;
}

/* Writes a node at a time, since each takes 100 KiB to build. The closing brace is left out. */
static void write_run(const char *before, const struct run *run, enum run_detail detail)
{
    json_t *object = json_object();
    put_columns(object, run, detail);
    if (detail == RUN_FULL) {
        put_diagnosis(object, run);
        json_put(object, "profile", profile_json(run));
        put_rows(object,
                 (struct rows){&row_kinds[ROWS_PROGRAMS], run->programs, run->program_count});
    }
    fputs(before, stdout);
    json_write_members("{", object);
    fputs(",\"per_node\":[", stdout);
    for (size_t i = 0; i < run->per_node_count; i++) {
        json_write_members(i ? ",{" : "{", node_json(&run->per_node[i], detail));
        putchar('}');
    }
    putchar(']');
}

static void add_row(struct table *table, const struct cell cells[])
{
    json_t *object = json_object();
    for (size_t i = 0; i < table->count; i++)
        put_cell(object, table->headings[i].key, table->headings[i].type, cells[i]);
    json_output_add(table->rows, object);
}

static void end_table(struct table *table)
{
    json_output_end(table->rows);
}

static void list_run(struct document *document, const struct run *run)
{
    write_run(json_output_separator(document->count), run, RUN_SUMMARY);
    putchar('}');
}

static json_t *last_minute_json(const struct last_minute *minute)
{
    if (!minute)
        return json_null();
    json_t *object = json_object(), *programs = json_array(), *classes = json_array();
    put_int(object, "length_s", known_int(minute->length_s));
    put_int(object, "nodes", known_int((int64_t)minute->nodes));
    json_put(object, "cpus_busy", json_of_real(minute->cpus));
    put_int(object, "mem_bytes", minute->mem_bytes);
    put_text(object, "mem_node", minute->fullest_node);
    json_put(object, "read_bytes_per_s", json_of_real(minute->read_bytes_per_s));
    json_put(object, "write_bytes_per_s", json_of_real(minute->write_bytes_per_s));
    json_put(object, "gpu_utilisation", json_of_real(minute->gpu_utilisation));
    for (size_t i = 0; i < minute->program_count; i++) {
        json_t *program = json_object();
        put_text(program, "name", minute->programs[i].name);
        json_put(program, "cpus_busy", json_of_real(known_real(minute->programs[i].cpus)));
        put_int(program, "mem_bytes", minute->programs[i].mem_bytes);
        json_push(programs, program);
    }
    for (enum cpu_class id = 0; id < CLASS_COUNT; id++)
        if (last_minute_share(minute, id).value > 0)
            json_push(classes, json_pack("{s:s,s:o}", "class", class_words[id], "share",
                                         json_of_real(last_minute_share(minute, id))));
    json_put(object, "programs", programs);
    json_put(object, "classes", classes);
    return object;
}

static void print_run(struct document *document, const struct run *run)
{
    write_run(json_output_separator(document->count), run, RUN_FULL);
    if (document->now)
        json_write_members(",", json_pack("{s:o}", "last_minute",
                                          last_minute_json(last_minute_in(document, run))));
    putchar('}');
}

static void end_document(const struct document *document)
{
    json_output_end(document->count);
}

static json_t *change_json(const struct aspect *aspect)
{
    json_t *object = json_object();
    put_text(object, "key", aspect->column->heading.key);
    put_cell(object, "from", aspect->column->heading.type, aspect->cells[0]);
    put_cell(object, "to", aspect->column->heading.type, aspect->cells[1]);
    return object;
}

static json_t *scaling_json(const struct scaling *scaling)
{
    if (!scaling->found)
        return json_null();
    return json_pack("{s:I,s:I,s:f,s:f,s:f,s:s?,s:b}", "fewer_cpus",
                     (json_int_t)scaling->fewer->cpus.value, "more_cpus",
                     (json_int_t)scaling->more->cpus.value, "speedup", scaling->speedup, "cost",
                     scaling->cost, "efficiency", 1 / scaling->cost, "class_that_grew",
                     scaling->grew == CLASS_UNKNOWN ? NULL : class_words[scaling->grew],
                     "idle_grew", scaling->idle_grew);
}

static void print_comparison(const struct comparison *comparison)
{
    json_t *object = json_object(), *changes = json_array(), *summary = json_array();
    for (size_t i = 0; i < comparison->aspect_count; i++)
        if (comparison->aspects[i].has_changed)
            json_push(changes, change_json(&comparison->aspects[i]));
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        if (*comparison->changes[topic].text)
            json_push(summary, json_pack("{s:s,s:s}", "topic", topic_labels[topic], "text",
                                         comparison->changes[topic].text));
    json_put(object, "summary", summary);
    json_put(object, "changes", changes);
    json_put(object, "scaling", scaling_json(&comparison->scaling));
    json_write_members("{", object);
    write_run(",\"from\":", comparison->runs[0], RUN_FULL);
    write_run("},\"to\":", comparison->runs[1], RUN_FULL);
    puts("}}");
}

const struct format json_format = {
    .name = "json",
    .help = "print JSON",
    .add_row = add_row,
    .end_table = end_table,
    .list_run = list_run,
    .print_run = print_run,
    .print_comparison = print_comparison,
    .end_document = end_document,
};
