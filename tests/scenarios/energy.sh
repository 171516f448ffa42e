#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Energy and cost on a real Slurm, with a folder that stands in for RAPL's files in sysfs.
. tests/cluster/lib.sh
. tests/cluster/gpus.inc

outlast_stalls

need_root

# The package's counter stands 100 J before its wrap, and the job itself moves it on by 720 J.
start_with_rapl() {
    cluster_start
    local zone=$dir/gpu/sys/devices/virtual/powercap/intel-rapl/intel-rapl:0
    (umask 022 && mkdir -p "$zone" "$dir/gpu/sys/class/powercap")
    ln -s "$zone" "$dir/gpu/sys/class/powercap/"
    echo package-0 >"$zone/name"
    echo 262143000000 >"$zone/max_energy_range_uj"
    install -o 17001 /dev/stdin "$zone/energy_uj" <<<262043000000
    draw="echo 000620000000 1<>$zone/energy_uj"
}

test_a_job_with_the_whole_node_has_its_energy_its_gpus_and_its_bill() {
    SETTINGS='price=900EUR co2=500' start_with_rapl
    nvidia '0 50 0 100' '1 50 0 100'
    finish --exclusive --gres=gpu:2 "sleep 3; $draw"
    expect_json '[.host_energy_j, .energy_basis, .billing, .gpu_energy_j > 0]' '[720,"measured",8,true]'
    expect_json_near '.energy_j - .gpu_energy_j' 720 1
    expect_json_near '.co2_kg * 3600000 / .energy_j * 1000' 500 1
    expect_json_near '.cost / .elapsed_s' 2 1
    expect_json '.cost_wasted > 0.9 * .cost and .cost_wasted <= .cost' true
    expect_match "$(<"$log")" 'Cost +[0-9.]+ EUR, about [0-9.]+ EUR unused; [0-9.]+ Wh, [0-9.]+ g CO2'
    expect_between "$(wc -l <"$log")" 1 24 'the lines of the receipt'
}

test_a_job_on_a_shared_node_has_a_marked_share() {
    (($(nproc --all) > 1)) || skip 'one CPU is all that this host has'
    start_with_rapl
    finish "workload cpu=0.5 sleep=1; $draw"
    expect_json '[.energy_basis, .per_node[0].node_energy_j, .energy_j > 0, .energy_j <= 720, .cost]' \
        '["share",720,true,true,null]'
    expect_match "$(<"$log")" 'Energy +[<0-9.]+ Wh \(a share\)'
}

test_without_counters_energy_is_unknown_and_the_sites_weights_still_bill() {
    SLURM_EXTRA='PartitionName=dear Nodes=ALL TRESBillingWeights=CPU=5' cluster_start
    finish -p dear -c 2 'sleep 1'
    expect_json '[.energy_j, .energy_basis, .co2_kg, .billing]' '[null,null,null,10]'
    expect_match "$(<"$log")" 'Cost +[<0-9.]+ billing-hours'
}

start_tests
