#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Measures each target beside its baseline, in one run, and prints the table of
# docs/performance.md, which also describes the parts that PARTS chooses among.
. tests/cluster/lib.sh
. tests/bench/submit.inc

is_root || skip 'needs root, for slurmdbd and cgroups'
PATH=$BUILD/tests:$PATH
ALL_PARTS='stores year memory slow node burst array watching forks switches ticks recorder cluster submit'

# medians COMMAND... sets $ms to the median time of each. They take turns, so that drift hits all.
medians() {
    local round
    for round in 1 2 3 4 5; do
        "${runner[@]}" hyperfine -N --warmup 1 --runs "${RUNS:-5}" --export-json "/tmp/${suite_dir##*/}.$round.json" "$@" >/dev/null 2>&1
    done
    mapfile -t ms < <(jq -s '[.[].results | map(.times)] | transpose[] | add | sort | .[length / 2 | floor] * 1000' \
        "/tmp/${suite_dir##*/}".?.json)
    rm "/tmp/${suite_dir##*/}".?.json
}
runner=()

# Three digits, or all those before the point.
figure() { jq -n "($1) | numbers // error(\"no figure\")" | awk '{ printf $1 >= 100 ? "%.0f" : "%.3g", $1 }' | sed -E ':again; s/^([0-9]+)([0-9]{3})/\1,\2/; t again'; }
verdict() { jq -rn "if ($1) <= $2 then \"met\" else \"**missed**\" end"; }

# row WORK OURS BASELINE_NAME BASELINE UNIT [LIMIT]: the target is that ours / baseline <= LIMIT.
row() {
    local ours base ratio verdict=''
    ours=$(figure "$2") base=$(figure "$4") ratio=$(figure "($2) / ($4)")
    [[ -z ${6:-} ]] || verdict=$(verdict "($2) / ($4)" "$6")
    echo "| $1 | $ours $5 | $3: $base $5 | $ratio | ${6:-} | $verdict |"
}

# limit_row WORK OURS UNIT LIMIT [BASELINE]: the target is that ours <= LIMIT.
limit_row() {
    local ours verdict
    ours=$(figure "$2") verdict=$(verdict "$2" "$4")
    echo "| $1 | $ours${3:+ $3} | ${5:-} | | $4${3:+ $3} | $verdict |"
}

# peak_mib LINES COMMAND...: the command must print at least so many lines.
peak_mib() {
    local lines
    lines=$(command time -f %M -o "$suite_dir/peak" "${@:2}" | wc -l)
    ((lines >= $1)) || fail "only $lines lines from: ${*:2}"
    jq '. / 1024' "$suite_dir/peak"
}

new_store() { mkdir "$suite_dir/$1" && make_store "$suite_dir/$1" "${@:2}" && sreceipt pack --store "$suite_dir/$1" --older-than 3650d >/dev/null; }

against_cat() {
    find "$suite_dir/$2" -name '*.txt' >"$suite_dir/files"
    RUNS=${RUNS:-3} medians "sreceipt --store $suite_dir/$2 $3" "xargs -a $suite_dir/files cat"
    row "$1" "${ms[0]}" cat "${ms[1]}" ms 2
}

bench_stores() {
    new_store small runs 1000 30
    new_store medium runs 10000 30
    new_store year runs 100000 365
    new_store day runs 274 1 100726
    new_store wide wide 5000 1024
    new_store array array 5000 10000
    sync
    RUNS=100 medians "sreceipt --store $suite_dir/year 1550" "sreceipt --store $suite_dir/small 1550"
    row 'One job, in a store of 100,000' "${ms[0]}" 'of 1,000' "${ms[1]}" ms 1.1
    RUNS=20 medians "sreceipt --store $suite_dir/year list --since 1d" "sreceipt --store $suite_dir/day list --since 1d"
    row 'list of a day, in a store of a year' "${ms[0]}" 'of that day' "${ms[1]}" ms 1.5
    against_cat 'report of 10,000 runs' medium 'report --since 400d'
    RUNS=1 against_cat 'report of 100,000 runs' year 'report --since 400d'
    limit_row 'Its memory' "$(peak_mib 2 sreceipt --store "$suite_dir/year" report --since 400d)" MiB 64
    RUNS=10 against_cat 'Receipt of 1,024 nodes' wide 5000
    against_cat 'Receipt of 10,000 tasks' array 5000
    rm -r "$suite_dir"/{small,medium,year,day,wide,array}
}

