#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Advice under a site's defaults and caps, and wherever Slurm places the tasks.
. tests/cluster/advice.inc

outlast_stalls

SETTINGS=min_elapsed=2 SLURM_EXTRA=$PARTITIONS cluster_start

memory_holds_when_the_tasks_land_on_one_node() {
    need_cgroups
    local script='srun workload hold=100 sleep=2'
    ask --ntasks=4 --mem=2G --spread-job "$script"
    expect_json .nodes 2
    asked=(--ntasks=4 --mem=2G --nodes=1)
    follow "$script" --tight
    expect_success
    expect_json_between .mem_alloc_bytes $((400 * MIB)) $((700 * MIB))
}
# Only on idle nodes is Slurm sure to spread the tasks.
run_case 'memory holds when the tasks land on one node' memory_holds_when_the_tasks_land_on_one_node

test_memory_for_each_cpu_goes_by_what_a_node_used_for_each() {
    need_cgroups
    ask --nodes=2 --ntasks=9 --mem-per-cpu=500M 'srun workload hold=100 sleep=2'
    expect_match "$(advice '.options[0]' --tight)" '^--mem-per-cpu=1[2-6][0-9]M$'
}

test_memory_for_each_cpu_covers_the_script_on_a_node_with_one_task() {
    need_cgroups
    local script='workload hold=300 sleep=2 && srun workload hold=5 sleep=1'
    ask --nodes=2 --ntasks=6 --mem-per-cpu=800M "$script"
    expect_match "$(advice '.options[0]' --tight)" '^--mem(-per-cpu)?=(3[6-9]|4[0-9])0M$'
    follow "$script" --tight
    expect_success
}

test_nodes_that_the_script_never_reaches_are_given_up() {
    need_cgroups
    local script='workload hold=200 sleep=4'
    ask --nodes=2 --ntasks=4 --mem-per-cpu=300M "$script"
    expect_match "$(one_line <"$log")" '--nodes=1 # was --nodes=2 #SBATCH --ntasks=1 # was --ntasks=4'
    follow "$script"
    expect_success
    expect_json '[.nodes, .cpus]' '[1,1]'
    ask --nodes=2 --ntasks=4 --mem=300M 'srun true; workload sleep=4'
    expect_lacks "$(reasons)" --nodes=1
}

test_one_huge_rank_survives_alone_on_a_node() {
    need_cgroups
    local script='srun sh -c "exec workload hold=\$((SLURM_PROCID ? 5 : 400)) sleep=3"'
    ask --nodes=1 --ntasks=3 --mem-per-cpu=900M "$script"
    expect_match "$(advice '.options[0]' --tight)" '^--mem=5[0-9]0M$'
    asked=(--nodes=2 --ntasks=2 --mem-per-cpu=900M)
    follow "$script" --tight
    expect_success
}

test_a_pool_in_the_script_keeps_the_cpus_of_its_one_task() {
    ask --nodes=1 --ntasks=2 --cpus-per-task=3 'workload fork=3 hold=50 sleep=4; srun true'
    expect_lacks "$(advice '.options[]')" --cpus-per-task=2
    expect_contains "$(reasons)" 'perhaps all by one task'
}

test_a_default_for_gpus_does_not_hide_what_was_written() {
    need_root
    local script='workload hold=50 sleep=2'
    ask --partition=gpu --gres=gpu:1 --mem=2G --cpus-per-task=3 "$script"
    expect_equal "$(advice '[.requests[] | select(.origin == "written").was] | join(" ")')" \
        '--mem=2G --cpus-per-task=3 --gres=gpu:1'
    follow "$script"
    expect_success
}

test_a_kill_at_the_memory_cap_is_not_answered_with_more() {
    need_cgroups
    ask --partition=capped --mem=600M 'exec workload hold=1100'
    follow 'exec workload hold=1100'
    expect_json '[.state, .mem_alloc_bytes]' "[\"OUT_OF_MEMORY\",$((1000 * MIB))]"
    expect_equal "$(advice '.options[0]')" --mem=1000M
    expect_contains "$(one_line <"$log")" 'is the most it can have'
}

test_cpus_that_came_with_the_memory_are_not_called_the_users() {
    local script='workload hold=300 sleep=4'
    ask --partition=per-cpu-cap --cpus-per-task=1 --mem-per-cpu=1000M "$script"
    expect_json .cpus 4
    expect_lacks "$(<"$log")$(reasons)" 'was --cpus-per-task'
    expect_contains "$(reasons --tight)" 'the memory request brings CPUs'
    follow "$script" --tight
    expect_success
    expect_json .cpus 2
}

