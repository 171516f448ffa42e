# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # the variables are for the scenarios
# What a scenario says to a test cluster, on top of tests/lib.sh. One is started for the whole
# script, or inside a case for that case alone.
#
#     cluster_start                     takes the variables that cluster.sh lists, and IN_MEMORY=yes,
#                                       which keeps a busy disk from making its store slow
#     outlast_stalls                    gives the plugin a long deadline in clusters started later
#     user1 COMMAND..., as USER COMMAND..., on NODE COMMAND...
#     submit [SBATCH OPTION...] SCRIPT  as user1, or $SUBMITTER; sets $job and $log
#     await_start, await_end            of $job; at its end the capture and the receipt are written
#     await_dequeue                     only until it leaves the queue, for a store that is broken
#     finish [SBATCH OPTION...] SCRIPT  submits it, awaits its end, and reads its last run
#     read_runs [JOB], read_last [JOB]  sets $json to what `sreceipt --json` says
#     need_slurm YY.MM                  skips the case on an older Slurm; slurm_is_at_least only asks
. tests/lib.sh

CLUSTER=$PWD/tests/cluster/cluster.sh
job='' log='' dir=''

cluster() { "$CLUSTER" "$1" "$dir" "${@:2}"; }
as() { cluster as "$@"; }
on() { cluster on "$@"; }
user1() { as user1 "$@"; }

cluster_stop() {
    local dir=$1
    # shellcheck disable=SC2154 # from run_deferred
    if ((outcome != 0 && outcome != SKIPPED)); then
        cat "$dir"/log/{cluster,n?,slurmd-*}.log 2>/dev/null | grep -iE 'sreceipt:|error|fatal|^[^[]' |
            grep -viE 'mpi|sigprocmask' | tail -n 12
    fi
    cluster stop || return
    ! mountpoint -q "$dir" || umount -l "$dir"
    rm -rf --one-file-system "$dir"
}

cluster_start() {
    dir=$(mktemp -d /tmp/sreceipt.XXXXXX)
    defer cluster_stop "$dir"
    if [[ ${IN_MEMORY:-no} == yes ]] && is_root; then mount -t tmpfs -o mode=700 tmpfs "$dir"; fi
    BUILD=$BUILD cluster start
}

# For a script that does not test the deadline. With the default, a stall of one second rightly costs
# a line in slurmd's log, and may cost a figure.
outlast_stalls() { export PLUGIN_DEADLINE_S=25; }

is_root() { ((EUID == 0)); }
has_cgroups() { [[ -e $dir/run/has-cgroups ]]; }
has_cgroup_v2() { has_cgroups && [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }
need_root() { is_root || skip "needs root, for two nodes and several users"; }
slurm_is_at_least() {
    local version
    version=$("${SLURM_PREFIX:-/usr}/sbin/slurmd" -V)
    sort -VC <<<"$1"$'\n'"${version#* }"
}
need_slurm() { slurm_is_at_least "$1" || skip "needs Slurm $1 or later"; }
has_run_in_job() { slurm_is_at_least 24.05; }
need_run_in_job() { need_slurm 24.05; }
need_cgroups() { has_cgroups || skip "needs root, and cgroups that can be nested below the caller's"; }

submit() {
    job=$(as "${SUBMITTER:-user1}" sbatch --parsable "${@:1:$#-1}" --wrap "${*: -1}")
    log=$dir/home/${SUBMITTER:-user1}/slurm-$job.out
}

queued_as() { [[ $(as root squeue -h -j "$job" -o %T | sort -u) == "$1" ]]; }
queue_is_empty() { [[ -z $(as root squeue -h) ]]; }
await_start() { eventually 120 queued_as RUNNING; }
await_dequeue() { eventually "${1:-180}" queued_as ''; }

# A busy disk makes a slow store, for which no job waits. Its capture is in the spool until it is delivered.
# Its receipt can come later still, from a recorder that no longer has a socket.
all_is_delivered() {
    local sockets
    ! compgen -G "$dir/spool/*/*.out" >/dev/null || return
    # One that lacks an ending stays to ask for it.
    ! compgen -G "$dir/spool/*/*.ask" >/dev/null || return 0
    sockets=$(socket_count)
    (($(recorder_count) <= sockets && sockets <= $(socket_count)))
}
socket_count() { { compgen -G "$dir/spool/*/*.sock" || :; } | wc -l; }
recorder_count() {
    ps -eww -o pid=,ppid=,args= | awk -v plugin="$dir/plugin/" 'index($3, plugin) == 1 && $4 == "job" { parent[$1] = $2 }
        END { for (pid in parent) count += !(parent[pid] in parent); print count + 0 }'
}
await_deliveries() { eventually 120 all_is_delivered; }
await_end() {
    await_dequeue "${1:-}"
    await_deliveries
}

# What Slurm knows of a job must not pass for its capture.
captured_runs() { as "${SUBMITTER:-user1}" env SRECEIPT_FALLBACK=no sreceipt --json "$1"; }
read_runs() { run_json captured_runs "${1:-$job}"; }
read_last() {
    read_runs "$@"
    json=$(json_value '.[-1]')
}

finish() {
    submit "$@"
    await_end
    read_last
}

# says FILTER is true if it holds of the job's runs.
says() { captured_runs "$job" 2>/dev/null | jq -en "$STRICT_JQ input | ($1)" >/dev/null; }

# A file that a job can make or wait for.
new_flag() { mktemp -u "$dir/home/${SUBMITTER:-user1}/flag.XXXXXX"; }
await_flag() { eventually 120 test -e "$1"; }

# Slurm looks at time limits twice a minute, and none can be shorter than one.
expire() { as root scontrol update JobId="$job" EndTime=now+1; }

# A requeued job would wait two minutes. slurmd refuses one that starts in the second of its kill.
hurry() {
    eventually 60 queued_as PENDING
    sleep 1
    as root scontrol update JobId="$job" StartTime=now
}

# Slurm reads its configuration again, and forgets its jobs and their ids.
restart_afresh() {
    local controller node
    controller=$(<"$dir/run/slurmctld.pid")
    as root kill "$controller"
    eventually 30 as root test ! -e "/proc/$controller"
    for node in n1 n2; do cluster kill "$node"; done
    rm -rf "$dir"/state/* "$dir"/slurmd/n?/*
    as root slurmctld
    for node in n1 n2; do cluster boot "$node"; done
}

# The lines that the plugin wrote in slurmd's logs about the job.
logged() { matching -h "sreceipt: job $job: " "$dir"/log/slurmd-*.log; }

recorders_on() { on "$1" ps -eww -o pid=,args= | awk '$2 ~ /sreceipt-(recorder|query|deliver)$/ { print $1 }'; }
no_recorders() { [[ -z $(recorders_on n1)$(recorders_on n2) ]]; }
spool_files() { find "$dir/spool" -ignore_readdir_race -mindepth 2 ! -name lock ! -name limits; }
spool_is_empty() { [[ -z $(spool_files) ]]; }

# Other jobs' files come and go meanwhile, so a search may have to be repeated.
store_lacks() { [[ -z $(matching -rlF -- "$1" "$dir/store") ]]; }
expect_store_lacks() { eventually 10 store_lacks "$1"; }

expect_healthy_nodes() {
    local states
    states=$(some as root sinfo -hN -o '%N %T')
    expect_equal "$(matching -E ' (drain|down|fail|inval)' <<<"$states")" '' 'drained nodes'
}
