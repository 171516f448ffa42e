#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Looking into a running job, which must never harm it.
# shellcheck disable=SC2016 # the jobs expand their own variables
. tests/cluster/looks.inc

cluster_start

test_a_look_has_this_moment_of_every_node_and_leaves_no_trace() {
    need_root
    need_cgroups
    start_job -N2 --mem=300M --gres=gpu:1 'echo epoch 7; cd $(mktemp -d -p .)
        srun --overlap sh -c "exec workload cpu=0.3 hold=60 touch=\$SLURM_NODEID await=$PWD/over" &
        workload await=0 await=1; trap "touch over; wait" EXIT'
    look SLURM_NTASKS=9 SLURM_GPUS=5 SRUN_CPUS_PER_TASK=64 SLURM_LABELIO=1 SLURM_JOB_ID=1 SLURM_MEM_PER_CPU=9G
    expect_equal "$stderr" ''
    expect_json '[.state, .last_minute.nodes, .last_line]' '["RUNNING",2,"epoch 7"]'
    expect_json '.per_node | all(.cpu_s >= 0.3)' true
    expect_json_between .last_minute.mem_bytes "60 * $MIB" "90 * $MIB"
    expect_json_between '.last_minute.programs[] | select(.name == "workload").mem_bytes' "120 * $MIB" "130 * $MIB"
    expect_match "$(patiently sreceipt --now "$job")" "^Job $job in the last .*workload: .*epoch 7.*RUNNING.Running, "
    expect_contains "$(patiently sreceipt --now --html "$job")" "Job $job in the last"
    LOOKER=root look
    expect_json .last_minute.nodes 2
    LOOKER=helper look
    expect_json .last_minute null
    expect_contains "$stderr" 'only its owner'
    run as user2 sreceipt --now "$job"
    expect_lacks "$stdout$stderr" workload
    end_job
    expect_untouched 3
    look
    expect_json '[.state, .last_minute]' '["COMPLETED",null]'
}

test_a_watch_takes_one_step_and_nothing_that_the_job_needs() {
    flag=$(new_flag)
    submit -H -n2 --mem=100M "workload await=$flag; srun --immediate -n2 --mem=100M sh -c 'echo step \$SLURM_STEP_ID'"
    start_watch
    eventually 60 grep -q PENDING "$scratch/watch"
    user1 scontrol release "$job"
    eventually 120 has_frames 2
    user1 scancel --signal=USR1 "$job"
    end_job
    wait
    expect_untouched 2
    expect_contains "$(<"$log")" 'step 1'
    expect_match "$(tail -n 25 "$scratch/watch")" "Job $job \(wrap\): COMPLETED"
    expect_lacks "$(<"$scratch/watch")" $'\e'
}

test_a_watch_that_is_killed_or_stopped_leaves_the_job_alone() {
    start_job true
    start_watch
    eventually 60 has_frames 1
    user1 kill -KILL "$watcher"
    eventually 60 has_look_steps 0
    rm "$flag.pid"
    start_watch
    eventually 60 has_frames 1
    user1 kill -STOP "$watcher"
    end_job
    user1 kill -CONT "$watcher"
    wait
    expect_untouched 1
}

test_a_look_that_slurm_kills_is_no_failed_step() {
    start_job true
    start_watch
    eventually 60 has_frames 1
    user1 scancel --signal=KILL "$job.0"
    eventually 60 has_look_steps 0
    end_job
    wait
    expect_equal "$(derived_exit_code)" 0:9
    expect_json .outcome succeeded
    expect_lacks "$(json_value .verdict)" step
}

test_a_watch_does_not_crowd_the_steps_of_a_job_onto_one_node() {
    need_root
    start_job -N2 'cd $(mktemp -d -p .); trap "srun -N1 -n1 --overlap sh -c \"hostname; workload touch=first await=over\" &
        workload await=first; srun -N1 -n1 --overlap hostname; touch over; wait" EXIT'
    start_watch
    eventually 60 has_frames 1
    eventually 60 has_look_steps 0
    user1 kill "$watcher"
    end_job
    wait
    expect_equal "$(grep -x 'n[12]' "$log" | sort | one_line)" 'n1 n2'
    expect_contains "$(one_line <"$scratch/watch")" 'twice a minute'
}

test_a_job_may_look_at_itself() {
    start_job 'trap "SRECEIPT_TIMEOUT=2m sreceipt --now $SLURM_JOB_ID" EXIT'
    end_job
    expect_contains "$(<"$log")" ' in the last '
    expect_match "$(json_value .verdict)" '^Finished successfully'
    expect_equal "$(derived_exit_code)" 0:0
}

test_work_cannot_pose_as_a_look() {
    finish 'printf "#!/bin/sh\n%s cpu=0.3\n" $(command -v workload) >epilog.$$; chmod +x epilog.$$
        srun --task-epilog=$PWD/epilog.$$ /bin/true --sreceipt-look >/dev/null
        srun --job-name=sreceipt-look sh -c true --sreceipt-look'
    expect_json '.per_node[0].steps_run' 3
}

test_memory_near_its_limit_is_published_early_and_gets_no_step() {
    need_cgroups
    start_job --mem=200M 'cd $(mktemp -d -p .); workload hold=188 touch=held sleep=900 & workload await=held'
    eventually 60 says '.[-1].mem_efficiency > 0.93'
    look
    expect_json .last_minute null
    expect_contains "$stderr" 'too full'
    user1 scancel "$job"
}

start_tests
