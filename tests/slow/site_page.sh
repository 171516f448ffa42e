#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The site's page, a job's and an array's in Chromium, and the metrics before promtool. The jobs are invented.
. tests/cli/common.inc

invent() { tests/slow/site/invent.py "$@"; }

# browse SCRIPT [OPTION]... leaves what the script found in $json. The page must have loaded nothing
# else, and broken no rule.
browse() {
    run_json timeout $((120 * SLOWDOWN)) tests/slow/site/browse.py "$page" "$@"
    expect_json '[(.loaded | length), .errors]' '[1,[]]'
    json=$(json_value .found)
}

echo "PlugStackConfig=$suite_dir/stack" >"$SLURM_CONF"
echo "optional /x/sreceipt.so store=$suite_dir/store price=0.02EUR co2=250" >"$suite_dir/stack"
runs=$suite_dir/runs page=$suite_dir/site.html
invent 3000 90 >"$runs"
sreceipt report --html "$runs" >"$page"

# The least contrast of any text with what is behind it, as WCAG works it out, and whether that is light.
readability='(() => {
    const light = colour => colour.match(/[\d.]+/g).slice(0, 3).map(v => ((v / 255 + .055) / 1.055) ** 2.4)
        .reduce((sum, v, i) => sum + v * [.2126, .7152, .0722][i], .05);
    const behind = e => !e ? "rgb(255,255,255)" : getComputedStyle(e).backgroundColor.startsWith("rgba")
        ? behind(e.parentElement) : getComputedStyle(e).backgroundColor;
    const texts = [...document.querySelectorAll("main :not(title)")]
        .filter(e => [...e.childNodes].some(node => node.nodeType == 3 && node.data.trim()));
    return {
        is_light: light(behind(document.body)) > .5,
        contrast: Math.min(...texts.map(e => light(getComputedStyle(e)[e instanceof SVGElement ? "fill" : "color"]) /
            light(behind(e))).map(ratio => Math.max(ratio, 1 / ratio))),
        overflows: document.documentElement.scrollWidth > innerWidth,
        clipped: [...document.querySelectorAll(".table")]
            .filter(e => e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1).length,
    };
})()'

test_every_section_is_there_and_every_column_sorts_both_ways() {
    browse '({
        sections: [...document.querySelectorAll("section")].map(e => e.id).join(" "),
        charts: [...document.querySelectorAll("svg")].filter(e => e.getBBox().height > 100).length,
        columns: [...document.querySelectorAll("th")].map(th => [0, 1].map(() => {
            th.querySelector("button").click();
            return [...th.closest("table").tBodies[0].rows].map(row => row.cells[th.cellIndex].innerText);
        })),
    })'
    expect_json .sections 'trend users work classes failures nodes waits gpus programs accounts'
    expect_json .charts 4
    expect_json '.columns[0] | map(.[0]) | join(" ")' 'user01 user24'
    # Columns of plain figures, as they are shown: largest first, and then smallest.
    json=$(json_value '.columns | map(select(.[0] | all(test("^[0-9,.]+( EUR|%)?\\s*$")))
        | map(map(gsub("[^0-9.]"; "") | tonumber)))')
    expect_json_between length 25 60
    expect_json 'all(.[0] == (.[0] | sort | reverse) and .[1] == (.[1] | sort))' true
}

test_it_reads_in_light_and_fits_a_phone() {
    browse "$readability" --width 400
    expect_json '[.is_light, .overflows]' '[true,false]'
    expect_json_between .contrast 4.5 21
}

test_it_reads_in_dark() {
    browse "$readability" --scheme dark
    expect_json '[.is_light, .overflows]' '[false,false]'
    expect_json_between .contrast 4.5 21
}

test_a_jobs_page_and_an_arrays_read_in_dark_and_fit_a_phone() {
    make_store "$scratch" array 500 20
    page=$scratch/jobs.html
    sreceipt --store "$scratch" --html 500 500_3 >"$page"
    expect_contains "$(<"$page")" 'Where the time went'
    browse "$readability" --scheme dark --width 400
    expect_json '[.is_light, .overflows]' '[false,false]'
    expect_json_between .contrast 4.5 21
}

test_it_prints_dark_on_white_with_every_row_even_from_a_dark_screen() {
    browse "$readability" --scheme dark --media print --width 720 --pdf "$scratch/site.pdf"
    expect_json '[.is_light, .overflows, .clipped]' '[true,false,0]'
    expect_json_between .contrast 4.5 21
    expect_between "$(grep -ac '^<</Type /Page$' "$scratch/site.pdf")" 3 7 pages
}

# Every table is full, and the names are long and need escaping, so more runs could add only digits.
test_the_worst_site_stays_small_on_disk_and_in_memory() {
    invent 30000 119 3000 30000 >"$scratch/runs"
    page=$scratch/site.html
    command time -f %M -o "$scratch/kib" sreceipt report --html "$scratch/runs" >"$page"
    expect_between "$(stat -c %s "$page")" 100000 1000000 bytes
    expect_between "$(<"$scratch/kib")" 1 $((128 * KIB)) KiB
    browse '[document.querySelector(".tiles b").innerText, document.querySelector("footer").innerText]'
    expect_json '.[0]' 30,000
    expect_contains "$json" 'too many different jobs'
}

test_promtool_accepts_the_metrics_whatever_the_names() {
    sed 's/Partition=short/Partition=a"b\\x5c\\x0a\\xff/; s/NVIDIA L40S/"}\\x0a/' "$runs" >"$scratch/runs"
    sreceipt report --prometheus "$scratch/runs" >"$scratch/metrics"
    expect promtool check metrics <"$scratch/metrics"
    expect_equal "$(awk '/^sreceipt_runs/ { n++; sum += $NF } END { print n, sum }' "$scratch/metrics")" '4 3000'
    local name
    while read -r name; do
        expect grep -qF "\`$name\`" docs/reports.md
    done < <(some awk '/^# TYPE/ { print substr($3, 10) }' "$scratch/metrics")
}

run_tests
