#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `sreceipt doctor` on the healthy set-ups of docs/admin.md, and on broken ones.
. tests/cluster/lib.sh
. tests/cluster/gpus.inc

# A job counts only if it started in a later second than the plugin's line was written in.
age_line() { touch -d '1 minute ago' "$dir/etc/plugstack.conf"; }
start_cluster() {
    cluster_start
    age_line
}

# expect_findings LEVEL IDS [COMMAND TO RUN IT UNDER...] leaves the report in $json.
expect_findings() {
    local level=$1 ids=$2
    shift 2
    run on n1 "$@" sreceipt doctor --json
    json=$stdout
    expect_json "[.findings[] | select(.level == \"$level\").id] | unique | join(\" \")" "$ids"
    expect_json '[.healthy, .faults > 0]' "$( ((status)) && echo '[false,true]' || echo '[true,false]')"
}

expect_healthy() {
    expect_findings fault '' "$@"
    expect_status 0
    expect_json 'any(.findings[]; .id == "captures")' true
}

fix_for() { json_value ".findings[] | select(.id == \"$1\").fix"; }

# Root without its rights over others' files, as on an export with root_squash. tests/vm has real NFS.
SQUASHED=(setpriv '--bounding-set=-dac_override,-dac_read_search,-fowner,-chown')

doctor() { run on n1 sreceipt doctor; }

# expect_fault TEXT FIX
expect_fault() {
    doctor
    expect_status 1
    expect_match "$stdout" "FAULT [^"$'\n'"]*$1[^"$'\n'"]*"$'\n'" *fix: [^"$'\n'"]*$2"
}

test_doctor_passes_a_sound_installation_and_says_what_it_measures() {
    start_cluster
    finish true
    doctor
    expect_status 0
    expect_match "$stdout" 'built for this Slurm.*newest capture .* is [0-9]+s old.*ok +slurmd has loaded.*captures are arriving.*PrologFlags.*CPU time.*no GPUs.*No faults'
    mkdir "$dir/gpu"
    cp "$BUILD/tests/stand_in_nvml.so" "$dir/gpu/libnvidia-ml.so"
    echo '0 0 0 0' >"$dir/gpu/devices"
    doctor
    expect_contains "$stdout" 'GPU 0: Stand-in GPU'
    run user1 sreceipt doctor
    expect_match "$stdout" 'captures are arriving.*No faults'
    is_packed() { user1 sreceipt pack --older-than 0d | grep -q 'Packed 1 '; }
    eventually 30 is_packed
    expect_healthy
}

