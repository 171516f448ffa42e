#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs each test program that is named, and fails if any did, or if no case was chosen. With NO_SKIPS
# set, a skipped case is a failure unless its reason matches that regular expression.
set -uo pipefail

output=$(mktemp)
trap 'rm -f "$output"' EXIT
failed=() chosen=no
for program; do
    echo "== $program"
    started=$SECONDS
    "$program" 2>&1 | tee "$output" | grep -v '^\[ RUN' || failed+=("$program")
    grep -q '^0 passed, 0 failed, 0 skipped' "$output" || chosen=yes
    if [[ -n ${NO_SKIPS:-} ]] && grep '^skipped' "$output" | grep -Evq "$NO_SKIPS"; then
        failed+=("$program (a case was skipped)")
    fi
    ((SECONDS - started < 5)) || echo "   took $((SECONDS - started)) s"
done
[[ $chosen == yes ]] || failed+=('no case was chosen')
((${#failed[@]} == 0)) || { printf 'FAILED: %s\n' "${failed[@]}" && exit 1; }
