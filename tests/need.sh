#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `need.sh GROUP...` installs the Debian or Ubuntu packages that those checks lack. It says so first,
# and leaves none of their services started or enabled.
set -euo pipefail

declare -A groups=(
    [cluster]='gcc make libc6-dev libjansson-dev libsmartcols-dev libelf-dev libiberty-dev libslurm-dev
        slurmd slurmctld slurm-client munge iproute2 procps jq'
    [demo]='python3 lammps openmpi-bin'
    [replay]='python3'
    [units]='libcmocka-dev'
    [programs]='python3 python3-numpy openmpi-bin libopenmpi-dev default-jdk-headless r-base-core snakemake
        g++ gfortran perl parallel bwa samtools tmux'
    [science]='gromacs lammps bwa samtools openmpi-bin'
    [profile]='linux-perf libopenmpi-dev mpich libmpich-dev python3-numpy libopenblas0-pthread'
    [accounting]='slurmdbd mariadb-server'
    [mail]='python3 libdb5.3 libgnutls-dane0 libidn12 libnsl2'
    [exim]='exim4-daemon-light'
    [bench]='hyperfine strace time'
    [reports]='python3 chromium fonts-dejavu-core prometheus time'
    [storm]='libfuse3-dev'
    [vm]='debootstrap debian-archive-keyring qemu-system-x86 e2fsprogs'
    [packages]='debootstrap debian-archive-keyring dpkg-dev rpm git'
    [fuzz]='clang libclang-rt-dev'
    [lint]='clang-format clang-tidy cppcheck shellcheck groff-base libopenmpi-dev openmpi-bin'
)
services=(munge slurmd slurmctld slurmdbd mariadb prometheus)

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. Needed, by Debian's names:"
    for group; do xargs <<<"${groups[$group]}"; done
    exit
fi

# To install a mail server would replace the machine's own. So `need.sh exim` only unpacks one in the
# build folder, and the group "mail" has its libraries.
if [[ $* == exim ]]; then
    folder=${BUILD:-build}/exim
    [[ ! -d $folder ]] || exit 0
    mkdir -p "$folder.new"
    (cd "$folder.new" && apt-get download -qq -o APT::Sandbox::User=root "${groups[exim]}" && dpkg-deb -x ./*.deb .)
    exec mv "$folder.new" "$folder"
fi

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

missing=()
for group; do
    for package in ${groups[$group]}; do
        is_installed "$package" || missing+=("$package")
    done
done
((${#missing[@]})) || exit 0
if ((EUID != 0)); then
    echo "These packages are missing, and will be installed with sudo: ${missing[*]}"
    exec sudo "$0" "$@"
fi
echo "Installing: ${missing[*]}"

# Only the services that this run brings are disabled afterwards.
new_services=()
for service in "${services[@]}"; do
    [[ -e /lib/systemd/system/$service.service ]] || new_services+=("$service")
done

policy=/usr/sbin/policy-rc.d
if [[ ! -e $policy ]]; then
    trap 'rm -f "$policy"' EXIT
    install /dev/stdin "$policy" <<<$'#!/bin/sh\nexit 101'
fi
log=$(mktemp)
export DEBIAN_FRONTEND=noninteractive
{ apt-get update && apt-get install -y --no-install-recommends "${missing[@]}"; } >"$log" 2>&1 ||
    { tail -n 20 "$log" && exit 1; }
rm "$log"
for service in "${new_services[@]}"; do
    [[ ! -e /etc/init.d/$service ]] || update-rc.d "$service" disable >/dev/null 2>&1 || :
    rm -f "/etc/systemd/system/multi-user.target.wants/$service.service"
done
