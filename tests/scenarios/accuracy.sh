#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Jobs whose true use is known, on each kind of site. With ACCOUNTING=yes, it also prints the truth
# beside what sreceipt and sacct say. REPEAT=10 runs each job ten times.
. tests/cluster/lib.sh

outlast_stalls

table=$suite_dir/table

# The most that any step reports, in seconds or MiB.
sacct_says() {
    local field=MaxRSS
    [[ $1 != *cpu_s ]] || field=TotalCPU
    [[ $1 != *write_bytes ]] || field=MaxDiskWrite
    eventually 30 sacct_has_ended
    as root sacct -nP --noconvert -j "$job" -o "$field" | awk -F: '
        NF > 1 { value = $(NF - 1) * 60 + $NF + (NF > 2) * $1 * 3600 }
        NF == 1 { value = $1 / (/K$/ ? 1024 : /M$/ ? 1 : 1048576) }
        value > most { most = value }
        END { printf "%.1f", most }'
}
sacct_has_ended() { ! as root sacct -nP -j "$job" -o End | grep -q Unknown; }

# check KEY TRUTH PERCENT MARGIN
check() {
    local unit=$MIB label=MiB
    [[ $1 != .cpu_s ]] || unit=1 label='CPU s'
    if [[ ${ACCOUNTING:-no} == yes ]]; then
        printf '| %s | %s | %s | %.1f | %.1f | %s |\n' "$site" "$title" "$label" "$(jq -n "$2 / $unit")" \
            "$(json_value "$1 / $unit")" "$(sacct_says "$1")" >>"$table"
    fi
    expect_json_near "$@"
}

