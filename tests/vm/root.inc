# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# A minimal Debian root filesystem, made from the mirror that this machine's apt uses.

# make_root ROOT CODENAME. No service starts in it when its package is installed.
make_root() {
    local root=$1 mirror
    # Another release's mirror has this one too. Without any of Debian's, debootstrap has a default.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $2" | sed -n 1p)
    [[ -n $mirror ]] || mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    debootstrap --variant=minbase "$2" "$root" ${mirror:+"$mirror"}
    cp /etc/hosts "$root/etc/"
    apt-config dump Acquire::http Acquire::https >"$root/etc/apt/apt.conf.d/host"
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/fast"
    install /dev/stdin "$root/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'
}

# in_root ROOT COMMAND...
in_root() {
    DEBIAN_FRONTEND=noninteractive LC_ALL=C chroot "$@"
}

# install_in_root ROOT PACKAGE...
install_in_root() {
    in_root "$1" apt-get update
    in_root "$1" apt-get install -y --no-install-recommends "${@:2}"
    in_root "$1" apt-get clean
}
