#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Installing and pruning.
. tests/cluster/lib.sh

test_what_is_installed_runs_by_itself_and_finds_an_included_line() {
    need_root
    PLUGIN=no cluster_start
    make -s install PREFIX=/opt/sreceipt DESTDIR="$dir/staged" PLUGINDIR=/opt/plugins
    chmod -R a+rX "$dir/staged"
    rm -r "$dir/plugin" "$dir/bin/sreceipt"
    ln -s "$dir/staged/opt/sreceipt/bin/sreceipt" "$dir/bin/"
    mkdir -m 755 "$dir/etc/plugstack.conf.d"
    install -m 644 /dev/stdin "$dir/etc/plugstack.conf" <<<"include $dir/etc/plugstack.conf.d/*.conf"
    install -m 644 /dev/stdin "$dir/etc/plugstack.conf.d/sreceipt.conf" \
        <<<"optional $dir/staged/opt/plugins/sreceipt.so store=$dir/store spool=$dir/spool # receipts"
    # Only at its start does slurmd learn that the plugin has an epilog.
    cluster kill n1
    cluster boot n1
    finish -w n1 true
    expect_json .complete true
}

test_a_configless_login_node_finds_the_store() {
    need_root
    SLURM_EXTRA=SlurmctldParameters=enable_configless cluster_start
    finish true
    as root sh -c "mkdir -m 755 /run/munge && ln -s $dir/munge/socket /run/munge/munge.socket.2"
    run user1 env -u SLURM_CONF SLURM_CONF_SERVER=ctl:17000 sreceipt "$job"
    expect_contains "$stdout$stderr" "Job $job (wrap): COMPLETED"
    as root sh -c "mkdir -p /run/slurm && ln -s $dir/etc /run/slurm/conf"
    run user1 env -u SLURM_CONF PATH="$dir/bin" sreceipt "$job"
    expect_contains "$stdout$stderr" "Job $job (wrap): COMPLETED"
}

test_staff_find_a_job_by_the_index_of_owners_and_root_packs_as_each_owner() {
    need_root
    cluster_start
    local single before
    finish -N 2 'srun true'
    single=$job
    SUBMITTER=user2 finish -a 1-2 true
    expect_contains "$(<"$dir/store/.owners/0")" "$single=17001;"
    run as user2 cat "$dir/store/.owners/0"
    expect_status 1
    before=$(as helper sreceipt --json "$single,${job}_[1-2]")
    all_is_packed() { as root sreceipt pack --older-than 1s && [[ -z $(find "$dir"/store/*/v1/jobs -name '*.txt') ]]; }
    eventually 20 all_is_packed
    expect_equal "$(stat -c %u:%a "$dir"/store/17001/v1/packs/*.tar)" 17001:640
    expect_equal "$(as helper sreceipt --json "$single,${job}_[1-2]")" "$before"
    expect_equal "$(user1 sreceipt --json last | jq -c 'map([.job_id, .complete])')" "[[$single,true]]"
    rm -r "$dir/store/.owners"
    expect_equal "$(as helper sreceipt --json "$single,${job}_[1-2]")" "$before"
}

test_prune_as_root_removes_old_finished_captures_and_nothing_else() {
    need_root
    cluster_start
    local flag bucket=$dir/store/17001/v1/jobs/0/0 before
    flag=$(new_flag)
    finish -N 2 'srun true'
    SUBMITTER=user2 finish true
    submit "workload await=$flag"
    eventually 20 says 'length == 1'
    mkdir -p "$dir/precious/7"
    echo precious | tee "$dir/precious/"{,7/}700.1-2.txt >/dev/null
    user1 sh -c "cd $bucket && echo mine >notes.txt && ln -s $dir/precious/700.1-2.txt 8.1-2.txt &&
        ln -s $dir/precious 9.nodes && ln -s $dir/precious ../../5 && ln -s $dir/precious/7 ../7"
    sleep 2
    before=$(find "$dir/store" | sort)
    expect_contains "$(as root sreceipt prune --older-than 180d)" 'Removed 0 captures'
    expect_contains "$(as root sreceipt prune --older-than 1s --dry-run)" 'Would remove 3 captures'
    expect_equal "$(find "$dir/store" | sort)" "$before"
    expect_contains "$(as root sreceipt prune --older-than 1s)" 'Removed 3 captures'
    expect_match "$(cd "$bucket" && echo *)" '^3\.[0-9]+-\.txt 8.1-2.txt 9.nodes notes.txt$'
    expect_equal "$(find "$dir/precious" -type f | wc -l)" 2
    touch "$flag"
    await_end
    SUBMITTER=user2 finish true
    expect_equal "$(as user2 sreceipt list --csv -o job | xargs)" "job $job"
}

AT_ONCE=${AT_ONCE:-6} start_tests
