# shellcheck shell=bash
# Sets $folder and $root to a Debian 13 with Slurm 24.11, and builds this checkout in its /src.

((EUID == 0)) || { echo 'skipped (needs root, to build a root filesystem)' && exit; }
folder=$(realpath -m "${VM_FOLDER:-${BUILD:-build}/trixie}")
root=$folder/root
tests/vm/trixie.sh "$folder"

mkdir -p "$root/src"
tar -c Makefile cli docs packaging plugin shared tests | tar -x -C "$root/src"
env -u MAKEFLAGS -u BUILD chroot "$root" make -s -C /src -j"$(nproc)" CFLAGS='-O2 -Werror' programs
