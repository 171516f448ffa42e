#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A job as wide as the largest machines, made by make_store with all the rows that a node can have.
. tests/cli/stores.inc

# site_report WORDS... must keep within a site's memory.
site_report() {
    command time -f '%M KiB, %U s' -o "$scratch/cost" sreceipt report "$@"
    echo "report $*: $(<"$scratch/cost")" >&2
    [[ $BUILD == *sanitized* ]] || expect_between "$(cut -d' ' -f1 "$scratch/cost")" 1 $((128 * 1024)) KiB >&2
}

test_a_job_of_16384_nodes_opens_whole_and_counts_rightly() {
    STORE_FULL_ROWS=yes new_store wide 900 16384
    local round cpu_us
    cpu_us=$(grep -rh ^CpuUs= "$mine/jobs" | awk -F= '{ sum += $2 } END { printf "%.0f", sum }')
    for round in loose packed; do
        json=$(sreceipt --json 900 | jq 'map({complete, cpu_s, nodes: (.per_node | length), processes: .programs[0].processes})')
        expect_json '.[0] | [.complete, .nodes, .processes]' '[true,16384,16384]'
        expect_json_near '.[0].cpu_s' $((cpu_us / 1000000)) 0 2
        json=$(site_report --json)
        expect_json '.[0].runs' 1
        expect_json_near '.[0].cpu_hours * .[0].cpu_efficiency' $((cpu_us / 3600000000)) 0 2
        site_report --html >"$scratch/$round.html"
        expect_lacks "$(<"$scratch/$round.html")" 'leaves out'
        expect_lacks "$(sreceipt doctor --verify 2>&1 || true)" 'job 900'
        sreceipt pack --older-than 1s
        expect_equal "$(find "$mine" -name '*.txt' | wc -l)" 0
    done
}

start_tests
