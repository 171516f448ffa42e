#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Prints the share of the lines of plugin/ that the unit tests ran, by folder and for the two cgroup
# readers, and fails if the whole or either reader is under 80%. FILES=yes lists every file.
set -euo pipefail

# A file that no test links has no counts, and gcov then takes it as never run.
for source in plugin/*/*/*.c; do
    gcov -n -o "$BUILD/obj/${source%/*}" "$source" 2>/dev/null | grep -A1 -Fx "File '$source'" |
        sed -nE "s|^Lines executed:([0-9.]+)% of ([0-9]+)|$source \1 \2|p" | grep . ||
        { echo "gcov has no figure for $source" >&2 && exit 1; }
done | awk -v files="${FILES:-no}" -v wanted=80 '
    function add(name) {
        if (!(name in lines)) order[++count] = name
        lines[name] += $3
        run[name] += int($2 * $3 / 100 + 0.5)
    }
    function show(name, is_held) {
        share = 100 * run[name] / lines[name]
        is_short = is_held && share < wanted
        printf "%-38s %5d of %5d lines %5.1f%%%s\n", name, run[name], lines[name], share,
            is_short ? "  FAILED: under " wanted "%" : ""
        failed += is_short
    }
    {
        add("plugin/")
        match($1, /.*\//)
        add(substr($1, 1, RLENGTH))
        if (files == "yes" || $1 ~ /cgroup_v[12]\.c$/) add($1)
    }
    END {
        for (i = 2; i <= count; i++) show(order[i], order[i] ~ /cgroup_v[12]\.c$/)
        show("plugin/", 1)
        exit failed > 0
    }'
