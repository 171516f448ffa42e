# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # run.sh and lib.sh set the variables
# What the profile costs a job, its node and its capture.

profile_lines() { cat "$dir"/store/*/v1/jobs/0/0/"$1".*.txt | matching '^Profile'; }

# The ticks in a second of those like jobs' clocks together. One job's are its samples over the time
# that they placed, but one among many has too few samples to go by.
ticks_per_second() {
    local each
    for each; do profile_lines "$each" | sed -n 's/^Profile=//p' | tail -n 1; done | tr , '\n' | awk -F: -v jobs=$# '
        $1 == "samples" { samples += $2 }
        $1 ~ /^(own|interpreter|math|mpi|threads|gpu|compression|kernel)$/ { ms += $2 }
        END { print jobs * 1000 * samples / ms }'
}

# timed_with_and_without TITLE COMMAND
timed_with_and_without() {
    local choice
    rm -f "$dir"/timed.*
    for _ in 1 2 3 4 5; do
        for choice in on off; do
            submit -w n1 --receipt-profile=$choice "a=\$(date +%s%N); $2; echo \$(((\$(date +%s%N) - a) / 1000000))"
            sleep 3
            await_end
            head -n 1 "$log" >>"$dir/timed.$choice"
        done
    done
    row "$1" "$(sort -g "$dir/timed.on" | sed -n 3p)" 'no profile' "$(sort -g "$dir/timed.off" | sed -n 3p)" ms 1.02
}

bench_switches() {
    cluster_start
    timed_with_and_without 'A million messages through a pipe, on one CPU' 'taskset -c 0 workload volley=500000'
    timed_with_and_without '5,000 forks' 'workload spawn=5000'
}

# The test cluster has no cpusets, so each job is taken to have a clock on every CPU.
bench_ticks() {
    local tick_us jobs ids label=([1]='one job' [8]='eight jobs')
    tick_us=$(for _ in 1 2 3 4 5; do tick_cost && sleep 1; done | sort -g | sed -n 3p)
    cluster_start
    for jobs in 1 8; do
        ids=()
        while ((${#ids[@]} < jobs)); do
            submit -w n1 --mem=100M 'timeout 40 workload spin=100 || true'
            ids+=("$job")
        done
        sleep 40
        for job in "${ids[@]}"; do await_end; done
        limit_row "Sampling's part of a busy CPU, under ${label[$jobs]}" \
            "$(ticks_per_second "${ids[@]}") * $tick_us / 1e4" '%' 0.02 "$tick_us µs for a sample"
    done
}

# watch_recorders NODE=TITLE=ACTIONS... runs a workload on each of those nodes at once.
watch_recorders() {
    local each node title actions cpu later_cpu memory span=${WATCH_SECONDS:-60} ids=()
    local -A before
    for each; do
        IFS='=' read -r node title actions <<<"$each"
        submit -w "$node" --mem=2G "exec $actions"
        ids+=("$job")
    done
    sleep $((2 * span))
    for each; do before[${each%%=*}]=$(recorder_use "${each%%=*}"); done
    sleep "$span"
    for each; do
        IFS='=' read -r node title _ <<<"$each"
        read -r cpu _ <<<"${before[$node]}"
        read -r later_cpu memory < <(recorder_use "$node")
        limit_row "Profiling $title: the recorder's CPU" "($later_cpu - $cpu) / $span / 1e4" '%' 0.1
        limit_row 'Its private memory' "$memory" KiB 2048
    done
    as root scancel -u user1
    for job in "${ids[@]}"; do await_end && profile_lines "$job" | wc -c; done >>"$dir/sizes"
}

bench_recorder() {
    cluster_start
    watch_recorders 'n1=1 thread=workload spin=100' 'n2=10,000 threads=workload idle=9999 spin=100'
    watch_recorders 'n1=128 processes=nice -n 19 workload fork=128 spin=100'
    limit_row 'The most that one of those profiles added to its capture' "$(jq -s max "$dir/sizes")" B 2048
}
