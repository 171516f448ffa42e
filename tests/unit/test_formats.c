/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Text, JSON, CSV, HTML and seff's layout say the same of any run. JSON is the reference. */
#include <inttypes.h>
#include <stdlib.h>

#include "shared/user/receipt/receipt.h"
#include "shared/user/text/human.h"
#include "tests/unit/command_line.h"
#include "tests/unit/jobs.h"
#include "tests/unit/random_runs.h"

#define JOBS 200

static const char *captures;
static json_t *reference;
static size_t run_count;

static int make_captures(void **state __attribute__((unused)))
{
    const char *site = read_text("tests/data/site/job-408306.txt");
    const char *wide = replaced(replaced(site, "NumNodes=1", "NumNodes=4"), "node=1", "node=4");
    captures = TEXT("%s%s", site, replaced(wide, "408306", "408307"));
    for (int64_t job_id = 500000; job_id < 500000 + JOBS; job_id++)
        captures = TEXT("%s%s", captures, random_job(job_id));
    reference = sreceipt_json("show --json -", captures);
    run_count = json_array_size(reference);
    return run_count == JOBS + 2 ? 0 : -1;
}

static int release(void **state __attribute__((unused)))
{
    json_decref(reference);
    return 0;
}

static json_t *value_of(size_t run, const char *key)
{
    json_t *value = json_object_get(json_array_get(reference, run), key);
    assert_non_null(value);
    return value;
}

/* Cuts the next piece off `*rest`: up to `separator`, or to the end. */
static char *next_piece(char **rest, const char *separator)
{
    assert_non_null(*rest);
    char *piece = *rest ? *rest : "", *end = strstr(piece, separator);
    *rest = end ? end + strlen(separator) : NULL;
    if (end)
        *end = '\0';
    return piece;
}

static char *copy_of(const char *text)
{
    return (char *)TEXT("%s", text);
}

/* Without line breaks, runs of spaces, or HTML's tags and entities. */
static const char *words_of(const char *text, bool is_html)
{
    char *words = copy_of(text), *end = words;
    for (const char *at = text; *at; at++) {
        char next = *at;
        if (is_html && next == '<') {
            at = strchr(at, '>');
            next = ' ';
        } else if (is_html && after_prefix(at, "&#")) {
            next = (char)strtol(at + 2, NULL, 10);
            at = strchr(at, ';');
        }
        if (next != ' ' && next != '\n')
            *end++ = next;
        else if (end > words && end[-1] != ' ')
            *end++ = ' ';
    }
    *end = '\0';
    return words;
}

static json_t *reference_for(json_int_t job_id)
{
    size_t run = 0;
    while (json_integer_value(value_of(run, "job_id")) != job_id)
        run++;
    return json_array_get(reference, run);
}

static void assert_rows_agree(const char *arguments)
{
    json_t *rows = sreceipt_json(arguments, captures), *row, *value;
    const char *key;
    size_t i;
    assert_int_equal(json_array_size(rows), run_count);
    json_array_foreach (rows, i, row) {
        json_t *run = reference_for(json_integer_value(json_object_get(row, "job_id")));
        json_object_foreach (row, key, value) {
            if (!text_is(key, "per_node") && !json_equal(value, json_object_get(run, key)))
                fail_msg("%s differs in row %zu of %s", key, i, arguments);
        }
    }
    json_decref(rows);
}

TEST(a_list_has_the_values_of_show_with_or_without_chosen_columns)
{
    assert_rows_agree("list --json -");
    assert_rows_agree("list --json -o rawid,time,cpu,mem,gpu,cpuwaste,gpuwaste,memwaste,peak -");
}

static void assert_cell_agrees(const char *cell, const json_t *value)
{
    if (json_is_null(value))
        assert_string_equal(cell, "");
    else if (json_is_string(value))
        assert_string_equal(cell, json_string_value(value));
    else if (json_is_integer(value))
        assert_int_equal(strtoll(cell, NULL, 10), json_integer_value(value));
    else
        assert_true(*cell && __builtin_fabs(strtod(cell, NULL) - json_real_value(value)) <=
                                 1e-9 * json_real_value(value));
}

TEST(csv_has_the_values_of_json)
{
    char *lines = copy_of(sreceipt("list --csv -", captures));
    const char *headings = next_piece(&lines, "\n");
    size_t compared = 0;
    for (size_t row = 0; row < run_count; row++) {
        char *cells = next_piece(&lines, "\n"), *keys = copy_of(headings);
        json_t *run = reference_for(strtoll(cells, NULL, 10));
        while (keys) {
            const char *cell = next_piece(&cells, ",");
            json_t *value = json_object_get(run, next_piece(&keys, ","));
            if (value)
                assert_cell_agrees(cell, value);
            compared += value != NULL;
        }
    }
    assert_true(compared > 20 * run_count);
}

static const struct {
    const char *label, *key;
} shares[] = {{"Time", "time_efficiency"},
              {"CPU", "cpu_efficiency"},
              {"Memory", "mem_efficiency"},
              {"GPU", "gpu_utilisation"}};

/* A gauge starts with its share, or has none. `gauge` is all that follows its label, or NULL. */
static void assert_share_agrees(const char *gauge, const char *bar, const json_t *share)
{
    bool has_bar = gauge && after_prefix(gauge, bar);
    assert_int_equal(has_bar, !json_is_null(share));
    if (!has_bar)
        return;
    const char *words =
        *bar == '[' ? words_of(strchr(gauge, ']') + 1, false) : words_of(gauge, true);
    assert_non_null(after_prefix(words, TEXT("%s ", human_percent(json_real_value(share)).text)));
}

