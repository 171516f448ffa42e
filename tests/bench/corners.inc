# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # from run.sh and lib.sh
# How the commands about jobs grow with their input, and their memory on the largest.

# cost_of COMMAND... prints the least CPU time of three runs in ms, and that run's peak in MiB.
cost_of() {
    local TIMEFORMAT='%3U %3S' times _
    for _ in 1 2 3; do
        times=$({ time command time -f %M -o "$suite_dir/peak" "$@" >"$suite_dir/out" 2>"$suite_dir/errors"; } 2>&1) ||
            fail "$*: $(<"$suite_dir/errors")"
        [[ -s $suite_dir/out ]] || fail "nothing from: $*"
        echo "$times $(<"$suite_dir/peak")"
    done | awk '{ print ($1 + $2) * 1000, $3 / 1024 }' | sort -g | sed -n 1p
}

# growth_row WORK SIZE COMMAND... runs the command with SIZE for each @ in its words, and then with
# ten times that. Neither CPU time nor memory may grow more than 12 times, which leaves room to sort.
growth_row() {
    local words=("${@:3}") large=$(($2 * 10)) ms mib large_ms large_mib
    read -r ms mib <<<"$(cost_of "${words[@]//@/$2}")"
    read -r large_ms large_mib <<<"$(cost_of "${words[@]//@/$large}")"
    [[ -n $mib && -n $large_mib ]] || fail "no figures for: $1"
    echo "| $1: $(figure "$large") | $(figure "$large_ms") ms, $(figure "$large_mib") MiB" \
        "| $(figure "$2"): $(figure "$ms") ms, $(figure "$mib") MiB" \
        "| $(figure "$large_ms / $ms"), $(figure "$large_mib / $mib") | 12" \
        "| $(verdict "[$large_ms / $ms, $large_mib / $mib] | max" 12) |"
}

# loose_store NAME WORDS...
loose_store() { mkdir "$corners/$1" && make_store "$corners/$1" "${@:2}"; }

largest_inputs() {
    local format
    STORE_KINDS=1 STORE_NAME=nf-STEP loose_store tasks runs 100000 20
    limit_row 'Memory for advise --nextflow, 100,000 tasks of one process' \
        "$(peak_mib 5 sreceipt --store "$corners/tasks" advise --nextflow)" MiB 48
    rm -r "$corners/tasks"
    loose_store tasks array 5000 50000
    for format in '' --html; do
        limit_row "Memory for the receipt of an array of 50,000${format:+, $format}" \
            "$(peak_mib 5 sreceipt --store "$corners/tasks" $format 5000)" MiB 64
    done
    rm -r "$corners/tasks"
}

make_corners() {
    local size
    for size in 300 3000; do
        STORE_UNRULY=yes loose_store "array$size" array 5000 $size
        STORE_KINDS=$size STORE_NAME=nf-STEP loose_store "names$size" runs $size 5
        find "$corners/names$size" -name '*.txt' -exec cat {} + >"$corners/saved$size"
        seq -f 'JobId=%.0f JobName=x UserId=u(1) JobState=FAILED ExitCode=1:0 RunTime=00:01:00 TimeLimit=01:00:00 SubmitTime=2025-05-06T08:00:00 StartTime=2025-05-06T20:00:30 EndTime=2025-05-06T20:01:30 NodeList=n1 NumNodes=1 NumCPUs=2 MinMemoryNode=1G Command=/x WorkDir=/ StdOut=/o' \
            $size >"$corners/pasted$size"
    done
    for size in 100 1000; do
        STORE_UNRULY=yes STORE_FULL_ROWS=yes loose_store "wide$size" wide 5000 $size
        STORE_UNRULY=yes STORE_FULL_ROWS=yes make_store "$corners/wide$size" wide 5001 $((size / 2))
        loose_store "requeued$size" requeued 5000 $size
    done
}

# growth_rows WORK SIZE STORE WORDS... takes one row for each WORDS, which has a command's words.
growth_rows() {
    local line words
    for line in "${@:4}"; do
        read -ra words <<<"$line"
        growth_row "\`${line//@/}\`, $1" "$2" sreceipt --store "$corners/$3@" "${words[@]}"
    done
}

growth_of_job_commands() {
    local shown=('show 5000' 'show --all 5000' 'show --json 5000' 'show --html 5000' 'advise 5000')
    growth_rows 'failed tasks' 300 array "${shown[@]}" 'list 5000'
    growth_rows 'nodes with full rows' 100 wide "${shown[@]}" 'show --html --all 5000' 'compare 5001 5000'
    growth_rows 'runs of one job' 100 requeued "${shown[@]}" 'compare 5000'
    growth_rows 'jobs of as many names' 300 names 'advise --nextflow' 'advise --name *' \
        'advise --json --name *' list 'list --csv' 'list --json' 'list --html' 'list --sort name,-peak'
    growth_row "\`show\`, captures in one file" 300 sreceipt "$corners/saved@"
    growth_row "\`show\`, records from scontrol" 300 sreceipt "$corners/pasted@"
    growth_row "\`advise\`, the same" 300 sreceipt advise "$corners/pasted@"
}

bench_corners() {
    local corners=$suite_dir/corners
    mkdir "$corners"
    defer rm -rf "$corners"
    largest_inputs
    make_corners
    growth_of_job_commands
    growth_of_store_commands
}
