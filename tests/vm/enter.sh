#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `enter.sh ROOT COMMAND...` runs a command with ROOT as the root of its own mounts and processes. A
# plain chroot would not do: whoever joins a test cluster's namespaces would land outside it.
set -euo pipefail

if (($$ != 1)); then
    exec unshare --mount --pid --fork "$0" "$@"
fi
mount --bind "$1" "$1"
cd "$1"
mount -t proc proc proc
mount --rbind /dev dev
mount --rbind /sys sys
mkdir -p host
pivot_root . host
hash -r
umount -l /host
env -u MAKEFLAGS -u BUILD -u TMPDIR PATH=/usr/sbin:/usr/bin "${@:2}"
