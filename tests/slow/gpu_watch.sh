#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# GPUs and drivers that change in the course of a job, on a real Slurm with the stand-in for NVML.
. tests/cluster/lib.sh
. tests/cluster/gpus.inc

need_root

GPU='.per_node[0].gpu_devices[0]'

# start_with DEVICE lets user1's jobs change the device and the driver's fault.
start_with() {
    SETTINGS=min_elapsed=2 cluster_start
    nvidia "$1"
    touch "$dir/gpu/fault"
    chown 17001 "$dir/gpu/"{devices,fault}
}

test_a_driver_that_takes_twenty_seconds_to_start_gives_figures_from_then_on() {
    start_with '0 80 0 0'
    echo sleep >"$dir/gpu/fault"
    finish --gres=gpu:1 "sleep 20; : >$dir/gpu/fault; sleep 10"
    expect_json '[.gpu_utilisation, .complete]' '[0.8,false]'
    expect_json_between "$GPU.watched_s" 5 15
}

test_a_gpu_that_is_watched_for_a_part_of_the_job_wastes_only_that_part() {
    start_with '0 0 0 0'
    finish --gres=gpu:1 "sleep 6; echo hang >$dir/gpu/fault; sleep 24"
    expect_json '[.gpu_utilisation, .complete, any(.notes[]; .id == "idle-gpu")]' '[0,false,false]'
    expect_json_between '.gpu_hours_wasted * 3600' 2 10
    expect_lacks "$(<"$log")" 'remove --gres'
}

test_a_gpu_that_goes_idle_is_told_from_one_that_is_slow_throughout() {
    start_with '0 100 0 0'
    finish --gres=gpu:1 "sleep 8; echo '0 000' 1<>$dir/gpu/devices; sleep 24"
    expect_json '[.notes[].id | select(contains("gpu"))]' '["gpu-went-idle"]'
    expect_json '.per_node[0].timeline.gpu_utilisation | [.[4], .[20]]' '[1,0]'
}

test_a_gpu_that_only_decodes_is_in_use() {
    start_with '0 0 500 0 0 60'
    finish --gres=gpu:1 'sleep 8'
    expect_json "[.gpu_utilisation, $GPU.media_utilisation, any(.notes[].id; contains(\"gpu\"))]" '[0.6,0.6,false]'
}

start_tests
