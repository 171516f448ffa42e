#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Why a job waits, on a real Slurm with slurmdbd. A case that is given a command types it, and
# its job must then run. Those that share the cluster have a QOS, account or partition of their own.
. tests/cluster/lib.sh

need_root

manage() { as root sacctmgr -i "$@" >/dev/null; }
controller_has() { [[ $(as root scontrol show assoc_mgr) == *"$1"* ]]; }

set_up() {
    local -A limits=([one]=MaxJobsPerUser=1 [two]=MaxJobsPerUser=2
        [cpus]=MaxTRESPerUser=cpu=3 [wall]=MaxWall=10 [mem]=MaxTRESPerJob=mem=300
        [least]=MinTRESPerJob=mem=400 [minutes]=MaxTRESMinsPerJob=cpu=30 [gpus]=MaxTRESPerAccount=gres/gpu=1 [ofpart]=GrpTRES=node=1
        [both]='MaxTRESPerJob=cpu=1,mem=300')
    local name names
    for name in "${!limits[@]}"; do manage add qos "$name" "${limits[$name]}"; done
    names=$(IFS=, && echo "${!limits[*]}")
    manage add account lab,small,brief
    manage add account school GrpTRES=mem=500
    manage add account class parent=school
    manage add user user1 account=lab,class,small,brief defaultaccount=lab "qos=normal,$names" defaultqos=normal
    manage modify user user1 where account=small set MaxJobs=1
    manage modify account brief set GrpTRESRunMins=cpu=20
    manage add user user2 account=class
    eventually 60 controller_has UserName=user2
    as root scontrol create PartitionName=short Nodes=ALL MaxTime=60
    as root scontrol create PartitionName=narrow Nodes=ALL MaxNodes=1
    as root scontrol create PartitionName=ruled Nodes=ALL QOS=ofpart
    # Only work that has run before is offered less.
    job=$(user1 sbatch --parsable -J known -a 1-2 --mem=1G --wrap true)
    await_end
    eventually 60 says 'length == 2 and all(.complete)'
}

explained_as() {
    json=$(user1 sreceipt --json "$job" 2>/dev/null | jq -c 'map(select(.phase == "pending"))[0]')
    [[ $(json_value .reason) =~ ^($1) ]]
}
# waits REASON REGEX holds the verdict of $job against the expression.
waits() {
    defer as root scancel -Q "$job"
    eventually 90 explained_as "$1"
    json_value .verdict
    expect_json '(.verdict | split("\n")[1]) == .start_command' true
    expect_match "$(json_value .verdict)" "$2"
}
follow() {
    local command
    command=$(user1 sreceipt "$job" 2>/dev/null | grep '^ *scontrol ')
    user1 bash -c "$command"
    await_dequeue 90
    expect_equal "$(as root squeue -h -t all -j "$job" -o %T | sort -u)" COMPLETED
}
has_no_command() { expect_json .start_command null; }
receipt_matches() { [[ $(user1 sreceipt "$job" 2>/dev/null | one_line) =~ $1 ]]; }
# Sets $blocker to a job that runs until the case ends.
block() {
    submit "$@" 'sleep 600'
    blocker=$job
    defer as root scancel "$job"
    await_start
}
MOMENT='20[0-9-]+ [0-9:]+'

test_a_hold() {
    submit --hold -a 1-5:2 true
    waits JobHeldUser 'on hold. To release it'
    expect_json .expected_start_at null
    follow
}

test_a_begin_time_is_the_estimate() {
    submit --begin=now+2hours true
    waits BeginTime "expects it to start at $MOMENT"
    expect_json_near '.expected_start_at - .submit_at' 7200 1
    follow
}

test_a_dependency_that_runs() {
    block
    submit -d "afterok:$blocker" true
    waits Dependency "Job $blocker is running, until $MOMENT"
    has_no_command
}

test_only_the_dependency_that_failed_is_dropped() {
    submit false
    local failed=$job
    block
    submit -d "afterok:$failed,afterany:$blocker" true
    waits DependencyNeverSatisfied "never start.*Dependency=afterany:$blocker\$"
    as root scancel "$blocker"
    follow
}

test_an_arrays_throttle() {
    local flag
    flag=$(new_flag)
    submit -a 1-3%1 "if [ \$SLURM_ARRAY_TASK_ID = 3 ]; then touch $flag; else workload await=$flag; fi"
    defer as root scancel -Q "$job"
    eventually 90 receipt_matches 'JobArrayTaskLimit.*That is 1, '
    follow
}

test_a_partitions_time_limit() {
    submit -p short -t 90 true
    waits PartitionTimeLimit 'not known whether 1h is enough'
    has_no_command
    submit -J known -p short -t 90 true
    waits PartitionTimeLimit 'Partition short allows 1h,.*cannot raise again.*TimeLimit=01:00:00'
    expect_equal "$(as root sreceipt --json "$job" | jq -r '.[0].verdict')" "$(json_value .verdict)" "root's verdict"
    follow
}

test_a_partitions_node_limit() {
    submit -p narrow -N 2 true
    waits PartitionNodeLimit 'narrow gives a job 1 node\. Submit it again'
    has_no_command
}

test_a_licence() {
    block -L solver:2
    submit -L solver:2 true
    waits Licenses 'Of solver it needs 2, and the cluster has 3, with 1 free'
}

