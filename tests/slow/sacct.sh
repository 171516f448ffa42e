#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Slurm's accounting as a second source, with a real slurmdbd. The cases share a cluster whose
# first jobs run before the plugin is installed, and run in turn.
. tests/cluster/lib.sh

need_root

FORGED=$'x|1|\x1f\n99|99|test|0|root|COMPLETED|\n\e[31m'

is_accounted() {
    local ends
    ends=$(as root sacct -nPD -j "$job" -o End)
    [[ -n $ends && $ends != *Unknown* ]]
}
await_accounts() {
    await_end
    eventually 60 is_accounted
}

ask() { run_json user1 sreceipt --json "$@"; }
receipt() { run user1 sreceipt "$@" && stdout=$(tr -s ' \n' ' ' <<<"$stdout"); }

run_jobs_without_the_plugin() {
    local name
    truth=$(new_flag)
    user1 mkdir "$truth"
    submit -J steady -c 2 --mem=1000M -t 600 "exec workload truth=$truth hold=100 cpu=1 sleep=$((5 * SLOWDOWN))"
    ids[steady]=$job
    submit -J wide -N 2 --mem=500M "srun workload hold=100 sleep=$((5 * SLOWDOWN))"
    ids[wide]=$job
    submit -J greedy --mem=100M 'exec workload hold=300'
    ids[greedy]=$job
    submit -J "$FORGED" 'exit 3'
    ids[forger]=$job
    submit -J orphan --dependency="afterok:$job" --kill-on-invalid-dep=yes true
    ids[orphan]=$job
    # shellcheck disable=SC2016 # for the job's shell
    submit -J tasks --array=1-3 'exit $((SLURM_ARRAY_TASK_ID == 2))'
    ids[tasks]=$job
    SUBMITTER=user2 submit -J theirs true
    ids[theirs]=$job
    for name in "${!ids[@]}"; do job=${ids[$name]} await_accounts; done
}

test_a_job_from_before_the_install_falls_back_and_says_so() {
    ask "${ids[steady]}"
    expect_contains "$stderr" "job ${ids[steady]} has no capture, so this is from Slurm's accounting"
    expect_json '[length, (.[0] | .source, .approximate, .state, .name, .user, .cpus, .time_limit_s)]' \
        '[1,"sacct",true,"COMPLETED","steady","user1",2,36000]'
    # Filling memory takes CPU time too, and much of it in a virtual machine.
    expect_json_near '.[0].cpu_s' "$(xargs <"$truth"/cpu.*)" 0 0.4
    expect_json_near '.[0].mem_peak_bytes' $((100 * MIB)) 0 $((30 * MIB))
    expect_json '.[0].mem_alloc_bytes' $((1000 * MIB))
    expect_json '.[0].start_at' "$(as root env SLURM_TIME_FORMAT=%s sacct -nPX -j "${ids[steady]}" -o Start)"
    receipt "${ids[steady]}"
    expect_match "$stdout" 'about [0-9]+ MiB of 1000 MiB.*from sacct, and its figures are approximate'
}

test_the_memory_of_two_nodes_is_held_against_that_of_both() {
    ask --sacct "${ids[wide]}"
    expect_json_near '.[0].mem_total_efficiency' 0.2 0 0.06
}

test_advice_lowers_time_and_never_memory() {
    receipt advise --sacct --tight --name steady
    expect_status 0
    expect_match "$stdout" '#SBATCH --time=00:[0-9]{2}:00'
    expect_match "$stdout" 'never lower memory.*#SBATCH --mem=1000M'
    expect_lacks "$stdout" '#SBATCH --cpus'
}

test_advice_raises_the_memory_that_killed_a_job() {
    need_cgroups
    receipt advise --sacct "${ids[greedy]}"
    expect_match "$stdout" '#SBATCH --mem=2[0-9][0-9]M'
}

test_a_name_cannot_forge_a_row() {
    run_json user1 sreceipt list --sacct --json --state CD,F,OOM
    expect_json '[length, (map(.user) | unique)]' '[7,["user1"]]'
    expect_equal "$(json_value ".[] | select(.job_id == ${ids[forger]}) | .name")" "$FORGED"
    receipt "${ids[forger]}"
    expect_contains "$stdout" 'exit code 3'
    expect_lacks "$stdout" $'\e'
}

test_a_job_whose_dependency_failed_never_ran() {
    receipt "${ids[orphan]}"
    expect_match "$stdout" 'CANCELLED Never ran: .*a job that it depended on'
    ask "${ids[orphan]}"
    expect_json '[length, .[0].start_at, .[0].cpu_s]' '[1,null,null]'
}

