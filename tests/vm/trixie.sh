#!/bin/bash
# `trixie.sh FOLDER` makes FOLDER/root, a Debian 13 with Slurm 24.11 and a compiler, and
# FOLDER/vmlinuz, a kernel that boots it. It needs root, and does nothing if they are up to date.
set -euo pipefail

folder=$(realpath -m "${1:?usage: trixie.sh FOLDER}")
root=$folder/root
packages=(slurmd slurmctld slurm-client libslurm-dev munge gcc libc6-dev make libjansson-dev
    libsmartcols-dev libfuse3-dev jq iproute2 procps)

# The mirror that apt has for Debian. Other distributions have none, and get debootstrap's default.
mirror() {
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

in_root() {
    DEBIAN_FRONTEND=noninteractive LC_ALL=C chroot "$root" "$@"
}

bootstrap() {
    local url
    url=$(mirror)
    debootstrap --variant=minbase trixie "$root" ${url:+"$url"}
    cp /etc/hosts "$root/etc/"
    apt-config dump Acquire::http Acquire::https >"$root/etc/apt/apt.conf.d/host"
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/fast"
    install /dev/stdin "$root/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'
    in_root apt-get update
    in_root apt-get install -y --no-install-recommends "${packages[@]}"
    in_root apt-get clean
}

# The cloud kernel has the NVMe and ext4 drivers built in, so it needs no modules and no initrd.
fetch_kernel() {
    local image
    image=$(in_root apt-cache depends linux-image-cloud-amd64 | awk '/Depends:/ { print $2 }')
    in_root sh -c "cd /tmp && apt-get download $image && dpkg-deb -x linux-image-*.deb kernel"
    mv "$root"/tmp/kernel/boot/vmlinuz-* "$folder/vmlinuz"
    rm -rf "$root"/tmp/{kernel,linux-image-*.deb}
}

mkdir -p "$folder"
exec 9>"$folder/lock"
flock 9
[[ -e $folder/packages && $(<"$folder/packages") == "${packages[*]}" ]] && exit
echo "Fetching Debian 13 into $folder; see log there."
rm -rf --one-file-system "$root" "$folder/packages"
trap 'tail "$folder/log" >&3' ERR
set -E
exec 3>&2 >"$folder/log" 2>&1
bootstrap
fetch_kernel
echo "${packages[*]}" >"$folder/packages"
