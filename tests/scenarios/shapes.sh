#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Every shape of job, running jobs, and lost nodes.
. tests/cluster/lib.sh

is_root || skip 'needs root, for two nodes'

start_waiting() {
    flag=$(new_flag)
    submit "$@" "exec workload cpu=0.5 touch=$flag.up await=$flag"
    await_flag "$flag.up"
}

release() {
    touch "$flag"
    await_end
}

test_several_nodes_each_have_their_own_usage() {
    cluster_start
    finish -N 2 -n 3 --mem=300M 'srun sh -c "exec workload cpu=0.5 hold=\$((40 + 30 * SLURM_NODEID)) sleep=2"'
    expect_json '[.nodes, .cpus, .complete, [.per_node[] | .node, .cpus]]' '[2,3,true,["n1",2,"n2",1]]'
    expect_json_near '.per_node[1].mem_peak_bytes' $((70 * MIB)) 2 $((16 * MIB))
    expect_json '([.per_node[].mem_peak_bytes] | add) == .mem_peak_bytes' true
    expect_contains "$(cat "$dir"/store/*/v1/jobs/0/0/"$job".nodes/n2.*)" 'Nodes=n2 CPU_IDs=0 Mem=300 GRES='
}

test_a_node_that_runs_nothing_is_idle_not_missing() {
    SETTINGS=min_elapsed=1 cluster_start
    finish -N 2 'workload cpu=2'
    expect_json '[.complete, .per_node[1].cpu_s, .per_node[1].cpu_source]' '[true,0,"no-steps"]'
    expect_contains "$(<"$log")" '1 of the 2 nodes (n2) did no work'
    expect_contains "$(one_line <"$log")" 'reach the other nodes'
    finish -N 2 'workload cpu=2; srun true'
    expect_contains "$(one_line <"$log")" 'Tasks started there, but hardly computed.'
}

test_an_salloc_whose_steps_avoid_its_first_node_has_one_head() {
    cluster_start
    job=$(user1 salloc -Q -N 2 srun -N 1 -w n2 sh -c 'echo $SLURM_JOB_ID; workload cpu=0.3')
    await_end
    read_runs
    expect_json '[length, .[0].state, .[0].per_node[0].cpu_s, .[0].per_node[1].cpu_s > 0.29]' '[1,"COMPLETED",0,true]'
}

test_a_script_that_runs_on_the_second_node_has_one_head() {
    SLURM_EXTRA=PrologFlags=Alloc cluster_start
    as root scontrol update NodeName=n2 AvailableFeatures=far ActiveFeatures=far
    finish -N 2 -C '[far*1]' --batch=far 'workload cpu=0.3; exit 5'
    expect_json '[.exit_code, .complete, .per_node[0].cpu_s, .per_node[1].cpu_s > 0.29]' '[5,true,0,true]'
}

test_an_array_is_found_whole_or_by_task() {
    SLURM_EXTRA=FirstJobId=96 cluster_start
    submit -a 1-7,250 'exit $((SLURM_ARRAY_TASK_ID == 4))'
    await_end
    read_runs
    expect_json '[.[].array_task_id]' '[1,2,3,4,5,6,7,250]'
    read_runs "${job}_4"
    expect_json '[.[] | .array_job_id, .state]' '[96,"FAILED"]'
    read_runs "$(json_value '.[0].job_id')"
    expect_json '[.[].array_task_id]' '[4]'
    read_runs "slurm-${job}_250.out"
    expect_json '[.[].array_task_id]' '[250]'
    run user1 sreceipt "$job"
    expect_match "$stdout" '^Array 96 \(wrap\): 1 of 8 failed.*7 COMPLETED: tasks 1-3,5-7,250.*1 FAILED: task 4'
}

test_a_heterogeneous_job_has_a_run_for_each_component() {
    cluster_start
    printf '%s\n' '#!/bin/sh' '#SBATCH -w n1 --mem=100M' '#SBATCH hetjob' '#SBATCH -w n2 -c 2 --mem=200M' \
        'srun true : workload cpu=0.5' >"$dir/het.sh"
    job=$(user1 sbatch --parsable "$dir/het.sh")
    await_end
    eventually 10 says '[.[].complete] == [true, true]'
    read_runs
    expect_json '[.[] | .het_offset, .cpus, .state]' '[0,1,"COMPLETED",1,2,"COMPLETED"]'
    read_runs "$job+1"
    expect_json_near '.[0].cpu_s' 0.5 1 "0.2 * $SLOWDOWN"
}

