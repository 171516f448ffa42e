#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `trixie.sh FOLDER` makes FOLDER/root, a Debian 13 with Slurm 24.11 and a compiler, and
# FOLDER/vmlinuz, a kernel that boots it. It needs root, and does nothing if they are up to date.
set -euo pipefail
. tests/vm/root.inc

folder=$(realpath -m "${1:?usage: trixie.sh FOLDER}")
root=$folder/root
packages=(slurmd slurmctld slurm-client libslurm-dev munge gcc libc6-dev make libjansson-dev
    libsmartcols-dev libelf-dev libiberty-dev
    libfuse3-dev jq iproute2 procps python3 systemd dbus kmod nfs-kernel-server)

# The cloud kernel has the NVMe and ext4 drivers built in, so it needs no initrd. NFS is in modules.
fetch_kernel() {
    local image
    image=$(in_root "$root" apt-cache depends linux-image-cloud-amd64 | awk '/Depends:/ { print $2 }')
    in_root "$root" sh -c "cd /tmp && apt-get download $image && dpkg-deb -x linux-image-*.deb kernel"
    mv "$root"/tmp/kernel/boot/vmlinuz-* "$folder/vmlinuz"
    rm -rf "$root/usr/lib/modules"
    mv "$root/tmp/kernel/usr/lib/modules" "$root/usr/lib/"
    in_root "$root" depmod "${image#linux-image-}"
    rm -rf "$root"/tmp/{kernel,linux-image-*.deb}
}

mkdir -p "$folder"
exec 9>"$folder/lock"
flock 9
[[ -e $folder/packages && $(<"$folder/packages") == "${packages[*]}" ]] && exit
echo "Fetching Debian 13 into $folder; see log there."
trap 'tail "$folder/log" >&3' ERR
set -E
exec 3>&2 >"$folder/log" 2>&1
# The list is written last, so a root without one may be half made.
if [[ ! -e $folder/packages ]]; then
    rm -rf --one-file-system "$root"
    make_root "$root" trixie
fi
rm -f "$folder/packages"
install_in_root "$root" "${packages[@]}"
fetch_kernel
echo "${packages[*]}" >"$folder/packages"
