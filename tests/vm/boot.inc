# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # build.inc sets $folder and $root
# Boots a throwaway copy of $root in QEMU, with no network.

# Emulation works everywhere, as /dev/kvm in a virtual machine often does not. It is slow, so waits
# are longer, and the jobs hold less memory.
# shellcheck disable=SC2034 # for the guest's environment
pace="SLOWDOWN=${SLOWDOWN:-5} AT_ONCE=3 BIG_MIB=300"

boot_once() {
    disk=$folder/disk
    rm -f "$disk"
    trap 'rm -f "$disk"' EXIT
    mkfs.ext4 -q -F -O ^has_journal -d "$root" "$disk" 12G >/dev/null
    timeout "${VM_SECONDS:-1800}" qemu-system-x86_64 -accel tcg,thread=multi -m 4G -smp "$(nproc)" \
        -nic none -display none -monitor none -serial stdio -no-reboot -kernel "$folder/vmlinuz" \
        -drive "file=$disk,format=raw,if=none,id=root,cache=unsafe" -device nvme,drive=root,serial=root \
        -append "console=ttyS0 loglevel=1 panic=-1 mitigations=off tsc=reliable no_timer_check root=/dev/nvme0n1 rootwait rw $*" </dev/null |
        stdbuf -oL tr -d '\r' | tee "$folder/output"
}

# The kernel patches its own code by way of a breakpoint. With a thread for each CPU, QEMU 7.2 can
# run that breakpoint after it has been removed, and the kernel then panics.
emulator_has_failed() { grep -q 'Oops: int3' "$folder/output" && ! grep -q '^FAILED' "$folder/output"; }

# boot KERNEL_ARGUMENT... shows the console, and succeeds if the guest said "All passed."
boot() {
    boot_once "$@"
    if emulator_has_failed; then
        echo 'The emulator crashed the kernel, and no case had failed. Booting once more.'
        boot_once "$@"
    fi
    grep -qx 'All passed.' "$folder/output"
}
