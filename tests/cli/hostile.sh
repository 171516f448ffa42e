#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# One user's folder spoils only their own figures, and `report --output` publishes only whole reports.
. tests/cli/mail.inc

((UID == 0)) || skip 'needs root'

# A site with one honest run, of uid 1 in partition "main".
honest_site() {
    new_site digest_waste=10
    capture 1 uid=1 name=honest
}

# invent COUNT PADDING [STATE] gives uid 2 so many large runs, each with a name, account, partition and
# program of its own. PADDING bytes are added to the first three.
invent() {
    capture 99 uid=2 mem=400 state="${3:-COMPLETED}" cpu='3900 0 0 0'
    local model=("$store"/2/v1/jobs/0/0/99.*)
    seq 1 $(($1 / 100 + 1)) | sed "s,^,$store/2/v1/jobs/0/," | xargs mkdir -p
    awk -v count="$1" -v padding="$2" -v jobs="$store/2/v1/jobs/0" -v ending="${model##*/99}" '
        { text = text $0 "\n" }
        END {
            for (pad = "x"; length(pad) < padding; ) pad = pad pad
            pad = substr(pad, 1, padding)
            for (id = 100; id < 100 + count; id++) {
                word = id; gsub(/0/, "a", word); gsub(/1/, "b", word); gsub(/2/, "c", word)
                gsub(/3/, "g", word); gsub(/4/, "h", word); gsub(/5/, "i", word); gsub(/6/, "j", word)
                gsub(/7/, "k", word); gsub(/8/, "l", word); gsub(/9/, "m", word)
                copy = text; file = jobs "/" int(id / 100) "/" id ending
                sub(/JOB 99/, "JOB " id, copy); sub(/JobId=99/, "JobId=" id, copy)
                sub(/=train/, "=" word pad, copy)
                sub(/Partition=main/, "Partition=" word pad " Account=" word pad, copy)
                sub(/OomKills=0/, "&\nProgram=name:" word ",start_s:0,end_s:3840,processes:1,cpu_us:3000000000", copy)
                printf "%s", copy >file; close(file)
            }
        }' "${model[0]}"
    chown -R 2 "$store/2"
}

# within_128_mib COMMAND... runs it, with an end to its memory there.
within_128_mib() {
    if [[ $BUILD == *sanitized ]]; then run "$@"; else run prlimit --data=$((128 * MIB)) "$@"; fi
    expect_status 0
}

test_invented_names_crowd_nobody_out() {
    honest_site
    invent 2500 0
    run sreceipt report --prometheus
    expect_contains "$stdout" 'sreceipt_runs{cluster="test",partition="main"} 2'
    expect_equal "$(awk '/^sreceipt_runs\{/ { series++; runs += $2 } END { print series, runs }' <<<"$stdout")" '64 2502'
    expect_contains "$(sreceipt report --html)" '>honest<small>'
}

test_long_names_take_bounded_memory_and_still_add_up() {
    honest_site
    invent 7000 16000
    within_128_mib sreceipt report --by name --json
    json=$stdout
    expect_json 'map(.runs) | add' 7002
    expect_json 'map(select(.name == "honest" or .name == "(others)")) | length' 2
    local words
    for words in 'report --html' 'report --prometheus' 'digest -n'; do
        # shellcheck disable=SC2086 # it is several words
        within_128_mib sreceipt $words
    done
}

test_large_runs_cost_nobody_else_their_advice() {
    honest_site
    local advice
    advice=$(sreceipt report --html | grep -o '>honest<small>.*')
    expect_contains "$advice" '<code>'
    invent 600 60000
    within_128_mib sreceipt report --html
    expect_contains "$stdout" "$advice"
}

test_many_hung_jobs_take_bounded_memory() {
    honest_site
    invent 1000 60000 RUNNING
    within_128_mib sreceipt digest -n --running
    expect_contains "$stdout" 'of your jobs are hung'
}

