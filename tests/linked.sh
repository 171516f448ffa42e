#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# tests/linked.sh [BUILD [SOURCE]]
# Prints what is linked into each program that runs as root, and fails if any of it is for users'
# programs alone. The objects are those that a program's debugging information names, so the build
# needs -g. Each counts with all the lines of its source file and of the header of the same name.
set -euo pipefail
build=${1:-build} source=${2:-.}

sources_of() {
    readelf --debug-dump=info --dwarf-depth=1 "$build/$1" |
        sed -nE 's/.*DW_AT_name.*: (\.\/)?((cli|plugin|shared)\/.*\.c)$/\2/p' | sort -u
}

lines_of() {
    local file
    for file in "$@"; do
        cat "$source/$file"
        [[ ! -e $source/${file%.c}.h ]] || cat "$source/${file%.c}.h"
    done | wc -l
}

check() {
    local files
    mapfile -t files < <(sources_of "$1")
    ((${#files[@]})) || { echo "$1 names no objects: build it with -g" && return 1; }
    printf '%-18s %4d objects %6d lines %7d bytes of text\n' "$1" "${#files[@]}" "$(lines_of "${files[@]}")" \
        "$(size "$build/$1" | awk 'NR == 2 { print $1 }')"
    ! printf '%s\n' "${files[@]}" | sed -nE "s,^(shared|plugin)/user/.*,$1 runs as root and links &,p" | grep .
}

status=0
for program in sreceipt.so sreceipt-recorder sreceipt-query; do check $program || status=1; done
# A check that lets the users' own program pass sees nothing.
if [[ -e $build/sreceipt-deliver ]] && check sreceipt-deliver >/dev/null; then
    echo "the check does not find the users' code in sreceipt-deliver"
    status=1
fi
exit $status
