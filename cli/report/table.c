#include "cli/report/table.h"

#include "cli/formats/formats.h"
#include "cli/formats/table.h"

#define KEY_COLUMNS 28
#define MAX_KEYS 2

static bool is_shown(const struct tally *tally, const struct format *format, enum sum sum)
{
    if (!format->is_for_people || sum < SUM_COST)
        return true;
    struct cell total = sums_cell(&tally->total, sum);
    return sum <= SUM_CO2 && cell_is_known(&total);
}

static void add_row(struct table *table, const struct tally *tally, struct group_key key,
                    const struct sums *sums)
{
    struct cell cells[MAX_KEYS + SUM_COUNT] = {{.text = key.name}, {.text = key.user}};
    size_t count = 1 + tally->grouping->per_user;
    for (enum sum sum = 0; sum < SUM_COUNT; sum++)
        if (is_shown(tally, table->format, sum))
            cells[count++] = sums_cell(sums, sum);
    table_add(table, cells);
}

void report_print_table(const struct tally *tally, const struct format *format, bool no_header)
{
    struct heading headings[MAX_KEYS + SUM_COUNT] = {tally->grouping->heading,
                                                     grouping_named("user")->heading};
    struct table table = {.format = format,
                          .headings = headings,
                          .count = 1 + tally->grouping->per_user,
                          .text_columns = KEY_COLUMNS,
                          .no_header = no_header};
    for (enum sum sum = 0; sum < SUM_COUNT; sum++)
        if (is_shown(tally, format, sum))
            headings[table.count++] = sum_columns[sum].heading;
    table_begin(&table);
    for (size_t i = 0; i < tally->count; i++)
        add_row(&table, tally, tally->groups[i]->key, &tally->groups[i]->sums);
    if (format == &text_format && tally->count > 1)
        add_row(&table, tally, (struct group_key){.name = "(total)"}, &tally->total);
    table_end(&table);
}
