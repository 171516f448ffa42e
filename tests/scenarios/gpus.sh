#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# GPUs on a real Slurm, through test doubles of NVML and of amdgpu's files in sysfs.
. tests/cluster/lib.sh
. tests/cluster/gpus.inc

outlast_stalls

is_root || skip 'needs root, to make device files'

# amd ADDRESS RENDER_MINOR BUSY_PERCENT
amd() {
    local device=$dir/gpu/sys/bus/pci/drivers/amdgpu/$1
    mkdir -p "$device"/{hwmon/hwmon3,"drm/renderD$2"}
    echo "$3" >"$device/gpu_busy_percent"
    echo $((2 * GIB)) >"$device/mem_info_vram_used"
    echo $((64 * GIB)) >"$device/mem_info_vram_total"
    echo 300000000 >"$device/hwmon/hwmon3/power1_average"
    echo 'Stand-in Instinct' >"$device/product_name"
    echo "id-of-$2" >"$device/unique_id"
}

GPU='.per_node[0].gpu_devices[0]'

test_a_gpu_has_its_model_utilisation_memory_and_energy() {
    cluster_start
    nvidia '0 80 1000 200' '1 0 0 50'
    finish --gres=gpu:1 'sleep 4'
    expect_json "[.gpus, .gpu_utilisation, ($GPU | .uuid, .model, .source, .idle_s, .mem_peak_bytes)]" \
        "[1,0.8,\"GPU-0\",\"Stand-in GPU\",\"nvml\",0,$((1000 * MIB))]"
    expect_json_near "$GPU | .energy_j / .watched_s" 200 20
    expect_json '.per_node[0].timeline.gpu_utilisation | max' 0.8
}

test_neighbours_are_told_apart_where_nvml_counts_the_other_way() {
    cluster_start
    nvidia '1 30 0 0' '0 90 0 0'
    submit -w n1 --gres=gpu:1 'sleep 5'
    local first=$job
    await_start
    finish -w n1 --gres=gpu:1 --export=ALL,SLURM_JOB_GPUS=0,CUDA_VISIBLE_DEVICES=GPU-0 'srun sleep 3'
    expect_json "[.per_node[0].gpu_devices[] | .index, .uuid, .utilisation]" '[1,"GPU-1",0.3]'
    job=$first
    await_end
    read_last
    expect_json "$GPU | [.index, .uuid, .utilisation]" '[0,"GPU-0",0.9]'
}

test_each_type_of_gpu_is_found_where_slurm_numbers_them_against_gres_conf() {
    SETTINGS=min_elapsed=1 cluster_start
    nvidia '0 90 0 0' '1 30 0 0'
    echo '2 0 0 90' >"$dir/gpu/activity"
    sed -i 's/Gres=gpu:fake:2/Gres=gpu:1g.10gb:1,gpu:big:1/' "$dir/etc/slurm.conf"
    printf 'Name=gpu Type=%s File=%s\n' big "$dir/dev/nvidia0" 1g.10gb "$dir/dev/nvidia1" >"$dir/etc/gres.conf"
    restart_afresh
    finish --gres=gpu:big:1 'sleep 2'
    expect_json "$GPU | [.index, .uuid, .utilisation]" '[1,"GPU-0",0.9]'
    expect_json '[.notes[] | select(.id == "smaller-gpu") | tostring | contains("--gres=gpu:1g.10gb:1")]' '[true]'
}

test_a_job_without_gpus_cannot_watch_any() {
    cluster_start
    nvidia '0 90 0 0' '1 90 0 0'
    finish --export=ALL,SLURM_JOB_GPUS=0,SLURM_STEP_GPUS=1 'SLURM_STEP_GPUS=1 srun sleep 2'
    expect_json '[.gpus, .per_node[0].gpu_devices]' '[0,[]]'
}

test_an_idle_gpu_is_named_on_any_node_and_the_advice_drops_it() {
    SETTINGS=min_elapsed=2 cluster_start
    nvidia '0 100 10 0' '1 0 0 0'
    printf '%s\n' '90 0 0 100' '0 0 0 0' >"$dir/gpu/activity"
    finish -N 2 --gres=gpu:fake:2 'srun sleep 4'
    expect_json '[.gpu_utilisation, [.per_node[].gpu_devices[].utilisation]]' '[0.5,[1,0,1,0]]'
    expect_contains "$(<"$log")" '2 of the 4 GPUs were never used'
    expect_contains "$(<"$log")" '#SBATCH --gres=gpu:fake:1'
}

