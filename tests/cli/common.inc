# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # the variables are for the tests
# Keeps the command line's tests from this machine's own Slurm, locale and time zone.
. tests/lib.sh

SITE=tests/data/site
PATH=$BUILD/tests:$PATH
export SLURM_CONF=$suite_dir/slurm.conf SRECEIPT_FALLBACK=no LANG=C TZ=UTC
unset SRECEIPT_STORE LC_ALL LC_CTYPE NO_COLOR
touch "$SLURM_CONF"

commands() { sreceipt --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\).*/\1/p'; }
