#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What a job waits for, on a real filesystem that is slow.
. tests/cluster/lib.sh

outlast_stalls

has_in_capture() { cat "$dir"/store/*/v1/jobs/0/0/"$job".*.txt 2>/dev/null | grep "$1" >/dev/null; }
names_the_mount() { has_in_capture "^ProfileMounts=.*on:$dir/slow"; }

test_a_wait_in_an_open_file_or_for_a_name_behind_a_link_has_its_mount_point() {
    need_root
    [[ -w /dev/fuse ]] || skip 'needs /dev/fuse'
    local writing asking
    SETTINGS=checkpoint=1s cluster_start
    cp "$BUILD/tests/slow_fs" "$dir/bin/"
    mkdir -m 777 "$dir/server" "$dir/slow"
    echo 200 >"$dir/mode"
    as root slow_fs "$dir/server" "$dir/slow" "$dir/mode"
    submit --mem=100M "while :; do echo more; done >$dir/slow/file"
    writing=$job
    user1 ln -s "$dir/slow" link
    submit --mem=100M "n=0; while ! test -e link/\$n; do n=\$((n + 1)); done"
    asking=$job
    for job in "$writing" "$asking"; do eventually 120 names_the_mount; done
    user1 scancel -u user1
    for job in "$writing" "$asking"; do await_end; done
}

test_a_log_that_is_slow_to_read_still_gives_the_capture_its_cause() {
    need_root
    [[ -w /dev/fuse ]] || skip 'needs /dev/fuse'
    PLUGIN_DEADLINE_S=5 cluster_start
    cp "$BUILD/tests/slow_fs" "$dir/bin/"
    mkdir -m 777 "$dir/server" "$dir/slow"
    echo 0 >"$dir/mode"
    chmod 666 "$dir/mode"
    as root slow_fs "$dir/server" "$dir/slow" "$dir/mode"
    submit -o "$dir/slow/job.log" "no-such-program; echo hung >$dir/mode; exit 127"
    eventually 120 has_in_capture ^Snapshot=end
    echo 0 >"$dir/mode"
    eventually 60 has_in_capture ^Cause=
    await_end
}

start_tests