# The node's whole cgroup, which holds slurmd, slurmstepd, the job and the recorder.
node_cpu_ms() {
    local top
    top=$(grep -E 'cpuacct|^/sys/fs/cgroup/[^/]*$' "$dir/run/cgroups" || head -n 1 "$dir/run/cgroups")
    if [[ -e $top/cpuacct.usage ]]; then
        awk '{ print $1 / 1e6 }' "$top/cpuacct.usage"
    else
        awk '/^usage_usec/ { print $2 / 1e3 }' "$top/cpu.stat"
    fi
}

trivial_jobs() {
    local before
    before=$(node_cpu_ms)
    submit -w n1 -a 1-64 true
    sleep 9
    await_end
    sleep 1
    jq -n "($(node_cpu_ms) - $before) / 64"
}

many_steps() {
    submit -w n1 'a=$(date +%s%N); for i in $(seq 200); do srun true; done; echo $((($(date +%s%N) - a) / 1000000))'
    sleep 10
    await_end
    head -n 1 "$log"
}

middle() { sort -g | sed -n 2p; }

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
    local with without empty round dir
    cluster_start
    with=$dir
    PLUGIN=no cluster_start
    without=$dir
    cluster_start
    empty=$dir
    use_empty_plugin
    for round in 1 2 3; do
        for dir in "$with" "$without" "$empty"; do
            trivial_jobs >>"$dir/cpu"
            [[ $dir == "$empty" ]] || many_steps >>"$dir/steps"
        done
    done
    row 'Node CPU for a trivial job' "$(middle <"$with/cpu")" 'no plugin' "$(middle <"$without/cpu")" ms 1.6
    row 'The same' "$(middle <"$with/cpu")" 'a plugin whose prolog and epilog do nothing' "$(middle <"$empty/cpu")" ms 1.25
    row 'The same, if its hooks did nothing' "$(middle <"$empty/cpu")" 'no plugin' "$(middle <"$without/cpu")" ms
    row '200 steps in one job' "$(middle <"$with/steps")" 'no plugin' "$(middle <"$without/steps")" ms 1.1
}

# Microseconds of CPU, with its children's in whole ticks, and KiB of private memory.
recorder_use() {
    on "$1" sh -c 'cd /proc/$(pgrep -of "^[^ ]*sreceipt-recorder job") &&
        echo $(($(cut -d" " -f1 schedstat) / 1000 + ($(cut -d" " -f16,17 stat | tr " " +)) * 10000)) \
            $(awk "/^Private_Dirty/ { print \$2 }" smaps_rollup)'
}

bench_watching() {
    local node span=${WATCH_SECONDS:-180} cpu memory later_cpu later_memory
    local -A label=([n1]='1 process' [n2]='128 processes') before
    cluster_start
    submit -w n1 'exec workload sleep=900'
    submit -w n2 'exec workload fork=127 sleep=900'
    sleep 130
    for node in n1 n2; do before[$node]=$(recorder_use "$node"); done
    sleep "$span"
    for node in n1 n2; do
        read -r cpu memory <<<"${before[$node]}"
        read -r later_cpu later_memory < <(recorder_use "$node")
        limit_row "Watching ${label[$node]}: CPU" "($later_cpu - $cpu) / $span / 1e4" '%' 0.05
        limit_row "Its private memory" "$later_memory" KiB 1024 "at first: $memory KiB"
    done
    as root scancel -u user1
}

forking_job_ms() {
    submit -w n1 'a=$(date +%s%N); workload spawn=10000; echo $((($(date +%s%N) - a) / 1000000))'
    sleep 5
    await_end
    head -n 1 "$log"
}

