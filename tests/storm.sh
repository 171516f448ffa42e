#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs STORM_JOBS (160) jobs of known use while the controller, slurmd and recorders are restarted
# or frozen, and the store fills, slows and hangs. STORM_SEED (1) chooses the order of the faults.
. tests/cluster/lib.sh
. tests/cluster/slow_store.inc

is_root || skip 'needs root, for two nodes'
SETTINGS=checkpoint=1 SLURM_EXTRA=$'MaxJobCount=20000\nMaxArraySize=10000' cluster_start
need_cgroups
mount_slow_store 0
# Jobs come in waves of ten shares, and each wave meets one fault.
share=$((1 + ${STORM_JOBS:-160} / 1250))
waves=$((${STORM_JOBS:-160} / (10 * share)))
total=$((10 * share * waves))

# What a task uses. Starting its programs adds a little to each.
CPU_S=0.05 HOLD_MIB=20 READ_MIB=8
TASK="workload hold=$HOLD_MIB cpu=$CPU_S read=$READ_MIB"
# Each shell adds to a file of the job's what it and its children have used, by their own clocks.
# shellcheck disable=SC2016 # it is for the job's shell
OWN_CPU='times >>cpu/$SLURM_JOB_ID'
STEP="sh -c '$TASK \$0; $OWN_CPU'"

# many SHARES NAME OPTION... SCRIPT: the name ends with the number of tasks that run to their end.
many() { submit -a "1-$(($1 * share))" -J "$2" --no-requeue "${@:3:$#-3}" "echo \$SLURM_JOB_ID >>started; trap '$OWN_CPU' EXIT; ${*: -1}"; }

submit_wave() {
    many 3 plain-1 "$TASK"
    SUBMITTER=user2 many 2 failing-1 "$TASK; exit 3"
    many 2 steps-2 "srun $STEP sleep=0 && srun $STEP sleep=0.5"
    many 1 wide-2 -N 2 "srun $STEP sleep=0"
    SUBMITTER=user2 many 1 lasting-1 "$TASK sleep=1.5"
    many 1 cancelled-1 "$TASK; $OWN_CPU; scancel \$SLURM_ARRAY_JOB_ID\\_\$SLURM_ARRAY_TASK_ID; sleep 60"
}

# The faults. Each takes a node and a number of seconds, and mends what it broke.

restart_controller() {
    local pid
    pid=$(<"$dir/run/slurmctld.pid")
    as root kill "$pid"
    eventually 60 as root test ! -e "/proc/$pid"
    sleep "$2"
    as root slurmctld
    eventually 60 as root sh -c 'scontrol ping | grep -q UP'
}

freeze_controller() {
    as root kill -STOP "$(<"$dir/run/slurmctld.pid")"
    sleep "$2"
    as root kill -CONT "$(<"$dir/run/slurmctld.pid")"
}

restart_slurmd() {
    local pid
    pid=$(<"$dir/run/slurmd-$1.pid")
    on "$1" kill "$pid"
    eventually 180 on "$1" test ! -e "/proc/$pid"
    cluster slurmd "$1"
    has_restarted() { [[ $(cat "$dir/run/slurmd-$1.pid" 2>/dev/null || echo "$pid") != "$pid" ]]; }
    eventually 60 has_restarted "$1"
}