test_a_capture_charges_only_the_owner_of_its_folder() {
    honest_site
    capture 2 uid=0
    capture 3 uid=17999
    sed -i "s/UserId=someone/UserId=$(id -un 1)/" "$store"/{0,17999}/v1/jobs/0/0/*
    run_json sreceipt report --json
    expect_json 'map("\(.user) \(.runs)") | sort | join(",")' "17999 1,$(id -un 1) 1,root 1"
}

test_bad_files_are_counted_in_a_whole_report_and_take_a_few_lines() {
    honest_site
    invent 300 0
    find "$store"/2/v1/jobs/0/[1-9] -type f -exec truncate -s 9 {} +
    run sreceipt report
    expect_status 1
    run sreceipt report --html --output "$scratch/page"
    expect_equal "$status $stdout$(wc -l <<<"$stderr")" '0 9'
    expect_match "$(<"$scratch/page")" 'leaves out 300 files.*honest.*</html>'
    run sreceipt report --prometheus --output "$scratch/metrics"
    expect_match "$status $(<"$scratch/metrics")" '^0 .*sreceipt_report_left_out 300'
}

test_totals_that_keep_changing_stop_no_report() {
    honest_site
    invent 300 0
    local words totals=$store/2/v1/totals
    printf 'TotalsFormat=2\nCounted=0\nEnd\n' | install -o 2 /dev/stdin "$totals"
    for words in --prometheus --html; do
        run with_fault RUN_AT=100 "RUN=cp -p $totals $totals.new && mv $totals.new $totals" \
            sreceipt report "$words" --output "$scratch/file"
        expect_equal "$status $stderr" '0 fault_at'
        expect_match "$(<"$scratch/file")" 'partition="main"\} 2|>honest<'
    done
}

test_totals_of_any_hours_still_add_up_in_the_charts() {
    honest_site
    { echo TotalsFormat=1 && seq 90000 7200 43000000 | sed 's/.*/Month=& FirstEndAt=& LastEndAt=& Runs=1/' && echo End; } \
        >"$scratch/totals"
    install -o 1 "$scratch/totals" "$store/1/v1/totals"
    run sreceipt report --html --since 1970-01-01 --until 1972-01-01
    expect_equal "$(tr -d , <<<"$stdout" | awk '/^[0-9]+ did not fail/ { runs += $1 } END { print runs }')" 5960
}

test_runs_of_invented_nodes_soon_share_one_row() {
    honest_site
    invent 200 0
    find "$store"/2/v1/jobs/0/[1-9] -type f -exec \
        sed -i -E 's/( NodeList=)[^ ]*/\1x[1-4000]/; s/(NumNodes|node)=1/\1=4000/g' {} +
    run_json sreceipt report --by node --json
    expect_json_between '.[] | select(.node == "(others)").runs' 100 150
}

test_a_file_is_replaced_in_every_format_and_keeps_its_modes() {
    honest_site
    install -m 640 -o 1 -g 2 /dev/null "$scratch/out/report"
    local format
    for format in --by=name --csv --json; do
        sreceipt report "$format" --since 2020-01-01 --output "$scratch/out/report"
        expect_equal "$(<"$scratch/out/report")" "$(sreceipt report "$format" --since 2020-01-01)"
    done
    expect_equal "$(cd "$scratch/out" && stat -c '%n %a %u %g' ./*)" './report 640 1 2'
    mkfifo "$scratch/pipe"
    run sreceipt report --output "$scratch/pipe"
    expect_match "$status $stderr" '^1 .*is no plain file'
    run sreceipt report --format=cpu
    expect_status 2
}

test_an_empty_mount_point_is_no_success_but_a_user_without_jobs_is() {
    honest_site
    sreceipt report --prometheus --me --output "$scratch/metrics"
    expect_contains "$(<"$scratch/metrics")" 'sreceipt_report_success 1'
    mkdir "$scratch/empty"
    local words
    for words in 'report --html' 'report --me' 'doctor --verify'; do
        # shellcheck disable=SC2086 # it is several words
        run sreceipt $words --store "$scratch/empty"
        expect_match "$status $stdout $stderr" '^1 .*not mounted'
    done
}

test_the_last_file_stays_when_a_report_fails() {
    honest_site
    echo last >"$scratch/file"
    local words
    mkdir "$scratch/empty"
    for words in "--store $scratch/empty" "--store $scratch/absent" "$scratch/absent" '-u no-such-user' --sacct; do
        # shellcheck disable=SC2086 # it is several words
        run sreceipt report --output "$scratch/file" $words
        expect_match "$status $(<"$scratch/file") $stderr" '^1 last .*is left as it was'
    done
    # shellcheck disable=SC2016 # the inner shell expands it
    run bash -c 'trap "" XFSZ; ulimit -f 1; sreceipt report --html --output "$0"' "$scratch/file"
    expect_match "$status $(cat "$scratch"/file*) $stderr" '^1 last .*cannot write'
}

start_tests
