#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Our declarations against NVIDIA's headers, our loader against its stub library, and our PTX against
# its assembler. NVML_PREFIX names a folder that has them all. Without it, they come from conda-forge.
. tests/lib.sh

prefix=${NVML_PREFIX:-$BUILD/nvidia}
if [[ ! -e $prefix ]]; then
    command -v micromamba >/dev/null || skip 'needs micromamba, or NVML_PREFIX=/usr/local/cuda'
    echo "Installing NVIDIA's headers and ptxas from conda-forge in $prefix"
    micromamba create -q -y -p "$prefix" -c conda-forge cuda-nvml-dev cuda-cudart-dev cuda-nvcc-tools >/dev/null
fi
header=$(find "$prefix/" -name nvml.h -print -quit)
stub=$(find "$prefix/" -path '*/stubs/libnvidia-ml.so' -print -quit)

# compile FOLDER, in which our header is looked for first
compile() {
    run cc -std=c11 -fsyntax-only -I"$1" -I. -isystem "${header%/*}" -x c tests/nvml/declarations.h
}

test_our_constants_structs_and_prototypes_are_nvidias() {
    compile .
    expect_status 0
}

test_a_wrong_struct_or_prototype_would_be_found() {
    mkdir -p "$scratch/plugin/root/gpu"
    sed 's/total, reserved, free/total, free/; s/nvmlDeviceGetPowerUsage, false, nvml_device, unsigned/& long/' \
        plugin/root/gpu/nvml_api.h >"$scratch/plugin/root/gpu/nvml_api.h"
    compile "$scratch"
    expect_match "$stderr" 'failed.*nvml_memory_v2\.used.*failed.*nvmlDeviceGetPowerUsage'
}

test_the_loads_call_cuda_as_it_is_declared_and_their_kernels_assemble() {
    run cc -std=c11 -fsyntax-only -I. -isystem "${header%/*}" -x c tests/nvml/cuda_declarations.h
    expect_status 0
    run "$prefix/bin/ptxas" -arch=sm_90 -o "$scratch/kernels.cubin" tests/gpu/kernels.ptx
    expect_status 0
}

# The stub exports every call, and answers that no driver is loaded.
test_nvidias_library_has_every_call_that_we_look_for() {
    local ours missing
    ours=$(grep -o '\bnvml[A-Z][A-Za-z0-9_]*,' plugin/root/gpu/nvml_api.h | tr -d , | sort -u)
    missing=$(comm -23 - <(nm -D --defined-only "$stub" | awk '{ print $3 }' | sort -u) <<<"$ours")
    expect_contains "$ours" nvmlGpmMigSampleGet
    expect_equal "$missing" ''
}

test_nvidias_own_library_loads_and_its_refusal_is_reported() {
    run sreceipt-recorder gpus 20 "nvml=$(realpath "$stub")" "sysfs=$scratch/sys"
    expect_status 1
    expect_contains "$stderr" 'NVML does not start (its error 9)'
}

run_tests