signal_recorders() {
    local pids
    mapfile -t pids < <(recorders_on "$1")
    ((${#pids[@]} == 0)) || on "$1" kill "-$2" "${pids[@]}" 2>/dev/null || :
}
# A killed writer of a history leaves its temporary file for an hour. No other fault may leave one.
kill_recorders() {
    signal_recorders "$1" KILL
    sleep "$2"
    find "$dir/server" -ignore_readdir_race -name '.*.runs' >>"$dir/left-by-kills" || :
}
freeze_recorders() { signal_recorders "$1" STOP && sleep "$2" && signal_recorders "$1" CONT; }

store_for() { store_is "$1"; sleep "$2"; store_is 0; }
fill_store() { store_for full "$2"; }
slow_store() { store_for 50 "$2"; }
hang_store() { store_for hung "$2"; }

is_calm() { as root squeue -h -o %i >"$dir/queue" 2>/dev/null && [[ ! -s $dir/queue ]]; }

started() { cat "$dir"/home/*/started | wc -l; }

has_started() { (($(started) >= $1)) || is_calm; }

# Each round has every fault once, in an order of its own. A fault comes when half of its wave has
# started, so that a slow machine sees as many as a fast one.
storm() {
    local faults=(restart_controller freeze_controller restart_slurmd kill_recorders freeze_recorders
        fill_store slow_store hang_store) left=() wave before pick node seconds
    RANDOM=${STORM_SEED:-1}
    for ((wave = 0; wave < waves; wave++)); do
        ((${#left[@]})) || left=("${faults[@]}")
        pick=$((RANDOM % ${#left[@]})) node=n$((1 + RANDOM % 2)) seconds=$((1 + RANDOM % 3))
        before=$((10 * share * wave))
        submit_wave
        eventually 600 has_started $((before + 5 * share))
        echo "${left[pick]}" >>"$dir/faults"
        "${left[pick]}" $node $seconds
        left=("${left[@]:0:pick}" "${left[@]:pick+1}")
    done
    eventually 600 is_calm
}

leftovers() {
    local node
    for node in n1 n2; do
        on "$node" find /sys/fs/cgroup -name 'job_*'
        on "$node" ps -eo comm=,args= | matching ^sreceipt
    done
    spool_files
}

own_cpu() {
    awk '{ job = FILENAME; sub(/.*\//, "", job); gsub(/[ms]/, " "); sum[job] += ($1 + $3) * 60 + $2 + $4 }
        END { for (job in sum) printf "{\"%s\": %f}\n", job, sum[job] }' "$dir"/home/*/cpu/* | jq -sc add
}

# A run's figures are right if it is complete, and otherwise may be unknown or less. A job that Slurm
# itself cut short may have used less too. The kernel counts memory in batches for each CPU, and so can
# be some hundred KiB behind. On a busy machine the same work can cost more CPU time, which the job's own
# clocks then show.
wrong_figures() {
    jq -c --argjson cpu $CPU_S --argjson hold $((HOLD_MIB * MIB)) --argjson read $((READ_MIB * MIB)) \
        --slurpfile own <(own_cpu) --argjson slowdown "$SLOWDOWN" '.[] | (.name // "-2" | split("-")[1] | tonumber) as $tasks |
        (.complete and (.state == "COMPLETED" or .exit_code == 3)) as $whole |
        def fits($least; $most): if $whole then . != null and . >= $least and . <= $most else . == null or . <= $most end;
        ([$tasks * ($cpu + 0.3 * $slowdown), $own[0]["\(.job_id)"] + $tasks * 0.1 * $slowdown] | max) as $most_cpu |
        select((.cpu_s | fits($tasks * $cpu * 0.98; $most_cpu)) and
            (.read_bytes | fits($tasks * $read; $tasks * ($read + 4194304))) and
            (.mem_peak_bytes | fits($hold - 1048576; $tasks * ($hold + 25165824))) | not) |
        {job_id, name, state, complete, cpu_s, read_bytes, mem_peak_bytes}' <<<"$json"
}

# Incomplete runs must say why.
unmarked() {
    local id
    for id in $(json_value 'map(select(.complete | not) | .job_id | tostring) | join(" ")'); do
        as root sreceipt --json "$id" | jq -r --argjson id "$id" '.[] | select(.job_id == $id) |
            select(.notes | any(.id | IN("measurement-gap", "missing-nodes", "figures-stop-early")) | not) | .job_id'
    done
}

weather_the_storm() {
    user1 touch started
    touch "$dir/left-by-kills"
    for user in user1 user2; do as $user mkdir cpu; done
    storm
    # A recorder that was killed may have been the one that stayed for its node's backlog.
    user1 srun -Q -N 2 -J calm-0 true
    eventually 300 no_recorders
    run_json as root sreceipt list --json
    # Slurm requeues a job whose launch met a slurmd that was restarting, even under --no-requeue.
    local requeued
    requeued=$(as root squeue -h -t all -O JobID,RestartCnt | awk '$2 > 0 { print $1 }' | jq -sc .)
    json=$(json_value "map(select(.name == \"calm-0\" or (.state == \"REQUEUED\" and (.job_id | IN(${requeued}[]))) | not))")
}

test_every_started_run_has_one_capture() {
    expect_equal "$(comm -23 <(sort -u "$dir"/home/*/started) <(json_value '.[].job_id' | sort -u))" '' 'runs without one'
    expect_equal "$(json_value '.[].job_id' | sort | uniq -d)" '' 'jobs with two'
    expect_between "$(sort -u "$dir"/home/*/started | wc -l)" $((total * 9 / 10)) $total 'runs that started'
}

test_every_figure_is_right_or_unknown_or_a_marked_lower_bound() {
    expect_equal "$(wrong_figures)" '' 'wrong figures'
    expect_equal "$(unmarked)" '' 'incomplete runs with no note'
    expect_json_between 'map(select(.complete)) | length' $((total / 2)) $total
}

test_every_ending_is_slurms() {
    expect_equal "$(comm -23 <(json_value '.[] | "\(.job_id) \(.state)"' | sort) \
        <(as root squeue -h -t all -o '%A %T' | sort))" '' 'endings that differ'
}

test_nothing_is_left_behind_and_no_node_drains() {
    expect_equal "$(leftovers)" ''
    expect_equal "$(find "$dir/server" -name '*-.txt' -o -type f -name '.*' | matching -vxFf "$dir/left-by-kills")" '' \
        'unfinished and temporary files'
    expect_equal "$(matching -i 'drain' "$dir/log/slurmctld.log")" ''
}

weather_the_storm
AT_ONCE=1 run_tests
echo "$(json_value length) runs in $SECONDS s: $(json_value 'map(select(.complete)) | length') complete, the rest marked."
echo "Faults: $(sort "$dir/faults" | uniq -c | xargs)"
