# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # run.sh and lib.sh set the variables
# What watching and the profile cost a job, its node and its capture.

WATCH_SECONDS=${WATCH_SECONDS:-60}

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
        for choice in on off; do job_ms --receipt-profile=$choice "$2" >>"$dir/timed.$choice"; done
    done
    row "$1" "$(middle <"$dir/timed.on")" 'no profile' "$(middle <"$dir/timed.off")" ms 1.02
}

bench_switches() {
    cluster_start
    timed_with_and_without 'A million messages through a pipe, on one CPU' 'taskset -c 0 workload volley=500000'
    timed_with_and_without '5,000 forks' 'workload spawn=5000'
}

# The test cluster has no cpusets, so each job is taken to have a clock on every CPU.
bench_ticks() {
    local tick_us jobs ids label=([1]='one job' [8]='eight jobs')
    tick_us=$(for _ in 1 2 3 4 5; do tick_cost && sleep 1; done | middle)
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

# Microseconds of CPU, with its children's in whole ticks, KiB of private memory, and the time.
recorder_use() {
    on "$1" sh -c 'cd /proc/$(pgrep -of "^[^ ]*sreceipt-recorder job") &&
        echo $(($(cut -d" " -f1 schedstat) / 1000 + ($(cut -d" " -f16,17 stat | tr " " +)) * 10000)) \
            $(awk "/^Private_Dirty/ { print \$2 }" smaps_rollup) $(date +%s.%N)'
}

# watch_recorders WARM_UP SPAN PERCENT KIB NODE=TITLE=COMMAND... runs a job on each of those nodes at
# once. It measures their recorders for SPAN times WATCH_SECONDS, after WARM_UP times as long.
watch_recorders() {
    local each node title command cpu later_cpu memory later_memory at later_at ids=()
    local -A before
    for each in "${@:5}"; do
        IFS='=' read -r node title command <<<"$each"
        submit -w "$node" --mem=2G "exec $command"
        ids+=("$job")
    done
    sleep $(($1 * WATCH_SECONDS))
    for each in "${@:5}"; do before[${each%%=*}]=$(recorder_use "${each%%=*}"); done
    sleep $(($2 * WATCH_SECONDS))
    for each in "${@:5}"; do
        IFS='=' read -r node title _ <<<"$each"
        read -r cpu memory at <<<"${before[$node]}"
        read -r later_cpu later_memory later_at < <(recorder_use "$node")
        limit_row "$title: the recorder's CPU" "($later_cpu - $cpu) / ($later_at - $at) / 1e4" '%' "$3"
        limit_row 'Its private memory' "$later_memory" KiB "$4" "at first: $memory KiB"
    done
    as root scancel -u user1
    for job in "${ids[@]}"; do await_end && profile_lines "$job" | wc -c; done >>"$dir/sizes"
}

# Jobs that sleep take no CPU from the busy ones, so a second cluster has them meanwhile.
bench_recorder() {
    local sleepers
    cluster_start
    watch_recorders 2 3 0.05 1024 'n1=Watching 1 process=workload sleep=900' \
        'n2=Watching 128 processes=workload fork=127 sleep=900' >"$scratch/sleepers" &
    sleepers=$!
    cluster_start
    watch_recorders 2 1 0.1 2048 'n1=Profiling 1 thread=workload spin=100' \
        'n2=Profiling 10,000 threads=workload idle=9999 spin=100'
    watch_recorders 2 1 0.1 2048 'n1=Profiling 128 processes=nice -n 19 workload fork=128 spin=100'
    limit_row 'The most that one of those profiles added to its capture' "$(jq -s max "$dir/sizes")" B 2048
    wait $sleepers
    cat "$scratch/sleepers"
}
