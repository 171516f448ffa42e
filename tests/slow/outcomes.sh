#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Outcomes of real programs, and those that take Slurm's own time limit.
# shellcheck disable=SC2016 # the jobs expand their own variables
. tests/cluster/outcomes.inc

outlast_stalls
SETTINGS=min_elapsed=2 cluster_start

test_a_wrapper_that_exits_at_the_warning_ran_out_of_time() {
    judged failed timeout 'when Slurm warned it' -t 2 --signal=B:USR2@30 \
        'trap "exit 140" USR2; workload spin=5 & wait'
    expect_match "$(<"$log")" '#SBATCH --time=00:0[3-9]|#SBATCH --time=00:[1-4]'
}

test_a_task_that_raises_at_the_warning_is_told_that_it_was_due() {
    judged failed exception 'was due by then' -t 2 --signal=USR2@30 'srun python3 -c "
import signal, time
def give_up(*_): raise RuntimeError(\"no time left\")
signal.signal(signal.SIGUSR2, give_up)
while True: sum(range(900000)); time.sleep(.3)"'
}

test_a_job_that_prints_slowly_needs_more_time() {
    judged failed timeout 'still printing' -t 1 'python3 -uc "
import time
for i in range(300): time.sleep(1); print(i, \"done\")"'
    expect_contains "$(<"$log")" '#SBATCH --time='
}

test_a_progress_bar_tells_how_much_more_time() {
    judged failed timeout 'of 1,200. At that pace' -t 1 'python3 -uc "
import time
clock = lambda s: \"%02d:%02d\" % divmod(s, 60)
for i in range(1200):
    print(f\"\r{i // 12}%|#  | {i}/1200 [{clock(i // 2)}<{clock(600 - i // 2)}]\", end=\"\")
    time.sleep(.5)"'
    expect_json_between .progress.needed_s 590 800
    expect_match "$(<"$log")" '> [0-9]+%\|# \| [0-9]+/1200 .*#SBATCH --time=00:(15|20):00'
}

test_a_hang_is_in_the_verdict() {
    judged failed timeout 'Nothing happened in its last' -t 1 'echo begun; python3 -c "import time; time.sleep(300)"'
    expect_lacks "$(<"$log")" '#SBATCH --time='
}

test_a_chain_of_checkpoints_is_judged_by_its_last_run() {
    user1 tee chain.sh >/dev/null <<'END'
#!/bin/bash
trap 'scontrol requeue $SLURM_JOB_ID; sleep 100' USR1
[ "$SLURM_RESTART_COUNT" ] || { workload spin=5 & wait; }
END
    job=$(user1 sbatch --parsable -t 1 --signal=B:USR1@20 --requeue chain.sh)
    eventually 180 says '.[0].phase == "ended"'
    hurry
    await_end
    read_runs
    expect_json 'map(.outcome)' '["stopped","succeeded"]'
    expect_contains "$(json_value '.[0].verdict')" checkpoint
    run_json user1 sreceipt report --json "$job"
    expect_json '[.. | .failed? // empty] | add' 0
}

test_samples_that_fail_under_gnu_parallel_are_counted() {
    need_exit_statuses
    judged doubtful exception 'python3 sample.py stopped on an error in 2 of its 6 runs' -c 2 'cat >sample.py <<END
import sys, time
time.sleep(3)
if sys.argv[1] in "23": raise ValueError("bad sample")
print("ok", sys.argv[1])
END
parallel --will-cite -j2 python3 sample.py ::: 1 2 3 4 5 6; echo finished'
}

test_a_search_under_xargs_and_python_before_head_are_successes() {
    succeeds 'seq 2 | xargs -I{} sh -c "sleep 2 | grep needle"; echo searched'
    succeeds 'python3 -c "
import time; time.sleep(3)
for i in range(10 ** 6): print(\"row\", i)" | head -n 1'
}

doubted() { judged doubtful '[a-z-]+' "$@"; }

test_a_pipe_whose_first_program_fails_is_doubtful() {
    doubted pipefail 'printf "@r\nACGT\n+\nIIII\n" >r.fq; bwa mem absent.fa r.fq | samtools sort -o r.bam -; echo finished'
    doubted pipefail 'zcat /no/such/reads.gz | sort | uniq -c >counts.txt'
}

test_an_srun_that_slurm_refuses_is_doubtful() {
    doubted 'exited with 0' 'SLURM_MEM_PER_CPU=100 srun true || true'
    doubted 'exited with 0' 'workload cpu=1 sleep=2; srun --gres=gpu:1 true || true'
}

test_a_failed_prompt_is_not_sent_to_a_log() {
    run user1 script -qec 'srun -J prompt --pty bash -c "exit 3"' /dev/null
    job=$(as root squeue -h -t all -n prompt -o %i)
    await_end
    read_last
    expect_json '[.outcome, .log]' '["failed",null]'
    expect_match "$(json_value .verdict)" '^Failed after [^.]*\.$'
}

start_tests