test_a_requeued_job_keeps_every_run() {
    cluster_start
    flag=$(new_flag)
    submit -N 2 "srun workload cpu=\$((1 + \${SLURM_RESTART_COUNT:-0})) && touch $flag.up && test -e $flag || sleep 600"
    await_flag "$flag.up"
    sleep 1
    touch "$flag"
    as root scontrol requeue "$job"
    hurry
    await_end
    read_runs
    expect_json '[.[] | .restart, .state, .exit_code, .complete]' '[0,"REQUEUED",null,true,1,"COMPLETED",0,true]'
    expect_json_near '.[0].per_node[1].cpu_s' 1 1 0.2
    expect_json_near '.[1].per_node[1].cpu_s' 2 1 0.2
    expect_contains "$(user1 sreceipt "$job")" "All 2 runs of job $job"
}

test_a_rerun_is_not_blamed_for_the_step_that_its_requeue_killed() {
    cluster_start
    flag=$(new_flag)
    submit "test -e $flag || srun workload touch=$flag sleep=600; srun true"
    await_flag "$flag"
    as root scontrol requeue "$job"
    hurry
    await_end
    read_last
    expect_json '[.restart, .state, .cause]' '[1,"COMPLETED",null]'
    expect_contains "$(json_value .verdict)" 'Finished successfully'
}

test_a_reruns_own_brief_failure_is_found_among_many_steps() {
    cluster_start
    flag=$(new_flag)
    submit "if [ ! -e $flag ]; then srun sh -c 'exit 143'; workload touch=$flag sleep=600; fi
        srun false; for i in \$(seq 14); do srun workload cpu=0.05; done"
    await_flag "$flag"
    as root scontrol requeue "$job"
    hurry
    await_end
    read_last
    expect_json '[.restart, .state, .cause]' '[1,"COMPLETED","step-failed"]'
    expect_contains "$(json_value .verdict)" 'exit code 1)'
}

preempt() {
    SLURM_EXTRA="PreemptType=preempt/partition_prio
PreemptMode=$1
PartitionName=urgent Nodes=ALL PriorityTier=10" cluster_start
    start_waiting -w n1 -c 8
    as user2 srun -Q -p urgent -w n1 -c 8 true
}

test_a_job_that_is_preempted_and_cancelled_says_so() {
    preempt CANCEL
    await_end
    read_last
    expect_json .state PREEMPTED
}

test_a_job_that_is_preempted_and_requeued_keeps_both_runs() {
    preempt REQUEUE
    hurry
    release
    read_runs
    expect_json '[.[].state]' '["REQUEUED","COMPLETED"]'
}

# shrink SBATCH|SALLOC NODE_KEPT: each node burns a second, and one is given up long before the end.
shrink() {
    cluster_start
    flag=$(new_flag)
    local script="echo \$SLURM_JOB_ID >$flag.id; srun workload cpu=1; workload touch=$flag.up await=$flag"
    if [[ $1 == sbatch ]]; then
        submit -N 2 --mem=200M "$script"
    else
        user1 salloc -Q -N 2 --mem=200M sh -c "$script" &
    fi
    await_flag "$flag.up"
    job=$(<"$flag.id")
    eventually 30 says '.[0].nodes == 2'
    user1 scontrol update JobId="$job" NodeList="$2"
    eventually 30 says '[.[0].per_node[].cpu_s | numbers] | length > 0'
    expect says 'length == 1 and .[0].state == "RUNNING"'
    sleep 4
    release
    eventually 30 says '.[0].complete'
    read_runs
    expect_json '[length, (.[0] | .state, .nodes, .cpus, .mem_alloc_bytes / 1048576)]' '[1,"COMPLETED",2,2,400]'
    expect_json '.[0].notes | any(.id == "shrunk")' true
    expect_json_between '.[0] | 2 * .elapsed_s - .cpu_s / .cpu_efficiency' 2.9 "$(json_value '.[0].elapsed_s')"
    expect_json '.[0].billing' 2
    expect_json_between '.[0] | .billing_hours * 3600 / (.cpu_s / .cpu_efficiency)' 0.9 1.1
    expect spool_is_empty
}
test_a_batch_job_that_shrinks_counts_each_node_while_it_was_held() { shrink sbatch n1; }
test_an_allocation_that_gives_up_its_first_node_goes_on() { shrink salloc n2; }

test_a_job_that_requeues_itself_at_once_keeps_its_first_run() {
    cluster_start
    submit -J brief '[ -n "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; sleep 600; }'
    eventually 60 says '.[0].state == "REQUEUED"'
    hurry
    await_end
    read_runs
    expect_json '[.[] | .name, .restart, .state, .cpus]' '["brief",0,"REQUEUED",1,"brief",1,"COMPLETED",1]'
}