static void assert_receipt_agrees(const char *receipt, size_t run, bool is_html)
{
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        const char *label =
            TEXT(is_html ? "\"card\"><small>%s</small>" : "\n  %-8s", shares[i].label);
        const char *gauge = strstr(receipt, label);
        assert_share_agrees(gauge ? gauge + strlen(label) : NULL, is_html ? "<b>" : "[",
                            value_of(run, shares[i].key));
    }
    const char *words = words_of(receipt, is_html);
    assert_contains(words, json_string_value(value_of(run, "state")));
    assert_contains(words, json_string_value(value_of(run, "verdict")));
    json_t *notes = value_of(run, "notes");
    for (size_t i = 0; i < json_array_size(notes) && (is_html || i < NOTES_IN_RECEIPT); i++)
        assert_contains(words,
                        json_string_value(json_object_get(json_array_get(notes, i), "text")));
    if (json_array_size(notes) || !json_is_null(value_of(run, "cause")))
        assert_contains(words, TEST_HELP);
}

static const char *advice_in(const char *words)
{
    const char *advice = strstr(words, "Next time:"), *end = advice ? strstr(advice, "#") : NULL;
    return end ? TEXT("%.24s", end) : "";
}

TEST(the_text_and_the_page_have_the_shares_verdict_and_notes_of_json_and_the_same_advice)
{
    char *text = copy_of(sreceipt("show -", captures));
    char *page = copy_of(sreceipt("show --html -", captures));
    next_piece(&page, "<section>");
    for (size_t run = 0; run < run_count; run++) {
        const char *receipt = next_piece(&text, "\n\n\n"),
                   *section = next_piece(&page, "<section>");
        assert_receipt_agrees(receipt, run, false);
        assert_receipt_agrees(section, run, true);
        assert_string_equal(advice_in(words_of(receipt, false)),
                            advice_in(words_of(section, true)));
    }
}

static const char *seff_share(const char *label, const json_t *share)
{
    return json_is_null(share) ? TEXT("%s Efficiency: unknown", label)
                               : TEXT("%s Efficiency: %.2f%%", label, 100 * json_real_value(share));
}

TEST(seff_has_the_shares_of_json_and_waste_is_known_where_its_share_is)
{
    char *blocks = copy_of(sreceipt("show --seff -", captures));
    for (size_t run = 0; run < run_count; run++) {
        const char *block = next_piece(&blocks, "\n\n");
        json_t *cpu = value_of(run, "cpu_efficiency"),
               *memory = value_of(run, "mem_total_efficiency");
        assert_contains(block, seff_share("CPU", cpu));
        assert_contains(block, seff_share("Memory", memory));
        assert_int_equal(json_is_null(cpu), json_is_null(value_of(run, "cpu_hours_wasted")));
        assert_int_equal(json_is_null(memory), json_is_null(value_of(run, "gib_hours_wasted")));
        if (json_integer_value(value_of(run, "nodes")) == 1)
            assert_true(json_equal(memory, value_of(run, "mem_efficiency")));
    }
}

TEST(a_site_capture_is_at_most_at_its_limit_and_has_no_share_on_several_nodes)
{
    assert_float_equal(json_real_value(value_of(0, "mem_efficiency")), 1, 0);
    assert_true(json_is_null(value_of(1, "mem_efficiency")));
    assert_true(json_is_null(value_of(1, "mem_total_efficiency")));
    assert_true(json_is_null(value_of(1, "gib_hours_wasted")));
}

static size_t lines_in(const char *text)
{
    size_t lines = 1;
    for (; *text; text++)
        lines += *text == '\n' && text[1];
    return lines;
}

TEST(a_healthy_receipt_fits_24_lines_and_names_its_programs)
{
    char *text = copy_of(sreceipt("show -", captures));
    size_t healthy_runs = 0;
    for (size_t run = 0; run < run_count; run++) {
        const char *receipt = next_piece(&text, "\n\n\n");
        if (!text_is(json_string_value(value_of(run, "state")), "COMPLETED") ||
            json_array_size(value_of(run, "notes")))
            continue;
        healthy_runs++;
        assert_in_range(lines_in(receipt), 8, RECEIPT_HEALTHY_LINES);
        if (json_array_size(value_of(run, "programs")))
            assert_contains(receipt, "  PROGRAM  ");
    }
    assert_true(healthy_runs >= 10);
}

TEST(receipts_lists_and_comparisons_fit_the_terminal)
{
    const char *two = TEXT("%s%s", random_job(1), random_job(2));
    for (int columns = PROSE_MIN_COLUMNS; columns <= PROSE_COLUMNS; columns += 10) {
        char *text = copy_of(TEXT("%s%s%s", sreceipt_on_terminal(columns, "show -", captures),
                                  sreceipt_on_terminal(columns, "list - 2>/dev/null", captures),
                                  sreceipt_on_terminal(columns, "compare -", two)));
        while (text) {
            const char *line = next_piece(&text, "\n");
            if (strlen(line) > (size_t)columns)
                fail_msg("wider than %d columns: %s", columns, line);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_list_has_the_values_of_show_with_or_without_chosen_columns),
        CASE(csv_has_the_values_of_json),
        CASE(the_text_and_the_page_have_the_shares_verdict_and_notes_of_json_and_the_same_advice),
        CASE(seff_has_the_shares_of_json_and_waste_is_known_where_its_share_is),
        CASE(a_site_capture_is_at_most_at_its_limit_and_has_no_share_on_several_nodes),
        CASE(a_healthy_receipt_fits_24_lines_and_names_its_programs),
        CASE(receipts_lists_and_comparisons_fit_the_terminal),
    };
    return cmocka_run_group_tests(tests, make_captures, release);
}
