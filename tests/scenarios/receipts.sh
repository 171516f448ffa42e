#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The receipt in a job's log, and advice that holds when the job is run again.
. tests/cluster/lib.sh

outlast_stalls

SETTINGS='min_elapsed=2 help=https://example.org/help' cluster_start
home=$dir/home/user1

receipts_in() { matching -c '^-- sreceipt -' "$1"; }

test_an_output_file_that_is_data_gets_its_receipt_beside_it() {
    finish -o 'result-%j.out' 'echo "[1, 2]"'
    expect_equal "$(<"$home/result-$job.out")" '[1, 2]'
    expect_contains "$(<"$home/result-$job.out.receipt")" "Job $job (wrap): COMPLETED"
}

test_a_file_that_is_not_known_to_be_a_log_is_left_alone() {
    finish -o results.txt --export=ALL,SRECEIPT_REPORT=stderr 'echo words'
    expect_equal "$(<"$home/results.txt") $(receipts_in "$home/results.txt.receipt")" 'words 1'
    finish -o both.txt -e both.txt 'echo words'
    expect_equal "$(<"$home/both.txt")" words
    finish -o typed.txt --receipt=stderr 'echo words'
    expect_equal "$(receipts_in "$home/typed.txt")" 1
    finish -e own.txt 'echo words >&2'
    expect_equal "$(receipts_in "$home/own.txt")" 1
}

test_it_is_the_last_thing_in_the_log_short_and_plain() {
    # Without cgroups, Slurm lets an orphan live on, and write when it likes.
    local orphan=:
    ! has_cgroups || orphan='(sleep 0.2; echo late)'
    finish -J $'caf\xc3\xa9' "printf 'no newline'; $orphan & exit 127"
    expect_match "$(<"$log")" $'^no newline.*\n-- sreceipt -+\n'"Job $job .*: FAILED.*not found.*example.org/help"
    expect_match "$(tail -n 1 "$log")" "^-- more: sreceipt $job -+$"
    expect_equal "$(LC_ALL=C matching -cE '[^ -~]|.{81}' "$log")" 0 'lines that are wide or not ASCII'
    expect_between "$(wc -l <"$log")" 10 25 'its lines'
}

test_the_logs_deciding_line_is_quoted_but_never_captured() {
    local line='cp: error writing secret.h5: Disk quota exceeded' script=$home/quota.sh
    printf '%s\n' "echo '$line'" 'echo done' >"$script"
    finish -o 'quota-%N-%j.log' "sh $script"
    expect_json '[.state, .cause, .cause_line]' "[\"COMPLETED\",\"disk-full\",\"$line\"]"
    expect_contains "$(<"$(json_value .log)")" "  > $line"
    expect_contains "$(user1 sreceipt "$job")" "  > $line"
    expect_match "$(user1 sreceipt list -o job,cause)" "$job +disk-full"
    expect_store_lacks "$line"
    is_root || return 0
    expect_lacks "$(as root sreceipt "$job")" secret
}

test_an_earlier_runs_error_in_the_same_log_is_not_the_cause() {
    local options=(--open-mode=append -o kept.log --receipt=off)
    finish "${options[@]}" 'echo Segmentation fault; exit 1'
    expect_json .cause crash
    finish "${options[@]}" true
    expect_json .cause null
}

test_a_separate_stdout_stays_untouched() {
    finish -o 'data-%j' -e 'errors-%N-%5j' 'echo 1,2,3'
    expect_equal "$(<"$home/data-$job")" 1,2,3
    expect_equal "$(receipts_in "$home"/errors-*-*0"$job")" 1
    read_runs "$home"/errors-*-*0"$job"
    expect_json '.[0].job_id' "$job"
}

test_a_log_that_was_removed_or_replaced_gets_none() {
    finish 'rm slurm-$SLURM_JOB_ID.out'
    expect test ! -e "$log"
    finish 'mv slurm-$SLURM_JOB_ID.out kept-$SLURM_JOB_ID; echo other >slurm-$SLURM_JOB_ID.out'
    expect_equal "$(<"$log")" other
    finish -o /dev/null true
    expect_equal "$(logged)" ''
}

test_a_user_chooses_by_option_or_environment() {
    finish --receipt=off 'echo mine'
    expect_equal "$(cat "$log"*)" mine
    finish --export=ALL,SRECEIPT_REPORT=file 'echo mine'
    expect_equal "$(<"$log") $(receipts_in "$log.receipt")" 'mine 1'
    finish --export=ALL,SRECEIPT_REPORT=off --receipt=stderr true
    expect_equal "$(receipts_in "$log")" 1
    run user1 sbatch --receipt=maybe --wrap true
    expect_contains "$stderr" '--receipt takes stderr, file or off'
}

