#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Two ordinary users, neither of whom can reach the other's captures or gain anything from root.
. tests/cluster/lib.sh

is_root || skip 'needs root, for several users'

expect_refused() {
    run "$@"
    expect test "$status" -ne 0
}

expect_private() {
    local file
    file=$(echo "$dir"/store/17001/v1/jobs/0/0/"$job".*.txt)
    expect test -s "$file"
    expect_refused as user2 cat "$file"
    expect_refused as user2 ls "$dir/store/17001"
    expect_refused as user2 rm -f "$file"
    expect_refused as user2 mv "$dir/store/17001" "$dir/store/elsewhere"
    expect_refused as user2 sreceipt "$job"
    expect_refused as user2 sreceipt list --user user1
    expect_contains "$(as user2 sreceipt report | one_line)" 'Those of 1 more are closed to you'
    SUBMITTER=helper read_last
    expect_json .user user1
}

test_only_its_owner_and_the_stores_group_read_a_capture() {
    cluster_start
    finish true
    expect_private
    expect_refused as user2 ls "$dir/spool/n1"
}

# Under root_squash, root is one more stranger to the store. So is a root without these rights.
test_a_store_on_which_root_has_no_rights() {
    cluster_start
    chown 65534 "$dir/store"
    chmod 3777 "$dir/store"
    mkdir "$dir/plugin/real"
    mv "$dir"/plugin/sreceipt-* "$dir/plugin/real/"
    local squashed=(setpriv '--bounding-set=-dac_override,-dac_read_search,-fowner,-chown' --inh-caps=-all)
    install /dev/stdin "$dir/plugin/sreceipt-recorder" <<<"#!/bin/sh
exec ${squashed[*]} $dir/plugin/real/sreceipt-recorder \"\$@\""
    finish -N 2 'srun true'
    expect_json '[.state, .complete]' '["COMPLETED",true]'
    expect_refused "${squashed[@]}" ls "$dir/store/17001"
    expect_private
}

test_a_capture_that_claims_another_owner_is_refused() {
    cluster_start
    finish true
    SUBMITTER=user2 finish true
    as user2 sh -c "sed -i 's/UserId=user2(17002/UserId=user1(17001/' $dir/store/17002/v1/jobs/0/0/2.*"
    run as helper sreceipt list --user all --csv -o job,user
    expect_equal "$(one_line <<<"$stdout")" 'job,user 1,user1'
    expect_contains "$stderr" 'claims another owner'
    as user2 sh -c "sed -i 's/UserId=user1(17001/UserId=user1(17002/' $dir/store/17002/v1/jobs/0/0/2.*"
    expect_equal "$(as helper sreceipt list 2 --csv -o user | xargs)" 'user user2'
}

# squat COMMAND... makes something else where user1's folder belongs.
squat() {
    cluster_start
    chmod 3777 "$dir/store"
    as user2 mkdir -m 777 trap
    as user2 "${@/HOME/$dir/home/user2}" "$dir/store/17001"
    submit -w n1 true
    await_dequeue
    expect_equal "$(find "$dir/store" "$dir/home/user2" -type f)" '' 'the files that user2 caught'
    expect_contains "$(logged)" 'cannot write to the store'
    run on n1 sreceipt doctor
    expect_contains "$stdout" '17001 was made by uid 17002'
    sh -c "$(sed -n 's/^ *fix: \(mv .*\)/\1/p' <<<"$stdout")"
    user1 srun -Q -w n1 true
    eventually 20 says '.[0].complete'
}

test_links_in_a_users_own_folder_gain_them_nothing() {
    cluster_start
    finish true
    mkdir -m 755 "$dir/roots"
    user1 sh -c "cd $dir/store/17001/v1/jobs/0 && rm -r 0 && ln -s $dir/roots 0"
    submit true
    await_dequeue
    expect_equal "$(ls -A "$dir/roots")" ''
    expect_contains "$(logged)" 'Permission denied'
}

