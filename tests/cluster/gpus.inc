# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # the scenario sets $dir
# NVIDIA GPUs for a test cluster: the stand-in for NVML, and the driver's list in /proc.

# Each argument is a device, in the order of the bus:
# MINOR BUSY_PERCENT USED_MIB WATTS MIG_SLICES DECODER_PERCENT
nvidia() {
    local driver=$dir/gpu/proc/driver/nvidia bus=0 device minor slices slice
    rm -rf "$driver"
    for device; do
        read -r minor _ _ _ slices _ <<<"$device"
        printf 'Model: \t Stand-in GPU\nGPU UUID: \t GPU-%s\nDevice Minor: \t %s\n' "$minor" "$minor" |
            install -D /dev/stdin "$driver/gpus/0000:0$bus:00.0/information"
        bus=$((bus + 1))
        for ((slice = 1; slice <= ${slices:-0}; slice++)); do
            mkdir -p "$driver/capabilities/gpu$minor/mig/gi$slice/ci0"
        done
    done
    install -D -m 666 /dev/null "$dir/gpu/dev/kmsg"
    cp "$BUILD/tests/stand_in_nvml.so" "$dir/gpu/libnvidia-ml.so"
    printf '%s\n' "$@" >"$dir/gpu/devices"
}

# xid_command BUS XID prints a command that adds this error to the stand-in for the kernel's log.
xid_command() {
    echo "echo '4,1,1,-;NVRM: Xid (PCI:0000:0$1:00): $2, pid=1, name=python' >>$dir/gpu/dev/kmsg"
}

# is_held MINOR looks in the kernel's list of locks, since taking the lock could make a reset fail.
is_held() {
    local inode
    inode=$(stat -c %i "$dir/gpu/opened-$1" 2>/dev/null) && grep -q "FLOCK.* READ .*:$inode " /proc/locks
}
