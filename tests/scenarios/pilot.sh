#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# users= and partitions=, the way from them to the whole site, a backup of the store, and uninstalling.
. tests/cluster/lib.sh
outlast_stalls

set_pilot() { sed -i -E "s/ (users|usres|partitions)=[^ ]*//g; s/\$/ $*/" "$dir/etc/plugstack.conf"; }

expect_left_out() {
    local flag
    flag=$(new_flag)
    submit -N 2 "$@" "SLURM_JOB_USER=user1 SLURM_JOB_PARTITION=trial srun true; touch $flag; workload await=$flag.end"
    await_flag "$flag"
    expect_equal "$(find "$dir/spool" -ignore_readdir_race -name "$job.*")" '' 'its files in the spool'
    run as "${SUBMITTER:-user1}" sreceipt --now "$job"
    expect_contains "$stderr" 'It is left out, as a '
    expect_contains "$stderr" 'no recorder'
    touch "$flag.end"
    await_end
    expect_equal "$(find "$dir/store" -name "$job.*")" '' 'its captures'
    expect_equal "$(<"$log")" '' 'its log'
}

expect_whole() {
    expect_json '[.complete, .state, (.per_node | length)]' '[true,"COMPLETED",2]'
    eventually 60 grep -q "Job $job" "$log"
}

test_a_pilot_takes_only_its_jobs_and_finishes_those_that_it_began() {
    need_root
    SLURM_EXTRA='PartitionName=trial Nodes=ALL DefaultTime=60' SETTINGS='users=user1 partitions=trial' cluster_start
    expect_left_out
    SUBMITTER=user2 expect_left_out -p trial
    run as user2 sreceipt doctor
    expect_contains "$(tr -s ' \n' ' ' <<<"$stdout")" 'users=user1 in partitions=trial, so yours get no capture'
    # The second node hears of this one only in the epilog.
    finish -p trial -N 2 true
    expect_whole

    local flag
    flag=$(new_flag)
    submit -p trial -N 2 "export SLURM_JOB_USER=user2 SLURM_JOB_PARTITION=main; srun true; touch $flag; workload await=$flag.end; srun true"
    await_flag "$flag"
    set_pilot usres=user1
    touch "$flag.end"
    await_end
    read_last
    expect_whole
    expect_left_out -p trial
    expect_contains "$(logged)" '"usres=user1" is not understood'
    eventually 60 spool_is_empty
}

test_a_pilot_by_uid_widens_to_the_site_whose_store_is_restored_from_a_backup() {
    need_root
    SETTINGS=users=17001 cluster_start
    finish -N 2 'srun true'
    expect_whole
    SUBMITTER=user2 expect_left_out
    run_json on n1 sreceipt doctor --json
    expect_json '[.findings[].id | select(test("^(pilot|captures)"))]' '["pilot","captures"]'
    all_is_packed() { as root sreceipt pack --older-than 1s && [[ -z $(find "$dir"/store/*/v1/jobs -name '*.txt') ]]; }
    eventually 20 all_is_packed
    set_pilot
    SUBMITTER=user2 finish -N 2 'srun true'
    expect_whole

    local before commands
    state() { as helper sreceipt --json "1,$job" && find "$dir/store" -printf '%P %U %G %m\n' | sort; }
    before=$(state)
    mapfile -t commands < <(sed -n "/^## Backing up/,/^## /{/^ *\(tar\|install\|setpriv\) /{
        s,/shared/sreceipt,$dir/store,; s,/backup,$scratch,; s/UID/17001/g; p}}" docs/admin.md)
    as root sh -c "${commands[0]}"
    rm -r "$dir/store"
    as root sh -c "${commands[1]} && ${commands[2]}"
    expect_equal "$(state)" "$before"
    rm -r "$dir/store/17001/v1/packs"
    as root sh -c "${commands[3]}"
    expect_equal "$(state)" "$before"
    as root sreceipt doctor --verify
    finish -N 2 'srun true'
    expect_whole
}

test_under_RunInJob_names_and_uids_work_and_doctor_says_that_partitions_do_not() {
    need_root
    need_run_in_job
    PROLOG_FLAGS=RunInJob SETTINGS=users=user1 cluster_start
    finish -N 2 true
    expect_whole
    SUBMITTER=user2 expect_left_out
    set_pilot users=17002
    SUBMITTER=user2 finish -N 2 'srun true'
    expect_json .complete true
    set_pilot partitions=main
    run on n1 sreceipt doctor
    expect_status 1
    expect_contains "$stdout" 'replace partitions= by users='
}

test_fit_and_the_hint_keep_to_the_pilot() {
    need_root
    SETTINGS='min_elapsed=0 submit_wait_ms=10000' cluster_start
    job=$(user1 sbatch --parsable -a 1-6 -J work --mem=2G -p main --wrap true)
    await_end
    eventually 60 says 'length == 6 and all(.complete)'
    on_terminal() { run user1 script -qec "sbatch -H -J work --mem=2G $* --wrap true" /dev/null; }
    memory() { as root squeue -h -S -i -o %m | sed -n 1p; }
    set_pilot users=user1 partitions=main
    on_terminal -p main
    expect_contains "$stdout" sreceipt:
    on_terminal -p main --fit
    expect_match "$(memory)" '^[0-9]{3}M$'
    local pilot
    for pilot in users=user2 partitions=trial; do
        set_pilot "$pilot"
        on_terminal -p main
        expect_lacks "$stdout" sreceipt:
        on_terminal -p main --fit
        expect_contains "$stdout" 'nothing was lowered: sreceipt is in a pilot'
        expect_equal "$(memory)" 2G
    done
}

test_uninstall_removes_what_was_installed_once_slurm_no_longer_uses_it() {
    local root="$scratch/a root" variables
    variables=(BUILD="$BUILD" DESTDIR="$root" PREFIX=/opt/s PLUGINDIR=/opt/p SLURM_CONF=/etc/slurm/slurm.conf)
    make -s install "${variables[@]}"
    expect test -s "$root/opt/s/share/sreceipt/sreceipt.cron"
    install -D /dev/stdin "$root/etc/slurm/plugstack.conf" <<<'optional /opt/p/sreceipt.so store=/store'
    install -D /dev/null "$root/opt/p/another.so"
    run make -s uninstall "${variables[@]}"
    expect_status 2
    expect_contains "$stdout" 'plugstack.conf:1:optional /opt/p/sreceipt.so'
    expect test -e "$root/opt/p/sreceipt.so" -a -e "$root/opt/s/bin/sreceipt"
    sed -i 's/^/#/' "$root/etc/slurm/plugstack.conf"
    make -s uninstall "${variables[@]}"
    expect_equal "$(find "$root" \( -type f -o -name '*sreceipt*' \) -printf '%P\n' | sort | xargs)" \
        'etc/slurm/plugstack.conf opt/p/another.so'
}

start_tests
