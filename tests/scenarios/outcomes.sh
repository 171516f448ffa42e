#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# How a run is judged when Slurm's state does not say it all, and jobs that must not be accused.
# shellcheck disable=SC2016 # the jobs expand their own variables
. tests/cluster/outcomes.inc

outlast_stalls
SETTINGS=min_elapsed=2 SLURM_EXTRA=RequeueExit=99 cluster_start

# A script that runs for three seconds, and exits with its first argument.
stage="echo 'sleep $((3 * SLOWDOWN)); exit \$1' >stage.pl; sed -i 's/\$1/\$ARGV[0]/' stage.pl"$'\n'

test_a_stage_that_fails_in_silence_is_doubtful() {
    need_exit_statuses
    judged doubtful exit-code 'perl stage.pl failed (exit code 3)' "$stage"'perl stage.pl 3; workload cpu=1 sleep=3'
    expect_match "$(user1 sreceipt list --outcome doubtful)" "$job .*COMPLETED +doubtful +exit-code"
    expect_lacks "$(user1 sreceipt list --outcome succeeded,failed -o rawid "$job" --json)" "$job"
}

test_one_sample_of_a_loop_that_fails_is_doubtful() {
    need_exit_statuses
    judged doubtful exit-code 'in 1 of its 3 runs' "$stage"'for status in 1 0 0; do perl stage.pl $status; done'
}

test_the_cure_for_a_pipe_is_pipefail() {
    need_exit_statuses
    judged doubtful exit-code 'set -o pipefail' "set -e; $stage"'perl stage.pl 3 | sort; workload cpu=1'
}

test_the_cure_for_a_failure_in_the_background_is_to_wait_for_its_id() {
    need_exit_statuses
    judged doubtful exit-code 'wait for each process id' "$stage"'perl stage.pl 0 & perl stage.pl 1 & wait'
}

test_work_that_timeout_ended_is_doubtful() {
    need_exit_statuses
    judged doubtful exit-code 'the timeout command stopped workload' "timeout $((4 * SLOWDOWN)) workload sleep=100; true"
}

test_work_that_is_not_waited_for_is_cut_off() {
    judged doubtful cut-off 'Put "wait"' 'workload cpu=0.5 touch=begun sleep=100 &
        until [ -e begun ]; do sleep 1; done; sleep 1'
    judged doubtful cut-off 'while workload was still running' 'workload touch=begun sleep=20 &
        until [ -e begun ]; do :; done'
    judged doubtful cut-off 'still running' 'srun workload touch=begun sleep=100 &
        until [ -e begun ]; do sleep 1; done; sleep 1'
}

test_a_server_that_the_script_kills_may_exit_with_an_error() {
    succeeds 'perl -e "\$SIG{TERM} = sub { exit 1 }; mkdir q(ready); sleep 100" & server=$!
        workload await=ready; sleep 3; workload sleep=3; kill $server; wait'
}

test_with_exit_records_a_brief_failure_needs_an_error_in_the_log() {
    need_exit_records
    NAMESPACES=no cluster_start
    succeeds 'trap "cp *.tmp kept/ 2>/dev/null; true" EXIT; workload sleep=3
        awk "BEGIN { exit 1 }" || echo low; echo {} | jq -e .converged; bash -c "exit 1"; absent-tool; echo finished'
    judged doubtful '[a-z-]+' 'but cp ' 'workload sleep=3; cp job.sh /no/such/folder/; echo finished'
    judged doubtful exit-code 'but perl failed (exit code 3)' 'perl -e "exit 3" | sort'
}

test_a_step_that_worked_at_the_second_try_is_a_success() {
    judged succeeded null 'tried again' 'until srun sh -c "[ -e tried ] || ! touch tried"; do :; done'
    judged doubtful step-failed 'srun sh failed' 'srun sh -c "exit 1"; srun sh -c "exit 0"'
    expect_equal "$(grep -rho 'command_id:[0-9]*' "$dir/store" --include="$job.*" | one_line)" \
        'command_id:1 command_id:2' 'what is kept of their arguments'
}