test_a_fifo_or_link_among_the_captures_neither_blocks_nor_fools_a_reader() {
    cluster_start
    finish true
    echo secret >"$dir/secret"
    user1 sh -c "cd $dir/store/17001/v1/jobs/0/0 && mkfifo 1.1-2.txt && ln -s $dir/secret 1.3-4.txt"
    run as root timeout 20 sreceipt 1
    expect_status 1
    expect_equal "$(grep -c 'not a plain file' <<<"$stderr")" 2
    expect_contains "$stdout" COMPLETED
}

test_nothing_that_takes_the_place_of_a_log_is_written_to() {
    cluster_start
    local swap option own='slurm-$SLURM_JOB_ID.out'
    echo untouched | tee "$dir/roots" >"$dir/home/user1/shared"
    chmod 666 "$dir/home/user1/shared"
    for swap in "ln -s $dir/roots" 'ln -s shared' 'ln shared' mkfifo; do
        for option in stderr file; do
            [[ $option == file ]] && name=$own.receipt || name=$own
            finish "--receipt=$option" "rm -f $name; $swap $name"
            expect_json .state COMPLETED
        done
    done
    expect_equal "$(cat "$dir/roots" "$dir/home/user1/shared" | xargs)" 'untouched untouched'
    expect_healthy_nodes
}

test_the_recorder_is_outside_the_job_and_deaf_to_its_environment() {
    cluster_start
    local flag pid
    flag=$(new_flag)
    submit -w n1 --export="ALL,SECRET=hunter2,SRECEIPT_STORE=$dir/home/user1,TZ=Asia/Tokyo,LD_LIBRARY_PATH=/x,SLURMD_NODENAME=n2" \
        "workload touch=$flag.up await=$flag"
    await_flag "$flag.up"
    # One that slurmstepd has started is born inside the job.
    for pid in $(recorders_on n1); do on n1 kill -KILL "$pid" 2>/dev/null || :; done
    user1 srun -Q --jobid="$job" true
    pid=$(on n1 pgrep -of '^[^ ]*sreceipt-recorder job')
    expect_equal "$(on n1 cat "/proc/$pid/environ" | wc -c)" 0 "the size of the recorder's environment"
    expect_lacks "$(on n1 cat "/proc/$pid/cgroup")" job_
    expect_equal "$(on n1 readlink "/proc/$pid/cwd")" /
    expect_lacks "$(on n1 ls -l "/proc/$pid/fd")" "$dir/log"
    touch "$flag"
    await_end
    read_last
    expect_json '.per_node[0].node' n1
    expect_lacks "$(cat "$dir"/store/*/v1/jobs/0/0/*)" hunter2
    expect_lacks "$(cat "$dir"/store/*/v1/jobs/0/0/*)" JST
}

test_a_scripts_arguments_are_not_captured() {
    cluster_start
    user1 sh -c 'printf "#!/bin/sh\n" >run'
    job=$(user1 sbatch --parsable -J other run token.hunter2 --key hunter2)
    user1 srun -Q true hunter2
    eventually 60 queue_is_empty
    await_deliveries
    expect_equal "$(cat "$dir"/store/*/v1/jobs/0/0/* | grep -cE 'Command=(.*/)?(run|true)$')" 4
    expect_lacks "$(cat "$dir"/store/*/v1/jobs/0/0/*)" hunter2
}

test_the_plugin_exports_only_the_spank_symbols() {
    local symbols
    symbols=$(nm -D --defined-only "$BUILD/sreceipt.so" | awk '{ print $3 }')
    expect_contains "$symbols" slurm_spank_job_epilog
    expect_equal "$(matching -Ev '^(slurm_spank_|(spank_)?plugin_(name|type|version)$)' <<<"$symbols")" ''
}

AT_ONCE=${AT_ONCE:-6}
start_case "a folder that another user made in its place is not used" squat mkdir -m 777
start_case "a link in place of a user's folder is not followed" squat ln -s HOME/trap
start_case "a fifo in place of a user's folder blocks nothing" squat mkfifo
start_tests
