#!/bin/bash
# Runs each test program that is named, and fails if any did. With NO_SKIPS set, a skipped case is
# a failure unless its reason matches that regular expression.
set -uo pipefail

output=$(mktemp)
trap 'rm -f "$output"' EXIT
failed=()
for program; do
    echo "== $program"
    started=$SECONDS
    "$program" 2>&1 | tee "$output" | grep -v '^\[ RUN' || failed+=("$program")
    if [[ -n ${NO_SKIPS:-} ]] && grep '^skipped' "$output" | grep -Evq "$NO_SKIPS"; then
        failed+=("$program (a case was skipped)")
    fi
    ((SECONDS - started < 5)) || echo "   took $((SECONDS - started)) s"
done
((${#failed[@]} == 0)) || { printf 'FAILED: %s\n' "${failed[@]}" && exit 1; }
