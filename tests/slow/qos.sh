#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The floors and caps of a QOS, with a real slurmdbd: a fitted or advised job must be able to start.
. tests/cluster/lib.sh

need_root
outlast_stalls

add_qos() { as root sacctmgr -i add qos "$@" >/dev/null; }
controller_has() { [[ $(as root scontrol show assoc_mgr) == *"$1"* ]]; }

set_up_accounts() {
    add_qos floor MinTRESPerJob=mem=1200,cpu=2
    add_qos shallow MinTRESPerJob=mem=700
    add_qos late
    add_qos over MinTRESPerJob=mem=500 Flags=OverPartQOS
    add_qos capped MaxTRESPerJob=mem=150 MaxWall=3
    as root sacctmgr -i add account lab >/dev/null
    as root sacctmgr -i add user user1 account=lab qos=normal,floor,over,capped defaultqos=normal >/dev/null
    as root sacctmgr -i add user user2 account=lab qos=late,shallow defaultqos=late >/dev/null
    as root sacctmgr -i add account lean MaxTRESPerJob=mem=160 MaxWall=4 >/dev/null
    as root sacctmgr -i add user user1 account=lean >/dev/null
    eventually 60 controller_has 'Account=lean UserName=user1'
    as root scontrol create PartitionName=fat Nodes=ALL QOS=shallow
}

seed() {
    job=$(as "${SUBMITTER:-user1}" sbatch --parsable -a 1-3 -t 30 "$@" --wrap 'workload hold=20 sleep=3')
    await_end
    eventually 60 says 'length == 3 and all(.complete)'
}

fit() { finish --fit -t 30 "$@" 'workload hold=20 sleep=3'; }
expect_ran_with() { expect_json "[.state, .mem_alloc_bytes / $MIB]" "[\"COMPLETED\",$1]"; }
advised() { user1 sreceipt advise --json "$job" | jq -r '.[0].options[]'; }

test_a_fit_and_advice_stop_at_the_floor_of_the_qos() {
    seed -J floored -q floor -c 4 --mem=2G
    local options
    mapfile -t options < <(advised)
    expect_match "${options[*]}" '--mem=1200M.*--cpus-per-task=2'
    finish -J followed -q floor "${options[@]}" true
    expect_ran_with 1200
    fit -J floored -q floor -c 4 --mem=2G
    expect_ran_with 1200
    fit -J floored -q floor -c 4 --mem-per-cpu=512M
    expect_ran_with 1200
}

test_memory_that_goes_by_the_cpu_keeps_enough_cpus() {
    seed -J each -q floor -c 4 --mem-per-cpu=400M
    local options
    mapfile -t options < <(advised)
    finish -J followed-each -q floor -c 4 "${options[@]}" true
    expect_json '[.state, .cpus]' '["COMPLETED",3]'
}

test_a_qos_in_which_the_work_has_not_run_lowers_nothing_at_first() {
    seed -J moved -c 2 --mem=2G
    fit -J moved -q floor -c 2 --mem=2G
    expect_ran_with 2048
    fit -J moved -q floor -c 2 --mem=2G
    expect_ran_with 1200
}

test_the_partitions_qos_holds_unless_the_jobs_overrides_it() {
    seed -J fat -p fat --mem=2G
    fit -J fat -p fat --mem=2G
    expect_ran_with 700
    seed -J over -p fat -q over --mem=2G
    fit -J over -p fat -q over --mem=2G
    expect_ran_with 500
}

# The user's answer from the controller is made a minute old.
age_limits() { touch -d '61 seconds ago' "$dir/store/$(as user2 id -u)"/.limits-*/limits; }

new_job_gets_qos() {
    local qos
    submit -H true
    qos=$(as root squeue -h -j "$job" -o %q)
    as root scancel "$job"
    [[ $qos == "$1" ]]
}

test_a_minimum_or_a_default_that_is_newer_than_the_last_run_holds() {
    SUBMITTER=user2
    seed -J changing --mem=2G
    fit -J changing --mem=2G
    expect_json '.mem_alloc_bytes < 600 * 1048576' true
    as root sacctmgr -i modify qos late set MinTRESPerJob=mem=600 >/dev/null
    eventually 60 controller_has mem=600
    age_limits
    fit -J changing --mem=2G
    expect_ran_with 600
    as root sacctmgr -i modify user user2 set defaultqos=shallow >/dev/null
    eventually 60 new_job_gets_qos shallow
    age_limits
    fit -J changing --mem=2G
    expect_ran_with 700
}

test_a_raised_request_stops_at_the_cap() {
    need_cgroups
    finish -J greedy -q capped --mem=100M -t 3 'exec workload hold=120'
    expect_json .state OUT_OF_MEMORY
    expect_match "$(user1 sreceipt advise "$job" | one_line)" 'or account allows no more.*--mem=150M|--mem=150M.*or account allows no more'
    expect grep -rq '^QosMaxTimeS=180$' "$dir/store"
    finish -J greedy -q capped --mem=150M -t 3 'exec workload hold=120'
    expect_ran_with 150
}

test_a_raised_request_stops_at_the_cap_of_the_account() {
    need_cgroups
    finish -J lean -A lean --mem=100M -t 3 'exec workload hold=120'
    expect_json .state OUT_OF_MEMORY
    expect_contains "$(advised)" --mem=160M
    expect grep -rq '^QosMaxTimeS=240$' "$dir/store"
}

ACCOUNTING=yes SLURM_EXTRA=AccountingStorageEnforce=limits,qos SETTINGS='min_elapsed=0 submit_wait_ms=10000' cluster_start
set_up_accounts
start_tests
