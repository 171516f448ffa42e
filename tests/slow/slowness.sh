#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Real programs that hang, leak or leave their CPUs idle, and their healthy twins.
# SHOW names a file that collects the logs, with their receipts.
. tests/cluster/lib.sh
. tests/cluster/gpus.inc

outlast_stalls

SETTINGS=min_elapsed=2 cluster_start
home=$dir/home/user1
install -m 644 tests/logs/programs/{slow.py,Makefile,native.cpp} "$home"
python='env OPENBLAS_NUM_THREADS=1 python3 slow.py'

note() { json_value ".notes[] | select(.id == \"$1\") | .text"; }
show() { [[ -z ${SHOW:-} ]] || cat "$log" >>"$SHOW"; }

expect_no_story() {
    expect_json '[.notes[].id | select(IN("hung", "serial-phase", "memory-growing", "shared-cores", "thrashing"))]' '[]'
}

# cancel_once_shown HOW
cancel_once_shown() {
    local flag
    flag=$(new_flag)
    submit -J "$1" "$python $1 $flag"
    await_flag "$flag"
    user1 scancel "$job"
    await_end
    read_last
    show
}

# As `finish`. Root first lets the script go ahead of the machine's other work, within its session and
# among sessions, so that it gets two cores under load too.
finish_on_two_cores() {
    (($(nproc) >= 2)) || skip 'needs two cores'
    local flag pid
    flag=$(new_flag)
    submit -w n1 "${@:1:$#-1}" \
        "echo \$\$ >$flag.new; mv $flag.new $flag; while [ -e $flag ]; do sleep 0.1; done; ${*: -1}"
    await_flag "$flag"
    pid=$(<"$flag")
    ! is_root || on n1 sh -c "renice -n -20 -p $pid; echo -20 >/proc/$pid/autogroup" >/dev/null 2>&1 || :
    rm "$flag"
    await_end
    read_last
}

a_deadlock_is_a_hang() {
    cancel_once_shown deadlock
    expect_match "$(note hung)" '^Nothing happened after the first [0-9]+s.*more time will not help'
}

slow_work_is_no_hang() {
    cancel_once_shown trickle
    expect_no_story
}

a_leak_is_followed_to_its_kill() {
    need_cgroups
    finish -J leak --mem=300M "$python leak"
    show
    expect_json .cause out-of-memory
    expect_contains "$(json_value .verdict)" 'The kernel killed python3 slow.py'
    expect_contains "$(note memory-growing)" 'up to the kill'
}

steady_memory_is_no_leak() {
    finish -J steady --mem=300M "$python steady"
    show
    expect_no_story
}

# A program's CPUs are the most that it was seen to have, so it is bound before it starts.
workers_bound_to_one_cpu_share_it() {
    local first_cpu="sed -n 's/^Cpus_allowed_list:\\s*\\([0-9]*\\).*/\\1/p' /proc/self/status"
    finish -J pinned -c4 "taskset -c \$($first_cpu) $python four_workers"
    show
    expect_match "$(note shared-cores)" "of python3 slow.py shared 1 CPU of the job's 4"
    expect_json 'any(.notes[]; .id == "serial")' false
}

a_pool_and_then_one_process_have_a_serial_phase() {
    finish_on_two_cores -J merge -c4 "$python pool_then_merge"
    show
    [[ $(json_value '.per_node[0].timeline.cpus | map(select(. >= 1.6)) | length >= 2') == true ]] ||
        skip 'other work took the second core'
    expect_match "$(note serial-phase)" '^From [0-9]+s into the run.*a job of its own'
}

a_mapped_index_thrashes_unless_it_has_room() {
    need_cgroups
    [[ $(stat -f -c %T "$home") != tmpfs ]] || skip 'needs a disk under /tmp'
    dd if=/dev/urandom of="$home/index.bin" bs=1M count=200 conv=fsync status=none
    finish -J roomy --mem=400M "$python lookups"
    show
    expect_no_story
    finish -J cramped --mem=50M "$python lookups"
    show
    (($(json_value .refault_bytes) > 150 * MIB)) || skip 'this disk reads too little ahead'
    expect_contains "$(note thrashing)" 'its mapped files do not fit in 50 MiB'
}

a_pool_that_dies_unheard_is_no_success() {
    finish -J pool -c2 --mem=2G "$python failing_pool >pool.txt 2>&1; echo done"
    show
    [[ $(json_value '.programs[] | select(.name == "python3 slow.py") | .exit_code') != null ]] ||
        skip 'this kernel does not tell how programs end'
    expect_contains "$(json_value .verdict)" 'but python3 slow.py failed (exit code 1)'
    expect_lacks "$(<"$log")" '--mem='
}

a_main_program_that_dies_unheard_is_no_success() {
    finish -J unheard --mem=2G 'python3 -c "import time; time.sleep(12); 1 / 0" 2>/dev/null; echo done'
    show
    [[ $(json_value '.programs[] | select(.name == "python3") | .exit_code') != null ]] ||
        skip 'this kernel does not tell how programs end'
    expect_contains "$(json_value .verdict)" 'but python3 failed (exit code 1)'
    expect_lacks "$(<"$log")" '--mem='
}

# The GPUs are a test double.
a_gpu_that_stops_or_only_holds_memory_is_told_from_an_unused_one() {
    is_root || skip 'needs root, to make device files'
    SETTINGS=min_elapsed=2 cluster_start
    nvidia '0 90 9000 0'
    chown 17001 "$dir/gpu/devices"
    finish -J stops --gres=gpu:1 "sleep 5; echo 0 00 9000 0 1<>$dir/gpu/devices; sleep 7"
    show
    expect_match "$(note gpu-went-idle)" '^The GPU went idle [0-9]+s into the run'
    finish -J holds --gres=gpu:1 'sleep 12'
    show
    expect_contains "$(note gpu-holds-memory)" 'held up to 8.8 GiB of memory, but stood idle'
    expect_lacks "$(<"$log")" 'remove --gres'
}

healthy_parallel_work_has_a_short_quiet_receipt() {
    finish_on_two_cores -J healthy -c2 --mem=200M -t 5 "$1"
    show
    expect_json .cause null
    expect_no_story
    expect_between "$(sed -n '/^-- sreceipt -/,$p' "$log" | wc -l)" 10 24 'its lines'
}

# The first seven mostly sleep. The others compute, and would slow each other.
for name in a_deadlock_is_a_hang slow_work_is_no_hang a_leak_is_followed_to_its_kill steady_memory_is_no_leak \
    a_main_program_that_dies_unheard_is_no_success a_pool_that_dies_unheard_is_no_success \
    a_gpu_that_stops_or_only_holds_memory_is_told_from_an_unused_one; do
    start_case "${name//_/ }" "$name"
done
await_cases
run_case 'workers bound to one cpu share it' workers_bound_to_one_cpu_share_it
run_case 'a pool and then one process have a serial phase' a_pool_and_then_one_process_have_a_serial_phase
run_case 'a mapped index thrashes unless it has room' a_mapped_index_thrashes_unless_it_has_room
run_case 'a healthy pool has a short quiet receipt' healthy_parallel_work_has_a_short_quiet_receipt "$python pool"
run_case 'so has make -j' healthy_parallel_work_has_a_short_quiet_receipt 'make -j2 objects'
