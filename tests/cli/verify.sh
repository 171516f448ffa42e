#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `doctor --verify`, and the cures that it gives.
. tests/cli/stores.inc

# Runs 1000 and 1001 are pruned, 1002 to 1004 packed, and the rest loose.
sound_store() {
    STORE_HISTORIES=1 new_store runs 8 64
    STORE_HISTORIES=1 make_store "$SRECEIPT_STORE" wide 900 2
    sreceipt prune --older-than 48d
    sreceipt pack --older-than 24d
    bucket=$mine/jobs/0/10 pack=$(echo "$mine"/packs/1002-*.tar)
    expect_contains "$(sreceipt doctor --verify)" 'ok    read 8 captures'
}

# cures ID PATTERN RUNS: verify finds just that, and after its cures nothing. RUNS are then left.
cures() {
    local id fix
    for id in $1; do
        run sreceipt doctor --verify --json
        json=$stdout
        expect_status 1
        expect_json '[.findings[] | select(.level == "fault").id] | unique' "[\"$id\"]"
        expect_match "$(jq -r '.findings[0].message' <<<"$stdout")" "$2"
        fix=$(jq -r '.findings[0].fix' <<<"$stdout")
        bash -ec "${fix#*as uid "$UID": }"
    done
    expect_contains "$(sreceipt doctor --verify)" 'No faults.'
    expect_equal "$(sreceipt report --json --since 100d | jq 'map(.runs) | add')" "$3"
}

overwrite() { printf '%s' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none; }

test_a_damaged_capture_and_a_stray_file() {
    sound_store
    truncate -s -900 "$bucket"/1005.*
    cures capture-damaged '/1005\..*\.txt: ' 8
    mkfifo "$mine/jobs/0/9/900.nodes/\$(touch gotcha) '.1-2.txt"
    cures stray-file 'gotcha.*not a plain file' 8
    expect_equal "$(find "$SRECEIPT_STORE" -name gotcha)" ''
}

test_an_impossible_run_loose_or_packed() {
    sound_store
    sed -i 's/RunTime=[^ ]*/RunTime=9000-00:00:00/' "$bucket"/1005.*
    cures run-impossible 'job 1005 cannot have happened' 8
    sed -i 's/RunTime=[^ ]*/RunTime=9000-00:00:00/' "$bucket"/1006.*
    sreceipt pack --older-than 1d
    cures 'run-impossible run-impossible' 'job 1006 cannot have happened' 7
}

test_prune_sets_an_impossible_run_aside_uncounted() {
    sound_store
    sed -i 's/RunTime=[^ ]*/RunTime=9000-00:00:00/' "$bucket"/1005.*
    sreceipt prune --older-than 1d
    expect test -f "$mine"/damaged/1005/1005.*.txt
    cures '' '' 8
}

test_a_damaged_pack_whatever_its_index_says() {
    sound_store
    overwrite "$pack" 100 nonsense
    touch -d tomorrow "${pack%.tar}.index"
    cures pack-damaged '\.tar: cut short or damaged' 9
}

test_a_damaged_capture_in_a_pack() {
    sound_store
    overwrite "$pack" 600 "$(printf '%2000s' '')"
    cures 'capture-damaged capture-damaged' '1002\.' 8
}

test_a_damaged_index() {
    sound_store
    local index offset
    for offset in 0 60 200; do
        index=$(echo "$mine"/packs/1002-*.index)
        overwrite "$index" $offset '!!'
        cures index-damaged '\.index: ' 9
    done
}

test_a_damaged_history() {
    sound_store
    overwrite "$(find "$mine/work" -name '*.runs' -print -quit)" 5 '!!'
    cures history-damaged '\.runs: ' 9
}

test_damaged_and_impossible_totals() {
    sound_store
    cp "$mine/totals" "$scratch/sound"
    sed -i '2s/CpuHours=[^ ]*/CpuHours=1e15/' "$mine/totals"
    cures totals-impossible 'line 2 cannot be true' $((9 - $(sed -n '2s/.*Runs=\([0-9]*\).*/\1/p' "$scratch/sound")))
    local edit
    for edit in "\$d" '0,/^[0-9a-f]\{15\}$/s//fffffffffffffff/' 's/^[0-9a-f]\(.\{14\}\)$/x\1/'; do
        sed "$edit" "$scratch/sound" >"$mine/totals"
        cures totals-damaged 'v1/totals: .*list of runs' 7
    done
}

test_older_totals_over_newer_ones_stop_prune_unless_the_captures_return_too() {
    sound_store
    cp -a "$mine" "$scratch/backup"
    sreceipt prune --older-than 40d
    cp -a "$scratch"/backup/totals* "$mine"
    run sreceipt prune --older-than 1d
    expect_match "$status $stdout $stderr" '^1 Removed 0 .*totals: it has lost runs'
    cp -a "$scratch/backup/." "$mine"
    sreceipt prune --older-than 1d
    cures '' '' 9
    cp -a "$scratch/backup/totals" "$mine"
    cures totals-older 'it has lost runs' 4
}

test_runs_whose_sum_was_deleted_may_be_restored_and_pruned_again() {
    new_store runs 3 60
    cp -a "$mine/jobs" "$scratch/jobs"
    sreceipt prune --older-than 1s
    sed -i /^Month=/d "$mine/totals"
    cp -a "$scratch/jobs" "$mine"
    sreceipt prune --older-than 1s
    cures '' '' 3
}

test_the_output_is_bounded() {
    new_store runs 1 0
    touch "$mine"/jobs/0/10/1001.{1..500}-900.txt
    run sreceipt doctor --verify
    expect_match "$status $stdout" '^1 .*490 more'
    expect_between "$(wc -l <<<"$stdout")" 20 30 lines
}

test_a_huge_totals_file_is_refused_or_costs_a_report_nothing() {
    new_store runs 1 0
    { echo TotalsFormat=2 && seq -f 'Month=%g Runs=1' 70000; } >"$mine/totals"
    run sreceipt report
    expect_match "$status $stderr" '^1 .*more than 16384 sums'
    printf 'TotalsFormat=2\nCounted=1000000000\n' >"$mine/totals"
    truncate -s +16000000004 "$mine/totals"
    expect_equal "$(sreceipt report --json | jq '.[].runs')" 1
}

AT_ONCE=4 start_tests