# Each process keeps its own CPU time in a file, and the script's shell adds its own with `times`.
begin_truth() {
    truth=$(new_flag)
    user1 mkdir "$truth"
    stolen_before=$(stolen_s)
}
stolen_s() { awk -v hertz="$(getconf CLK_TCK)" '{ printf "%.2f", $9 / hertz; exit }' /proc/stat; }
true_cpu() {
    cat "$truth"/* | awk '{ for (i = 1; i <= NF; i++) { n = split($i, part, "m"); sum += part[n] + (n > 1) * part[1] * 60 } }
        END { print sum }'
}
# check_true_cpu MARGIN: the truth leaves out some starts and exits, which cost more on an emulated
# machine. So there the margin above it is wider.
check_true_cpu() {
    local half="0.1 * ($SLOWDOWN - 1)"
    check .cpu_s "($(true_cpu) + $half)" 1 "$1 + $half"
}
check_cpu() {
    check_true_cpu 0.2
    expect_json_near '.cpu_user_s + .cpu_system_s' "$(json_value .cpu_s)" 0 0.01
    expect_json_near '[.programs[].cpu_s] | add' "$(json_value .cpu_s)" 0 0.01
}
# The task clock cannot tell an orphan's work from the time that a hypervisor stole meanwhile.
check_orphans_cpu() {
    local margin=0.2
    [[ $(json_value '.per_node[0].cpu_source') != task-clock ]] || margin=$(jq -n "0.2 + $(stolen_s) - $stolen_before")
    check_true_cpu "$margin"
}
check_memory() { check .mem_peak_bytes $(($1 * MIB)) 2 $((16 * MIB)); }
expect_mib() { expect_json_near "$1" $(($2 * MIB)) 2 $((16 * MIB)); }

cpu_work_that_completes() {
    begin_truth
    finish "exec workload fork=2 truth=$truth cpu=1.5"
    check_cpu
}

cpu_work_of_under_a_second() {
    begin_truth
    finish "exec workload truth=$truth cpu=0.4"
    check_cpu
}

start_spinning() {
    begin_truth
    submit "workload truth=$truth cpu=2 touch=$truth.up spin=$1 & wait"
    await_flag "$truth.up"
}

cpu_work_that_is_cancelled() {
    start_spinning 50
    user1 scancel "$job"
    await_end
    read_last
    check_orphans_cpu
}

cpu_work_that_times_out() {
    start_spinning 3
    expire
    await_end
    read_last
    expect_json .state TIMEOUT
    check_orphans_cpu
}

cpu_work_that_is_daemonised() {
    begin_truth
    finish "workload daemon truth=$truth cpu=2 touch=$truth.done; exec workload truth=$truth await=$truth.done"
    check_orphans_cpu
}

a_spike_of_two_seconds() {
    finish --mem=1500M "exec workload hold=$big sleep=2"
    check_memory "$big"
}

a_spike_that_is_freed_at_once() {
    finish --mem=1500M "exec workload sleep=1.2 spike=$big sleep=1.2"
    check_memory "$big"
}

four_processes_at_once() {
    finish --mem=1500M "exec workload fork=4 hold=$((big / 4)) meet sleep=$((2 * SLOWDOWN))"
    check_memory "$big"
}

four_processes_for_an_instant() {
    finish --mem=1500M "exec workload fork=4 hold=$((big / 4)) meet"
    check_memory "$big"
}

# The kinds need a sample, and the kernel's counts of them can be 2 s old.
data_in_dev_shm() {
    finish --mem=1500M "exec workload hold=50 shm=300 sleep=$((3 + SLOWDOWN))"
    check_memory 350
    expect_mib .mem_heap_bytes 50
    expect_mib .mem_shared_bytes 300
    expect_mib .mem_kernel_bytes 0
    expect_mib .mem_mapped_bytes 0
}

data_in_dev_shm_for_an_instant() {
    finish --mem=1500M 'exec workload hold=50 shm=300'
    check_memory 350
}

# The job reads no files, so the kernel's own peak is its need. A thread's stack there is 16 KiB.
three_thousand_idle_threads() {
    finish --mem=1500M "exec workload idle=3000 sleep=$((2 * SLOWDOWN))"
    expect_json_near .mem_peak_bytes "$(json_value .mem_peak_with_cache_bytes)" 2 $((16 * MIB))
    expect_json_between .mem_kernel_bytes $((3000 * 16 * KIB)) $((3000 * 48 * KIB))
}

huge_fault_bytes() { awk '/^thp_fault_alloc / { n = $2 } END { printf "%.0f", n * 2 * 2 ^ 20 }' /proc/vmstat; }

# map_a_file warm|cold ACTIONS. The file is written outside the job, which is not charged for that.
# A brief mapping cannot be told from the huge pages that anything else on the machine filled meanwhile.
map_a_file() {
    local file huge
    file=$(new_flag)
    defer rm -f "$file"
    user1 dd if=/dev/zero of="$file" bs=1M count=300 conv=fsync status=none
    [[ $1 == warm ]] || dd if="$file" iflag=nocache count=0 status=none
    huge=$(huge_fault_bytes)
    finish --mem=1500M "exec workload hold=50 sleep=1.2 map=$file $2"
    huge=$(($(huge_fault_bytes) - huge))
    [[ $2 == free* ]] || huge=0
    check .mem_peak_bytes $((50 * MIB)) 2 $((16 * MIB + huge))
    expect_json_near .mem_mapped_bytes $((300 * MIB)) 2 $((16 * MIB + huge))
}
a_mapped_file_that_is_kept() { map_a_file cold sleep=2; }
a_cached_file_that_is_mapped_for_an_instant() { map_a_file warm 'free sleep=1.2'; }
an_uncached_file_that_is_mapped_for_an_instant() {
    map_a_file cold free
    expect_json '.major_faults > 0' true
}

only_bytes_that_stay_in_a_file_reach_storage() {
    local file
    file=$(new_flag)
    [[ $(stat -f -c %T "$dir") != tmpfs ]] || skip 'needs a /tmp that is on a disk'
    finish "head -c 20M /dev/zero >$file; head -c 30M /dev/zero >/dev/null; workload shm=10"
    expect_json_near .write_bytes $((60 * MIB)) 1
    expect_json_near .stored_bytes $((20 * MIB)) 1 $MIB
}

fifty_mib_while_writing_a_big_file() {
    finish --mem=1500M "exec workload hold=50 write=$big"
    check_memory 50
    title+=': bytes written' check .write_bytes $((big * MIB)) 1
    if has_cgroups && [[ $site != *peak* ]]; then
        expect_json_between .mem_peak_with_cache_bytes $((150 * MIB)) $((1500 * MIB))
    else
        expect_json .mem_peak_with_cache_bytes null
    fi
}

a_step_killed_for_memory_in_a_job_that_completes() {
    finish -N 2 --mem=200M 'srun -N 1 true; srun -N 1 -r 1 workload hold=400; true'
    expect_json '[.state, .oom_kills]' '["COMPLETED",1]'
    expect_json '[.per_node[] | .node as $node | .steps[] | select(.oom_kills > 0) | $node, .step]' '["n2","1"]'
    expect_contains "$(json_value .verdict)" 'killed for running out of memory, in step 1 on n2'
}

steps_in_sequence_with_gaps_on_two_nodes() {
    begin_truth
    finish -N 2 --mem=400M "for held in 100 200 50; do
        srun timed $truth hold=\$held cpu=0.5 write=20; sleep 1.2; done; times >$truth/shell"
    check_cpu
    expect_json '[.per_node[].steps_run]' '[4,3]'
    expect_json_near .write_bytes $((120 * MIB)) 1
    expect_json_near '.per_node[1].mem_peak_bytes' $((200 * MIB)) 2 $((16 * MIB))
}

# They are a pipeline because on Slurm 25.05, with no plugin too, dash's `wait` never returns.
steps_at_once_on_the_second_node() {
    begin_truth
    finish -N 2 --ntasks-per-node=2 --mem=400M "step() {
        srun -N 1 -n 1 -r 1 --exact --mem=200M timed $truth hold=100 cpu=1 write=20 touch=$truth.\$1 \
            await=$truth.1 await=$truth.2 sleep=2; }; step 1 | step 2; times >$truth/shell"
    check_cpu
    expect_json_near '.per_node[1].write_bytes' $((40 * MIB)) 1
    expect_json_near '.per_node[1].mem_peak_bytes' $((200 * MIB)) 2 $((16 * MIB))
}

io_of_children_that_are_reaped_or_killed_counts_once() {
    begin_truth
    submit "for i in 1 2 3; do workload read=100 sleep=1.2; done; workload read=100 sleep=3 touch=$truth.up sleep=600"
    await_flag "$truth.up"
    user1 scancel "$job"
    await_end
    read_last
    expect_json_near .read_bytes $((400 * MIB)) 1
}

each_figure_names_its_source() {
    finish 'workload cpu=0.1'
    local cgroup=cgroup-v1 cpu=task-clock memory=proc kills=null stall=null
    if has_cgroup_v2; then cgroup=cgroup-v2 cpu=cgroup-v2 stall=number; fi
    if has_cgroups; then memory=$cgroup kills=0; fi
    if has_cgroups && [[ ${GATHER:-cgroup} == cgroup ]]; then cpu=$cgroup; fi
    is_root || cpu=$(json_value '.per_node[0].cpu_source')
    expect_json '.per_node[0] | [.cpu_source, .mem_source, .io_source, .oom_kills, (.io_stall_s | type)]' \
        "[\"$cpu\",\"$memory\",\"proc\",$kills,\"$stall\"]"
}

# Where the kernel refuses a user the task clock, what a process did since its last sample is lost.
needs_exact_cpu=' cpu_work_that_is_cancelled cpu_work_that_times_out cpu_work_that_is_daemonised '
needs_cgroups=' data_in_dev_shm_for_an_instant three_thousand_idle_threads four_processes_for_an_instant data_in_dev_shm a_step_killed_for_memory_in_a_job_that_completes '

show_figures() { [[ -z $json ]] || json_value '[.complete, .missing_nodes], (.per_node[]? | del(.timeline))' || :; }

known_answer() {
    local title=${1//_/ } truth stolen_before big=${BIG_MIB:-1024}
    [[ $1 != *steps* && $needs_exact_cpu != *" $1 "* ]] || need_root
    [[ $needs_cgroups != *" $1 "* ]] || need_cgroups
    defer logged
    defer show_figures
    "$1"
}

hide_kernel_peak() {
    mkdir "$dir/plugin/real"
    mv "$dir"/plugin/sreceipt-* "$dir/plugin/real/"
    cp "$BUILD/tests/no_peak.so" "$dir/plugin/real/"
    install /dev/stdin "$dir/plugin/sreceipt-recorder" <<END
#!/bin/sh
LD_PRELOAD=$dir/plugin/real/no_peak.so exec $dir/plugin/real/sreceipt-recorder "\$@"
END
}

# on_site NAME CASE... The cluster's variables are in the environment.
on_site() {
    local site=$1 name
    [[ $site =~ ${SITES:-} ]] || return 0
    cluster_start
    # Giving memory back takes CPU time that a process cannot see, and its shell can.
    install /dev/stdin "$dir/bin/timed" <<<$'#!/bin/bash\nworkload "${@:2}"\ntimes >"$1/$SLURM_STEP_ID.$SLURM_PROCID"'
    [[ $site != *peak* ]] || hide_kernel_peak
    for name in "${@:2}"; do
        for _ in $(seq "${REPEAT:-1}"); do
            AT_ONCE=${AT_ONCE:-5} start_case "$site: ${name//_/ }" known_answer "$name"
        done
    done
    await_cases
    cluster stop
}

everywhere=(cpu_work_that_times_out cpu_work_that_completes cpu_work_of_under_a_second cpu_work_that_is_cancelled
    cpu_work_that_is_daemonised a_spike_of_two_seconds a_spike_that_is_freed_at_once four_processes_at_once
    fifty_mib_while_writing_a_big_file steps_in_sequence_with_gaps_on_two_nodes steps_at_once_on_the_second_node
    io_of_children_that_are_reaped_or_killed_counts_once each_figure_names_its_source)
of_files=(a_mapped_file_that_is_kept a_cached_file_that_is_mapped_for_an_instant
    an_uncached_file_that_is_mapped_for_an_instant only_bytes_that_stay_in_a_file_reach_storage)
read -ra with_cgroups <<<"$needs_cgroups"
with_extern=(cpu_work_that_is_cancelled steps_in_sequence_with_gaps_on_two_nodes
    a_step_killed_for_memory_in_a_job_that_completes each_figure_names_its_source)

on_site jobacct_gather/cgroup "${everywhere[@]}" "${with_cgroups[@]}" "${of_files[@]}"
if ! cluster can-nest; then
    run_case 'the other kinds of site' need_cgroups
    exit
fi
GATHER=linux on_site jobacct_gather/linux "${everywhere[@]}" "${with_cgroups[@]}"
if [[ ${ACCOUNTING:-no} == yes ]]; then
    printf '\n| Gather plugin | Job | Unit | Truth | sreceipt | sacct |\n|---|---|---|--:|--:|--:|\n'
    sort "$table"
else
    CGROUPS=no on_site 'no cgroups' "${everywhere[@]:1}"
    PROLOG_FLAGS=Alloc on_site PrologFlags=Alloc "${with_extern[@]}"
    PROLOG_FLAGS=Contain on_site PrologFlags=Contain "${with_extern[@]}"
    on_site 'no kernel peak' a_spike_that_is_freed_at_once four_processes_at_once fifty_mib_while_writing_a_big_file
    if has_run_in_job; then
        PROLOG_FLAGS=RunInJob on_site PrologFlags=RunInJob "${with_extern[@]}"
    elif [[ RunInJob =~ ${SITES:-} ]]; then
        run_case PrologFlags=RunInJob need_run_in_job
    fi
fi