test_a_job_whose_gpu_fails_is_told_so_and_has_its_activity() {
    cluster_start
    nvidia '0 80 1000 200'
    echo '60 25 40 80 1 400' >"$dir/gpu/activity"
    finish --gres=gpu:1 "sleep 4; $(xid_command 1 79); $(xid_command 0 48); exit 1"
    expect_json "[.cause, ($GPU | .xid, .sm_activity, .tensor_activity, .memory_activity, .opened)]" \
        '["gpu-fault",48,0.6,0.25,0.4,1]'
    expect_contains "$(one_line <"$log")" '(Xid 48). That was probably not your doing'
    expect_contains "$(one_line <"$log")" 'SMs 60%, tensor 25%, bandwidth 40%'
}

test_time_idle_is_counted() {
    cluster_start
    nvidia '0 0 0 0'
    chown 17001 "$dir/gpu/devices"
    local submitted=$EPOCHREALTIME
    finish --gres=gpu:1 "sleep 3.5; echo 0 100 0 0 1<>$dir/gpu/devices; date +%s.%N >busy; sleep 3"
    # It cannot have been idle for longer than the job's own clock says.
    expect_json_between "$GPU.idle_s" 2 "$(jq "[4, . - $submitted] | max" "$dir/home/user1/busy")"
    expect_json_between .gpu_utilisation 0.25 0.7
}

test_amd_devices_are_read_from_sysfs() {
    cluster_start
    amd 0000:03:00.0 129 15
    amd 0000:83:00.0 128 65
    mknod "$dir/dev/renderD128" c 1 7
    mknod "$dir/dev/renderD129" c 1 8
    echo "NodeName=n[1-2] Name=gpu Type=fake File=$dir/dev/renderD[128-129]" >"$dir/etc/gres.conf"
    finish --gres=gpu:1 'sleep 3'
    expect_json "$GPU | [.uuid, .model, .source, .utilisation, .mem_peak_bytes]" \
        "[\"id-of-128\",\"Stand-in Instinct\",\"amdgpu\",0.65,$((2 * GIB))]"
    expect_json_near "$GPU | .energy_j / .watched_s" 300 25
}

test_a_shard_of_a_gpu_is_not_given_its_neighbours_work() {
    cluster_start
    nvidia '0 90 100 200' '1 90 100 200'
    sed -i 's/Gres=gpu:fake:2/&,shard:4/; s/GresTypes=gpu/&,shard/' "$dir/etc/slurm.conf"
    echo 'Name=shard Count=4' >>"$dir/etc/gres.conf"
    restart_afresh
    finish --gres=shard:1 'sleep 2.5'
    expect_json '[.state, .gpu_utilisation, .gpu_energy_j, (.per_node[0].gpu_devices | all(.sharing == "shared"))]' \
        '["COMPLETED",null,null,true]'
}

test_a_mig_slice_that_cannot_be_identified_gets_no_figures() {
    cluster_start
    nvidia '0 90 100 200 2'
    finish --gres=gpu:1 'sleep 2'
    expect_json "$GPU | [.sharing, .utilisation, .mem_peak_bytes, .energy_j]" '["mig",null,null,null]'
    expect_contains "$(one_line <"$log")" 'a MIG slice has no figures'
}

# The site's Prolog and Epilog reset both GPUs. A refusal fails the script, which drains the node.
# The Prolog lasts long enough for a recorder that opens the devices too early to have done so.
start_resetting_site() {
    PROLOG_FLAGS=$1 SLURM_EXTRA=$'Prolog=/run/prolog\nEpilog=/run/reset' cluster_start
    nvidia '0 80 0 0' '1 0 0 0'
    on n1 install /dev/stdin /run/reset <<END
#!/bin/sh -e
flock -n $dir/gpu/opened-0 true
flock -n $dir/gpu/opened-1 true
echo "\$SLURM_SCRIPT_CONTEXT" >>$dir/gpu/resets
END
    on n1 install /dev/stdin /run/prolog <<<$'#!/bin/sh\nsleep 1\nexec /run/reset'
}

resetting_site() {
    start_resetting_site "$1"
    local flag
    flag=$(new_flag)
    submit -w n1 --gres=gpu:1 "sleep 2; until [ -e $flag ]; do sleep 0.2; done"
    eventually 120 is_held 0
    expect eval '! is_held 1'
    touch "$flag"
    await_end
    read_last
    expect_json .gpu_utilisation 0.8
    # With no batch script, only the job's last hook closes the device.
    user1 srun -w n1 --gres=gpu:1 sleep 1
    eventually 60 queue_is_empty
    expect_equal "$(wc -l <"$dir/gpu/resets")" 4 'resets that succeeded'
    expect_healthy_nodes
}