test_time_suspended_does_not_count_and_a_changed_limit_does() {
    SETTINGS=checkpoint=1 cluster_start
    start_waiting -t 10
    local began=$SECONDS
    as root scontrol suspend "$job"
    eventually 60 says '.[0] | .state == "SUSPENDED" and .measured_at - .start_at - .elapsed_s >= 4'
    expect_match "$(user1 sreceipt "$job" | one_line)" 'Suspended when last seen.*leave out the .* suspended'
    as root scontrol resume "$job"
    local suspended_s=$((SECONDS - began))
    eventually 60 says '.[0].state == "RUNNING"'
    as root scontrol update JobId="$job" TimeLimit=25
    release
    read_last
    expect_json .time_limit_s 1500
    expect_json_between '.end_at - .start_at - .elapsed_s' 3 "$suspended_s + 2"
}

test_a_reused_id_gives_each_user_their_own_runs() {
    cluster_start
    finish -J old true
    for SUBMITTER in user2 user1; do
        sleep 1
        restart_afresh
        finish -J "new of $SUBMITTER" true
    done
    read_runs 1
    expect_json '[.[].name]' '["old","new of user1"]'
    SUBMITTER=helper read_runs 1
    expect_json '[.[].user]' '["user1","user2","user1"]'
}

test_a_running_job_has_figures_and_says_their_age() {
    SETTINGS=checkpoint=2 cluster_start
    start_waiting
    eventually 30 says '.[0].cpu_s > 0.4'
    read_last
    expect_json '[.state, .exit_code, .complete]' '["RUNNING",null,false]'
    expect_match "$(user1 sreceipt "$job" | one_line)" 'these figures are [0-9]+s old'
    release
    expect_equal "$(find "$dir"/store/*/v1/jobs -type f | wc -l)" 1 'files in the store'
}

test_a_node_that_dies_leaves_its_last_checkpoint_and_is_closed_on_return() {
    SETTINGS=checkpoint=2 cluster_start
    start_waiting -w n2 --no-requeue
    eventually 30 says '.[0].cpu_s > 0.4'
    cluster kill n2
    expect says '.[0].cpu_s > 0.4'
    as root scontrol update NodeName=n2 State=DOWN Reason=test
    cluster boot n2
    as root scontrol update NodeName=n2 State=RESUME || :
    user1 srun -Q -w n2 true
    eventually 30 says '.[0].phase == "ended"'
    read_runs
    expect_json '[length, .[0].complete, .[0].cpu_s > 0.4, .[0].state != "COMPLETED"]' '[1,false,true,true]'
    eventually 30 spool_is_empty
}

test_a_node_that_does_not_report_is_named_and_not_counted_as_idle() {
    SETTINGS=min_elapsed=1 cluster_start
    on n2 mount -o bind,ro "$dir/store" "$dir/store"
    submit -N 2 -t 5 'srun workload cpu=1'
    await_dequeue
    eventually 60 says '.[-1].state == "COMPLETED"'
    read_last
    expect_json '[.missing_nodes, .complete, (.per_node | length), [.notes[].id]]' '["n2",false,1,["missing-nodes"]]'
    eventually 60 grep -qF 'No figures from 1 of the 2 nodes (n2)' "$log"
}

test_hyperthreads_are_recorded_and_nobody_is_blamed_for_them() {
    THREADS=2 SETTINGS=min_elapsed=1 cluster_start
    finish -t 5 'workload cpu=3'
    expect_json '[.cpus, .per_node[0].threads_per_core, .notes]' '[2,2,[]]'
    expect_contains "$(one_line <"$log")" 'hyperthreads: 50% fills every core'
}

test_many_steps_leave_the_costliest_rows_and_exact_totals() {
    cluster_start
    finish 'for i in $(seq 20); do srun workload read=10 cpu=$((i == 3)); done'
    expect_json '.per_node[0] | [.steps_run, (.steps | length), (.steps[] | select(.step == "2") | .cpu_s > 1)]' '[21,12,true]'
    expect_json_near .read_bytes $((200 * MIB)) 1
}

# The node is made to say that half of its time was stolen, which the task clock would have counted.
test_stolen_time_is_taken_off_the_task_clock() {
    CGROUPS=no cluster_start
    user1 sh -c 'echo cpu 70 0 0 0 0 0 0 30 >stat'
    on n1 mount --bind "$dir/home/user1/stat" /proc/stat
    finish -w n1 'workload daemon cpu=3 touch=done; workload await=done; echo cpu 170 0 50 999 0 0 0 180 >stat'
    expect_json '.per_node[0].cpu_source' task-clock
    expect_json_between .cpu_s 1.4 2.4
}

test_the_timeline_shows_when_memory_was_held() {
    cluster_start
    finish --mem=400M 'workload sleep=3; workload hold=200 sleep=2.5; workload sleep=3.5'
    expect_json '.per_node[0].timeline.mem_peak_bytes | [.[1] < 5e7, max > 2e8, .[-1] < 5e7]' '[true,true,true]'
}

AT_ONCE=${AT_ONCE:-5} start_tests