test_an_unchanged_line_for_memory_comes_with_the_cpus_that_it_brought() {
    need_cgroups
    ask --partition=per-cpu-cap --mem-per-cpu=500M 'workload hold=380 sleep=3'
    expect_equal "$(advice '.options | join(" ")')" '--mem-per-cpu=250M --time=01:00:00 --cpus-per-task=2'
}

test_a_partitions_default_is_not_called_the_users() {
    ask --partition=rich 'workload hold=20 sleep=3'
    expect_lacks "$(<"$log")" 'was --'
    expect_lacks "$(<"$log")" 'of its memory'
    expect_contains "$(reasons)" 'The default is --mem-per-cpu=900M'
}

test_a_step_that_met_its_own_limit_leaves_the_jobs_alone() {
    need_cgroups
    ask --mem=1000M 'srun --mem=50M workload hold=200'
    expect_equal "$(advice '.options[0]')" --mem=1000M
    expect_contains "$(reasons)" 'its own limit of 50 MiB'
}

test_nothing_is_learnt_from_a_script_that_went_on_after_a_failure() {
    ask --mem=2G --cpus-per-task=2 'srun sh -c "sleep 3; exit 1"; echo done'
    expect_equal "$(advice '[.requests[].changed] | any' --tight)" false
}

test_the_request_is_the_starts_when_memory_is_cut_later() {
    need_slurm 26.05
    need_cgroups
    PROLOG_FLAGS=Contain cluster_start
    local flag
    flag=$(new_flag)
    submit --mem=2G "workload hold=50 touch=$flag.up await=$flag"
    await_flag "$flag.up"
    as root scontrol update JobId="$job" MinMemoryNode=300
    touch "$flag"
    await_end
    expect_equal "$(advice '.requests[0].was')" --mem=2G
}

test_the_line_for_an_arrays_failed_tasks_reruns_just_those() {
    need_cgroups
    local line
    printf '%s\n' '#!/bin/sh' '#SBATCH --array=1-4 --mem=100M' \
        'exec workload hold=$((SLURM_ARRAY_TASK_ID == 3 ? 140 : 10))' >"$dir/home/user1/my sweep.sh"
    job=$(user1 sbatch --parsable --partition=capped -N1 -n2 'my sweep.sh')
    await_end
    line=$(advice .rerun)
    expect_equal "$line" "sbatch --array=3 --mem=200M --ntasks=2 --nodes=1 --partition=capped '$dir/home/user1/my sweep.sh'"
    expect_contains "$(reasons)" "$line"
    job=$(user1 bash -c "$line" | grep -oE '[0-9]+$')
    await_end
    read_runs
    expect_json 'map([.array_task_id, .state])' '[[3,"COMPLETED"]]'
}

AT_ONCE=${AT_ONCE:-4} start_tests
await_cases

a_serial_job_gives_up_its_node_unless_the_partition_forces_it() {
    local script='workload hold=50 sleep=4' forced
    submit --partition=whole --mem=500M "$script"
    forced=$job
    ask --exclusive --mem=4000M "$script"
    expect_contains "$(<"$log")" 'remove --exclusive'
    follow "$script"
    expect_success
    expect_json .cpus 1
    job=$forced
    await_end
    expect_lacks "$(reasons)" --exclusive
}
run_case 'a serial job gives up its node, unless the partition forces it' \
    a_serial_job_gives_up_its_node_unless_the_partition_forces_it

asked_for() { as root sdiag | awk "/$1 /"' { sub(/.*count:/, ""); n = $1 } END { print n + 0 }'; }

a_node_asks_for_the_limits_once_an_hour() {
    local before flag
    ask --nodelist=n1 true
    before=$(asked_for REQUEST_NODE_INFO_SINGLE)
    ((before == 1 || before == 2)) || fail "$before queries for the size of two nodes"
    as root scontrol update PartitionName=capped MaxMemPerNode=1500
    ask --partition=capped --nodelist=n1 --mem=1200M true
    expect_equal "$(asked_for REQUEST_NODE_INFO_SINGLE)" "$before"
    touch -d '61 minutes ago' "$dir/spool/n1/limits"
    # Only a query about a job that is still running refreshes them.
    flag=$(new_flag)
    submit --partition=capped --nodelist=n1 "workload await=$flag"
    eventually 60 says '.[0].name == "wrap"'
    touch "$flag"
    await_end
    expect_equal "$(asked_for REQUEST_NODE_INFO_SINGLE)" $((before + 1))
    expect grep -qx "MaxMemPerNodeBytes=$((1500 * MIB))" "$dir"/store/*/v1/jobs/0/0/"$job".*
}
run_case 'a node asks for the limits once an hour' a_node_asks_for_the_limits_once_an_hour
