/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/formats/text.h"

#include <ctype.h>
#include <inttypes.h>

#include "cli/env/terminal.h"
#include "cli/formats/formats.h"

#define NAME_COLUMNS 24
#define FIXED_COLUMNS 28 /* the labels, the change and the gaps */

/* Two runs of one job are told apart by their number. */
static struct prose title_of(const struct comparison *comparison, size_t side)
{
    const struct run *run = comparison->runs[side], *other = comparison->runs[!side];
    struct prose title = {""};
    prose_add(&title, "%s", run_label(run).text);
    if (text_is(title.text, run_label(other).text) && run->restart.value != other->restart.value)
        prose_add(&title, " run %" PRId64, run->restart.value + 1);
    return title;
}

static void print_changes(const struct comparison *comparison, const struct prose titles[2])
{
    struct prose heading = {""};
    for (size_t side = 0; side < 2; side++) {
        const char *name = comparison->runs[side]->name;
        prose_add(&heading, "%s job %s", side ? " to" : "From", titles[side].text);
        if (name)
            prose_add(&heading, " (%s)",
                      human_text(name, terminal_charset_for(name), NAME_COLUMNS).text);
    }
    prose_write(stdout, "", "", heading.text);
    putchar('\n');
    bool any = false;
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        char label[sizeof "  Programs  "];
        snprintf(label, sizeof label, "  %-10s", topic_labels[topic]);
        prose_write(stdout, label, "            ", comparison->changes[topic].text);
        any |= *comparison->changes[topic].text != '\0';
    }
    if (!any)
        prose_write(stdout, "  ", "  ", "Nothing that both runs record changed by much.");
}

static struct inert_text value_of(const struct aspect *aspect, size_t side)
{
    const struct cell *cell = &aspect->cells[side];
    size_t columns = (prose_columns() - FIXED_COLUMNS) / 2;
    if (cell_text(cell))
        return human_path(cell_text(cell), terminal_charset_for(cell_text(cell)), columns);
    return cell_for_people(cell, aspect->column->heading.type, columns);
}

static void print_aspects(const struct comparison *comparison, const struct prose titles[2])
{
    const struct heading headings[] = {{"", "JOB", CELL_ID},
                                       {"", titles[0].text, CELL_TEXT},
                                       {"", titles[1].text, CELL_TEXT},
                                       {"", "CHANGE", CELL_ID}};
    struct table table = text_inset_table(headings, COUNT_OF(headings));
    putchar('\n');
    table_begin(&table);
    for (size_t i = 0; i < comparison->aspect_count; i++) {
        const struct aspect *aspect = &comparison->aspects[i];
        struct inert_text first = value_of(aspect, 0), second = value_of(aspect, 1);
        struct short_text change = aspect_change(aspect);
        struct prose label = {""};
        prose_add(&label, "%c%s", toupper((unsigned char)*aspect->label), aspect->label + 1);
        table_add(&table, (struct cell[]){{.text = label.text},
                                          {.text = first.text},
                                          {.text = second.text},
                                          {.text = change.text}});
    }
    table_end(&table);
}

static void print_programs(const struct comparison *comparison, const struct prose titles[2])
{
    struct prose names[4] = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        prose_add(&names[i], "%s %s", i < 2 ? "CPU" : "PEAK", titles[i % 2].text);
    const struct heading headings[] = {{"", "PROGRAM", CELL_TEXT},
                                       {"", names[0].text, CELL_CPU_SECONDS},
                                       {"", names[1].text, CELL_CPU_SECONDS},
                                       {"", names[2].text, CELL_BYTES},
                                       {"", names[3].text, CELL_BYTES}};
    struct table table = text_inset_table(headings, COUNT_OF(headings));
    putchar('\n');
    table_begin(&table);
    for (size_t i = 0; i < comparison->pair_count; i++) {
        const struct program_pair *pair = &comparison->pairs[i];
        struct cell cells[COUNT_OF(headings)] = {{.text = pair->name}};
        for (size_t side = 0; side < 2; side++) {
            if (!pair->programs[side])
                continue;
            cells[1 + side] = cell_of_number(pair->programs[side]->cpu_us, UNIT_MICROSECONDS);
            cells[3 + side] = cell_of_number(pair->programs[side]->mem_peak_bytes, UNIT_BYTES);
        }
        table_add(&table, cells);
    }
    table_end(&table);
}

void text_print_comparison(const struct comparison *comparison)
{
    const struct prose titles[] = {title_of(comparison, 0), title_of(comparison, 1)};
    print_changes(comparison, titles);
    print_aspects(comparison, titles);
    if (comparison->pair_count)
        print_programs(comparison, titles);
    if (comparison->runs[0]->approximate || comparison->runs[1]->approximate) {
        putchar('\n');
        prose_write(stdout, "", "",
                    "The figures of a run that sreceipt did not measure are approximate.");
    }
}
