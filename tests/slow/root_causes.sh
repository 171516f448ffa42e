#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Failures whose cause is not the log's last error: one in another file, a limit of the process, or an
# error before a long wait.
# shellcheck disable=SC2016 # the scripts are for another shell
. tests/logs/scripts.inc

test_a_lost_backslash_is_the_cause_and_not_the_error_that_it_led_to() {
    run_script $'python3 -c "import sys; assert len(sys.argv) > 3" --days 3\n    --port 7'
    expect_cause_line '--port: command not found'
    expect_verdict backslash
}

test_a_crash_names_the_stack_limit_unless_there_was_none() {
    local build='gcc -x c -o model - <<<"int sleep(unsigned); void step(void) { volatile char a[1 << 25]; a[0] = 1; }
        int main(void) { sleep(4); step(); return *(volatile int *)0; }"'
    run_script "$build; ulimit -Ss 4096; ./model"
    expect_json .cause crash
    expect_match "$(json_value .verdict)" 'usually a bug.*stack limit of 4(\.0+)? MiB.*ulimit -s'
    [[ $(user1 bash -c 'ulimit -Hs') == unlimited ]] || skip "needs a stack that can be unlimited"
    run_script "$build; ulimit -Ss unlimited; ./model"
    expect_json .cause crash
    expect_lacks "$(json_value .verdict)" ulimit
}

test_a_soft_or_a_hard_limit_on_cpu_time_is_named() {
    local option
    for option in -St -t; do
        run_script "ulimit $option 3; python3 -c 'while True: pass'"
        expect_json .cause cpu-time-limit
        expect_verdict 'ulimit -t'
    done
}

test_the_limits_on_files_and_address_space_are_named() {
    run_script 'ulimit -n 20; python3 -c "[open(\"/dev/null\") for i in range(99)]"'
    expect_verdict 'ulimit -n'
    run_script 'ulimit -f 64; head -c 1M /dev/zero >big'
    expect_verdict 'ulimit -f'
    run_script 'ulimit -v 409600; python3 -c "import time; time.sleep(4); bytearray(1 << 30)"'
    expect_verdict 'limited to 400 MiB: raise that with ulimit -v'
}

test_java_without_threads_is_not_short_of_memory() {
    need_root
    run_script 'ulimit -u 4; java -Xmx128m -XX:+UseG1GC -version'
    expect_json .cause process-limit
    expect_verdict 'ulimit -u'
}

test_an_error_in_a_tasks_own_file_is_found() {
    run_script 'srun --unbuffered -o %j_%t_task.out -e %j_%t_task.err python3 -c "import no_such_package"'
    expect_json .cause module-not-found
    expect_cause_line no_such_package
    expect_contains "$(<"$log")" "${job}_0_task.err"
    expect_contains "$(<"$log")" '  > ModuleNotFoundError'
}

test_an_error_in_a_file_that_the_script_names_is_found() {
    local script
    for script in 'srun -o task.log' 'srun --output=task_%t.log' '&>solver.out'; do
        run_script "$script"' python3 -c "import no_such_package"'
        expect_json .cause module-not-found
        expect_contains "$(<"$log")" '  > ModuleNotFoundError'
    done
    run_script 'echo "stop(\"no tide\")" >fit.R; R CMD BATCH ./fit.R'
    expect_cause_line 'no tide'
    local file
    # shellcheck disable=SC2016 # the job expands it
    for file in token.txt 'token_$SLURM_JOB_ID.txt' 'token_$SLURM_JOB_ID.log; chmod 600 token_*'; do
        run_script "echo open sesame >$file; exit 3"
        expect_json .last_line null
        expect_lacks "$(<"$log")" sesame
    done
}

test_a_step_that_srun_ended_or_refused_says_why() {
    run_script -n2 'srun --wait=1 python3 -c "import os, time; time.sleep(60 * int(os.environ[\"SLURM_PROCID\"]))"'
    expect_cause_line 'First task exited'
    run_script 'SLURM_MEM_PER_CPU=100 srun true; echo done'
    expect_json .outcome doubtful
    expect_cause_line 'mutually exclusive'
}

test_an_error_before_a_wait_until_the_limit_is_told() {
    run_script -t 1 'python3 -c "raise RuntimeError(\"CUDA error: invalid device ordinal\")"; sleep 900'
    expect_json .cause timeout
    expect_cause_line 'invalid device ordinal'
    expect_verdict 'sat idle'
}

test_the_last_lines_stand_in_for_a_cause_until_the_log_is_gone() {
    run_script 'echo "the tide is too high"; exit 3'
    expect_json '[.cause_line, .last_line]' '[null,"the tide is too high"]'
    expect_contains "$(<"$log")" '  > the tide is too high'
    expect_store_lacks 'the tide is too high'
    if is_root; then
        chmod a+rx "$home" "${log%/*}" "$log"
        expect_equal "$(as root sreceipt --json "$job" | jq -c '.[-1] | [.exit_code, .last_line]')" '[3,null]'
    fi
    rm "$log"
    read_last
    expect_verdict 'Its log is gone'
}

test_a_log_that_an_engine_has_removed_is_said_to_be_gone_after_a_success_too() {
    finish -J snakejob.align.3.sh true
    rm "$log"
    expect_contains "$(user1 sreceipt "$job" | one_line)" '(gone)'
}

test_a_quote_stays_text_in_the_receipt_json_and_page() {
    run_script 'printf "Error: \033]0;tide\a <script> \xff\n"; exit 1'
    expect_contains "$(<"$log")" '  > Error: \x1b]0;tide <script> \xff'
    expect_cause_line '\x1b]0;tide <script> \xff'
    expect_contains "$(user1 sreceipt --html "$job")" '\x1b]0;tide &#60;script&#62; \xff'
}

test_a_program_that_was_killed_in_an_instant_is_noticed_behind_exit_0() {
    run_script 'python3 -c "import signal; signal.raise_signal(9)"; echo done'
    expect_json '[.outcome, .cause]' '["doubtful","signal"]'
    run_script 'sleep 60 & kill -9 $!; wait; echo done'
    expect_json .outcome succeeded
}

test_a_running_job_has_a_last_line() {
    submit 'echo "step 7 of 9"; sleep 900'
    eventually 120 says '.[-1].last_line == "step 7 of 9"'
    user1 scancel "$job"
}

AT_ONCE=4 start_tests
