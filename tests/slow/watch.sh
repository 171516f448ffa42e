#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `watch` in a real terminal, and looks into jobs that are in some other state than running well.
# shellcheck disable=SC2016 # the jobs expand their own variables
. tests/cluster/looks.inc

need_root
cluster_start

terminal() { LC_ALL=C tmux -S "$scratch/tmux" -f /dev/null "$@"; }
screen_has() { terminal capture-pane -p | grep -qE -- "$1"; }
screen_lacks() { ! screen_has "$1"; }
# Whether the second screen is on, the cursor is visible, and lines wrap.
modes_are() { [[ $(terminal display -p '#{alternate_on}#{cursor_flag}#{wrap_flag}') == "$1" ]]; }
type_in() { terminal send-keys "$@"; }

test_the_terminal_is_followed_and_left_as_it_was() {
    start_job 'echo epoch 7'
    terminal new-session -d -x 100 -y 40 "$CLUSTER" as "$dir" user1 env TERM=xterm SRECEIPT_TIMEOUT=2m bash --norc -i
    defer terminal kill-server
    type_in "echo before\$((1 + 1)); sreceipt watch $job" Enter
    eventually 60 screen_has 'Printed +epoch 7'
    expect screen_lacks before2
    expect screen_has 'CPU +\[.{16}\]'

    terminal resize-window -x 44 -y 8
    eventually 60 screen_has '^  CPU +<?[0-9]+%'
    expect_match "$(terminal capture-pane -p)" "^Job $job in the last"
    terminal resize-window -x 100 -y 40

    type_in C-z
    eventually 60 screen_has Stopped
    expect modes_are 011
    expect screen_has before2
    type_in fg Enter
    eventually 60 modes_are 111
    type_in C-c
    eventually 60 modes_are 011

    type_in "sh -c 'echo \$\$ >$flag.pid; exec sreceipt watch $job'" Enter
    eventually 60 modes_are 111
    user1 kill "$(<"$flag.pid")"
    eventually 60 modes_are 011

    type_in "sreceipt watch $job; echo status \$?" Enter
    eventually 60 screen_has 'Printed +epoch 7'
    end_job
    eventually 60 screen_has '^status 0'
    expect modes_are 011
    expect screen_has "Job $job \(wrap\): COMPLETED"
    expect_untouched 1
}

test_a_node_that_does_not_answer_is_named() {
    start_job -N2 'srun hostname'
    local recorder
    recorder=$(on n2 ss -Hxlp | sed -n "s|.*/$job\.look .*pid=\([0-9]*\).*|\1|p" | grep .)
    on n2 kill -STOP "$recorder"
    eventually 60 only_the_head_answers
    on n2 kill -CONT "$recorder"
    end_job
    expect_untouched 3
}
only_the_head_answers() { [[ $(user1 env SRECEIPT_TIMEOUT=2s sreceipt --now "$job" 2>&1) == *' n2 did not answer.'*'on 1 of its 2 nodes'* ]]; }

test_a_stopped_srun_is_continued() {
    start_job true
    start_watch
    eventually 60 has_frames 1
    local srun
    srun=$(user1 pgrep -of "^srun --jobid=$job ")
    user1 kill -STOP "$srun"
    has_gone_on() { [[ $(user1 ps -o stat= -p "$srun" || :) != T* ]]; }
    eventually 20 has_gone_on
    end_job
    wait
    expect_untouched 1
}

# This srun first writes as much as that of a wide job, when its reader has just been stopped.
test_srun_is_neither_blocked_nor_broken_by_a_stopped_reader() {
    start_job true
    install -D /dev/stdin "$flag.bin/srun" <<END
#!/bin/sh
workload touch=$flag.asked await=$flag.stopped
head -c 4M /dev/zero && $(as root sh -c 'command -v srun') "\$@" && touch $flag.ran
END
    as user1 sh -c 'PATH=$1.bin:$PATH SRECEIPT_TIMEOUT=2m sreceipt --now $2 & echo $! >$1.pid; wait' - "$flag" "$job" &
    await_flag "$flag.asked"
    eventually 60 test -s "$flag.pid"
    user1 kill -STOP "$(<"$flag.pid")"
    touch "$flag.stopped"
    await_flag "$flag.ran"
    end_job
    user1 kill -CONT "$(<"$flag.pid")"
    wait
    expect_untouched 1
}

test_a_suspended_job_gets_no_step() {
    start_job true
    as root scontrol suspend "$job"
    look
    expect_json .last_minute null
    expect_contains "$stderr" SUSPENDED
    as root scontrol resume "$job"
    end_job
    expect_untouched 1
}

test_an_array_is_looked_into_by_task() {
    flag=$(new_flag)
    submit --array=4-5 "workload await=$flag"
    eventually 120 says 'map(select(.state == "RUNNING")) | length == 2'
    run user1 sreceipt --now "$job"
    expect_contains "$stderr" "such as ${job}_4"
    job=${job}_5 look
    expect_json '[.array_task_id, .last_minute.nodes]' '[5,1]'
    end_job
}

test_an_allocation_that_has_run_nothing_stays_unused() {
    job=$(user1 salloc --no-shell 2>&1 | sed -n 's/.*Granted job allocation //p')
    look
    expect_json .state RUNNING
    user1 scancel "$job"
    await_end
    read_last
    expect_json '.per_node[0].steps_run' 0
}

test_a_watch_outlasts_a_requeue() {
    start_job true
    start_watch
    eventually 60 has_frames 1
    as root scontrol requeue "$job"
    eventually 60 grep -q PENDING "$scratch/watch"
    hurry
    end_job
    wait
    expect_match "$(tail -n 40 "$scratch/watch")" 'COMPLETED.*earlier runs'
}

test_a_job_without_a_capture_gets_no_step() {
    SETTINGS=checkpoint=0 cluster_start
    start_job true
    find "$dir/store" -type f -name "$job.*" -delete
    look
    expect_contains "$stderr" 'no capture yet'
    user1 scancel "$job"
}

test_a_site_can_turn_looks_off() {
    SETTINGS=looks=off cluster_start
    start_job true
    look
    expect_json '[.state, .last_minute]' '["RUNNING",null]'
    expect_contains "$stderr" 'allows no looks'
    expect_equal "$(find "$dir/spool" -ignore_readdir_race -name '*.look')" ''
    user1 scancel "$job"
}

test_a_job_with_few_steps_to_spare_keeps_them() {
    SLURM_EXTRA=MaxStepCount=2 cluster_start
    start_job 'srun true; trap "srun echo second" EXIT'
    look
    expect_contains "$stderr" 'all the 2 steps'
    end_job
    expect_contains "$(<"$log")" second
}

start_tests
