#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `pack` and `prune` with a fault at each system call and allocation; see tests/cluster/fault_sweep.c.
. tests/cli/stores.inc

# Loose and packed runs on both sides of 20 days, one of two nodes, and totals of an older one.
mixed_store() {
    mkdir "$scratch/disk"
    ! mount -t tmpfs tmpfs "$scratch/disk" 2>/dev/null || defer umount "$scratch/disk"
    with_settings price=0.5EUR
    scratch=$scratch/disk new_store runs 3 60
    sreceipt prune --older-than 40d
    sreceipt pack --older-than 1s
    make_store "$SRECEIPT_STORE" runs 1 60 1010
    make_store "$SRECEIPT_STORE" wide 1020 2
    rm -r "$mine/days"
    export BEFORE
    BEFORE=$(totals)
}

is_the_same() {
    local now
    now=$(totals) && diff <(echo "$BEFORE") - <<<"$now" >&2
}

# sweep WORDS... A report must be the same straight after the fault, and after a clean run.
sweep() {
    export -f totals is_the_same
    local check="set -o pipefail; ${AT_FIRST:-is_the_same}; sreceipt $* >/dev/null 2>&1; is_the_same"
    # A sanitizer makes each trial ten times as dear, and calls of its own.
    [[ $BUILD != *sanitized ]] || export ONE_IN=40
    PRELOAD=$BUILD/tests/no_memory.so ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 \
        run fault_sweep "$SRECEIPT_STORE" "$check" "$BUILD/sreceipt" "$@"
    ((status != 77)) || skip "$stderr"
    echo "$stdout"
    expect_equal "$status $stderr" '0 '
    expect_match "$stdout" 'a kill: .*, [0-9]{3,} points.*failing: .*, [0-9]{2,} points.[0-9]+ different'
}

test_no_fault_in_pack_changes_a_report() {
    mixed_store
    sweep pack --older-than 0s
}

test_no_fault_in_prune_changes_a_report() {
    mixed_store
    sweep prune --older-than 20d
}

# Until the pack is mended, a report may fail instead.
test_no_fault_in_the_mending_of_a_pack_changes_a_report() {
    mixed_store
    printf nonsense | dd of="$(find "$mine/packs" -name '1001-*.tar')" conv=notrunc status=none
    AT_FIRST='! totals &>/dev/null || is_the_same' ONE_IN=${ONE_IN:-4} sweep prune --older-than 20d
}

AT_ONCE=2 start_tests
