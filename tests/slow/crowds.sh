#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Many steps that end at once, and a burst of jobs on a slow store.
. tests/cluster/lib.sh
. tests/cluster/slow_store.inc

is_root || skip 'needs root'

test_200_steps_that_end_at_once_are_exact_or_a_marked_lower_bound() {
    IN_MEMORY=yes cluster_start
    local gate
    gate=$(new_flag)
    submit -w n1 --mem=4G "exec 9>$gate; flock 9; workload await=$gate.go
        for i in \$(seq 200); do
            srun --overlap sh -c \"workload read=1 touch=$gate.\$i; flock -s $gate true\" 9>&- &
        done
        workload await=$gate.open; flock -u 9; wait; workload touch=$gate.over await=$gate.end"
    # The crowd makes the controller slow, so it comes after the recorder's first query and before its last.
    eventually 60 says '.[0].name == "wrap"'
    touch "$gate.go"
    all_are_waiting() { (($(find "${gate%/*}" -name "${gate##*/}.[0-9]*" | wc -l) == 200)); }
    eventually 300 all_are_waiting
    touch "$gate.open"
    eventually 300 test -e "$gate.over"
    steps_are_gone() { [[ $(as root squeue -hs -j "$job" -o %i) != *.[0-9]* ]]; }
    eventually 300 steps_are_gone
    touch "$gate.end"
    await_end 300
    eventually 60 says '.[0].state == "COMPLETED"'
    read_last
    echo "complete: $(json_value .complete), read: $(json_value .read_bytes)"
    if [[ $(json_value .complete) == true ]]; then
        expect_json ".read_bytes >= 200 * $MIB" true
    else
        expect_json '.notes | any(.id == "measurement-gap")' true
    fi
    expect_json '[.cpu_s > 0, .read_bytes > 0, .mem_peak_bytes > 0]' '[true,true,true]'
    expect_between "$(logged | wc -l)" 0 1 "the number of lines in $(logged)"
    expect_healthy_nodes
}

leaves_before_its_capture() {
    cluster_start
    mount_slow_store 300
    submit -N 2 "$1"
    await_dequeue
    expect_equal "$(find "$dir/server" -name "$job.*[0-9].txt")" '' 'finished captures'
    store_is 0
    eventually 60 says '.[0].complete'
    eventually 60 grep -q "Job $job (wrap): COMPLETED" "$log"
    expect_lacks "$(<"$log")" 'No figures'
}

test_a_job_leaves_the_queue_before_a_slow_store_has_its_capture() { leaves_before_its_capture 'srun sleep 1'; }
test_so_does_one_that_was_too_brief_to_have_shown_the_store_to_be_slow() { leaves_before_its_capture true; }

test_a_burst_on_a_slow_store_loses_nothing_and_leaves_no_temporary_file() {
    cluster_start
    mount_slow_store 50
    submit -w n1 -a 1-24 'sleep 0.3'
    await_end
    eventually 180 no_recorders
    expect_equal "$(find "$dir/server" -type f -name '.*' -o -name '*-.txt')" '' 'temporary and unfinished files'
    expect spool_is_empty
    store_is 0
    expect says 'length == 24 and all(.complete)'
    expect_equal "$(grep -l '(wrap): COMPLETED' "$dir"/home/user1/slurm-"$job"_*.out | wc -l)" 24 receipts
}

run_tests
