# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Sets $folder and $root to a Debian 13 with Slurm 24.11, and builds this checkout in its /src.

((EUID == 0)) || { echo 'skipped (needs root, to build a root filesystem)' && exit; }
folder=$(realpath -m "${VM_FOLDER:-${BUILD:-build}/trixie}")
root=$folder/root
tests/vm/trixie.sh "$folder"
# These are the host's. The root has a Slurm and a build folder of its own.
unset MAKEFLAGS BUILD SLURM_PREFIX

# The copies keep their times, so only what has changed is built again.
sources=(Makefile cli docs packaging plugin shared tests)
mkdir -p "$root/src"
rm -rf "${sources[@]/#/$root/src/}"
cp -a "${sources[@]}" "$root/src/"
chroot "$root" make -s -C /src -j"$(nproc)" CFLAGS='-O2 -Werror' programs
