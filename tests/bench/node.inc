# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # run.sh and lib.sh set the variables
# What trivial jobs cost a node, a slow store a burst of jobs, and an array the controller.
. tests/cluster/slow_store.inc

NODE_JOBS=${NODE_JOBS:-96} BURST_JOBS=${BURST_JOBS:-96}

# The node's whole cgroup, which holds slurmd, slurmstepd, the job and the recorder.
node_cpu_ms() {
    local top
    top=$(grep -E 'cpuacct|^/sys/fs/cgroup/[^/]*$' "$dir/run/cgroups" || head -n 1 "$dir/run/cgroups")
    if [[ -e $top/cpuacct.usage ]]; then
        awk '{ printf "%.3f\n", $1 / 1e6 }' "$top/cpuacct.usage"
    else
        awk '/^usage_usec/ { printf "%.3f\n", $2 / 1e3 }' "$top/cpu.stat"
    fi
}

node_is_at_rest() { ! on n1 pgrep 'stepd|sreceipt' >/dev/null; }

# trivial_jobs COUNT CLUSTER... adds a line to each one's file `cpu`, with the milliseconds for a job.
# They all work through their jobs at the same time, so a change in the machine's speed hits all alike.
trivial_jobs() {
    local dir
    local -A before
    for dir in "${@:2}"; do before[$dir]=$(node_cpu_ms); done
    for dir in "${@:2}"; do submit -w n1 -a "1-$1" true; done
    for dir in "${@:2}"; do
        eventually 600 queue_is_empty
        eventually 60 node_is_at_rest
        jq -n "($(node_cpu_ms) - ${before[$dir]}) / $1" >>"$dir/cpu"
    done
}

# For any plugin that has these two hooks, slurmd starts a slurmstepd before and after each job.
use_empty_plugin() {
    cc -shared -fPIC -x c -o "$dir/plugin/empty.so" - <<'END'
#include <slurm/spank.h>
SPANK_PLUGIN(empty, 1)
int slurm_spank_job_prolog(spank_t spank, int count, char **words) { return 0; }
int slurm_spank_job_epilog(spank_t spank, int count, char **words) { return 0; }
END
    mv "$dir/plugin/empty.so" "$dir/plugin/sreceipt.so"
}

bench_node() {
    local with without empty run dir
    cluster_start
    with=$dir
    PLUGIN=no cluster_start
    without=$dir
    cluster_start
    empty=$dir
    use_empty_plugin
    # The first jobs also make the user's folders and ask for the limits.
    trivial_jobs 8 "$with" "$without" "$empty"
    rm {"$with","$without","$empty"}/cpu
    for run in 1 2 3 4 5; do
        trivial_jobs "$NODE_JOBS" "$with" "$without" "$empty"
        row "Node CPU for a trivial job, run $run" "$(tail -n 1 "$with/cpu")" \
            'a plugin whose prolog and epilog do nothing' "$(tail -n 1 "$empty/cpu")" ms 1.25
    done
    expect_equal "$(find "$with/store" -name '*[0-9].txt' | wc -l)" $((8 + 5 * NODE_JOBS)) 'the number of captures'
    row 'The median of those' "$(middle <"$with/cpu")" 'no plugin' "$(middle <"$without/cpu")" ms 1.6
    row 'The same, if its hooks did nothing' "$(middle <"$empty/cpu")" 'no plugin' "$(middle <"$without/cpu")" ms
    for _ in 1 2 3; do
        for dir in "$with" "$without"; do job_ms 'for i in $(seq 200); do srun true; done' >>"$dir/steps"; done
    done
    row '200 steps in one job' "$(middle <"$with/steps")" 'no plugin' "$(middle <"$without/steps")" ms 1.1
}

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
