/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/page.h"

#include "cli/env/site.h"
#include "cli/env/terminal.h"

#define NAME_COLUMNS 60

void page_print_name(const char *name)
{
    html_escape(human_text(name, terminal_charset_for(name), NAME_COLUMNS).text);
}

struct inert_text page_figure(const struct sums *sums, enum sum sum)
{
    struct cell cell = sums_cell(sums, sum);
    enum cell_type type = sum_columns[sum].heading.type;
    if (type == CELL_MONEY && cell.real.known)
        cell.own_text = cost_money_text(cell.real.value, &site()->settings.policy.price);
    return cell_for_people(&cell, type, NAME_COLUMNS);
}

static bool is_shown(const struct sums *total, enum sum sum)
{
    struct cell cell = sums_cell(total, sum);
    bool is_of_gpus = sum >= SUM_GPU_HOURS && sum <= SUM_GPU_LOST;
    return cell_is_known(&cell) && (!is_of_gpus || total->waste.gpu.allocated.value > 0);
}

static void print_sum(const struct sums *sums, enum sum sum)
{
    struct cell cell = sums_cell(sums, sum);
    double value = cell.real.known ? cell.real.value : (double)int_or(cell.whole, -1);
    html_begin_cell(value > 0 ? "n" : "n nil", value);
    html_escape(page_figure(sums, sum).text);
    if (sum_columns[sum].heading.type == CELL_RATIO && cell.real.known)
        html_bar(value);
    fputs("</td>", stdout);
}

static void print_row(const struct page_table *table, const struct overview *overview,
                      const struct tally *tally, const struct group *group)
{
    const char *name = group->key.name;
    fputs("<tr><td class=\"name\">", stdout);
    page_print_name(!name ? table->unknown : table->words ? table->words(name) : name);
    if (tally->grouping->per_user) {
        fputs("<small>", stdout);
        page_print_name(group->key.user);
        fputs("</small>", stdout);
    }
    fputs("</td>", stdout);
    if (table->first.print)
        table->first.print(group, overview);
    for (const enum sum *sum = table->sums; *sum != SUM_COUNT; sum++)
        if (is_shown(&tally->total, *sum))
            print_sum(&group->sums, *sum);
    if (table->last.print)
        table->last.print(group, overview);
    puts("</tr>");
}

void page_print_table(const struct page_table *table, const struct overview *overview,
                      enum facet facet)
{
    const struct tally *tally = &overview->of[facet];
    size_t rows = (size_t)min((int64_t)tally->count,
                              facet == FACET_KINDS ? OVERVIEW_KIND_ROWS : OVERVIEW_ROWS);
    printf("<div class=\"card table\"><table>\n<thead><tr><th>%s</th>",
           tally->grouping->page_title);
    if (table->first.print)
        printf("<th>%s</th>", table->first.title);
    for (const enum sum *sum = table->sums; *sum != SUM_COUNT; sum++)
        if (is_shown(&tally->total, *sum))
            printf("<th class=\"n\">%s</th>", sum_columns[*sum].page_title);
    if (table->last.print)
        printf("<th>%s</th>", table->last.title);
    puts("</tr></thead>\n<tbody>");
    for (size_t i = 0; i < rows; i++)
        print_row(table, overview, tally, tally->groups[i]);
    puts("</tbody></table></div>");
    if (rows < tally->count)
        printf("<p class=\"about\">These are the first %zu of %s%s.</p>\n", rows,
               tally->has_dropped ? "more than " : "", human_count((int64_t)tally->count).text);
}
