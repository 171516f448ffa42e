#!/bin/bash
# Builds against Slurm 24.11 and runs scenarios with it on cgroup v2, in a virtual machine with no
# network. SCENARIOS, SITES and ONLY choose among them.
set -euo pipefail

. tests/vm/build.inc

machine=(qemu-system-x86_64 -m 4G -smp "$(nproc)" -nic none -display none -monitor none -serial stdio -no-reboot
    -kernel "$folder/vmlinuz")

# Emulation works everywhere, as /dev/kvm in a virtual machine often does not. It is slow, so waits
# are longer, and the jobs hold less memory.
machine+=(-accel 'tcg,thread=multi')
pace='SLOWDOWN=5 AT_ONCE=3 BIG_MIB=300'
: "${SCENARIOS:=accuracy}" "${SITES:=gather/cgroup|RunInJob}"
echo "Running $SCENARIOS with $pace"

install /dev/stdin "$root/run-tests" <<END
#!/bin/bash
export PATH=/usr/sbin:/usr/bin $pace SITES=${SITES:+${SITES@Q}} ONLY=${ONLY:+${ONLY@Q}}
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t devtmpfs devtmpfs /dev
mkdir /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s /proc/self/fd/0 /dev/stdin
echo '+cpuset +cpu +memory' >/sys/fs/cgroup/cgroup.subtree_control
echo "\$(slurmd -V) on Linux \$(uname -r), cgroup v2"
cd /src && tests/run.sh $(for name in $SCENARIOS; do printf 'tests/scenarios/%s.sh ' "$name"; done) && echo 'All passed.'
sleep 1
echo o >/proc/sysrq-trigger
sleep 10
END

disk=$folder/disk
trap 'rm -f "$disk"' EXIT
mkfs.ext4 -q -F -O ^has_journal -d "$root" "$disk" 12G >/dev/null
timeout "${VM_SECONDS:-1800}" "${machine[@]}" -drive "file=$disk,format=raw,if=none,id=root,cache=unsafe" \
    -device nvme,drive=root,serial=root </dev/null \
    -append 'console=ttyS0 loglevel=1 panic=-1 mitigations=off root=/dev/nvme0n1 rootwait rw init=/run-tests' |
    stdbuf -oL tr -d '\r' | tee "$folder/output"
grep -qx 'All passed.' "$folder/output"
