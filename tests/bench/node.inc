# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # run.sh and lib.sh set the variables
# What a slow store costs a burst of jobs, and what an array costs the controller.
. tests/cluster/slow_store.inc

BURST_JOBS=${BURST_JOBS:-96}

burst_has_arrived() {
    spool_is_empty && no_recorders &&
        (($(grep -l '^Job [0-9_]* (wrap): COMPLETED' "$dir"/home/user1/slurm-"$job"_*.out | wc -l) == BURST_JOBS))
}

# Prints the milliseconds until the queue is empty, once every capture and receipt is there.
burst_ms() {
    local began ended
    store_is "$1"
    began=$(date +%s%N)
    submit -w n1 -a "1-$BURST_JOBS" true
    as root sh -c 'while squeue -h | grep -q .; do sleep 0.1; done'
    ended=$(date +%s%N)
    eventually 600 burst_has_arrived
    expect_equal "$(find "$dir/server" -type f -name '.*')" '' 'temporary files'
    store_is 0
    expect says "length == $BURST_JOBS and all(.complete)"
    echo $(((ended - began) / 1000000))
}

bench_burst() {
    local call_ms
    cluster_start
    mount_slow_store 0
    burst_ms 0 >/dev/null # The first burst also makes the user's folders and asks for the limits.
    for _ in 1 2 3; do
        for call_ms in 0 50; do burst_ms $call_ms >>"$dir/burst.$call_ms"; done
    done
    row "$BURST_JOBS short jobs, on a store with 50 ms a call" "$(middle <"$dir/burst.50")" \
        'with none' "$(middle <"$dir/burst.0")" ms 1.05
}

# The bytes that the controller sends to the queries of one run.
reply_bytes() { awk '/<TCP/ && $NF ~ /^[0-9]+$/ { bytes += $NF } END { print bytes }' "$dir/query.$1".*; }

# Slurm gives an array's id to its last task. The others get records of their own, and stay held.
bench_array() {
    local query
    SLURM_EXTRA=MaxArraySize=3000 cluster_start
    query=$dir/plugin/sreceipt-query
    mv "$query" "$query.real"
    install /dev/stdin "$query" <<END
#!/bin/sh
exec strace -yy -e read,recvfrom -o $dir/query.\$1.\$\$ $query.real "\$@"
END
    finish -w n1 'sleep 1'
    finish -w n1 'sleep 1'
    local single=$job
    submit -w n1 --hold -a 1-1000 'sleep 1'
    as root scontrol update "JobId=${job}_[1-999]" Comment=apart
    as root scontrol release "${job}_1000"
    eventually 60 says 'any(.complete)'
    as root scancel "$job"
    row "The queries for the task with an array's id, of 1,000" "$(reply_bytes "$job")" \
        'any other job' "$(reply_bytes "$single")" B 1.1
}
