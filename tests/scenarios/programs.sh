#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What a job's programs did, whom a kill hit, and sites that make a job hard to see.
. tests/cluster/lib.sh

outlast_stalls

# $json becomes the row of that program.
choose_program() {
    read_last
    json_value '.programs[]'
    json=$(json_value ".programs[] | select(.name == \"$1\")")
}
capture() { cat "$dir"/store/*/v1/jobs/0/0/"$job".*.txt; }
expect_mib() { expect_json_near "$1" $(($2 * MIB)) 2 $((16 * MIB)); }

test_programs_are_named_without_their_arguments() {
    local script
    script=$(new_flag).sh
    user1 tee "$script" <<<"workload fork=2 hold=40 write=5 sleep=$((2 * SLOWDOWN)); sleep 0" >/dev/null
    finish --mem=200M "bash $script --password=hunter2; srun true; exit 3"
    expect_json '[.per_node[0].steps[].name]' '["job script","true"]'
    expect_lacks "$(capture | grep -E '^(Program|Step)=')" hunter2
    choose_program "bash ${script##*/}"
    expect_json .processes 1
    choose_program 'sh job script'
    expect_json .exit_code 3
    choose_program workload
    expect_json '[.processes, .threads_peak]' '[3,3]'
    expect_mib .mem_peak_bytes 80
    expect_json_near .write_bytes $((10 * MIB)) 1
}

test_a_kill_names_its_victim_and_the_steps_limit() {
    need_cgroups
    finish --mem=6000M 'srun --mem=50M workload hold=200'
    expect_contains "$(capture)" "mem_limit:$((50 * MIB)),oom_limit:$((50 * MIB)),oom_victim:workload,"
    choose_program workload
    expect_json '[.oom_kills, .exit_signal]' '[1,9]'
}

test_a_kill_says_that_the_memory_was_in_dev_shm() {
    need_cgroups
    finish --mem=400M "workload shm=330 sleep=$((3 + SLOWDOWN)) hold=200; echo done"
    expect_contains "$(capture)" "oom_limit:$((400 * MIB)),oom_victim:workload,"
    expect_mib .mem_peak_bytes 400
    expect_mib .mem_shared_bytes 330
}

test_programs_can_be_turned_off() {
    SETTINGS=programs=off cluster_start
    finish 'workload cpu=0.1'
    expect_json '[(.programs // [] | length), .cpu_s > 0.09]' '[0,true]'
}

# This puts a process into the extern step's cgroups, as pam_slurm_adopt does with a login. From
# Slurm 25.05 that step has no sleeping process, and only its slurmstepd shows where they are.
test_a_kill_in_the_extern_step_is_counted() {
    need_cgroups
    local flag
    PROLOG_FLAGS=Contain cluster_start
    flag=$(new_flag)
    submit -w n1 --mem=60M "workload touch=$flag.up await=$flag"
    await_flag "$flag.up"
    run on n1 bash -c 'stepd=$(pgrep -f "^slurmstepd: .*[.]extern"); while IFS=: read -r _ controller path; do
        [[ $path != */step_extern* ]] || echo $$ >"/sys/fs/cgroup/$controller$path/cgroup.procs"
    done <"/proc/$(pgrep -x sleep -P "$stepd" || echo "$stepd")/cgroup"; exec workload hold=200'
    touch "$flag"
    await_end
    read_last
    expect_json '[.oom_kills, (.per_node[0].steps[] | select(.oom_kills > 0) | .step)]' '[1,"extern"]'
}

expect_a_known_job_to_be_measured() {
    finish -w n1 --mem=200M "workload hold=100 cpu=0.3 write=10 sleep=$((2 * SLOWDOWN)); true"
    expect_json .complete true
    expect_json_between .cpu_s 0.3 $((2 * SLOWDOWN))
    expect_mib .mem_peak_bytes 100
    expect_json_near .write_bytes $((10 * MIB)) 1
    choose_program workload
    expect_mib .mem_peak_bytes 100
}

# Slurm's namespace/linux is imitated by starting each step's slurmstepd under unshare.
test_a_step_in_a_pid_namespace_is_measured() {
    need_cgroups
    local stepd=${SLURM_PREFIX:-/usr}/sbin/slurmstepd
    cluster_start
    cp "$stepd" "$dir/slurmstepd"
    install /dev/stdin "$dir/wrapper" <<END
#!/bin/sh
[ \$# = 0 ] || exec $dir/slurmstepd "\$@"
exec unshare --pid --fork --mount-proc $dir/slurmstepd
END
    on n1 mount --bind "$dir/wrapper" "$stepd"
    expect_a_known_job_to_be_measured
    finish -w n1 'echo $$'
    expect_between "$(head -n 1 "$log")" 2 20
}

test_a_user_in_800_groups_is_measured() {
    need_root
    CGROUPS=no cluster_start
    seq -f '%.0f' 1000000001 1000000800 | sed 's/.*/g&:x:&:user1/' >>"$dir/etc/group"
    expect_a_known_job_to_be_measured
    finish 'id -G | wc -w'
    expect_between "$(head -n 1 "$log")" 800 803
}

test_cgroups_that_are_mounted_elsewhere_are_found() {
    need_cgroups
    ! has_cgroup_v2 || skip 'Slurm looks for cgroup v2 only in /sys/fs/cgroup'
    cluster_start
    local slurmd
    slurmd=$(<"$dir/run/slurmd-n1.pid")
    on n1 kill "$slurmd"
    eventually 30 on n1 test ! -e "/proc/$slurmd"
    mkdir "$dir/cgroups"
    on n1 mount --move /sys/fs/cgroup "$dir/cgroups"
    echo "CgroupMountpoint=$dir/cgroups" >>"$dir/etc/cgroup.conf"
    cluster slurmd n1
    expect_a_known_job_to_be_measured
    read_last
    expect_json '.per_node[0] | [.cpu_source, .mem_source]' '["cgroup-v1","cgroup-v1"]'
}

test_exit_records_name_brief_programs_and_their_endings() {
    if ! is_root || [[ $(readlink /proc/self/ns/pid) != 'pid:[4026531836]' ]]; then
        skip 'needs root, outside any PID namespace'
    fi
    run "$BUILD/tests/metered" sh -c "$BUILD/tests/workload spawn=30; ls /no-such-file; bash -c 'kill -SEGV \$\$'; exit 0"
    expect_match "$(grep name:true, <<<"$stdout")" 'processes:30,.*exit:0,signal:0'
    expect_match "$(grep name:ls, <<<"$stdout")" 'exit:2,signal:0'
    expect_match "$(grep name:bash, <<<"$stdout")" 'signal:11'
}

cluster_start
AT_ONCE=${AT_ONCE:-4} start_tests
