# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # the variables are for the tests
# What the tests of stores share.
. tests/cli/common.inc

ids() { sreceipt list --csv -o job "$@" | sed 1d | xargs; }

# new_store WORDS... starts a store with what make_store makes of the words. $mine is the v1 folder.
new_store() {
    export SRECEIPT_STORE=$scratch/store
    mine=$SRECEIPT_STORE/$UID/v1
    mkdir "$SRECEIPT_STORE"
    make_store "$SRECEIPT_STORE" "$@"
}

# with_settings WORD... gives the case a site with those words on the plugin's line.
with_settings() {
    export SLURM_CONF=$scratch/slurm.conf
    echo "PlugStackConfig=$scratch/stack" >"$SLURM_CONF"
    echo "optional /x/sreceipt.so store=$scratch/store spool=$scratch/spool $*" >"$scratch/stack"
}

# with_fault SETTING... COMMAND... see tests/cluster/fault_at.c.
with_fault() {
    env LD_PRELOAD="$BUILD/tests/fault_at.so" ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 "$@"
}

# Root without the right to override modes is like any user, and like root under root_squash.
bound_by_modes() {
    if ((UID == 0)); then
        setpriv '--bounding-set=-dac_override,-dac_read_search' --inh-caps=-all "$@"
    else
        "$@"
    fi
}

# Monthly totals keep no waits, which are in columns 19 and 20.
totals() { sreceipt report --csv --since 2020-01-01 "$@" | cut -d, --complement -f19,20; }
