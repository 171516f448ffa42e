#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What a user's folder can cost its readers: real jobs are read whole, and nonsense is refused.
. tests/cli/stores.inc

# within_bounds COMMAND... runs it, as `run` does. A sanitizer's own memory would hide the figure.
within_bounds() {
    run command time -f %M -o "$scratch/kib" "$@"
    [[ $BUILD == *sanitized* ]] || expect_between "$(tail -n1 "$scratch/kib")" 1 $((${BOUND_MIB:-128} * 1024)) KiB
}

# plant FILE FOLDER COUNT NAME links the file so many times. NAME has a %d.
plant() {
    mkdir -p "$2"
    python3 -c 'import os, shutil, sys
file, folder, count, name = sys.argv[1:]
for i in range(int(count)):
    if i % 50000 == 0:
        source = shutil.copy(file, f"{file}.{i}")
    os.link(source, f"{folder}/{name % i}")' "$@"
}

# The ten honest runs are in a bucket of their own.
honest_store() {
    new_store runs 10 1 5000
    now=$(date +%s) bucket=$mine/jobs/0/0
    span=$((now - 90))-$((now - 60))
    honest=$(find "$mine/jobs" -name '*.txt' -print -quit)
}

expect_refusal() {
    within_bounds sreceipt list --csv -o job --since 100d
    expect_status 1
    expect_contains "$stderr" "$1"
}

expect_honest_runs() { expect_equal "$(grep -c '^50' <<<"$stdout")" 10; }

test_a_job_of_4096_nodes_is_read_whole_loose_and_packed() {
    new_store wide 900 4096
    local round
    for round in loose packed; do
        within_bounds sreceipt report --html
        expect_status 0
        expect_equal "$round $(sreceipt --json 900 | jq '.[0].complete')" "$round true"
        sreceipt pack --older-than 1s
    done
}

test_a_job_of_2048_runs_is_read_whole() {
    new_store runs 1 1 5000
    python3 -c 'import re, sys
path = sys.argv[1]
text = open(path).read()
for run in range(1, 2048):
    def earlier(text): return re.sub(r"(?<=At=)\d+|(?<=[.-])\d{10}(?=[-.])", lambda at: str(int(at[0]) - run * 9000), text)
    open(earlier(path), "w").write(earlier(text))' "$(find "$mine/jobs" -name '*.txt')"
    local round
    for round in loose packed; do
        within_bounds sreceipt list --csv -o job --since 300d
        expect_status 0
        expect_equal "$round $(grep -c ^5000 <<<"$stdout")" "$round 2048"
        sreceipt pack --older-than 1s
    done
}

test_an_array_takes_little_memory_for_each_task() {
    STORE_NAME=nf-STEP STORE_FULL_ROWS=yes new_store array 5000 3000
    BOUND_MIB=32 within_bounds sreceipt 5000
    expect_contains "$stdout" ' of 3000 '
    BOUND_MIB=32 within_bounds sreceipt advise --nextflow
    expect_contains "$stdout" 'From 3000 runs'
    local advice=$stdout
    TMPDIR=$scratch/none run sreceipt advise --nextflow
    expect_equal "$status $stdout" "0 $advice" 'the advice with no TMPDIR'
    run bash -c 'trap "" XFSZ; ulimit -f 5000; sreceipt advise --nextflow'
    expect_equal "$status $stdout" "0 $advice" 'the advice when TMPDIR fills up'
}

# Only the first few hundred runs stay in memory.
test_a_run_that_was_put_aside_reads_the_same() {
    local format
    mkdir -p "$scratch/all/a" "$scratch/all/z"
    make_store "$scratch/all/a" wide 900 600
    cp -r tests/data "$scratch/all/z/"
    for format in --json --all; do
        run sreceipt $format "$scratch/all/z"
        local alone=${stdout#*$'\n'}
        expect_between "${#alone}" 50000 100000000 'the bytes'
        run sreceipt $format "$scratch/all"
        stdout=$(grep -v "^Cluster " <<<"$stdout")
        [[ $stdout == *"$alone" ]] || fail "$format differs behind other runs"
    done
}

test_a_sparse_capture_is_refused_by_its_size() {
    honest_store
    mkdir -p "$bucket"
    truncate -s 100G "$bucket/7.$span.txt"
    expect_refusal "7.$span.txt: larger than the limit of 1 MiB"
    expect_honest_runs
}

test_a_job_with_too_much_in_its_files_is_left_out() {
    honest_store
    { cat "$honest" && head -c 900K /dev/zero | tr '\0' '\n'; } >"$scratch/padded"
    plant "$scratch/padded" "$bucket/7.nodes" 2000 "n%d.$span.txt"
    cp "$honest" "$bucket/7.$span.txt"
    expect_refusal 'job 7 is left out: its files need more than the limit of 64 MiB'
    expect_honest_runs
}

test_a_folder_with_too_many_names_is_left_out() {
    honest_store
    : >"$scratch/empty"
    plant "$scratch/empty" "$bucket" 60000 "7.%d-$now.$(printf %0230d 0).txt"
    expect_refusal 'jobs/0/0: too many names'
    expect_honest_runs
}

test_a_folder_that_is_mostly_nonsense_is_given_up() {
    honest_store
    truncate -s 1000K "$scratch/sparse"
    plant "$scratch/sparse" "$bucket" 5000 "%d.$span.txt"
    expect_refusal 'too much in this folder is damaged or oversized'
    expect_between "$(wc -l <<<"$stderr")" 2 200 'the lines'
}

test_sparse_packs_are_given_up() {
    honest_store
    mkdir "$mine/packs"
    truncate -s 1000M "$mine"/packs/1-9."$span".{1..300}.tar
    expect_refusal 'too much in this folder is damaged or oversized'
}

start_tests
