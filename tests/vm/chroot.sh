#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs scenarios on Slurm 24.11 with this machine's own kernel and cgroups, at full speed. SCENARIOS
# chooses them; by default, all but the known answers, which run.sh has.
set -euo pipefail
. tests/vm/build.inc

: "${SCENARIOS:=$(basename -s .sh tests/scenarios/*.sh | grep -vx accuracy | xargs)}"
tests/vm/enter.sh "$root" make -s -C /src test-cluster SCENARIOS="$SCENARIOS"
