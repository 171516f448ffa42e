#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs the cases without Slurm, and keeps their logs in tests/data/logs for the unit tests. Each
# file opens with a line "CAUSE STATUS". ONLY is a regular expression that selects cases by name.
set -euo pipefail
. tests/logs/cases.inc

kept=$PWD/tests/data/logs
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
prepare "$work"

job() {
    [[ $2 =~ ${ONLY:-} ]] || return 0
    local status=0
    printf '%s\n' "$3" >"$work/slurm_script"
    (cd "$work" && ulimit -c 0 && env -i PATH=/usr/bin:/bin HOME="$work" bash "$work/slurm_script") \
        </dev/null >"$work/log" 2>&1 || status=$?
    {
        echo "$1 $status"
        sed "s|$work/slurm_script|/var/spool/slurmd/job00042/slurm_script|g; s|$work|/home/user1|g
            s|\b$(hostname)\b|n1|g" "$work/log"
    } >"$kept/$2.log"
}

each_case
