#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What people type, from habit or by mistake.
. tests/cli/common.inc

expect_same() {
    run sreceipt "${@:2}"
    expect_status 0
    # shellcheck disable=SC2086 # it is several words
    expect_equal "$stdout" "$(sreceipt $1)"
}

test_the_habits_of_sacct_and_squeue_work() {
    local job=$SITE/job-68050.txt
    expect_same "show $job" -j "$job"
    expect_same "list --csv $job" "$job" --csv
    expect_same "list -o job,state $job" --format=JobID,State%20 "$job"
    expect_same "show --json $job" --format json "$job"
    expect_equal "$(sreceipt list --noheader -o job,state "$job")" '68050  COMPLETED'
    expect_equal "$(sreceipt list -n --csv -o job "$job")" 68050
    expect_equal "$(sreceipt list --me --csv -o job "$job")" job
}

test_a_near_miss_gets_a_suggestion() {
    local typed wanted
    while IFS='|' read -r typed wanted; do
        # shellcheck disable=SC2086 # it is several words
        run sreceipt $typed
        expect_match "$status" '^[12]$'
        expect_contains "$stderr" "$wanted"
    done <<-'END'
		advice 3|"sreceipt advise"
		lsit|"sreceipt list"
		--jsno 3|--json
		list -o elapsd|elapsed
		list --state FAILD|FAILED
		report --by acount|account
		show --by user 3|"sreceipt report" has
	END
}

test_an_error_names_the_option_that_was_typed() {
    local option
    for option in -S --since --starttime -E --until --endtime; do
        run sreceipt list "$option" never
        expect_status 2
        expect_contains "$stderr" "sreceipt: $option"
    done
    run sreceipt doctor -o job
    expect_contains "$stderr" 'has no option -o'
}

test_compare_needs_two_runs_and_says_what_is_wrong() {
    run sreceipt compare
    expect_status 2
    run sreceipt compare "$SITE/job-68050.txt"
    expect_match "$status $stderr" '^1 .*only one run'
    run sreceipt compare "$SITE" "$SITE/job-68050.txt"
    expect_match "$status $stderr" '^1 .*has 5 runs; name one'
    run sreceipt compare no-such-file "$SITE/job-68050.txt"
    expect_match "$status $stdout$stderr" '^1 sreceipt: .*no-such-file'
}

test_the_man_page_has_every_column() {
    local column page
    page=$(sed -n '/^\.SH COLUMNS/,/^\.SH [^C]/p' docs/sreceipt.1)
    for column in $(sreceipt list --help | sed -n '/^Columns/,/^$/s/^  //p' | some tr -d ,); do
        expect_match "$page" "\\b$column\\b"
    done
}

start_tests
