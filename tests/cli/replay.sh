#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The replay of advice, on invented job logs. It must be able to see a saving, and a kill.
. tests/lib.sh

# invent PEAK_MIB ELAPSED_S writes 30 runs of about 1,000 MiB and 600 s, and then one that uses those.
invent() {
    local day peak elapsed
    RANDOM=1
    echo user,name,submit_s,end_s,cpus,state,elapsed_s,limit_s,peak_mib,asked_mib
    for day in {0..30}; do
        peak=$((950 + RANDOM % 100)) elapsed=$((570 + RANDOM % 60))
        ((day < 30)) || peak=$1 elapsed=$2
        echo "ann,align,$((day * 86400)),$((day * 86400 + elapsed)),2,COMPLETED,$elapsed,43200,$peak,64000"
    done
} >"$scratch/invented.csv"

replay() { SAMPLE='' run tests/replay/replay.py "$BUILD/sreceipt" "$scratch/invented.csv"; }

# expect_kills RESOURCE COUNT
expect_kills() {
    expect_status 0
    expect_match "$(grep "advise *$1" <<<"$stdout")" "lowered +[1-3][0-9] of 31, killed +$2 .* saved +[1-9][0-9]?\.[0-9]%"
}

test_steady_runs_save_and_none_is_killed() {
    invent 1000 600
    replay
    expect_kills memory 0
    expect_kills time 0
}

test_a_run_that_outgrows_its_history_is_counted_as_killed() {
    invent 60000 600
    replay
    expect_kills memory 1
    expect_kills time 0
    invent 1000 40000
    replay
    expect_kills time 1
}

test_a_log_that_lacks_a_column_or_a_number_is_refused() {
    invent many 600
    replay
    expect_status 1
    expect_match "$stderr" "invented.csv:32: .*'many'"
    sed -i '1s/cpus/cores/' "$scratch/invented.csv"
    replay
    expect_status 1
    expect_contains "$stderr" 'it lacks the columns cpus'
}

start_tests
