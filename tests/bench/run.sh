#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Measures each target beside its baseline, in one run, and prints the table of
# docs/performance.md, which also describes the parts that PARTS chooses among.
. tests/cluster/lib.sh
. tests/bench/submit.inc

is_root || skip 'needs root, for slurmdbd and cgroups'
PATH=$BUILD/tests:$PATH
ALL_PARTS='stores year memory corners metrics slow node burst array forks switches ticks recorder cluster submit'

# medians COMMAND... sets $ms to the median time of each. They take turns, so that drift hits all.
# One that is long enough to run only once in a turn is warmed up only for the first.
medians() {
    local round runs=${RUNS:-5}
    for round in 1 2 3 4 5; do
        "${runner[@]}" hyperfine -N --warmup $((round == 1 || runs > 1)) --runs "$runs" \
            --export-json "/tmp/${suite_dir##*/}.$round.json" "$@" >/dev/null 2>&1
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

# The median of an odd number of lines.
middle() { sort -g | awk '{ line[NR] = $0 } END { print line[(NR + 1) / 2] }'; }

# job_ms [SBATCH OPTION...] COMMAND prints how long it takes in a job. The job answers through a
# FIFO, so that nothing polls beside it.
job_ms() {
    local answer ms
    answer=$(new_flag)
    mkfifo -m 666 "$answer"
    submit -w n1 "${@:1:$#-1}" \
        "a=\$(date +%s%N); ${*: -1} && t=\$(((\$(date +%s%N) - a) / 1000000)); echo \$t >$answer"
    ms=$(timeout 600 cat "$answer")
    [[ -n $ms ]] || fail "it failed in its job: ${*: -1}"
    await_end
    echo "$ms"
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
        for dir in "$with" "$without"; do job_ms 'workload spawn=10000' >>"$dir/forks"; done
    done
    row 'A job that forks 10,000 times' "$(middle <"$with/forks")" 'no plugin' "$(middle <"$without/forks")" ms 1.02
    if metered workload spawn=10 | grep -q '^Program=name:true,.*processes:10,'; then
        RUNS=1 medians 'metered workload spawn=10000' 'workload spawn=10000'
        row 'The same, with exit records and no cgroup' "${ms[0]}" alone "${ms[1]}" ms 1.02
    else
        echo '| The same, with exit records: skipped, since the kernel gives none here | | | | | |'
    fi
}

store_calls() { matching -cE "$dir/store" "$1"; }

is_traced() { on n1 grep -q '^TracerPid:.[1-9]' "/proc/$1/status"; }
accounting_has() { (($(as root sacct -anX -S now-1days -E now -s COMPLETED -o JobID | wc -l) == $1)); }

bench_cluster() {
    ACCOUNTING=yes SLURM_EXTRA=MaxArraySize=3000 cluster_start
    runner=(user1)
    finish 'workload hold=50 cpu=3'
    local single=$job slurmd
    as root sdiag --reset >/dev/null
    submit -a 1-1999 true
    sleep 60
    # Asking for one job by its id would count as a query.
    eventually 1800 queue_is_empty
    limit_row 'Queries to the controller for a run' "$(as root sdiag |
        awk '/REQUEST_JOB_INFO_SINGLE/ { sub(/.*count:/, ""); print $1 / 1999 }')" '' 2
    await_deliveries
    eventually 120 accounting_has 2000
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
    slurmd=$(<"$dir/run/slurmd-n1.pid")
    on n1 sh -c "strace -fy -o $dir/calls -p $slurmd & echo \$! >$dir/run/strace.pid; wait" 2>/dev/null &
    eventually 30 is_traced "$slurmd"
    finish -w n1 'sleep 2'
    on n1 kill "$(<"$dir/run/strace.pid")"
    wait $!
    echo "Calls on the store to write a job's start and end: $(store_calls "$dir/calls")"
    echo "Mean bytes in a capture: $(find "$dir/store" -name '*.txt' -printf '%s\n' | jq -s 'add / length | round') for these jobs"
}

. tests/bench/corners.inc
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