test_an_array_and_one_of_its_tasks() {
    ask "${ids[tasks]}"
    expect_json 'map([.array_task_id, .state])' '[[1,"COMPLETED"],[2,"FAILED"],[3,"COMPLETED"]]'
    ask "${ids[tasks]}_2"
    expect_json 'map(.exit_code)' '[1]'
}

will_never_start() { receipt "$job" && [[ $stdout == *'it will never start'* ]]; }

test_a_pending_job_says_why_it_waits() {
    submit --hold -J "$FORGED" true
    defer user1 scancel "$job"
    run_json user1 env SQUEUE_USERS=user2 SQUEUE_PARTITION=none sreceipt --json "$job"
    expect_json '[length, .[0].source, .[0].reason, .[0].start_at]' '[1,"squeue","JobHeldUser",null]'
    expect_contains "$stderr" "from Slurm's controller"
    submit --dependency="afterok:${ids[forger]}" --array=1-4 true
    defer user1 scancel "$job"
    eventually 60 will_never_start
    receipt "${job}_3"
    expect_contains "$stdout" "afterok:${ids[forger]}(failed)"
}

test_a_requeued_job_has_a_run_for_each_start() {
    local flag
    flag=$(new_flag)
    submit "[ -e $flag ] || workload touch=$flag sleep=600"
    await_flag "$flag"
    as root scontrol requeue "$job"
    hurry
    has_two_rows() { (($(as root sacct -nPDX -j "$job" | wc -l) == 2)); }
    eventually 120 has_two_rows
    await_accounts
    ask --sacct "$job"
    expect_json 'map(.state)' '["REQUEUED","COMPLETED"]'
    expect_json '.[1].restart' 1
}

test_only_staff_fall_back_to_the_jobs_of_others() {
    run user1 sreceipt --store "$dir/store" "${ids[theirs]}"
    expect_status 1
    expect_contains "$stderr" 'no capture'
    run_json as helper sreceipt --store "$dir/store" --json "${ids[theirs]}"
    expect_json '.[0].user' user2
}

test_a_report_covers_every_user_and_says_that_it_is_approximate() {
    run as helper sreceipt report --sacct --csv --by user --since 2020-01-01
    expect_status 0
    expect_contains "$stderr" approximate
    expect_equal "$(cut -d, -f1 <<<"$stdout" | sort | xargs)" 'user user1 user2'
}

test_a_run_counts_once_and_whole_wherever_the_weeks_part() {
    local list=(user1 sreceipt list --sacct --csv -o 'job,state,cputime,peak' --name 'steady,wide') whole edge
    whole=$("${list[@]}")
    expect_equal "$(wc -l <<<"$whole")" 3
    ask --sacct "${ids[wide]}"
    for edge in $(json_value '.[0] | .start_at, .start_at + 3, .end_at, .end_at + 1'); do
        expect_equal "$(user1 env TZ=UTC "${list[@]:1}" --since "$(date -ud "@$((edge - 7 * 86400))" +%FT%T)")" "$whole"
    done
}

coverage_says() { run as helper sreceipt doctor --coverage && [[ $stdout == *"$1"* ]]; }

test_coverage_names_the_node_that_loses_captures() {
    local node
    echo "optional $dir/plugin/sreceipt.so store=$dir/store spool=$dir/spool" >"$dir/etc/plugstack.conf"
    for node in n1 n2; do cluster kill "$node"; cluster boot "$node"; done
    finish -N 2 'srun true'
    eventually 60 coverage_says 'every node left a capture of the 1 run '
    expect_status 0
    expect_contains "$stdout" 'started before the first capture'

    on n2 mount -t tmpfs tmpfs "$dir/store"
    submit -w n2 true
    submit -N 2 'srun true'
    submit -w n1 true
    eventually 60 coverage_says 'missing for 2 of the 4 runs'
    expect_status 1
    expect_contains "$stdout" 'n2 lost 2 of its 3'
    expect_lacks "$stdout" 'n1 lost'

    sed -i 's/$/ partitions=main users=user1/' "$dir/etc/plugstack.conf"
    expect coverage_says 'missing for 2 of the 4 runs'
    sed -i 's/users=user1/users=user2/' "$dir/etc/plugstack.conf"
    expect coverage_says 'left out, as a pilot'
    expect_status 0
}

test_a_frozen_slurmdbd_has_a_deadline() {
    local daemon
    daemon=$(<"$dir/run/slurmdbd.pid")
    as root kill -STOP "$daemon"
    defer as root kill -CONT "$daemon"
    run user1 env SRECEIPT_TIMEOUT=2s sreceipt list --sacct
    expect_status 1
    expect_contains "$stderr" 'sacct did not finish within 2 s'
}

declare -A ids
PLUGIN=no ACCOUNTING=yes SLURM_EXTRA=JobAcctGatherFrequency=1 cluster_start
run_jobs_without_the_plugin
run_tests