test_a_program_that_worked_at_the_second_try_is_a_success() {
    succeeds 'echo "sleep 2; exit mkdir \$ARGV[0]" >flaky.pl
        for sample in a b; do until perl flaky.pl $sample; do :; done; done'
    succeeds 'echo "mkdir q(tried) or exit; sleep 3; exit 1" >fetch.pl; until perl fetch.pl; do :; done'
}

test_a_monitor_or_a_server_that_is_left_behind_is_no_failure() {
    succeeds 'while :; do ps >/dev/null; sleep 1; done & tail -f /dev/null & sleep 3'
    succeeds 'workload cpu=1 touch=ready sleep=100 & workload await=ready sleep=3'
}

test_tools_that_answer_by_their_status_are_no_failure() {
    succeeds 'sleep 3 | grep needle; yes | head -n 1; which absent || diff <(sleep 2) <(echo) >/dev/null; true'
}

test_lines_below_a_command_are_said_to_be_ignored() {
    succeeds $'set -u\n#SBATCH --mem=2G\nsleep 2'
    expect_match "$(one_line <"$log")" 'ignored the script.s #SBATCH lines from line 3'
    expect_lacks "$(<"$log")" 'Next time'
    succeeds $'cat >other.sh <<END\n#SBATCH --mem=2G\nEND'
    expect_lacks "$(<"$log")" ignored
}

test_a_job_that_prints_has_not_hung() {
    submit 'i=0; while :; do echo $((i += 1)); [ $i != 16 ] || touch printed.$SLURM_JOB_ID; sleep 0.5; done'
    await_flag "$dir/home/user1/printed.$job"
    user1 scancel "$job"
    await_end
    read_last
    expect_json '[.outcome, any(.notes[]; .id == "hung")]' '["stopped",false]'
    expect_json_between '.per_node[0].timeline.log_bytes | add' 30 1000
}

test_a_job_that_is_requeued_and_then_cancelled_was_cancelled() {
    submit --requeue 'touch begun.$SLURM_JOB_ID; sleep 100'
    await_flag "$dir/home/user1/begun.$job"
    user1 scontrol requeue "$job"
    eventually 60 queued_as PENDING
    user1 scancel "$job"
    await_end
    run_json user1 sreceipt --json "$job"
    expect_json '.[-1] | [.state, .outcome]' '["CANCELLED","stopped"]'
    expect_match "$(user1 sreceipt "$job")" "^Job $job .*: CANCELLED"
}

test_a_job_of_several_runs_shows_the_last_and_a_row_for_each_other() {
    submit --requeue '[ "$SLURM_RESTART_COUNT" ] || exit 99'
    eventually 120 says '.[0].phase == "ended"'
    hurry
    await_end
    run user1 sreceipt "$job"
    expect_equal "$(grep -c '^Job ' <<<"$stdout")" 1 'receipts'
    expect_match "$stdout" 'Finished successfully.*Its earlier runs.*All 2 runs'
    expect_equal "$(user1 sreceipt --all "$job" | grep -c '^Job ')" 2 'receipts with --all'
}

test_an_array_counts_the_task_that_will_never_start() {
    submit -a 1-3 '[ $SLURM_ARRAY_TASK_ID != 2 ]'
    submit -a 1-3 -d "aftercorr:$job" true
    defer as root scancel "$job"
    eventually 180 says 'map(.outcome) == ["succeeded", "succeeded"]'
    expect_match "$(user1 sreceipt "$job" | one_line)" '2 of 3 completed.*1 PENDING: task 2\..*will never start'
    expect_match "$(user1 env SRECEIPT_FALLBACK=no sreceipt "$job" | one_line)" '2 of 3 completed Nothing is recorded of 1 task,'
}

test_only_the_first_component_has_a_log() {
    need_root
    job=$(user1 sbatch --parsable -n1 --wrap true : -n1)
    await_end
    read_runs
    expect_json 'map(.log != null)' '[true,false]'
}

test_a_kill_by_slurms_polling_is_for_memory() {
    CGROUPS=no SLURM_EXTRA=JobAcctGatherParams=OverMemoryKill cluster_start
    judged failed out-of-memory 'Slurm killed it for using too much memory' --mem=100M --acctg-freq=task=2 \
        'workload hold=300 sleep=100'
}

start_tests
