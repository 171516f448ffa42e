#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs SOAK_JOBS (2,000) mixed jobs, and looks for anything that is lost or left behind.
. tests/cluster/lib.sh

is_root || skip 'needs root, for two nodes'
SETTINGS=checkpoint=1 SLURM_EXTRA=MaxJobCount=20000 cluster_start
share=$((${SOAK_JOBS:-2000} / 20))

traces() {
    local node
    for node in n1 n2; do
        on "$node" sh -c "ps -eo comm= | grep -vE '^(ps|sh|grep|sort)$' | sort; cat /proc/1/mounts
            ls /proc/$(<"$dir/run/slurmd-$node.pid")/fd | wc -l; find /sys/fs/cgroup -name 'job_*'"
    done
}
traces_are() { [[ $(traces) == "$1" ]]; }

# many SHARES OPTION... SCRIPT
many() { submit -a "1-$(($1 * share))" "${@:2}"; }

test_every_run_has_one_finished_capture_and_nothing_is_left() {
    local before i
    user1 srun -N 2 true
    eventually 20 no_recorders
    sleep 2
    before=$(traces)
    many 5 true
    SUBMITTER=user2 many 3 'exit 3'
    many 3 -n 2 'srun true; srun -n 1 workload hold=20'
    many 2 -N 2 'srun workload read=5'
    many 1 -N 2 true
    many 1 --mem=40M 'exec workload hold=80'
    many 1 'scancel $SLURM_ARRAY_JOB_ID\_$SLURM_ARRAY_TASK_ID; sleep 60'
    SUBMITTER=user2 many 1 'workload daemon sleep=60; sleep 1.5'
    many 1 --gres=gpu:1 true
    for ((i = 0; i < share; i++)); do
        user1 srun -Q true
        as user2 salloc -Q srun true
    done
    eventually 1500 queue_is_empty
    eventually 30 no_recorders

    expect_healthy_nodes
    run_json as root sreceipt list --json
    expect_json '[length, all(.complete and .state != null and .cpu_s != null)]' "[$((20 * share + 1)),true]"
    expect_equal "$(json_value '.[] | "\(.job_id) \(.state)"' | sort)" "$(as root squeue -h -t all -o '%A %T' | sort)"
    expect_equal "$(find "$dir/store" -name '*-.txt' -o -name '.*' -type f)" '' 'unfinished files'
    expect_equal "$(spool_files)" ''
    eventually 10 traces_are "$before"
    expect_equal "$(matching -h sreceipt: "$dir"/log/slurmd-*.log | matching -v GPU)" '' 'messages'
}

run_tests
