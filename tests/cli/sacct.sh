#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the commands make of sacct's and squeue's answers, with stand-ins that can misbehave.
# tests/slow/sacct.sh has the real ones.
. tests/cli/mail.inc

unset SRECEIPT_FALLBACK
START=$(($(date +%s) - 86400))

# stand_in NAME SCRIPT. The script prints a row with `row FIELD=VALUE...`, in the form that was asked.
stand_in() {
    mkdir -p "$scratch"/{bin,store}
    PATH=$scratch/bin:$PATH
    export SRECEIPT_STORE=$scratch/store
    [[ -e $scratch/bin/squeue ]] || install /dev/stdin "$scratch/bin/squeue" <<<$'#!/bin/sh\nexit 1'
    install /dev/stdin "$scratch/bin/$1" <<END
#!/bin/bash
echo "\$*" >>$scratch/$1.calls
START=$START
$(declare -f row job step)
arguments=("\$@")
$2
END
}

# shellcheck disable=SC2154 # the stand-in sets $arguments
row() {
    local -A value
    local word delimiter names
    for word; do value[${word%%=*}]=${word#*=}; done
    for word in "${arguments[@]}"; do
        [[ $word != --delimiter=* ]] || delimiter=${word#*=}
        [[ $word != --[fF]ormat=* ]] || IFS=, read -ra names <<<"${word#*=}"
    done
    for word in "${names[@]}"; do
        [[ $word != *:0* ]] || delimiter=${word#*:0}
        printf %s%s "${value[${word%%:*}]:-}" "$delimiter"
    done
    echo
}

# An hour on four CPUs with 8 GiB.
job() {
    row JobID="$1" JobIDRaw="$1" UID=$UID User=someone State=COMPLETED ExitCode=0:0 DerivedExitCode=0:0 \
        Submit=$((START - 5)) Start="$START" End=$((START + 3600)) Elapsed=01:00:00 Timelimit=1-00:00:00 \
        NodeList=n1 AllocTRES=cpu=4,mem=8192M,node=1 JobName=work "${@:2}"
}

step() {
    row JobID="$1" JobIDRaw="$1" State=COMPLETED ExitCode=0:0 Start="$START" Elapsed=01:00:00 NTasks=1 "${@:2}"
}

test_coverage_takes_no_pruned_run_for_a_lost_one() {
    stand_in sacct 'job 7'
    make_store "$SRECEIPT_STORE" runs 1 0
    rm -r "$SRECEIPT_STORE/$UID/v1/jobs"
    run sreceipt doctor --coverage
    expect_contains "$stdout" 'a capture is missing for 1 of the 1 run'
    touch "$SRECEIPT_STORE/$UID/v1/totals.1-$((START + 3601))"
    run sreceipt doctor --coverage
    expect_lacks "$stdout" 'a capture is missing'
}

test_steps_add_up_and_the_largest_is_the_peak() {
    stand_in sacct 'job 7
        step 7.batch TotalCPU=10:00.500 TRESUsageInTot=cpu=00:09:00,fs/disk=100,mem=1024K
        step 7.0 TotalCPU=00:00.004 TRESUsageInTot=cpu=01:49:59,fs/disk=23,mem=2097152K TRESUsageOutTot=fs/disk=5'
    run_json sreceipt --json 7
    expect_json '.[0] | [.source, .approximate, .cpu_s, .mem_peak_bytes, .mem_efficiency, .read_bytes, .write_bytes]' \
        "[\"sacct\",true,7199.5,$((2 * GIB)),0.25,123,5]"
    expect_contains "$stderr" 'job 7 has no capture'
}

test_an_arrays_summary_is_marked_approximate() {
    stand_in sacct 'job 8 JobID=7_1; job 7 JobID=7_2'
    run sreceipt --sacct 7
    expect_match "$stdout" 'Array 7 .*2 of 2 completed.These figures are from Slurm, and approximate'
}

test_tasks_that_were_last_polled_after_their_peak_still_count() {
    stand_in sacct 'job 7
        step 7.0 NTasks=4 TRESUsageInTot=mem=1G TRESUsageInMax=mem=3G TRESUsageInMin=mem=1G'
    run_json sreceipt --json 7
    expect_json '.[0].mem_peak_bytes' $((6 * GIB))
    stand_in sacct 'job 7; step 7.0 NTasks=2 TRESUsageInTot=mem=1G TRESUsageInMax=mem=1G TRESUsageInMin=mem=0'
    run_json sreceipt --json 7
    expect_json '.[0].mem_peak_bytes' $((2 * GIB))
}

test_a_site_that_gathers_nothing_gets_unknowns_and_no_zeros() {
    stand_in sacct 'job 7; step 7.batch TotalCPU=00:00:00 TRESUsageInTot=cpu=00:00:00,mem=0'
    run_json sreceipt --json 7
    expect_json '.[0] | [.cpu_s, .mem_peak_bytes, .cpu_hours_wasted, .time_limit_s]' '[null,null,null,86400]'
}

test_no_number_of_runs_lowers_memory_or_cpus() {
    # shellcheck disable=SC2016 # for the stand-in
    stand_in sacct 'for id in {1..30}; do job $id; step $id.batch TotalCPU=59:00 TRESUsageInTot=mem=1000K; done'
    run sreceipt advise --sacct --tight --name work
    expect_status 0
    expect_contains "$stdout" 'Based on 30 runs'
    expect_equal "$(grep '^#SBATCH' <<<"$stdout" | grep -v -e --time=0)" '#SBATCH --mem=8G'
    run sreceipt 7
    expect_contains "$stdout" 'It used <1% of its memory'
    expect_lacks "$stdout" '#SBATCH --mem'
}

test_a_name_cannot_forge_a_row_even_with_the_last_delimiter() {
    stand_in sacct "[[ -e $scratch/seen ]] || job 8 >$scratch/seen
        job 7 JobName=\"a|b\$(<$scratch/seen)\"\$'\\n\\x1f'"
    run sreceipt list --sacct --since 2d
    run_json sreceipt list --sacct --since 2d --json
    expect_json 'map(.job_id)' '[7]'
    expect_equal "$(json_value '.[0].name')" "a|b$(<"$scratch/seen")"$'\n\x1f'
}

# expect_broken SCRIPT MESSAGE. The whole job before the fault is still listed.
expect_broken() {
    stand_in sacct "job 1; job 2; $1"
    run sreceipt list --sacct --since 2d --csv -n -o job
    expect_status 1
    expect_contains "$stderr" "$2"
    expect_equal "$stdout" 1
}

test_an_answer_that_breaks_off_is_an_error() {
    expect_broken 'job 3 | head -c 50' 'ends in the middle of a row'
    expect_broken 'echo "sacct: error: Connection reset" >&2; exit 1' 'sacct failed: sacct: error: Connection reset'
    expect_broken 'kill -KILL $$' 'sacct failed'
    expect_broken 'job 3 | tr "\n" x' 'row 3 from sacct is not what was asked for'
    expect_broken 'exec yes' 'over the limit of 1 MiB'
}

test_a_row_that_names_no_job_is_an_error() {
    stand_in sacct 'echo Welcome; job 1'
    run sreceipt list --sacct --since 2d
    expect_status 1
    expect_contains "$stderr" 'row 1 from sacct is not what was asked for'
}

test_values_that_make_no_sense_are_unknown() {
    stand_in sacct 'job 7 Elapsed=soon AllocTRES=cpu=many,mem=99999999999999999999G,node=0 JobID=7_[
        step 7. TotalCPU=99999999999999-00:00:00.99999999999999999 TRESUsageInTot=mem=-1 ExitCode=x Start=never'
    run sreceipt list --sacct --since 2d --json
    expect_status 1
    expect_contains "$stderr" 'RunTime=soon makes no sense'
    json=$stdout
    expect_json '.[0] | [.elapsed_s, .cpus, .mem_alloc_bytes, .cpu_s, .mem_peak_bytes]' '[null,null,null,null,null]'
}

test_a_slow_sacct_has_a_deadline_and_is_ended() {
    local script
    for script in 'exec sleep 600' 'exec sleep 600 >&-' 'while sleep 0.1; do printf x; done'; do
        stand_in sacct "echo \$\$ >$scratch/pid; $script"
        SRECEIPT_TIMEOUT=1s run sreceipt --sacct 7
        expect_status 1
        expect_contains "$stderr" 'sacct did not finish within 1 s'
        [[ ! -s $scratch/pid ]] || eventually 10 test ! -e "/proc/$(<"$scratch/pid")"
    done
}

test_without_accounting_the_controller_answers() {
    stand_in sacct 'echo "Slurm accounting storage is disabled" >&2; exit 1'
    # shellcheck disable=SC2016 # for the stand-in
    stand_in squeue 'row JobArrayID=7 JobID=7 UserID=$UID State=FAILED exit_code=768 DerivedEC=0 NodeList=n1 \
        StartTime=$START EndTime=$((START + 61)) TimeUsed=1:01 tres-alloc=cpu=1,mem=1G,node=1'
    run_json sreceipt --json 7
    expect_json '.[0] | [.source, .exit_code, .elapsed_s, .cpu_s]' '["squeue",3,61,null]'
    expect_lacks "$stderr" disabled
    run sreceipt report --sacct
    expect_status 1
    expect_contains "$stderr" 'Slurm accounting storage is disabled'
}

test_slurm_is_not_asked_about_a_job_that_has_a_capture_or_when_told_not_to() {
    stand_in sacct 'job 7'
    run_json sreceipt --json "$SITE/job-303293.txt"
    SRECEIPT_FALLBACK=no run sreceipt 7
    expect_status 1
    expect test ! -e "$scratch/sacct.calls"
}

test_a_year_is_asked_for_by_the_week_and_each_run_counts_once() {
    stand_in sacct 'job 7; job 8 State=RUNNING End=Unknown'
    run sreceipt list --sacct --since 363d --csv -n -o job
    expect_equal "$(one_line <<<"$stdout")" '7 8'
    expect_equal "$(wc -l <"$scratch/sacct.calls")" 52
}

test_no_query_spans_more_than_seven_days() {
    stand_in sacct 'job 7'
    run sreceipt list --sacct --since 20d
    local from to longest=0 span
    while read -r from to; do
        span=$(($(date -ud "$to" +%s) - $(date -ud "$from" +%s)))
        longest=$((span > longest ? span : longest))
    done < <(sed -E 's/.*--starttime=(\S+) --endtime=(\S+).*/\1 \2/' "$scratch/sacct.calls")
    expect_equal "$longest" $((7 * 86400))
}

test_an_exit_code_that_may_have_lost_128_names_no_cause() {
    stand_in sacct 'job 7 State=FAILED ExitCode=127:0; job 8 State=FAILED ExitCode=12:0 DerivedExitCode=140:0'
    run_json sreceipt list --sacct --json
    expect_json 'sort_by(.job_id) | [.[0].cause, .[1].exit_code]' '["exit-code",140]'
    expect_contains "$(sreceipt --sacct 7 | one_line)" 'may really be 255'
}

test_a_resized_job_has_ended_and_lowers_no_time_and_a_revoked_row_is_no_run() {
    stand_in sacct 'for id in 1 2 3; do job $id State=RESIZING; done; job 4 State=REVOKED
        for id in 1 2 3; do job $id Start=$((START + 3600)) End=$((START + 7200)); done'
    run_json sreceipt list --sacct --json
    expect_json 'map(.state) | group_by(.) | map([.[0], length])' '[["COMPLETED",3],["RESIZED",3]]'
    run_json sreceipt advise --sacct --json --name work
    expect_json '[.[0].requests[].changed] | any' false
}

# waiting REASON RECORDS is job 7 in the queue, beside job 6 that runs. scontrol prints the records.
waiting() {
    echo "$2" >"$scratch/records"
    stand_in sacct 'exit 1'
    stand_in scontrol "cat $scratch/records"
    stand_in squeue "if [[ \$* == *--jobs=* ]]; then
            row JobArrayID=7 JobID=7 UserID=$UID UserName=ada State=PENDING Reason='$1' Account=lab QOS=gpu Partition=a,b \
                TimeLimit=2:00:00 StartTime=${estimate:-$START} tres-alloc=cpu=4,mem=8192M,node=1
        else
            echo '6 Label=6 State=RUNNING Account=lab QOS=gpu End=N/A Tres=cpu=1,gres/gpu:a100=2'
            echo '5 Label=5 State=RUNNING Account=other End=$((START + 90000))'
            echo '7 Label=7 State=PENDING Account=lab QOS=gpu Tres=cpu=4,mem=8192M,node=1,gres/gpu:a100=1'
        fi"
    run_json sreceipt --json 7
    verdict=$(json_value '.[0].verdict')
}

test_a_users_part_of_a_qos_is_found_as_every_slurm_names_it() {
    local user other='1={MaxJobsPU=N(9) MaxTRESPU=gres/gpu:a100=2(1)}'
    for user in "$UID" "ada($UID)"; do
        waiting QOSMaxGRESPerUser "QOS=gpu(2) User Limits= 9$other $user={MaxJobsPU=N(1) MaxTRESPU=gres/gpu=8(2),gres/gpu:a100=2(2)}"
        expect_contains "$verdict" 'allows 2 gpu:a100 for each user, with 2 gpu:a100 in use, and it asks for 1 gpu:a100. Your job 6 counts'
    done
    expect_json '.[0].expected_start_at' null
}

test_a_budget_counts_what_running_jobs_may_still_use() {
    waiting AssocGrpCPUMinutesLimit 'Account=lab UserName=ada(1) Partition= GrpTRESMins=cpu=N(5)
        Account=lab UserName= ParentAccount=root(1) GrpTRESMins=cpu=6000(5700) GrpTRESRunMins=cpu=N(180)'
    expect_contains "$verdict" 'Account lab allows 100 CPU-hours in all, with 98 CPU-hours used or set aside'
    expect_contains "$verdict" 'whether 30m is enough'
}

test_a_limit_that_is_hidden_is_not_blamed_on_one_that_is_shown() {
    waiting AssocGrpCpuLimit 'Account=lab UserName=ada(1) Partition= GrpTRES=cpu=100(1)'
    expect_contains "$verdict" 'Slurm does not show you'
    expect_json '.[0].start_command' null
}

test_of_several_partitions_the_longest_limit_counts() {
    waiting PartitionTimeLimit $'PartitionName=a MaxTime=00:10:00\nPartitionName=b MaxTime=01:30:00\nPartitionName=c MaxTime=UNLIMITED'
    expect_contains "$verdict" 'Partition b allows 1h 30m'
}

test_only_a_reservation_of_the_jobs_nodes_is_in_its_way() {
    local now=$((START + 86400))
    waiting 'ReqNodeNotAvail, Reserved for maintenance' "PartitionName=a Nodes=n[1-2] TotalNodes=2
        ReservationName=elsewhere StartTime=$((now + 600)) EndTime=$((now + 9000)) Nodes=n[2-9] Flags=MAINT
        ReservationName=works StartTime=$((now + 6000)) EndTime=$((now + 9000)) Nodes=n[1-9] Flags=MAINT,ALL_NODES"
    expect_match "$verdict" 'maintenance "works".*whether 1h [23].m is enough'
}

test_the_job_whose_end_is_the_estimate_is_named() {
    estimate=$((START + 89990)) waiting Resources ''
    expect_contains "$verdict" 'That is when job 5 reaches its time limit'
    estimate=$((START + 95000)) waiting Resources ''
    expect_lacks "$verdict" 'That is when'
}

test_a_job_that_only_has_to_wait_is_not_cut_down_to_what_is_left() {
    waiting QOSGrpMemLimit 'QOS=gpu(2) GrpTRES=mem=10000(9990)'
    expect_contains "$verdict" 'It can start when'
    expect_json '.[0].start_command' null
}

test_a_time_limit_is_not_lowered_for_a_job_that_another_limit_rules_out() {
    waiting QOSMaxWallDurationPerJobLimit 'QOS=gpu(2) MaxWallPJ=60 MaxTRESPJ=cpu=4'
    expect_contains "$verdict" 'whether 1h is enough'
    waiting QOSMaxWallDurationPerJobLimit 'QOS=gpu(2) MaxWallPJ=60 MaxTRESPJ=cpu=3'
    expect_contains "$verdict" 'also breaks a limit of 3 CPUs for each job'
    expect_lacks "$verdict" enough
    expect_json '.[0].start_command' null
}

# queued MINUTES FIELD=VALUE... is job 9, in a partition that allows so long. A captured run takes 64.
queued() {
    stand_in sacct 'exit 1'
    stand_in scontrol "echo PartitionName=a MaxTime=$1:00"
    stand_in squeue "row JobArrayID=9 JobID=9 UserID=$UID Cluster=test State=PENDING Reason=PartitionTimeLimit Partition=a \
        TimeLimit=9:00:00 $(printf '%q ' "${@:2}")"
    run_json env SRECEIPT_STORE="$store" sreceipt --json "${label:-9}"
    verdict=$(json_value '.[0].verdict')
}

test_less_time_is_offered_only_where_runs_show_that_it_is_enough() {
    new_site
    capture 1
    capture 2 name=long state=TIMEOUT
    queued 120 Name=train
    expect_contains "$verdict" 'because one run does not show'
    expect_json '.[0].start_command' null
    capture 3
    queued 120 Name=train
    expect_json '.[0].start_command' 'scontrol update JobId=9 TimeLimit=02:00:00'
    queued 80 Name=train
    expect_contains "$verdict" 'Do not ask for only 1h 20m: a run of this work took 1h 04m.'
    expect_json '.[0].start_command' null
    queued 120 Name=long
    expect_contains "$verdict" 'a run ran out of time'
    expect_json '.[0].start_command' null
    queued 30 Name=other
    expect_contains "$verdict" 'not known whether 30m is enough, because no run has succeeded yet.'
    expect_json '.[0].start_command' null
}

test_less_time_leaves_room_for_the_warning_signal() {
    new_site
    capture 1 warning=3600
    capture 2 warning=3600
    queued 120 Name=train
    expect_contains "$verdict" 'Do not ask for only 2h: a run of this work took 1h 04m, and --signal stops it'
    expect_json '.[0].start_command' null
    queued 180 Name=train
    expect_json '.[0].start_command' 'scontrol update JobId=9 TimeLimit=03:00:00'
}

test_no_mail_shows_a_failure_while_the_capture_of_its_rerun_is_missing() {
    new_site mail_wait=0
    local subject='Slurm Array Summary Job_id=7_* (7) Name=train Ended, with requeued tasks'
    capture 7 array=7 task=2 state=FAILED ago=5000
    capture 8 array=7 task=1 state=FAILED ago=5000
    slurm_mails 7
    expect_plain
    capture 7 array=7 task=2 restart=1
    stand_in squeue "for task in 1 2; do row JobArrayID=7_\$task JobID=\$((9 - task)) UserID=$UID State=COMPLETED \
        RestartCnt=1 StartTime=$START NodeList=n1; done"
    slurm_mails 7 PATH="$PATH"
    expect_plain
    capture 8 array=7 task=1 restart=1 state=FAILED
    slurm_mails 7 PATH="$PATH"
    expect_contains "$(part plain)" 'Array 7 (train): 1 of 2 failed'
}

test_a_task_that_still_runs_shows_what_its_array_needs() {
    new_site
    capture 10 name=wrap array=9 task=1 state=RUNNING
    label=9_2 queued 60 Name=wrap JobArrayID=9_2
    expect_contains "$verdict" 'Do not ask for only 1h:'
}

test_a_name_never_becomes_a_word_of_scontrols() {
    new_site
    local name
    for name in 'x --clusters=other' 'x shutdown' plain; do queued 60 Reason=QOSMaxCpuPerUserLimit "QOS=$name"; done
    expect_equal "$(grep assoc_mgr "$scratch/scontrol.calls")" '--oneliner --all show assoc_mgr flags=qos qos=plain'
}

test_a_long_command_is_whole_or_not_shown() {
    local kept
    kept=$(seq -s, -f afterany:%.0f 1000 1099)
    new_site
    queued 60 Reason=DependencyNeverSatisfied "Dependency=afterok:1(failed),${kept//,/(unfulfilled),}(unfulfilled)"
    expect_json '.[0].start_command' "scontrol update JobId=9 Dependency=$kept"
    expect_lacks "$verdict" scontrol
}

test_a_controller_that_stops_answering_still_leaves_the_reason() {
    waiting QOSMaxCpuPerUserLimit ''
    stand_in scontrol 'exec sleep 600'
    rm "$scratch/scontrol.calls"
    run env SRECEIPT_TIMEOUT=$((2 * SLOWDOWN)) sreceipt 7
    expect_contains "$stdout" 'a limit of its QOS'
    expect_contains "$stderr" 'scontrol did not finish'
    expect_equal "$(wc -l <"$scratch/scontrol.calls")" 1 calls
}

start_tests
