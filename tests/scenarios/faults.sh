#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Whatever breaks, the job's result stands, no node drains, and the job is not held up.
. tests/cluster/lib.sh

is_root || skip 'needs root, to break things'

IN_MEMORY=yes
DEADLINE_S=$((5 * SLOWDOWN))

# The time in the plugin's hooks is what it adds to a job, however slow Slurm and the machine are.
time_the_hooks() {
    local side
    [[ ! -e $dir/hooks ]] || return 0
    install -m 666 /dev/null "$dir/hooks"
    for side in before after; do install "$BUILD/tests/stopwatch.so" "$dir/plugin/$side.so"; done
    sed -i -e "/sreceipt\.so/i optional $dir/plugin/before.so $dir/hooks before" \
        -e "/sreceipt\.so/a optional $dir/plugin/after.so $dir/hooks after" "$dir/etc/plugstack.conf"
}
hook_time() {
    awk -v job="$job" '$1 == job { count[$2]++; sum += $2 == "after" ? $3 : -$3 }
        END { print sum; exit !count["before"] || count["before"] != count["after"] }' "$dir/hooks"
}
expect_no_delay() {
    eventually 30 hook_time
    expect_between "$(hook_time)" 0 $((DEADLINE_S + 1)) 'the time that the hooks took'
}

# The job ends when $flag appears.
start_waiting() {
    time_the_hooks
    flag=$(new_flag)
    submit -w n1 "$@" "workload cpu=0.5 touch=$flag.up await=$flag; echo result; exit 7"
    await_flag "$flag.up"
}

expect_unharmed() {
    expect_contains "$(as root scontrol show job "$job")" ExitCode=7:0
    expect_equal "$(head -n 1 "$log")" result
    expect_equal "$(matching -c 'sreceipt:' "$log")" 0 "the plugin's messages in the job's log"
    expect_healthy_nodes
}

# Nor may anything outside the hooks hold the job while its recorder lingers, which is for 20 s.
release() {
    touch "$flag"
    await_dequeue 15
    expect_no_delay
    expect_unharmed
}

run_job() {
    start_waiting "$@"
    release
}

expect_one_line() {
    expect_equal "$(logged | wc -l)" 1 "the number of lines in $(logged)"
    expect_contains "$(logged)" "$1"
}

expect_whole_capture() {
    eventually 40 says '.[-1].complete and .[-1].state != null'
    read_runs
    expect_json '[length, .[0].state, .[0].exit_code, .[0].cpu_s > 0.49]' '[1,"FAILED",7,true]'
}

expect_receipt() { eventually 60 grep -qF "Job $job (wrap): FAILED" "$log"; }

controller() { as root kill "-$1" "$(<"$dir/run/slurmctld.pid")"; }
signal_recorder() {
    local pid
    for pid in $(on n1 pgrep -f '^[^ ]*sreceipt-recorder job' || :); do on n1 kill "-$1" "$pid" 2>/dev/null || :; done
}

replace() {
    mv "$dir/plugin/$1" "$dir/plugin/$1.real"
    install /dev/stdin "$dir/plugin/$1" <<<"#!/bin/sh"$'\n'"$2"
}

# Stops the controller at the instant that it is asked, while the file $dir/freeze exists.
freeze_at_query() {
    replace sreceipt-query "if [ -e $dir/freeze ]; then touch $dir/asked; while [ -e $dir/asked ]; do sleep 0.1; done; fi
exec $dir/plugin/sreceipt-query.real \"\$@\""
}
freeze_when_asked() {
    await_flag "$dir/asked"
    controller STOP
    rm "$dir/freeze" "$dir/asked"
}

test_a_controller_that_is_frozen_at_the_start() {
    cluster_start
    freeze_at_query
    touch "$dir/freeze"
    start_waiting
    freeze_when_asked
    eventually 20 says '.[0].state == "RUNNING"'
    controller CONT
    release
    expect_one_line 'the controller is slow to answer'
    expect_whole_capture
    await_deliveries
    expect_equal "$(find "$dir"/store/*/v1/jobs -type f | wc -l)" 1 'files in the store'
}

