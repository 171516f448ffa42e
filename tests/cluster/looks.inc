# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the tests of `show --now` and `watch`.
. tests/cluster/lib.sh

outlast_stalls

# start_job [SBATCH OPTION...] SCRIPT runs the script and then waits for $flag. It returns once the
# script has got that far, and the store knows of the job.
start_job() {
    flag=$(new_flag)
    submit "${@:1:$#-1}" "${*: -1}"$'\n'"workload touch=$flag.reached await=$flag"
    await_flag "$flag.reached"
    eventually 60 says 'length > 0'
}

end_job() {
    touch "$flag"
    await_end
    read_last
}

patiently() { as "${LOOKER:-user1}" env SRECEIPT_TIMEOUT=2m "$@"; }
look() {
    run_json patiently "$@" sreceipt show --now --json "$job"
    json=$(json_value '.[-1]')
}

look_steps() { as root squeue -h -s -j "$job" -o %j | matching -c sreceipt-look; }
has_look_steps() { (($(look_steps) == $1)); }
derived_exit_code() { as root scontrol -d show job "$job" | sed -n 's/.*DerivedExitCode=\([0-9:]*\).*/\1/p'; }

# start_watch sets $watcher to its pid in the cluster, and leaves its output in $scratch/watch.
start_watch() {
    # shellcheck disable=SC2016 # for the inner shell
    patiently sh -c 'sreceipt watch "$2" & echo $! >"$1"; wait' - "$flag.pid" "$job" >"$scratch/watch" 2>&1 &
    eventually 60 test -s "$flag.pid"
    # shellcheck disable=SC2034 # for the tests
    watcher=$(<"$flag.pid")
}
has_frames() { (($(matching -c ' in the last ' "$scratch/watch") >= $1)); }

expect_untouched() {
    expect_json '[.outcome, .complete, ([.per_node[].steps_run] | add)]' "[\"succeeded\",true,$1]"
    expect_json '[.programs[].name, .per_node[].steps[].name] | any(test("true|look|stepd"))' false
    expect_equal "$(derived_exit_code)" 0:0
}