# gpu_is_let_go PROLOG_FLAGS BEFORE DURING: the commands run before and during a job without a script.
gpu_is_let_go() {
    start_resetting_site "$1"
    local flag runner
    flag=$(new_flag)
    "$2"
    user1 srun -w n1 --gres=gpu:1 sh -c "until [ -e $flag ]; do sleep 0.2; done" &
    runner=$!
    eventually 120 is_held 0
    "$3"
    touch "$flag"
    wait "$runner"
    eventually 60 queue_is_empty
    expect_healthy_nodes
    expect_equal "$(wc -l <"$dir/gpu/resets")" 2 'resets that succeeded'
}

add_line_without_restart() {
    install -m 644 /dev/stdin "$dir/etc/plugstack.conf" <<<"optional $dir/plugin/sreceipt.so \
store=$dir/store spool=$dir/spool nvml=$dir/gpu/libnvidia-ml.so sysfs=$dir/gpu/sys"
}

make_driver_tardy() { echo tardy >"$dir/gpu/fault"; }
remove_line() { : >"$dir/etc/plugstack.conf"; }

test_a_gpu_is_let_go_where_slurmd_has_not_been_restarted() {
    PLUGIN=no gpu_is_let_go '' add_line_without_restart true
}

test_a_gpu_is_let_go_with_the_extern_step_if_the_plugin_is_removed() {
    gpu_is_let_go Contain true remove_line
}

test_a_gpu_is_let_go_by_a_driver_that_is_slow_to_close_it() {
    gpu_is_let_go '' make_driver_tardy true
}

test_with_gpus_off_the_driver_is_never_touched() {
    SETTINGS=gpus=off cluster_start
    nvidia '0 80 0 0'
    finish --gres=gpu:1 'sleep 1'
    expect_json "[.gpus, $GPU.index, .gpu_utilisation]" '[1,0,null]'
    expect test ! -e "$dir/gpu/opened-0"
    expect_equal "$(logged)" '' 'the log'
}

test_a_job_cannot_hide_an_idle_gpu_by_claiming_a_shard() {
    cluster_start
    nvidia '0 0 0 0'
    finish --gres=gpu:1 --export=ALL,SLURM_SHARDS_ON_NODE=1 'sleep 3'
    expect_json "$GPU | [.sharing, .utilisation]" '["whole",0]'
}

# driver_fault FAULT SECONDS MESSAGE
driver_fault() {
    cluster_start
    if [[ $1 != missing ]]; then
        nvidia '0 50 0 0'
        echo "$1" >"$dir/gpu/fault"
    fi
    finish --gres=gpu:1 "workload cpu=0.5 sleep=$2"
    expect_json "[.state, .gpus, .gpu_utilisation, $GPU.index, .cpu_s > 0.49]" '["COMPLETED",1,null,0,true]'
    expect_equal "$(logged | wc -l)" 1 'lines in the log'
    expect_contains "$(logged)" "$3"
    expect_healthy_nodes
    eventually 10 no_recorders
}

test_the_recorder_samples_gpus_without_slurm() {
    dir=$scratch
    nvidia '0 40 10 100' '1 0 5 0 2'
    run sreceipt-recorder gpus 2 "nvml=$dir/gpu/libnvidia-ml.so" "sysfs=$dir"
    expect_status 0
    expect_match "$stdout" 'uuid:GPU-0,.*util_permille:400,.*uuid:MIG-1-1,.*sharing:mig,mem_peak:6291456.*uuid:MIG-1-2,'
    run sreceipt-recorder gpus 1 "nvml=$dir/none.so" "sysfs=$dir"
    expect_status 1
    expect_contains "$stderr" none.so
}

AT_ONCE=${AT_ONCE:-6}
start_case 'a hanging driver costs the gpu figures only' driver_fault hang 18 'does not answer'
start_case 'a missing driver costs the gpu figures only' driver_fault missing 1.5 libnvidia-ml.so
start_case 'a refusing driver costs the gpu figures only' driver_fault refuse 1.5 'NVML does not start'
start_case 'a crashing driver costs the gpu figures only' driver_fault crash 1.5 crashed
start_case 'the prolog and epilog of a site can reset its gpus' resetting_site ''
start_case 'so they can beside an extern step' resetting_site Contain
if has_run_in_job; then
    start_case 'and when they run in the job' resetting_site RunInJob
fi
start_tests
