#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# As root, every command sees all runs, and reads none of them with root's rights.
. tests/cli/mail.inc

((UID == 0)) || skip 'needs root'
readonly NO_RIGHTS='uid=65534 caps=0 no_new_privs=1 dumpable=0'

# Jobs 1 and 2 are in a folder that only their owner can read, and job 3 in one that staff can.
site_with_a_closed_folder() {
    new_site digest_waste=10
    capture 1 uid=1 ago=90000
    capture 2 uid=1
    capture 3 uid=2
    chmod -R go= "$store/1"
    chgrp -R 17100 "$store" && chmod -R o= "$store/2"
}

# watched COMMAND... runs it. It must read something below $store, and only with no rights.
watched() {
    run env LD_PRELOAD="$BUILD/tests/watch_reads.so" ASAN_OPTIONS=verify_asan_link_order=0 WATCH="$store" "$@" 9>"$scratch/reads"
    matching ^uid= <<<"$stderr" >>"$scratch/reads"
    expect_equal "$(cut -d' ' -f1-4 "$scratch/reads" | sort -u)" "$NO_RIGHTS" "the rights of $*"
}

test_no_command_reads_the_store_as_root() {
    site_with_a_closed_folder
    local words
    for _ in loose packed; do
        for words in 1 'show -u 1 last' 'advise 2' 'compare 1 3' 'report --html' 'report --prometheus' 'digest -n'; do
            # shellcheck disable=SC2086 # it is several words
            watched sreceipt $words
            expect_equal "$status $stderr" '0 ' "the end of $words"
        done
        watched sreceipt list --csv -n -o job --sort job
        expect_equal "$(xargs <<<"$stdout")" '1 2 3'
        watched sreceipt doctor
        expect_contains "$stdout" 'the newest capture that you may read'
        watched sreceipt doctor --verify
        expect_match "$status $stdout" '^0 ok    read 3 captures'
        sreceipt pack --older-than 1s
    done
}

test_files_and_folders_that_only_root_can_read_are_read_without_root() {
    site_with_a_closed_folder
    capture 4 uid=0 ago=90000
    sreceipt pack --older-than 1d
    chown -R 0:0 "$store" && chmod -R go= "$store"
    cd "$store/1/v1"
    local named
    for named in "2 $store/1/v1/jobs/0/0/2.*" '2 jobs' '1 packs/*.tar' '1 packs' "1,2,3,4 $store"; do
        # shellcheck disable=SC2086 # it is a pattern
        watched sreceipt list --csv -n -o job --sort job ${named#* }
        expect_equal "$status $(paste -sd, <<<"$stdout")" "0 ${named%% *}"
    done
    expect_contains "$(sreceipt <(cat jobs/0/0/2.*))" 'Job 2 '
}

test_a_users_link_in_a_named_folder_opens_nothing_of_roots() {
    site_with_a_closed_folder
    mkdir "$scratch/named"
    install -m 600 "$store"/2/v1/jobs/0/0/3.* "$scratch/secret"
    ln -s ../secret "$scratch/named/link.txt"
    expect_contains "$(sreceipt "$scratch/named")" 'Job 3 '
    chown -h 1 "$scratch/named/link.txt"
    run sreceipt "$scratch/named"
    expect_match "$status $stdout|$stderr" '^1 \|.*link.txt: Permission denied'
}

test_a_squashed_root_sees_every_run() {
    site_with_a_closed_folder
    run bound_by_modes ls "$store/1"
    expect_contains "$stderr" denied
    expect_equal "$(bound_by_modes sreceipt list --csv -n -o job --sort job | xargs)" '1 2 3'
}

test_mail_is_composed_without_root_and_sendmail_keeps_its_rights() {
    site_with_a_closed_folder
    # shellcheck disable=SC2016 # the stand-in expands it
    echo 'echo "$UID" "$(grep NoNewPrivs /proc/self/status)" >>rights' >>"$scratch/sendmail"
    watched sreceipt digest -u 1
    expect_status 0
    watched SLURM_JOB_ID=2 SLURM_JOB_UID=1 SLURM_CLUSTER_NAME=test SLURM_JOB_MAIL_TYPE=Ended SLURM_JOB_NODELIST=n1 \
        sreceipt-mail -s 'Slurm Job_id=2 Name=train Ended' someone
    expect_contains "$(words 2)" 'Job 2 '
    expect_equal "$(xargs <"$scratch/rights")" '0 NoNewPrivs: 0 0 NoNewPrivs: 0'
}

test_a_root_that_cannot_become_nobody_reads_nothing() {
    site_with_a_closed_folder
    run setpriv --bounding-set=-setuid --inh-caps=-all sreceipt list
    expect_match "$status $stdout|$stderr" '^1 \|sreceipt: cannot give up root'
}

start_tests