test_jobs_for_each_user() {
    block -q one
    submit -q one true
    waits QOSMaxJobsPerUserLimit "QOS one allows 1 running job for each user, with 1 running job in use. Your job $blocker counts.*by $MOMENT"
}

test_cpus_for_each_user() {
    block -q cpus
    submit -q cpus -c 3 true
    waits QOSMaxCpuPerUserLimit "allows 3 CPUs for each user, with 1 CPU in use, and it asks for 3 CPUs. Your job $blocker "
    has_no_command
}

test_the_rest_of_an_array_that_has_captures() {
    submit -q two -a 1-4 'sleep 600'
    defer as root scancel "$job"
    eventually 90 says 'length == 2'
    eventually 90 receipt_matches "2 PENDING: tasks 3-4.*QOS two allows 2 running jobs.*Your jobs ${job}_[12], ${job}_[12] count"
}

test_work_is_not_offered_less_than_it_is_known_to_need() {
    printf '#!/bin/sh\nworkload hold=400\n' >"$dir/home/user1/job.sh"
    job=$(user1 sbatch --parsable --mem=1G job.sh)
    await_dequeue
    eventually 60 says '.[0].phase == "ended"'
    job=$(user1 sbatch --parsable -q mem --mem=1G job.sh)
    waits QOSMaxMemoryPerJob 'Do not ask for only 300 MiB: a run of this work took [34][0-9][0-9] MiB'
    has_no_command
}

test_gpus_for_each_account() {
    block -q gpus --gres=gpu:1
    submit -q gpus --gres=gpu:1 true
    waits MaxGRESPerAccount "allows 1 GPU for each account, with 1 GPU in use.*Your job $blocker "
}

# too_much REASON REGEX OPTION...
too_much() {
    submit -J known "${@:3}" true
    waits "$1" "$2"
    follow
}
test_wall_time() { too_much QOSMaxWall 'QOS wall allows 10m for each job, and it asks for 30m. It cannot start' -q wall -t 30; }
test_memory_for_each_job() { too_much QOSMaxMemoryPerJob 'allows 300 MiB for each job.*1 GiB' -q mem --mem=1G; }
test_cpu_time_for_each_job() { too_much QOSMaxCpuMinutes '0.5 CPU-hours.*TimeLimit=00:15:00' -q minutes -c 2 -t 60; }
test_running_time_of_an_account() { too_much AssocGrpCPURunMinutes 'Account brief allows 0.33 CPU-hours' -A brief -t 60; }

# ruled_out REASON REGEX OPTION...
ruled_out() {
    submit "${@:3}" true
    waits "$1" "$2.*submit it again"
    has_no_command
}
test_a_minimum() { ruled_out QOSMinMemory 'requires 400 MiB for each job.*100 MiB' -q least --mem=100M; }
test_the_qos_of_the_partition() { ruled_out QOSGrpNode 'QOS ofpart allows 1 node in all' -p ruled -N 2; }
test_gpus_that_never_fit() { ruled_out MaxGRESPerAccount 'allows 1 GPU .*asks for 2 GPUs' -q gpus --gres=gpu:2; }
test_two_limits_at_once() { ruled_out QOSMax 'also breaks a limit of' -q both -t 30 -c 2 --mem=1G; }

test_jobs_of_an_association() {
    block -A small
    submit -A small true
    waits AssocMaxJobsLimit "account small allows 1 running job at once.*Your job $blocker "
}

test_an_account_above_is_filled_by_another_user() {
    SUBMITTER=user2 block -A class --mem=300M
    submit -A class --mem=400M true
    waits AssocGrpMemLimit 'Account school allows 500 MiB in all, with 300 MiB in use, and it asks for 400 MiB. It can start when'
    has_no_command
}

has_estimate() { explained_as "$1" && [[ $(json_value .expected_start_at) != null ]]; }

a_full_cluster() {
    block -N 2 --exclusive -t 30
    submit -N 2 true
    defer user1 scancel "$job"
    eventually 90 has_estimate Resources
    expect_json_near '.expected_start_at - .submit_at' 1800 10
    submit -N 2 true
    waits Priority 'in main, 1 is ahead of it'
}

reserve() {
    as root scontrol create reservation ReservationName=works StartTime=now+30minutes Duration=120 Nodes=ALL "$@"
    defer as root scontrol delete ReservationName=works
}

maintenance() {
    reserve Flags=maint,ignore_jobs Users=root
    too_much 'ReqNodeNotAvail|Nodes required' "reaches into the maintenance \"works\", from $MOMENT to $MOMENT.*TimeMin=00:2[0-7]:00" -t 50
}

its_own_reservation() {
    reserve Flags=ignore_jobs Users=user1
    too_much Reservation "Reservation \"works\" has n\[1-2\], from $MOMENT" --reservation=works -t 5
}

a_node_that_is_down() {
    as root scontrol update NodeName=n2 State=drain Reason=fan
    too_much ReqNodeNotAvail 'It asks for n2 by name' -w n2
}

SLURM_EXTRA=$'AccountingStorageEnforce=limits,qos\nLicenses=solver:3\nPriorityType=priority/multifactor
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1'
ACCOUNTING=yes SLURM_EXTRA=$SLURM_EXTRA cluster_start
set_up
AT_ONCE=6 start_tests
await_cases
run_case 'a full cluster' a_full_cluster
run_case 'maintenance' maintenance
run_case 'its own reservation' its_own_reservation
run_case 'a node that is down' a_node_that_is_down
