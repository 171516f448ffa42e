# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # the variables are for the scenarios
# Sites with defaults and caps, and a user who follows the advice to the letter.
. tests/cluster/lib.sh

PARTITIONS='PartitionName=capped Nodes=ALL MaxTime=30 MaxMemPerNode=1000
PartitionName=per-cpu-cap Nodes=ALL DefaultTime=60 MaxMemPerCPU=250
PartitionName=brief Nodes=ALL MaxTime=1
PartitionName=rich Nodes=ALL DefaultTime=60 DefMemPerCPU=900
PartitionName=per-node Nodes=ALL DefaultTime=60 DefMemPerNode=1000
PartitionName=gpu Nodes=ALL DefaultTime=60 DefMemPerGPU=1000 DefCpuPerGPU=2
PartitionName=whole Nodes=ALL DefaultTime=60 OverSubscribe=EXCLUSIVE'

# The options of the last job that `ask` ran.
asked=()

# ask [--OPTION[=VALUE]...] SCRIPT is `finish`, and fails at once if Slurm would never start the job.
ask() {
    asked=("${@:1:$#-1}")
    echo "sbatch ${asked[*]}"
    submit "$@"
    eventually 180 has_left_the_queue
    await_deliveries
    read_last
}

has_left_the_queue() {
    local state
    state=$(as root squeue -h -j "$job" -o '%T %r')
    [[ ! $state =~ ^PENDING.*(Limit|Config|MaxMem|BadConstraints) ]] || fail "job $job would stay $state"
    [[ -z $state ]]
}

# advice FILTER [OPTION...] prints that of the advice for $job.
advice() { user1 sreceipt advise --json "${@:2}" "$job" | jq -r "$STRICT_JQ .[0] // error(\"no advice\") | $1"; }

# The text that `advise` prints for $job, on one line.
reasons() { user1 sreceipt advise "$@" "$job" | sed 's/^# *//' | paste -sd ' '; }

# follow SCRIPT [OPTION OF ADVISE...] asks again, with every line that is said to be replaced gone.
follow() {
    local option gone lines kept=()
    gone=$(advice '.requests[] | select(.changed and .was and .origin != "default").was | split("=")[0]' "${@:2}")
    mapfile -t lines < <(some advice '.options[]' "${@:2}")
    for option in "${asked[@]}"; do grep -qxFe "${option%%=*}" <<<"$gone" || kept+=("$option"); done
    ask "${kept[@]}" "${lines[@]}" "$1"
}

expect_success() {
    expect_json '[.state, .cause, .oom_kills // 0, any(.notes[]; .id == "thrashing")]' '["COMPLETED",null,0,false]'
}
