#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What differs between versions of Slurm, and what docs/admin.md says of a plugin for another one.
. tests/cluster/lib.sh

need_root

test_a_plugin_for_another_slurm_lets_jobs_run_with_an_error_and_no_capture() {
    cluster_start
    cc -shared -fPIC -x c -o "$dir/plugin/other.so" - <<<'const unsigned plugin_version = 0x150808;
        const char plugin_name[] = "sreceipt", plugin_type[] = "spank";'
    mv "$dir/plugin/other.so" "$dir/plugin/sreceipt.so"
    run user1 srun -Q echo ran
    expect_equal "$status $stdout" '0 ran'
    run user1 sbatch --hold --wrap true
    expect_status 0
    expect_match "$stderr" '[Ii]ncompatible Slurm plugin'
    run user1 sbatch --receipt=off --wrap true
    expect_contains "$stderr" 'unrecognized option'
    expect_equal "$(ls "$dir/store")" ''
}

test_a_plugin_that_is_named_without_a_folder_is_found_among_slurms_own() {
    cluster_start
    local own
    own=$(as root scontrol show config | sed -n 's/^PluginDir *= //p')
    echo "PluginDir=$own:$dir/plugin" >>"$dir/etc/slurm.conf"
    sed -i "s|$dir/plugin/||" "$dir/etc/plugstack.conf"
    restart_afresh
    finish --receipt=stderr true
    expect_json .complete true
    expect_contains "$(<"$log")" "Job $job (wrap): COMPLETED"
}

test_a_sluid_and_the_sharing_of_nodes_are_as_slurm_shows_them() {
    need_slurm 25.11
    cluster_start
    local shown word
    finish true
    shown=$(as root scontrol show job "$job")
    # shellcheck disable=SC2013 # they are words
    for word in $(grep -Eo '\b(SLUID|OverSubscribe|Exclusive)=\S+' <<<"$shown"); do
        expect grep -qw -- "$word" "$dir"/store/*/v1/jobs/0/0/"$job".*.txt
    done
    expect_match "$(json_value .sluid)" '^s[0-9A-Z]{13}$'
    expect_contains "$(user1 sreceipt "$(json_value .sluid)")" "Job $job (wrap): COMPLETED"
}

start_tests
