#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Prints the release, such as 24.11, of the Slurm whose headers the compiler finds with these flags.
# With NEXT=1 it prints the first number after that release.
set -euo pipefail

read -ra compiler <<<"${CC:-cc}"
number=$("${compiler[@]}" "$@" -E -P -include slurm/slurm_version.h - <<<SLURM_VERSION_NUMBER | tail -n 1)
printf '%d.%02d\n' $((number >> 16)) $(((number >> 8 & 255) + ${NEXT:-0}))