# A test cluster lives in namespaces, where the kernel gives no exit records. The second row has
# them: there the meter runs outside any cluster, with the task clock in place of a cgroup.
bench_forks() {
    local with without round dir
    cluster_start
    with=$dir
    PLUGIN=no cluster_start
    without=$dir
    for round in 1 2 3 4 5; do
        for dir in "$with" "$without"; do forking_job_ms >>"$dir/forks"; done
    done
    row 'A job that forks 10,000 times' "$(sort -g "$with/forks" | sed -n 3p)" 'no plugin' \
        "$(sort -g "$without/forks" | sed -n 3p)" ms 1.02
    if metered workload spawn=10 | grep -q '^Program=name:true,.*processes:10,'; then
        RUNS=1 medians 'metered workload spawn=10000' 'workload spawn=10000'
        row 'The same, with exit records and no cgroup' "${ms[0]}" alone "${ms[1]}" ms 1.02
    else
        echo '| The same, with exit records: skipped, since the kernel gives none here | | | | | |'
    fi
}

store_calls() { matching -cE "$dir/store" "$1"; }

bench_cluster() {
    ACCOUNTING=yes SLURM_EXTRA=MaxArraySize=3000 cluster_start
    runner=(user1)
    finish 'workload hold=50 cpu=3'
    local single=$job
    as root sdiag --reset >/dev/null
    submit -a 1-1999 true
    sleep 60
    # Asking for one job by its id would count as a query.
    eventually 1800 queue_is_empty
    limit_row 'Queries to the controller for a run' "$(as root sdiag |
        awk '/REQUEST_JOB_INFO_SINGLE/ { sub(/.*count:/, ""); print $1 / 1999 }')" '' 2
    sleep 10
    RUNS=30 medians "sreceipt $single" "sacct -j $single" "cat $(echo "$dir/store/17001/v1/jobs/0/0/$single".*.txt)"
    row 'One job' "${ms[0]}" 'sacct -j' "${ms[1]}" ms 0.025
    row 'One job' "${ms[0]}" cat "${ms[2]}" ms 2
    local columns=JobID,JobName,State,Elapsed,TimeLimit,AllocCPUS,TotalCPU,ReqMem,MaxRSS
    medians "sreceipt list -o $columns" "sacct -S now-1days -o $columns"
    row 'list of 2,000 real jobs' "${ms[0]}" sacct "${ms[1]}" ms 0.2

    user1 strace -fy -o calls sreceipt "$single" >/dev/null
    echo "Calls on the store to read one job: $(store_calls "$dir/home/user1/calls")"
    user1 strace -fy -o calls sreceipt list >/dev/null
    echo "Calls on the store to list 2,000: $(store_calls "$dir/home/user1/calls")"
    { on n1 timeout 12 strace -fy -o "$dir/calls" -p "$(<"$dir/run/slurmd-n1.pid")" 2>/dev/null || exit; } &
    sleep 1
    finish -w n1 'sleep 2'
    wait $! || :
    echo "Calls on the store to write a job's start and end: $(store_calls "$dir/calls")"
    echo "Mean bytes in a capture: $(find "$dir/store" -name '*.txt' -printf '%s\n' | jq -s 'add / length | round') for these jobs"
}

. tests/bench/node.inc
. tests/bench/profile.inc
. tests/bench/scale.inc

printf '| Work | sreceipt | Baseline | Ratio | Target | |\n|---|--:|--:|--:|--:|---|\n'
failed=0
for part in ${PARTS:-$ALL_PARTS}; do
    [[ " $ALL_PARTS " == *" $part "* ]] || fail "PARTS may name: $ALL_PARTS"
    began=$SECONDS
    # Bash ignores `set -e` in any command whose status is tested.
    set +e
    (
        set -e
        deferred=() case_shell=$BASHPID failures=$suite_dir/.failures.$part
        trap 'end_case $?' EXIT
        "bench_$part"
    )
    case $? in
    0) echo "The part $part took $((SECONDS - began)) s." ;;
    "$SKIPPED") echo "The part $part was skipped: it $(<"$scratch/.skipped")." ;;
    *) echo "The part $part FAILED." && failed=1 ;;
    esac >&2
    set -e
done
exit $failed
