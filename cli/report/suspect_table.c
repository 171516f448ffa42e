/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/suspect_table.h"

#define LIST_COLUMNS 120

static const struct heading headings[] = {
    {"node", "NODE", CELL_TEXT},
    {"symptom", "SYMPTOM", CELL_ID},
    {"runs", "RUNS", CELL_COUNT},
    {"runs_affected", "AFFECTED", CELL_COUNT},
    {"runs_expected", "EXPECTED", CELL_HOURS},
    {"users", "USERS", CELL_COUNT},
    {"users_affected", "AFFECTED", CELL_COUNT},
    {"cluster", "CLUSTER", CELL_TEXT},
};

void suspects_print_table(const struct suspects *suspects, struct table table)
{
    table.headings = headings;
    table.count = COUNT_OF(headings);
    table_begin(&table);
    for (size_t i = 0; i < suspects->count; i++) {
        const struct suspect *suspect = &suspects->items[i];
        const struct cell cells[] = {
            {.text = suspect->node->name},
            {.text = symptom_words[suspect->symptom]},
            {.whole = known_int(suspect->runs)},
            {.whole = known_int(suspect->runs_affected)},
            {.real = {suspect->runs_expected, suspect->symptom != SYMPTOM_GPU_FAULT}},
            {.whole = known_int(suspect->users)},
            {.whole = known_int(suspect->users_affected)},
            {.text = *suspect->node->cluster ? suspect->node->cluster : NULL},
        };
        table_add(&table, cells);
    }
    table_end(&table);
}

struct prose suspects_caption(const struct suspects *suspects)
{
    struct short_text compared = human_count((int64_t)suspects->nodes_compared);
    const char *plural = human_plural((int64_t)suspects->nodes_compared);
    struct prose caption = {""};
    size_t faulty = 0;
    for (size_t i = 0; i < suspects->count; i++)
        faulty += suspects->items[i].symptom == SYMPTOM_GPU_FAULT;
    if (faulty)
        prose_add(&caption,
                  "A gpu-fault is an error of the hardware that a GPU itself reported, in "
                  "the runs of several users. ");
    if (!suspects->nodes_compared)
        prose_add(&caption, "No node can be compared. That takes several users' work which ran on "
                            "three nodes or more, and only staff may read other users' runs.");
    else if (suspects->count == faulty)
        prose_add(&caption,
                  "Of %s node%s compared, none is shown to fail, hang or slow down several users' "
                  "work far more than other nodes do.",
                  compared.text, plural);
    else
        prose_add(&caption,
                  "On these nodes, several users' runs failed, hung or were slow at least twice as "
                  "often as the "
                  "same work did elsewhere, which gives the number expected. A likelihood-ratio "
                  "test, corrected for the %s node%s compared, puts the chance that luck alone "
                  "names any at under %s.",
                  compared.text, plural, human_percent(SUSPECTS_FALSE_ALARM).text);
    if (suspects->slow_together)
        prose_add(&caption,
                  " These are slow together with their neighbours, as an older generation or a hot "
                  "rack is: %s.",
                  human_text(suspects->slow_together, CHARSET_ASCII, LIST_COLUMNS).text);
    return caption;
}
