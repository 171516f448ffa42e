#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Crosses ways of asking with sites and workloads, follows the advice, and demands that sbatch takes
# it and that the rerun succeeds. The tight advice is followed, since the safe is never less.
# Each way meets each site, with the workloads in rotation; FULL=yes runs every workload on each.
. tests/cluster/advice.inc

outlast_stalls

SETTINGS=min_elapsed=2 SLURM_EXTRA=$PARTITIONS cluster_start
need_cgroups
home=$dir/home/user1
cp tests/slow/advice/{lookups.py,Snakefile} "$home/"
javac -d "$home" tests/slow/advice/Heap.java
mpicc -o "$home/ranks" tests/slow/advice/ranks.c
chmod -R a+rX "$home"

ways=(
    '--mem=900M'
    '--cpus-per-task=3 --mem-per-cpu=300M'
    '--ntasks=2 --mem=900M --spread-job'
    '--nodes=2 --ntasks=3 --mem-per-cpu=400M'
    '--gres=gpu:1 --mem=900M --time=20'
    '--gres=gpu:1 --mem-per-gpu=900M'
)
sites=(main capped per-cpu-cap gpu)
declare -A workloads=(
    [steady]='srun workload hold=120 sleep=3'
    [spike]='workload sleep=1.5 spike=250 sleep=1.5'
    [shared]='workload shm=150 sleep=3'
    [processes]='for i in $(seq 300); do sleep 3 & done; wait'
    [cache]='workload hold=60 write=200 sleep=3'
    [python]='/usr/bin/python3 -c "import numpy, time; a = numpy.ones(20_000_000); time.sleep(3)"'
    [mapped]='dd if=/dev/zero of=index.$SLURM_JOB_ID bs=1M count=200 conv=fsync status=none
        /usr/bin/python3 lookups.py index.$SLURM_JOB_ID && rm index.$SLURM_JOB_ID'
)
# The JVM reads its limit only where the cpu controller is mounted too, as it is not on these nodes.
java='java -XX:MaxRAM=${SLURM_MEM_PER_NODE}m Heap 200'
kinds=(steady spike shared processes cache python mapped)

# survives SCRIPT OPTION...
survives() {
    ask "${@:2}" "$1"
    expect_success
    follow "$1" --tight
    expect_success
}

# The same, and the advice must have saved memory.
survives_with_less() {
    ask "${@:2}" "$1"
    expect_success
    local before
    before=$(json_value .mem_alloc_bytes)
    follow "$1" --tight
    expect_success
    expect_json_between .mem_alloc_bytes 0 $((before * 9 / 10))
}

a_kill_at_the_time_cap_is_not_answered_with_more() {
    ask --partition=brief 'workload spin=10'
    expect_json .state TIMEOUT
    expect_equal "$(advice '.options[1]')" --time=00:01:00
    expect_contains "$(reasons)" '--time=00:01:00 is the most it can have'
}

tasks_that_fitted_only_as_they_were_placed_are_kept_apart() {
    local script='srun workload hold=120 sleep=3'
    ask --ntasks=4 --mem=430M --spread-job "$script"
    expect_success
    asked=(--ntasks=4 --mem=430M)
    follow "$script"
    expect_success
}

# Only on idle nodes is Slurm sure to spread the tasks evenly.
run_case 'tasks that fitted only as they were placed are kept apart' \
    tasks_that_fitted_only_as_they_were_placed_are_kept_apart

AT_ONCE=${AT_ONCE:-7}
start_case 'a kill at the time cap is not answered with more' a_kill_at_the_time_cap_is_not_answered_with_more
turn=0
for site in "${sites[@]}"; do
    for way in "${ways[@]}"; do
        chosen=("${kinds[turn++ % ${#kinds[@]}]}")
        [[ ${FULL:-no} == no ]] || chosen=("${kinds[@]}")
        read -ra options <<<"$way"
        for kind in "${chosen[@]}"; do
            start_case "$kind on $site with $way" survives "${workloads[$kind]}" --partition="$site" "${options[@]}"
        done
    done