test_a_controller_that_is_frozen_at_the_end() {
    cluster_start
    freeze_at_query
    start_waiting
    eventually 20 says '.[0].name == "wrap"'
    touch "$dir/freeze" "$flag"
    freeze_when_asked
    eventually 15 grep -q 'could not be learnt' "$log"
    eventually 5 says '.[0] | .state == null and .ending == "unanswered" and .cpu_s > 0.49'
    controller CONT
    await_end
    expect_no_delay
    expect_unharmed
    expect_one_line 'the controller did not answer in time'
    expect_whole_capture
}

test_a_controller_that_is_down_at_the_end() {
    cluster_start
    start_waiting
    eventually 20 says '.[0].name == "wrap"'
    controller TERM
    eventually 30 test ! -e "$dir/run/slurmctld.pid"
    touch "$flag"
    eventually 90 says '.[0] | .state == null and .ending == "unanswered" and .cpu_s > 0.49'
    as root slurmctld
    await_end
    expect_unharmed
    expect_whole_capture
}

test_a_controller_that_never_answers_the_query() {
    cluster_start
    replace sreceipt-query 'echo Unable to contact slurm controller; exit 1'
    run_job
    expect_one_line 'Unable to contact'
    await_deliveries
    read_last
    expect_json '[.state, .ending, .user, .cpu_s > 0.49]' '[null,"unanswered","user1",true]'
}

test_endings_that_the_controller_did_not_give_are_asked_for_again() {
    cluster_start
    replace sreceipt-query "[ ! -e $dir/away ] || { echo Unable to contact slurm controller; exit 1; }
exec $dir/plugin/sreceipt-query.real \"\$@\""
    touch "$dir/away"
    submit -a 1-6 'exit 7'
    await_end
    eventually 30 says 'length == 6 and all(.ending == "unanswered")'
    rm "$dir/away"
    eventually 60 says 'length == 6 and all(.state == "FAILED" and .exit_code == 7 and .name == "wrap")'
    eventually 30 no_recorders
    expect spool_is_empty
}

# store_fault BREAK MEND MESSAGE
store_fault() {
    cluster_start
    "$1"
    run_job
    expect_one_line "$3"
    expect_receipt
    expect_match "$(spool_files)" '\.out$'
    "$2"
    expect_whole_capture
    eventually 60 no_recorders
    eventually 10 spool_is_empty
}

remove_store() { rmdir "$dir/store"; }
make_store() { mkdir -m 755 "$dir/store"; }
mount_read_only() { as root mount -t tmpfs -o ro,mode=755 tmpfs "$dir/store"; }
mount_full() {
    as root mount -t tmpfs -o size=4k,mode=755 tmpfs "${1:-$dir/store}"
    as root fallocate -l 4k "${1:-$dir/store}/filler"
}
unmount_store() { as root umount -l "$dir/store"; }
mount_stuck() {
    [[ -w /dev/fuse ]] || skip 'needs /dev/fuse'
    cp "$BUILD/tests/stuck_fs" "$dir/bin/"
    stuck_fs=$(as root stuck_fs "${1:-$dir/store}")
    defer as root sh -c "kill $stuck_fs 2>/dev/null || :"
}
unstick() {
    as root umount -lc "$dir/store"
    as root kill "$stuck_fs"
}

test_writers_that_are_stuck_in_the_store_are_capped() {
    PLUGIN_DEADLINE_S=$((2 * DEADLINE_S)) cluster_start
    mount_stuck
    submit -w n1 -a 1-24 true
    await_dequeue
    expect_healthy_nodes
    # One recorder stays for the backlog. A pass over it is a child, with a delivery and the child
    # that awaits its slot.
    only_the_stuck_are_left() { (($(recorders_on n1 | wc -l) <= 8 + 4)); }
    eventually 90 only_the_stuck_are_left
    expect_equal "$(on n1 ps -eo stat,comm | grep -c '^D.*sreceipt')" 8 'stuck writers'
    unstick
    eventually 60 says 'length == 24 and all(.complete)'
}

