# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154,SC2034 # run.sh shares its variables with this file
# What --fit adds to sbatch, against an sbatch that loads no plugin. --test-only asks the controller,
# and leaves no job behind.

added_by_fit() {
    local typed='sbatch --test-only -J work3 --mem=2G -t 600 --wrap true'
    medians "env SLURM_CONF=$dir/etc/slurm.conf $typed --fit=all" "env SLURM_CONF=$dir/etc/bare.conf $typed"
    limit_row "$1" "${ms[0]} - ${ms[1]}" ms "$2" "sbatch alone: $(figure "${ms[1]}") ms"
}

bench_submit() {
    cluster_start
    runner=(user1)
    { grep -v PlugStackConfig "$dir/etc/slurm.conf" && echo PlugStackConfig=/dev/null; } >"$dir/etc/bare.conf"
    cp "$BUILD"/tests/{make_store,stuck_fs} "$dir/bin/"
    # A first job makes the user's folder. The runs come without a cache, so pack makes one.
    finish true
    user1 env STORE_CLUSTER=test make_store "$dir/store" runs "${SUBMIT_RUNS:-100000}" 30
    rm -r "$dir/store/17001/v1/work"
    user1 sreceipt pack --older-than 3650d >/dev/null
    expect_match "$(user1 script -qec 'sbatch --test-only --fit -J work3 --mem=2G --wrap true' /dev/null)" \
        'sreceipt: a recent run of work3 used' # so the history is read
    RUNS=20 added_by_fit "Added by --fit, on a store of ${SUBMIT_RUNS:-100,000} runs" 10

    defer as root kill "$(as root stuck_fs "$dir/store")"
    RUNS=2 added_by_fit 'Added by --fit, on a store that hangs' 300
}