done
start_case 'mapped by the script, on a node that may have one task' survives "${workloads[mapped]}" \
    --partition=per-cpu-cap --nodes=2 --ntasks=3 --mem-per-cpu=400M
start_case 'mapped with a default for each CPU' survives_with_less "${workloads[mapped]}" --partition=rich
start_case 'python with a default for each node' survives_with_less "${workloads[python]}" --partition=per-node
start_case 'spike with the defaults for a GPU' survives_with_less "${workloads[spike]}" --partition=gpu --gres=gpu:1
start_case 'MPI by the node' survives_with_less 'mpirun --bind-to none ./ranks' --nodes=1 --ntasks=3 --mem=2G
start_case 'MPI by the CPU, with its first rank alone on a node' survives_with_less \
    'srun --mpi=pmix ./ranks' --nodes=2 --ntasks-per-node=1 --mem-per-cpu=1G
start_case 'Java' survives_with_less "$java" --mem=3G

test_a_step_with_its_share_of_the_memory_survives() {
    survives 'for mib in 300 5 5; do srun -n1 --exact workload hold=$mib sleep=3 & done; wait' \
        --nodes=1 --ntasks-per-node=3 --mem-per-cpu=900M
    expect_json_between .mem_alloc_bytes $((900 * MIB)) $((1500 * MIB))
}

test_tasks_that_share_a_cpu_survive() {
    survives_with_less 'srun workload hold=60 sleep=3' --ntasks=6 --overcommit --mem-per-cpu=1500M
}

test_a_pool_of_workers_that_wait_keeps_its_size() {
    survives '/usr/bin/python3 -c "import multiprocessing, os, time
multiprocessing.Pool(int(os.environ[\"SLURM_CPUS_PER_TASK\"])).map(time.sleep, [1] * 20, 1)"' \
        --cpus-per-task=4 --mem=900M
    expect_json .cpus 4
}

test_a_full_java_heap_gets_a_higher_limit() {
    ask --mem=640M "$java"
    expect_json .state FAILED
    follow "$java"
    expect_success
}

test_a_full_java_heap_of_a_stated_size_gets_a_larger_one() {
    ask --mem=640M 'java -Xmx160m Heap 200'
    expect_lacks "$(<"$log")" '#SBATCH --mem'
    expect_contains "$(reasons)" 'Give Java a larger heap: double -Xmx'
    follow 'java -Xmx320m Heap 200'
    expect_success
}

# Snakemake asks this of each job, as it cannot tell that one was killed.
write_status_script() {
    install -m 755 /dev/stdin "$home/status" <<'END'
#!/bin/sh
case $(squeue -h -t all -j "$1" -o %T) in
COMPLETED) echo success ;;
PENDING | RUNNING | COMPLETING) echo running ;;
*) echo failed ;;
esac
END
}

workflow() {
    user1 snakemake --jobs 3 --forceall --retries 2 --cluster-status ./status --config "$@" --cluster \
        'sbatch --parsable --mem={resources.mem_mb} --time={resources.runtime}'
    await_deliveries
}

test_snakemake_takes_its_settings_and_they_grow_on_a_retry() {
    write_status_script
    install -m 644 /dev/null "$home/sreceipt.smk"
    workflow last=50
    user1 sreceipt advise --snakemake --tight >"$home/sreceipt.smk"
    local first
    first=$(sed -n 's/.*"mem_mb": \[\([0-9]*\),.*/\1/p' "$home/sreceipt.smk")
    expect_between "$first" 100 400
    workflow last="$first"
    run_json user1 sreceipt list --json --name 'snakejob.align.*'
    expect_json "sort_by(.job_id) | .[2:] | map([.mem_alloc_bytes / $MIB, .cause]) | sort" \
        "[[$first,null],[$first,\"out-of-memory\"],[$((2 * first)),null]]"
}

start_tests
