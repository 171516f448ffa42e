#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The last release starts jobs, this build is installed over it, and every run is found.
. tests/cluster/lib.sh

RELEASE=bdf6361e95dd7512e2d3340bb3565bac39b9549c
old=$BUILD/release-${RELEASE:0:7}
# The makes in here are not the caller's children, and cannot share its jobserver.
MAKEFLAGS=$(sed -E 's/ (-j[0-9]*|--jobserver-[^ ]*)//g' <<<"${MAKEFLAGS:-}")

need_root
git cat-file -e "$RELEASE" 2>/dev/null || skip "the project's history is absent"

# git gives the files their commit's time, so a second run compiles nothing.
build_release() {
    mkdir -p "$old"
    git archive "$RELEASE" Makefile cli plugin shared | tar -x -C "$old"
    make -s -C "$old" -j"$(nproc)" BUILD=build CFLAGS=-O0 SLURM_PREFIX="${SLURM_PREFIX:-}" plugin
}

# slurmd learns only at its start that a plugin has an epilog.
install_release() {
    local node
    for node in n1 n2; do cluster kill "$node"; done
    install "$old"/build/sreceipt{.so,-recorder,-query,-fit} "$dir/plugin/"
    rm "$dir/plugin/sreceipt-deliver"
    for node in n1 n2; do cluster boot "$node"; done
}

# start_waiting NAME [SBATCH OPTION...] SCRIPT. The script is what the job does after the upgrade.
start_waiting() {
    submit -J "$1" --receipt=stderr "${@:2:$#-2}" "workload cpu=0.5 touch=$flag.$1 await=$flag; ${*: -1}; exit 7"
    ids[$1]=$job
    await_flag "$flag.$1"
    eventually 30 says '.[0].state == "RUNNING"'
}

is_unable_to_store() { [[ $(logged) == *store* ]]; }
kill_recorders() {
    local pid
    for pid in $(recorders_on "$1"); do on "$1" kill -KILL "$pid" 2>/dev/null || :; done
    [[ -z $(recorders_on "$1") ]]
}

upgrade_under_running_jobs() {
    local victim
    flag=$(new_flag)
    finish -J finished -w n1 'workload cpu=0.5; exit 7'
    ids[finished]=$job
    eventually 60 no_recorders
    start_waiting killed -w n1 'srun workload cpu=0.5'
    victim=$(on n1 pgrep -of '^[^ ]*sreceipt-recorder job')
    start_waiting kept -w n1 'srun workload cpu=0.5'
    start_waiting spreading -N 2 'srun -N 1 -r 1 workload cpu=0.5'

    mv "$dir/store" "$dir/store.away"
    submit -J spooled -w n2 'workload cpu=0.5; exit 7'
    ids[spooled]=$job
    await_dequeue
    eventually 30 is_unable_to_store
    # It would stay, and deliver the capture itself.
    eventually 60 kill_recorders n2

    submit -J held --hold --receipt=stderr -w n2 'workload cpu=0.5; exit 7'
    ids[held]=$job
    make -s install-plugin-programs PLUGINDIR="$dir/plugin"
    mv "$dir/store.away" "$dir/store"
    on n1 kill -KILL "$victim"
    user1 scontrol release "$job"
    touch "$flag"
    eventually 180 queue_is_empty
    await_deliveries
}

read_ending() {
    job=${ids[$1]} log=$dir/home/user1/slurm-${ids[$1]}.out
    defer logged
    eventually 60 says '.[-1].state == "FAILED"'
    read_runs
    expect_json '[length, .[0].name, .[0].exit_code]' "[1,\"$1\",7]"
}

# expect_whole_run NAME CPU_SECONDS
expect_whole_run() {
    read_ending "$1"
    expect_json '.[0].complete' true
    expect_json_near '.[0].cpu_s' "$2" 1 0.4
}

expect_receipt() { expect_equal "$(grep -c "Job $job (.*): FAILED" "$log")" 1 'the number of receipts'; }

test_a_run_that_ended_before_is_read() {
    expect_whole_run finished 0.5
}

test_the_old_recorder_measures_a_step_of_the_new_plugin() {
    expect_whole_run kept 1
    expect_receipt
}

test_a_run_whose_old_recorder_is_killed_goes_on_from_its_saved_state() {
    read_ending killed
    expect_json_near '.[0].cpu_s' 1 1 0.4
    expect_json '.[0].per_node[0].steps | length' 2
    expect_receipt
}

test_an_old_and_a_new_recorder_make_one_run() {
    expect_whole_run spreading 1
    expect_json '[.[0].per_node[].cpu_s > 0.49]' '[true,true]'
    expect_receipt
}

test_a_capture_that_the_release_left_in_the_spool_is_delivered() {
    expect_whole_run spooled 0.5
}

test_a_job_that_was_submitted_before_runs_with_its_options() {
    expect_whole_run held 0.5
    expect_receipt
}

test_nothing_is_left_and_no_node_drains() {
    eventually 60 no_recorders
    expect_equal "$(spool_files)" ''
    expect_healthy_nodes
    expect_equal "$(user1 sreceipt list --csv -o job | wc -l)" $((${#ids[@]} + 1)) 'the lines of the list'
}

declare -A ids
build_release
cluster_start
install_release
upgrade_under_running_jobs
start_tests
