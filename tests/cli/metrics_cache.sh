#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The cache that metrics keep beside their file.
. tests/cli/stores.inc

export STORE_NOW=$EPOCHSECONDS

# A file is not kept until the filesystem's clock has moved on from its date.
settle() { sleep 0.06; }

figures() { grep -vE '^#|_report_(timestamp|period)_seconds' "$1"; }

# metrics HOURS writes them to a file, and prints the captures that it opened.
metrics() {
    with_fault TELL_OPENS=1 sreceipt report --prometheus --since "$1h" --output "$scratch/metrics" 2>&1 |
        matching -c '^open .*\.txt$'
}

# Threads add up in any order, which moves the last digits also between two fresh reports.
expect_fresh_figures() {
    sreceipt report --prometheus --since "$1h" --output "$scratch/metrics" 2>/dev/null
    run sreceipt report --prometheus --since "$1h"
    expect_equal "$(paste -d' ' <(figures "$scratch/metrics") <(some figures - <<<"$stdout") |
        awk 'NF != 4 || $1 != $3 || ($2 - $4) ^ 2 > $4 ^ 2 * 1e-24')" '' "what differs $2"
}

test_the_figures_are_fresh_ones_whatever_happens_to_the_store() {
    local round files hours=44
    new_store churn 0 150
    RANDOM=1
    for ((round = 1; round <= ${ROUNDS:-16}; round++)); do
        mapfile -t files < <(find "$mine/jobs" -name '*.txt' | sort)
        case $((round % 16)) in
        3 | 11) rm -f "${files[RANDOM % ${#files[@]}]}" "${files[RANDOM % ${#files[@]}]}" ;;
        4) sed -i 1,20d "${files[RANDOM % ${#files[@]}]}" ;;
        5) make_store "$SRECEIPT_STORE" churn "$round" 1 ;;
        6 | 14) hours=$((hours - 4)) ;;
        7) hours=$((hours + 8)) ;;
        8) run sreceipt pack --older-than 20h ;;
        10) rm "$mine"/packs/* ;;
        12) run sreceipt prune --older-than 30h ;;
        *) make_store "$SRECEIPT_STORE" churn "$round" 25 ;;
        esac
        settle
        expect_fresh_figures "$hours" "in round $round"
    done
    expect_match "$stdout" 'sreceipt_runs\{[^}]*\} [1-9]'
}

test_a_part_that_is_written_again_is_seen() {
    new_store wide 500 3
    settle
    metrics 24
    expect_equal "$(metrics 24)" 0
    sed -i 's/^CpuUs=.*/CpuUs=1/' "$mine"/jobs/0/5/500.nodes/node2.*
    expect_fresh_figures 24 afterwards
}

test_only_new_captures_are_opened_and_a_damaged_cache_costs_only_time() {
    local cache=$scratch/.metrics.cache
    new_store runs 150 0
    settle
    expect_equal "$(metrics 24)" 150
    make_store "$SRECEIPT_STORE" runs 3 0 1150
    settle
    expect_equal "$(metrics 24) $(metrics 24)" '3 0'
    printf 'damaged' | dd of="$cache" bs=1 seek=300 conv=notrunc status=none
    expect_match "$(metrics 24)" '^(53|100)$'
    truncate -s -100 "$cache"
    expect_fresh_figures 24 'after a cut'
    head -c 9999 "$BUILD/sreceipt" >"$cache"
    expect_fresh_figures 24 'with another file'
}

test_a_cache_that_others_could_read_or_write_is_replaced() {
    local cache=$scratch/.metrics.cache
    new_store runs 5 0
    settle
    (umask 0 && metrics 24)
    expect_equal "$(stat -c %a "$cache") $(metrics 24)" '600 0'
    chmod 660 "$cache"
    expect_equal "$(metrics 24) $(stat -c %a "$cache")" '5 600'
    mv "$cache" "$scratch/elsewhere"
    cp "$scratch/elsewhere" "$scratch/copy"
    ln -s elsewhere "$cache"
    expect_equal "$(metrics 24)" 5
    expect cmp "$scratch/elsewhere" "$scratch/copy"
    ((UID != 0)) || { chown 1 "$cache" && expect_equal "$(metrics 24)" 5; }
}

test_no_cache_is_kept_where_a_file_cannot_be_private() {
    new_store runs 5 0
    settle
    umask 022
    expect with_fault NO_MODES=1 sreceipt report --prometheus --output "$scratch/metrics"
    expect test -s "$scratch/metrics" -a ! -e "$scratch/.metrics.cache"
}

start_tests
