#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Real jobs that look busy, or seem to need more time, and are told what held them back. Each runs
# until it has used the CPU time that a profile needs, however long that takes.
. tests/cluster/lib.sh

outlast_stalls

SETTINGS=min_elapsed=2 cluster_start
need_root
home=$dir/home/user1
mpicc -O1 -o "$home/ranks" tests/slow/bottlenecks/ranks.c
mpi='OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_btl=self,tcp'

note() { json_value ".notes[] | select(.id == \"$1\") | .text"; }

# total_of NAME FIELD adds up a field of ps over the processes of that name on the first node.
total_of() { on n1 ps -C "$1" -o "$2=" | awk '{ sum += $1 } END { print sum + 0 }'; }
has_reached() { (($(total_of "$1" "$2") >= $3)); }

cancel_and_read() {
    user1 scancel "$job"
    await_end
    read_last
}

ranks_that_all_wait_have_hung() {
    submit -w n1 -n2 "$mpi mpirun --bind-to none ./ranks deadlock 0"
    # That gives about 120 samples, and a deadlock needs 50.
    eventually 600 has_reached ranks times 26
    cancel_and_read
    expect_contains "$(json_value .verdict)" 'All its ranks waited in MPI'
    expect_contains "$(note hung)" 'more time will not help'
}

the_rank_that_the_other_waits_for_is_named_with_its_node() {
    submit -N2 -n2 "$mpi srun --mpi=pmix ./ranks uneven 12"
    await_end 600
    read_last
    expect_match "$(note imbalance)" '^Rank 1 on n2 computed for'
    expect_json 'any(.notes[]; .id == "mpi-bound")' false
}

tasks_that_print_the_same_repeat_the_work_unless_they_know_their_place() {
    printf 'import time\ntime.sleep(3)\nprint("rows", 1000)\n' >"$home/whole.py"
    { cat "$home/whole.py" && printf 'import os\nos.environ["SLURM_PROCID"]\n'; } >"$home/part.py"
    finish -w n2 -n2 'srun python3 whole.py'
    expect_contains "$(note same-work-twice)" 'Each of 2 tasks'
    finish -w n2 -n2 'srun python3 part.py'
    expect_json 'any(.notes[]; .id == "same-work-twice")' false
}

an_srun_inside_an_srun_never_starts() {
    submit -w n1 -n1 'srun bash -c "srun hostname"'
    eventually 120 has_reached srun etimes 24
    cancel_and_read
    expect_contains "$(json_value .verdict)" 'An srun inside it never started'
}

# The first two hardly compute.
for name in an_srun_inside_an_srun_never_starts \
    tasks_that_print_the_same_repeat_the_work_unless_they_know_their_place ranks_that_all_wait_have_hung; do
    start_case "${name//_/ }" "$name"
done
await_cases
run_case 'the rank that the other waits for is named with its node' the_rank_that_the_other_waits_for_is_named_with_its_node
