#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Builds against Slurm 24.11 and runs scenarios with it on cgroup v2, in a virtual machine with no
# network. SCENARIOS, SITES and ONLY choose among them.
set -euo pipefail

. tests/vm/build.inc
. tests/vm/boot.inc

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
# While any cpuset exists, the kernel need not patch itself as clusters come and go; see boot.inc.
mkdir /sys/fs/cgroup/idle
echo "\$(slurmd -V) on Linux \$(uname -r), cgroup v2"
cd /src && tests/run.sh $(for name in $SCENARIOS; do printf 'tests/scenarios/%s.sh ' "$name"; done) && echo 'All passed.'
sleep 1
echo o >/proc/sysrq-trigger
sleep 10
END

boot init=/run-tests
