#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What can be named on the command line: jobs, lists of them, logs and large files.
. tests/cli/stores.inc

shown() { sreceipt show --json "$@" | jq -r 'map(.job_id) | join(" ")'; }

# record ID STATE prints one line as `scontrol -o` does.
record() {
    echo "JobId=$1 JobName=x UserId=u(1) GroupId=g(1) JobState=$2 Reason=None Restarts=0 ExitCode=0:0" \
        "RunTime=00:01:00 TimeLimit=01:00:00 SubmitTime=2025-05-06T08:00:00 EligibleTime=2025-05-06T20:00:00" \
        "StartTime=2025-05-06T20:00:30 EndTime=2025-05-06T20:01:30 Partition=p NodeList=n1 NumNodes=1 NumCPUs=2" \
        "MinMemoryNode=1G Command=/x WorkDir=/ StdErr=/e StdIn=/dev/null StdOut=/o"
}

test_a_list_of_jobs_is_shown_in_its_order_and_a_missing_one_is_named() {
    new_store runs 5 0
    expect_equal "$(shown 1003,1001.batch,1002,)" '1003 1001 1002'
    run shown 7,1001,8
    expect_equal "$status $stdout" '1 1001'
    expect_match "$stderr" 'no capture of job 7 .*no capture of job 8 [^?]*store$'
}

test_a_range_of_tasks_is_those_tasks() {
    new_store array 14 250
    expect_equal "$(shown '14_[1-3]')" '15 16 17'
    expect_equal "$(shown '14_[1-5:2,240%4],14_0')" '15 17 19 254 14'
    run shown '14_[249-999999999999]'
    expect_match "$status $stdout $stderr" '^1 263 .*the first that was not is 14_250$'
}

test_what_is_no_job_id_gets_the_forms_and_a_limit_is_named() {
    new_store runs 1 0
    local typed
    for typed in '14_[1-' '14_[3-1]' '14_[]' 14_ 3,,4 3,x 99999999999999999999; do
        run sreceipt "$typed"
        expect_match "$status $stderr" '^1 sreceipt: .* is no file or job; write jobs as 123, '
    done
    run sreceipt "$(seq -s, 10001)"
    expect_equal "$status $stderr" '1 sreceipt: a list may name up to 10000 jobs'
    run sreceipt "1_[$(seq -s, 2000)]"
    expect_equal "$status $stderr" '1 sreceipt: a list of tasks may have up to 4096 bytes'
}

test_last_is_the_job_that_started_last_however_long_ago() {
    new_store runs 2 400
    expect_equal "$(shown last)" 1001
    rm "$mine"/jobs/0/10/1001.*
    expect_equal "$(shown last)" 1000
    make_store "$SRECEIPT_STORE" array 50 3
    expect_equal "$(shown last)" '50 51 52'
    rm -r "$mine"
    run sreceipt last
    expect_match "$status $stderr" '^1 sreceipt: there is no last job'
}

test_a_sluid_names_its_run() {
    new_store runs 3 30
    local digits=0123456789ABCDEFGHJKMNPQRSTVWXYZ sluid=s shift
    local bits=$((5 << 52 | (EPOCHSECONDS - 15 * 86400) * 1000 << 10))
    for ((shift = 60; shift >= 0; shift -= 5)); do sluid+=${digits:bits >> shift & 31:1}; done
    sed -i "s/^JobId=1001 .*/& SLUID=$sluid/" "$mine"/jobs/0/10/1001.*
    expect_equal "$(shown "$sluid") $(shown "${sluid,,}.batch")" '1001 1001'
    expect_equal "$(sreceipt list 1001 --noheader -o sluid)" "$sluid"
    run sreceipt "${sluid%?}1"
    expect_match "$status $stderr" '^1 sreceipt: no capture of job s'
}

test_a_log_is_the_job_of_its_receipt_whatever_else_it_holds() {
    new_store runs 1 0
    mkdir "$scratch/logs"
    local receipt=$'\n-- more: sreceipt 1000 --\n' input
    { record 1000 RUNNING && echo "$receipt"; } >"$scratch/logs/my.log"
    truncate -s 300M "$scratch/huge.log"
    echo "$receipt" >>"$scratch/huge.log"
    for input in logs/my.log logs huge.log; do
        expect_equal "$(sreceipt list --csv --noheader -o job,cluster "$scratch/$input")" 1000,bench
    done
    SRECEIPT_STORE='' run sreceipt "$scratch/logs/my.log"
    expect_match "$status $stdout $stderr" '^0 .*RUNNING.*no store here has job 1000'
}

test_time_that_a_job_was_not_eligible_is_not_time_in_the_queue() {
    record 1 COMPLETED >"$scratch/job.txt"
    run_json sreceipt --json "$scratch/job.txt"
    expect_json '.[0] | [.wait_s, .queue_s]' '[43230,30]'
    expect_match "$(sreceipt "$scratch/job.txt" | xargs)" 'after 30s in the queue \(and 12h[ 0m]* before it was allowed to start\)'
}

test_a_job_that_was_cancelled_in_the_queue_never_started() {
    expect_match "$(sreceipt tests/data/pasted/cancelled-while-pending.txt | xargs)" 'Never ran: .* When submitted '
}

test_a_large_file_reads_as_its_parts_do_also_through_a_pipe() {
    local samples=("$SITE"/*.txt tests/data/format-1/store/*/v1/jobs/0/0/{*.txt,*.nodes/*}) file
    for file in "${samples[@]}"; do cat "$file"; echo; done >"$scratch/samples"
    record 777 RUNNING >"$scratch/first"
    record 777 FAILED >"$scratch/last"
    seq -f 'line %g of some log' 90000 >"$scratch/filler"
    (cd "$scratch" && cat first samples last >small.txt && cat first filler samples filler last >large.txt)
    sreceipt --json "$scratch/small.txt" >"$scratch/wanted"
    expect_equal "$(jq -c '[length, .[0].state]' "$scratch/wanted")" '[14,"FAILED"]'
    expect cmp "$scratch/wanted" <(sreceipt --json "$scratch/large.txt")
    expect cmp "$scratch/wanted" <(sreceipt --json - < <(cat "$scratch/large.txt"))
}

test_many_records_are_all_listed_and_a_fault_among_them_has_its_line() {
    record @ COMPLETED | awk '{ for (id = 1; id <= 24000; id++) print "JobId=" id substr($0, 8) }' |
        sed '20000s/NumCPUs=2/NumCPUs=two/' >"$scratch/many.txt"
    run sreceipt list --csv --noheader -o job --sort -job "$scratch/many.txt"
    expect cmp <(seq 24000 -1 1) - <<<"$stdout"
    expect_match "$status $stderr" '^1 sreceipt: [^ ]*many.txt:20000: NumCPUs=two makes no sense[a-z, ]*$'
    TMPDIR=$scratch/none run sreceipt list - < <(cat "$scratch/many.txt")
    expect_match "$status $stderr" '^1 sreceipt: cannot write a temporary file in .*TMPDIR'
}

start_tests