test_a_user_whose_own_folder_hangs_holds_up_nobody_else() {
    SETTINGS=deadline=1 cluster_start
    submit true
    eventually 60 says '.[-1].state == "COMPLETED"'
    eventually 60 no_recorders
    user1 sh -c "mkdir trap && rm -r $dir/store/17001/v1 && ln -s \$PWD/trap $dir/store/17001/v1"
    mount_stuck "$dir/home/user1/trap"
    submit -w n1 -a 1-40 true
    await_dequeue
    SUBMITTER=user2 submit -w n1 true
    await_dequeue
    SUBMITTER=user2 eventually 10 says '.[-1].state == "COMPLETED"'
    as root kill "$stuck_fs"
}

status_of() { on n1 sed -n "s/^$2:\t//p" "/proc/$1/status"; }

# A store that hangs keeps the program there to be looked at.
test_the_recorder_and_its_delivery_have_few_rights() {
    SETTINGS=deadline=1 cluster_start
    mount_stuck
    submit -w n1 true
    await_dequeue
    local recorder program
    recorder=$(on n1 pgrep -of '^[^ ]*sreceipt-recorder job')
    program=$(on n1 pgrep -of '^[^ ]*sreceipt-deliver')
    # CAP_SYS_MODULE, CAP_SYS_RAWIO, CAP_SYS_BOOT and CAP_SYS_RESOURCE
    expect_equal $((0x$(status_of "$recorder" CapPrm) & (1 << 16 | 1 << 17 | 1 << 22 | 1 << 24))) 0 "the recorder's capabilities"
    expect_equal "$(status_of "$recorder" NoNewPrivs) $(status_of "$program" NoNewPrivs)" '1 1'
    expect_equal "$(status_of "$program" Uid | xargs) $(status_of "$program" CapPrm)" '17001 17001 17001 17001 0000000000000000'
    # The kernel gives root the files of a process that its user may not attach to.
    expect_equal "$(on n1 stat -c %u "/proc/$program/mem")" 0
    expect_match "$(on n1 cat "/proc/$program/limits")" 'Max cpu time +10 +10 .*Max data size +27262976 +27262976 '
    unstick
}

# The job goes on, so nothing else would end the program that publishes its start.
test_a_delivery_that_is_stopped_by_its_user_is_ended() {
    cluster_start
    mv "$dir"/plugin/sreceipt-deliver{,.real}
    install /dev/stdin "$dir/plugin/sreceipt-deliver" <<<$'#!/bin/sh\ntouch "$0.ran"\nkill -STOP $$'
    start_waiting
    await_flag "$dir/plugin/sreceipt-deliver.ran"
    is_ended() { [[ -z $(on n1 ps -eo args= | matching sreceipt-deliver) ]]; }
    eventually 20 is_ended
    release
    expect_contains "$(logged)" 'cannot write to the store (sreceipt-deliver failed)'
    mv "$dir"/plugin/sreceipt-deliver{.real,}
    await_deliveries
    expect_whole_capture
}

