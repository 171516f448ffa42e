#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What only a production-like machine shows: systemd, real NFS and a /tmp for each job. The cases
# share one node, and run in turn.
. tests/vm/production_site.inc

show_logs() {
    # shellcheck disable=SC2154 # from run_deferred
    ((outcome != 0)) || return 0
    grep -iE 'sreceipt|error|fatal' "$dir/log/slurmd-n1.log" | grep -vi mpi | tail -n 8
    journalctl -n 15 -o cat
}

# The job holds 100 MiB, and ends when $flag appears.
start_waiting() {
    flag=$(new_flag)
    defer touch "$flag"
    submit "$@" "workload hold=100 cpu=1 touch=$flag.up await=$flag; echo result; exit 7"
    await_flag "$flag.up"
}

release() {
    touch "$flag"
    await_dequeue
    expect_contains "$(scontrol show job "$job")" ExitCode=7:0
    eventually 30 user1 grep -q "Job $job (wrap): " "$log"
    expect_match "$(user1 cat "$log")" "^result.*Job $job \(wrap\): "
    expect_healthy_nodes
}

# An emulated machine under load can be too slow for the deadline. The capture then comes later.
expect_no_complaints() { expect_equal "$(logged | matching -Ev 'the controller|does not answer')" ''; }

expect_whole_capture() {
    eventually 60 says '.[-1].complete and .[-1].state != null'
    read_runs
    expect_json '[length, .[0].state, .[0].exit_code]' '[1,"FAILED",7]'
    expect_json '.[0].per_node[0] | [.cpu_source, .mem_source]' '["cgroup-v2","cgroup-v2"]'
    expect_json '.[0].cpu_s >= 1' true
    expect_json_near '.[0].mem_peak_bytes' $((100 * MIB)) 2 $((16 * MIB))
}

captures_in() { find "$EXPORT/$1" -path '*/jobs/*' -name "$job.*.txt"; }
recorder() { pgrep -of '^[^ ]*sreceipt-recorder job'; }
expect_no_faults() {
    run as root sreceipt doctor
    expect_status 0
    expect_contains "$stdout" 'No faults'
}

test_a_capture_and_a_receipt_reach_nfs_where_root_has_no_rights() {
    defer show_logs
    local capture user
    start_waiting -o /shared/project/job.log
    log=/shared/project/job.log
    release
    expect_whole_capture
    expect_no_complaints
    capture=$(captures_in open)
    expect_equal "$(stat -c '%U %G %a' "$capture")" 'user1 support 640'
    for user in root user2; do
        run as "$user" cat "/shared${capture#"$EXPORT"}"
        expect_contains "$stderr" 'Permission denied'
    done
    expect_contains "$(as helper sreceipt "$job")" "Job $job (wrap): FAILED"
    run as root sreceipt report
    expect_status 0
    expect_contains "$stdout" user1
    expect_no_faults
}

# Slurm opens the log in the node's /tmp, so the job can make another file of the same name.
test_a_receipt_follows_the_log_past_the_jobs_own_tmp() {
    defer show_logs
    finish --receipt=stderr -o /tmp/out 'ls -A /tmp; echo own >/tmp/out; echo result; workload hold=100 cpu=1; exit 7'
    expect_match "$(</tmp/out)" "^result.*Job $job \(wrap\): FAILED"
    expect_whole_capture
}

# Only here is slurmd outside all namespaces, where the kernel gives exit records.
test_exit_records_name_brief_programs_and_their_endings() {
    defer show_logs
    finish "workload spawn=30; sh -c 'kill -SEGV \$\$'; ls /no-such-file; echo done"
    json_value '.programs[]'
    expect_json '.programs[] | select(.name == "true") | [.processes, .exit_code]' '[30,0]'
    expect_json '.programs[] | select(.name == "ls") | .exit_code' 2
    expect_json 'any(.programs[]; .exit_signal == 11)' true
    expect_json_near '[.programs[].cpu_s] | add' "$(json_value .cpu_s)" 0 0.01
}

# The recorder stays in slurmd's unit, whose KillMode=process leaves it alone.
test_systemd_restarts_slurmd_under_a_running_job() {
    defer show_logs
    local before
    eventually 30 no_recorders
    start_waiting
    before=$(recorder)
    systemctl restart slurmd
    eventually 30 user1 srun -Q true
    expect_equal "$(recorder)" "$before" "the job's recorder"
    release
    expect_whole_capture
    expect_no_complaints
}

test_systemd_kills_all_of_slurmds_unit_under_a_running_job() {
    defer show_logs
    eventually 30 no_recorders
    start_waiting
    eventually 20 says '.[0].state == "RUNNING"'
    systemctl kill --kill-whom=all --signal=KILL slurmd
    eventually 30 no_recorders
    systemctl restart slurmd
    release
    eventually 60 says '.[-1].state == "FAILED"'
    read_runs
    expect_json '[length, .[0].exit_code]' '[1,7]'
    expect_json '.[0] | .cpu_s >= 1 or (.complete | not)' true
}

test_the_nfs_server_stops_under_a_running_job() {
    defer show_logs
    start_waiting
    local first=$job
    eventually 20 says '.[0].state == "RUNNING"'
    defer systemctl start nfs-server
    systemctl stop nfs-server
    release
    # An epilog that has found the store slow does not wait, and then the message goes to syslog.
    is_reported() { [[ $(logged; journalctl -o cat) == *"job $first: "*'it does not answer'* ]]; }
    eventually 30 is_reported
    { as root sreceipt doctor >"$scratch/doctor" || exit; } &
    start_waiting
    release
    wait $! || status=$?
    expect_status 1
    expect_contains "$(<"$scratch/doctor")" 'does not answer'
    systemctl start nfs-server
    expect_whole_capture
    job=$first expect_whole_capture
}

prunes_the_job() {
    as root sreceipt prune --older-than 1s >/dev/null || return
    [[ -z $(captures_in premade) ]]
}

test_a_store_of_folders_made_beforehand_is_healthy_and_root_can_prune_it() {
    defer show_logs
    defer use_store /shared/open
    use_store /shared/premade
    systemctl restart slurmd
    finish 'workload hold=100 cpu=1; exit 7'
    expect_whole_capture
    expect_equal "$(stat -c '%U %G %a' "$(captures_in premade)")" 'user1 support 640'
    expect_no_faults
    eventually 10 prunes_the_job
}

test_nothing_is_left_on_the_node() {
    eventually 30 no_recorders
    eventually 30 spool_is_empty
    expect_equal "$(find "$JOB_TMP" -mindepth 2)" '' "what is left of the jobs' /tmp"
    expect_equal "$(find /sys/fs/cgroup -name 'job_*')" '' "the jobs' cgroups"
    expect_equal "$(find "$EXPORT" -type f -name '.*')" '' 'temporary files in the store'
}

site_start
run_tests
