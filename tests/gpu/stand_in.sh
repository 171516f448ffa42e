#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The logic of `make test-gpu`, against test doubles of NVML, CUDA's driver and nvidia-smi.
. tests/lib.sh

# check_with SMI_MIB_MORE runs the check beside an nvidia-smi that reads the stand-in's files.
check_with() {
    export STAND_IN=$scratch MORE=$1
    cp "$BUILD/tests/stand_in_nvml.so" "$scratch/libnvidia-ml.so.1"
    echo '0 0 0 70' >"$scratch/devices"
    echo '0 0 0 0 0 700' >"$scratch/activity"
    install -D /dev/null "$scratch/dev/kmsg"
    printf 'GPU UUID: GPU-0\nDevice Minor: 0\n' | install -D /dev/stdin "$scratch/proc/driver/nvidia/gpus/0000:00:00.0/information"
    echo old >"$scratch/fault"
    install /dev/stdin "$scratch/nvidia-smi" <<'EOF'
#!/bin/bash
read -r _ busy used watts <"$STAND_IN/devices"
read -r sm tensor bandwidth _ <"$STAND_IN/activity"
case $* in
*uuid,name*) echo 'GPU-0, Stand-in GPU, 0.0' ;;
*utilization*) echo "$busy, $((used + MORE)), 16384, $watts.00, 700.00" ;;
*reasons*) echo 'Not Active, Not Active, Not Active' ;;
dmon*) printf '%s\n' '# gpu pwr gtemp mtemp smutil mmaact dram' '  0 1 2 3 - - -' "  0 1 2 3  $sm $tensor $bandwidth " ;;
esac
EOF
    PATH=$scratch:$PATH LD_LIBRARY_PATH=$scratch run "$BUILD/tests/check_gpu" 0 1 yes "sysfs=$scratch/sys"
}

test_every_figure_of_a_sound_device_is_right() {
    cp "$BUILD/tests/stand_in_cuda.so" "$scratch/libcuda.so.1"
    check_with 0
    expect_contains "$stdout" 'Opening this GPU then gives status 0'
    expect_contains "$stdout" '31 right, 0 wrong, 0 not checked'
    expect_status 0
}

test_a_figure_that_nvidia_smi_disputes_is_wrong_and_a_load_that_cannot_run_is_not_checked() {
    cp "$BUILD/tests/stand_in_nvml.so" "$scratch/libcuda.so.1"
    check_with 500
    expect_match "$stdout" 'idle +memory, MiB +0 to 64 +0.0 +500.0 +WRONG: nvidia-smi differs'
    expect_contains "$stdout" '6 right, 1 wrong, 24 not checked'
    expect_status 1
}

test_without_a_gpu_nothing_is_claimed() {
    run env "PATH=$scratch" "$BUILD/tests/check_gpu" 0 1 no
    expect_contains "$stdout" 'Nothing was checked'
    expect_status 2
}

run_tests