test_a_folder_full_of_large_files_costs_neither_capture_nor_receipt() {
    cluster_start
    finish -J same -N 2 'srun true'
    local first=$job bucket capture n
    capture=$(find "$dir/store/17001" -name "$first.*" -type f -path '*/jobs/*' ! -path '*.nodes/*')
    bucket=${capture%/*}
    start_waiting -J same -N 2 -w n1,n2
    user1 mkdir -p "$bucket/$job.nodes"
    for n in {1..150}; do cat "$capture"; done | head -c 1000000 >"$dir/large"
    chown 17001 "$dir/large"
    for n in {1..300}; do
        ln "$dir/large" "$bucket/$job.nodes/x$n.$EPOCHSECONDS-$((EPOCHSECONDS + 60)).txt"
        ln "$dir/large" "$bucket/$((job + n)).$EPOCHSECONDS-$EPOCHSECONDS.txt"
    done
    find "$dir/store/17001" -name '*.runs' -exec truncate -s 2G {} +
    release
    eventually 60 grep -qF "Job $job (same): FAILED" "$log"
    await_deliveries
    rm "$bucket/$job".nodes/x*.txt
    expect_whole_capture
}

test_a_log_on_a_filesystem_that_hangs() {
    cluster_start
    user1 mkdir logs
    start_waiting -o logs/log
    log=$dir/home/user1/logs/log
    mount_stuck "${log%/*}"
    release
    expect_one_line "no receipt in the job's log"
    expect_whole_capture
    run user1 sreceipt "$job"
    expect_contains "$stderr" 'filesystem does not answer'
    as root kill "$stuck_fs"
}

test_at_the_spools_cap_the_user_who_fills_it_loses_first() {
    SETTINGS=spool_max=40K cluster_start
    remove_store
    SUBMITTER=user2 submit -w n1 true
    await_dequeue
    submit -w n1 -a 1-12%1 true
    await_dequeue
    expect_equal "$(spool_files | grep -c /17002-)" 1 "the other user's captures"
    local kept dropped
    kept=$(spool_files | grep -c /17001-) dropped=$(<"$dir/spool/n1/lock")
    expect_between "$kept" 3 9 'the captures kept'
    expect_equal $((kept + dropped)) 12 'captures kept and dropped'
    expect_contains "$(<"$dir/log/slurmd-n1.log")" "$dropped dropped on this node so far"
    run on n1 sreceipt doctor
    expect_match "$stdout" "$((kept + 1)) captures are waiting.*$dropped captures had to be dropped"
}

test_a_spool_that_is_full() {
    cluster_start
    mkdir "$dir/spool"
    mount_full "$dir/spool"
    run_job
    expect_one_line 'cannot write in the spool'
    expect_whole_capture
}

test_a_capture_that_neither_a_full_spool_nor_a_hung_store_takes_is_logged_and_counted() {
    cluster_start
    mkdir "$dir/spool"
    mount_full "$dir/spool"
    mount_stuck
    run_job
    expect_contains "$(logged)" 'cannot write in the spool'
    expect_contains "$(logged)" 'cannot write to the store'
    eventually 90 on n1 test -s "$dir/spool/n1/lost"
    expect_equal "$(on n1 stat -c %s "$dir/spool/n1/lost")" 1 'captures counted as lost'
}

test_a_spool_below_a_folder_that_a_user_owns_is_not_used() {
    cluster_start
    sed -i "s|spool=[^ ]*|spool=$dir/home/user1/spool|" "$dir/etc/plugstack.conf"
    run_job
    expect_one_line 'can be changed by others'
    expect test ! -e "$dir/home/user1/spool"
}

test_a_spool_that_cannot_be_made() {
    cluster_start
    touch "$dir/spool"
    run_job
    expect_one_line 'cannot use the spool'
    eventually 60 says '.[-1].state != null'
    read_last
    expect_json '[.state, .cpu_s]' '["FAILED",null]'
}

# recorder_fault SCRIPT MESSAGE
recorder_fault() {
    cluster_start
    replace sreceipt-recorder "$1"
    [[ -n $1 ]] || rm "$dir/plugin/sreceipt-recorder"
    time_the_hooks
    submit -w n1 'for i in 1 2 3 4 5 6; do srun true; done; echo result; exit 7'
    await_end
    expect_no_delay
    expect_unharmed
    expect_one_line "$2"
    expect spool_is_empty
}

test_a_recorder_that_freezes_leaves_unknown_figures_not_wrong_ones() {
    cluster_start
    start_waiting
    signal_recorder STOP
    release
    expect_one_line 'did not answer in time'
    eventually 30 says '.[0] | .state == "FAILED" and .cpu_s == null'
    eventually 10 no_recorders
}

test_a_recorder_that_starts_late_gives_no_false_zero_and_a_receipt() {
    cluster_start
    replace sreceipt-recorder "sleep $((15 * SLOWDOWN))e-1; exec $dir/plugin/sreceipt-recorder.real \"\$@\""
    finish -w n1 'workload cpu=0.2 hold=30'
    expect_json '[.state, .cpu_s != 0, .mem_peak_bytes != 0]' '["COMPLETED",true,true]'
    expect_json '(.complete | not) or (.cpu_s > 0.19 and .mem_peak_bytes > 3e7)' true
    expect_contains "$(<"$log")" "Job $job (wrap): COMPLETED"
    expect_one_line 'did not answer in time'
}

test_a_recorder_that_crashes_in_mid_run_leaves_a_gap_and_no_core() {
    SETTINGS=min_elapsed=2 cluster_start
    flag=$(new_flag)
    submit -w n1 -c 2 --mem=500M -t 60 "workload touch=$flag.up await=$flag; workload cpu=0.5 sleep=4"
    await_flag "$flag.up"
    eventually 30 says '.[0].state == "RUNNING"'
    local pid
    pid=$(on n1 pgrep -of '^[^ ]*sreceipt-recorder job')
    expect_match "$(on n1 cat "/proc/$pid/limits")" 'Max core file size +0 +0 '
    signal_recorder SEGV
    touch "$flag"
    await_end
    read_last
    expect_json '[.state, .complete]' '["COMPLETED",false]'
    expect_contains "$(cat "$dir"/store/17001/v1/jobs/0/0/"$job".*.txt)" Gap=recorder-died
    expect_contains "$(one_line <"$log")" 'measuring stopped for part of the run'
    expect_lacks "$(<"$log")" '#SBATCH'
}

test_a_recorder_that_is_killed_is_replaced_and_loses_nothing_within_its_interval() {
    SETTINGS=interval=60 cluster_start
    start_waiting
    signal_recorder KILL
    release
    expect_one_line 'a new one has taken over'
    expect_whole_capture
    expect_receipt
}

test_recorders_that_are_killed_at_random_never_leave_a_torn_or_wrong_capture() {
    cluster_start
    RANDOM=5
    submit -w n1 -a 1-24%4 'workload cpu=0.1 read=10; srun workload cpu=0.1 read=10; exit 7'
    until queued_as ''; do
        signal_recorder KILL
        run user1 sreceipt list
        expect_status 0
        sleep "0.$((RANDOM % 5))"
    done
    expect_healthy_nodes
    expect_equal "$(as root scontrol show job "$job" | grep -c ' ExitCode=7:0')" 24 'the jobs that ended as they should'
    eventually 30 no_recorders
    user1 srun -Q -w n1 true
    eventually 30 says '[.[] | select(.phase == "ended") | .array_task_id] | unique | length == 24'
    read_runs
    expect_json "map(select(.complete and .cpu_s != null)) | length > 12 and all(.cpu_s > 0.19 and .cpu_s < 0.2 + 0.3 * $SLOWDOWN)" true
}

test_slurmd_is_reconfigured_and_restarted_and_the_files_replaced_while_a_job_runs() {
    cluster_start
    start_waiting
    as root scontrol reconfigure
    sleep 1
    local slurmd
    slurmd=$(<"$dir/run/slurmd-n1.pid")
    on n1 kill "$slurmd"
    eventually 30 on n1 test ! -e "/proc/$slurmd"
    make -s install-plugin PREFIX="$dir/prefix" PLUGINDIR="$dir/plugin"
    cluster slurmd n1
    eventually 30 user1 srun -Q -w n1 true
    release
    expect_equal "$(logged)" ''
    expect_whole_capture
}

test_slurmstepd_is_the_user_for_a_moment_as_a_RunInJob_job_ends() {
    need_run_in_job
    PROLOG_FLAGS=RunInJob cluster_start
    need_cgroups
    install "$BUILD/tests/lose_root.so" "$dir/plugin/"
    sed -i "1i optional $dir/plugin/lose_root.so" "$dir/etc/plugstack.conf"
    run_job
    expect grep -q 'lose_root: now uid 17001' "$dir/log/slurmd-n1.log"
    expect_equal "$(logged)" ''
    expect_receipt
    expect_whole_capture
}

test_a_wrong_setting_is_named_and_its_default_used() {
    SETTINGS='interval=often' cluster_start
    run_job
    expect_one_line 'setting "interval=often" is ignored'
    expect_whole_capture
}

AT_ONCE=${AT_ONCE:-6}
start_case 'a store that hangs' store_fault mount_stuck unstick 'it does not answer'
start_case 'a store that is missing' store_fault remove_store make_store 'No such file'
start_case 'a store that is read only' store_fault mount_read_only unmount_store 'Read-only'
start_case 'a store that is full' store_fault mount_full unmount_store 'No space'
start_case 'a recorder that is missing' recorder_fault '' 'cannot run'
start_case 'a recorder that crashes' recorder_fault 'ulimit -c 0; kill -SEGV $$' 'keeps crashing'
start_case 'a recorder that hangs' recorder_fault 'exec sleep 600' 'did not answer in time'
start_tests