test_a_site_chooses_the_default() {
    SETTINGS='report=file banner=Our_cluster' cluster_start
    finish 'echo mine'
    expect_equal "$(<"$log") $(receipts_in "$log.receipt")" 'mine 1'
    expect_equal "$(head -n 1 "$dir"/store/*/v1/jobs/0/0/1.*)" Our_cluster
    sed -i s/report=file/report=off/ "$dir/etc/plugstack.conf"
    as root scontrol reconfigure
    finish 'echo mine'
    expect_equal "$(cat "$log"*)" mine
}

test_it_reaches_a_folder_that_only_a_second_group_may_enter() {
    need_root
    install -d -m 770 -g 17101 "$dir/project"
    finish -o "$dir/project/job.log" true
    expect_equal "$(receipts_in "$dir/project/job.log")" 1
}

test_it_covers_all_nodes() {
    need_root
    finish -N 2 'srun workload read=100'
    expect_contains "$(<"$log")" 'read 200 MiB'
    expect_lacks "$(<"$log")" 'No figures'
}

advised() { user1 sreceipt advise --tight "$@" | sed -n 's/^#SBATCH //p'; }

# rerun SCRIPT OPTION... runs it with what was advised for $job after the options.
rerun() {
    local lines
    mapfile -t lines < <(some advised "$job")
    finish "${@:2}" "${lines[@]}" "$1"
}

expect_snug() {
    expect_json '[.state, .oom_kills // 0]' '["COMPLETED",0]'
    expect_json_between .mem_alloc_bytes "$(json_value .mem_peak_bytes)" "1.3 * $(json_value .mem_peak_bytes) + 48 * $MIB"
}

test_advice_for_a_steady_job_ends_near_its_peak() {
    local script='workload hold=400 sleep=3'
    finish --mem=3G -t 600 "$script"
    rerun "$script"
    expect_snug
    expect_json_between .time_limit_s 120 600
}

test_advice_for_serial_code_keeps_its_memory_with_fewer_cpus() {
    local script='workload hold=300 cpu=3'
    finish -c 4 --mem-per-cpu=200M "$script"
    expect_match "$(user1 sreceipt advise "$job" | sed 's/^# //' | one_line)" 'Based on 1 run.*Replaces --mem-per-cpu=200M.*Replaces --cpus-per-task=4'
    rerun "$script"
    expect_snug
    expect_json .cpus 1
}

test_advice_for_a_spike_between_samples_covers_it() {
    local script='workload sleep=1.2 spike=500 sleep=1.2'
    finish --mem=2G "$script"
    rerun "$script"
    expect_snug
}

test_advice_for_a_job_that_fills_the_cache_ignores_the_cache() {
    local script='workload hold=200 write=400'
    finish --mem=2G "$script"
    rerun "$script"
    expect_snug
}

test_advice_for_uneven_nodes_serves_the_fullest() {
    need_root
    local script='srun sh -c "exec workload hold=\$((50 + 200 * SLURM_NODEID)) sleep=2"'
    finish -N 2 --mem=1G "$script"
    rerun "$script" -N 2
    expect_json '[.state, .oom_kills // 0]' '["COMPLETED",0]'
    expect_json_between '.per_node[1].mem_alloc_bytes' $((250 * MIB)) $((380 * MIB))
}

test_advice_for_an_array_serves_its_largest_task() {
    local script='workload hold=$((SLURM_ARRAY_TASK_ID * 80)) sleep=1.5' lines
    submit -a 1-3 --mem=1G "$script"
    await_end
    mapfile -t lines < <(some advised "$job")
    finish -a 1-3 "${lines[@]}" "$script"
    expect_snug
    expect says 'all(.state == "COMPLETED")'
}

test_advice_raises_the_limit_that_killed_and_settles_on_the_history() {
    need_cgroups
    local script='exec workload hold=170 sleep=1.5'
    finish -J grower --mem=100M -t 30 "$script"
    expect_equal "$(advised "$job" | xargs)" '--mem=200M --time=00:30:00'
    rerun "$script" -J grower
    expect_json .state COMPLETED
    expect_contains "$(user1 sreceipt advise --name grower)" 'Based on 2 runs (1 successful'
    expect_equal "$(advised --history "$job")" "$(advised --name grower)"
}

test_advice_lowers_nothing_for_a_run_that_was_cut_short() {
    finish -c 4 --mem=2G -t 120 'workload hold=20 sleep=3; exit 1'
    expect_equal "$(advised "$job" | xargs)" '--mem=2G --time=02:00:00'
    expect_lacks "$(<"$log")" 'Next time'
}

AT_ONCE=${AT_ONCE:-5} start_tests