test_doctor_gives_the_fix_for_each_fault() {
    cluster_start
    local line=$dir/etc/plugstack.conf
    finish true
    chmod 777 "$dir/store"
    expect_fault 'mode 0777' "chmod 3777 $dir/store"
    chmod 755 "$dir/store" "$dir"/store/*
    expect_fault 'open to other users' 'chmod 2750'
    touch -d '1 hour ago' "$dir/spool/n1/1-1-9-1.out"
    expect_fault '1 capture is waiting' 'srun -w n1 true'
    rm -r "$dir/store" "$dir/plugin/sreceipt-query"
    expect_fault 'cannot open the store' 'install -d'
    expect_fault 'sreceipt-query does not run' 'make clean install'
    sed -i 's/^optional/required/; s/$/ colour=blue/' "$line"
    expect_fault '"required"' '"optional"'
    expect_fault 'colour=blue' 'correct the line'
    : >"$line"
    expect_fault 'no line for sreceipt.so' ">>$line"
}

test_doctor_finds_a_plugin_built_for_another_slurm() {
    cluster_start
    cc -shared -fPIC -x c -o "$dir/plugin/other.so" - <<<'const unsigned plugin_version = 0x150808;'
    mv "$dir/plugin/other.so" "$dir/plugin/sreceipt.so"
    expect_fault 'built for Slurm 21.08, but this is' 'SLURM_PREFIX'
}

test_a_program_that_root_runs_and_others_can_change_is_named() {
    need_root
    cluster_start
    chown 17001 "$dir/plugin"
    expect_findings fault ''
    expect_json '.findings[] | select(.id == "plugin-shared").message | contains("plugin can be changed")' true
    chmod o+w "$dir/plugin/sreceipt-query"
    expect_findings fault plugin-open
    expect_equal "$(fix_for plugin-open)" "chmod o-w $dir/plugin/sreceipt-query"
}

test_a_line_that_was_added_without_a_restart_of_slurmd_is_a_fault() {
    need_root
    PLUGIN=no cluster_start
    install -m 644 /dev/stdin "$dir/etc/plugstack.conf" \
        <<<"optional $dir/plugin/sreceipt.so store=$dir/store spool=$dir/spool"
    expect_findings fault slurmd-not-restarted
    expect_contains "$(fix_for slurmd-not-restarted)" 'restart slurmd'
    touch -d '2 seconds' "$dir/etc/plugstack.conf"
    # The plugin must be installed in a later second than slurmd started in.
    is_a_fault_from_afar() { touch "$dir/plugin/sreceipt.so" && ! as root sreceipt doctor >/dev/null; }
    eventually 30 is_a_fault_from_afar
    run as root sreceipt doctor
    expect_match "$stdout" 'FAULT slurmd started before .* on n\[1-2\].*fix: restart slurmd'
    for node in n1 n2; do
        cluster kill "$node"
        cluster boot "$node"
    done
    age_line
    finish true
    expect_healthy
    touch -d '2 seconds' "$dir/etc/plugstack.conf"
    run as root sreceipt doctor
    expect_status 0
    expect_contains "$stdout" 'if that change added the plugin, restart slurmd'
    run as user2 sreceipt doctor
    expect_status 0
}

test_a_line_that_is_edited_before_the_first_job_is_no_fault() {
    need_root
    cluster_start
    touch -d '2 seconds' "$dir/etc/plugstack.conf"
    run as root sreceipt doctor
    expect_status 0
    expect_contains "$stdout" 'if that change added the plugin, restart slurmd'
}

test_a_job_that_ends_unheard_shows_from_afar_that_slurmd_was_not_restarted() {
    need_root
    PLUGIN=no cluster_start
    install -m 644 /dev/stdin "$dir/etc/plugstack.conf" \
        <<<"optional $dir/plugin/sreceipt.so store=$dir/store spool=$dir/spool deadline=2"
    touch -d '2 seconds' "$dir/etc/plugstack.conf"
    submit true
    eventually 60 says '.[-1].ending == "unanswered"'
    run as root sreceipt doctor
    expect_status 1
    expect_match "$stdout" 'FAULT slurmd started before .*fix: restart slurmd'
}

test_a_squashed_root_with_folders_made_beforehand_is_healthy_until_a_user_has_none() {
    need_root
    SETTINGS=deadline=2 start_cluster
    chown 17003 "$dir/store"
    expect_findings fault folders-absent "${SQUASHED[@]}"
    install -d -m 2750 -o 17001 -g 17100 "$dir/store/17001"
    finish true
    eventually 30 spool_is_empty
    expect_healthy "${SQUASHED[@]}"
    expect_json '[.findings[].id | select(. == "folders-premade" or . == "newest")] | length' 2
    SUBMITTER=user2 finish true
    eventually 30 spool_is_empty
    rm -r "$dir/store/17002"
    expect_findings fault captures-stopped "${SQUASHED[@]}"
    expect_contains "$(fix_for captures-stopped)" "install -d -m 2750 -o 17002 -g STAFF_GROUP $dir/store/17002"
}

test_a_store_in_which_users_make_their_own_folders_is_healthy() {
    need_root
    PROLOG_FLAGS=Contain SLURM_EXTRA=SlurmctldParameters=enable_configless start_cluster
    chown 17003 "$dir/store"
    chmod 3777 "$dir/store"
    finish true
    expect_healthy "${SQUASHED[@]}"
    cp "$dir/etc/plugstack.conf" "$dir/etc/included.conf"
    echo "include $dir/etc/included.conf" >"$dir/etc/plugstack.conf"
    expect_findings fault line-not-sent
}

test_a_plugin_among_slurms_own_is_found() {
    need_root
    cluster_start
    local own
    own=$(as root scontrol show config | sed -n 's/^PluginDir *= //p')
    on n1 mount -t overlay -o "lowerdir=$dir/plugin:$own" overlay "$own" || skip 'needs overlayfs'
    sed -i "s|$dir/plugin/||" "$dir/etc/plugstack.conf"
    expect_findings fault ''
    expect_json 'any(.findings[]; .id == "version")' true
    on n1 umount -l "$own"
    expect_findings fault plugin-missing
}

test_a_full_store_is_a_fault_at_once() {
    need_root
    SETTINGS=deadline=1 start_cluster
    as root mount -t tmpfs -o size=64k,mode=755 tmpfs "$dir/store"
    run as root dd if=/dev/zero of="$dir/store/filler"
    submit -w n1 true
    await_dequeue
    eventually 30 compgen -G "$dir/spool/n1/*.out"
    expect_findings fault 'captures-stopped captures-waiting store-full'
}

test_what_the_spool_has_lost_or_set_aside_is_counted() {
    cluster_start
    install -d -m 700 "$dir/spool" "$dir/spool/n1"
    touch "$dir/spool/n1/"{1-1-7-1.torn,1-1-8-1.torn,9.1.ask}
    truncate -s 3 "$dir/spool/n1/lost"
    expect_findings fault captures-lost
    expect_match "$stdout" 'take 3 captures.*2 damaged captures.*how 1 job ended'
    sh -c "$(fix_for captures-lost | sed 's/.*: //'); $(fix_for captures-torn)"
    expect_findings fault ''
    expect_lacks "$stdout" damaged
    mkdir -m 777 "$dir/open"
    sed -i "s|spool=$dir|&/open|" "$dir/etc/plugstack.conf"
    expect_findings fault spool-ancestor
}

test_a_spool_that_the_plugin_cannot_use_is_a_fault_on_a_compute_node() {
    need_root
    cluster_start
    install -d -m 700 "$dir/spool"
    install -d -m 700 -o 17001 "$dir/spool/n1"
    expect_findings fault spool-unusable
    chown 0 "$dir/spool/n1"
    chmod 770 "$dir/spool/n1"
    expect_findings fault spool-unusable
    sh -c "$(fix_for spool-unusable)"
    expect_findings fault ''
    on n1 mount --bind -o ro "$dir/spool" "$dir/spool"
    expect_findings fault spool-unusable
    expect_contains "$stdout" 'Read-only file system'
    local spool
    for spool in "$dir/etc/gres.conf" "$dir/absent/spool"; do
        sed -i "s|spool=[^ ]*|spool=$spool|" "$dir/etc/plugstack.conf"
        expect_findings fault spool-unusable
    done
    run as root sreceipt doctor
    expect_lacks "$stdout" 'cannot write in'
    sed -i "s|spool=[^ ]*|spool=$dir/unmade/|" "$dir/etc/plugstack.conf"
    expect_findings fault ''
}

test_folders_that_the_stores_group_cannot_read_are_counted() {
    need_root
    cluster_start
    finish true
    eventually 30 spool_is_empty
    expect_findings fault ''
    expect_lacks "$stdout" folders-closed
    install -d -m 700 -o 17002 -g 17002 "$dir/store/17002"
    chgrp 17002 "$dir/store"
    expect_findings fault ''
    expect_contains "$stdout" 'cannot read 2 folders'
    rmdir "$dir/store/17002"
    expect_findings fault ''
    sh -c "$(fix_for folders-closed | sed 's/.*: //')"
    expect_findings fault ''
    expect_lacks "$stdout" folders-closed
    run as user2 sreceipt "$job"
    expect_status 0
}

test_a_node_whose_captures_stop_is_named() {
    need_root
    SETTINGS=deadline=2 start_cluster
    finish -w n1 true
    eventually 30 spool_is_empty
    on n2 mount --bind /dev/null "$dir/plugin/sreceipt-recorder"
    submit -w n2 true
    await_end
    expect_findings fault captures-stopped
    expect_match "$stdout" "job $job has none, and the latest job has none on n2\""
}

test_a_job_that_prune_took_is_no_fault_but_a_later_one_without_a_capture_is() {
    need_root
    SETTINGS=deadline=2 start_cluster
    finish -w n1 true
    eventually 30 spool_is_empty
    is_pruned() { as root sreceipt prune --older-than 0d | grep -q 'Removed 1 '; }
    eventually 30 is_pruned
    expect_findings fault ''
    expect_json 'any(.findings[]; .id == "captures-unchecked")' true
    on n2 mount --bind /dev/null "$dir/plugin/sreceipt-recorder"
    submit -w n2 true
    await_end
    expect_findings fault captures-stopped
    expect_match "$stdout" "job $job has none, and the latest job has none on n2\""
}

test_a_store_that_hangs_is_a_fault_and_does_not_hang_doctor() {
    need_root
    SETTINGS=deadline=1 start_cluster
    [[ -w /dev/fuse ]] || skip 'needs /dev/fuse'
    cp "$BUILD/tests/stuck_fs" "$dir/bin/"
    local server
    server=$(as root stuck_fs "$dir/store")
    defer as root kill "$server"
    expect_findings fault no-answer
    expect_contains "$stdout" 'the store does not answer'
    expect_json '[.findings[] | select(.level == "fault").check]' '["store"]'
}

test_doctor_names_gpus_without_opening_one() {
    need_root
    cluster_start
    nvidia '0 0 0 0' '1 0 0 0'
    expect_findings fault ''
    expect_json '[.findings[] | select(.id == "gpu").message]' '["GPU 0: Stand-in GPU","GPU 1: Stand-in GPU"]'
    expect_equal "$(find "$dir/gpu" -name 'opened-*')" ''
    echo refuse >"$dir/gpu/fault"
    expect_findings fault gpus-unreadable
    sed -i 's/$/ gpus=off/' "$dir/etc/plugstack.conf"
    expect_findings fault ''
}

AT_ONCE=${AT_ONCE:-4}
start_tests
