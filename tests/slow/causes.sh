#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Real Python, R, Java, MPI, make and Snakemake jobs, failing and healthy, and the cause that each
# is given. The unit tests read the logs of every case; ONLY=. runs them all here too.
# SHOW names a file that collects the logs, with their receipts.
. tests/cluster/lib.sh
. tests/logs/cases.inc

outlast_stalls

: "${ONLY:=^(python-(value|pool|disk)|r-package|java-heap|mpi-(segfault|fortran)|make-broken|native-library)(-then-done)?$|^honest-(python-(logged|outermost|worker)|r-try|java-caught|make|mpi|snakemake|search)$}"

cluster_start
home=$dir/home/user1
prepare "$home"
chown -hR --reference="$home" "$home"
# A job that is confined to its devices may not open /dev/full, so each node gets a tiny disk.
if has_cgroups; then
    for node in n1 n2; do on "$node" mount -t tmpfs -o size=4k,mode=777 tmpfs "$home/full"; done
fi

# check CAUSE NAME SCRIPT
check() {
    local cause=$1 name=$2 script=$home/$2.sh
    printf '#!/bin/bash\nulimit -c 0\n%s\n' "$3" >"$script"
    job=$(user1 sbatch --parsable -J "$name" -n2 -N1 --mem=1G "$script")
    log=$home/slurm-$job.out
    await_end
    read_last
    [[ -z ${SHOW:-} ]] || cat "$log" >>"$SHOW"
    if [[ $cause == none ]]; then
        expect_json '[.cause, .cause_line]' '[null,null]'
        expect_contains "$(<"$log")" 'Finished successfully'
        return
    fi
    expect_json .cause "$cause"
    expect_lacks "$(<"$log")" 'Finished successfully'
    [[ $cause != exit-code ]] || return 0
    local line
    line=$(json_value .cause_line)
    expect grep -qF -- "$line" "$log"
    expect grep -q '^  > ' "$log"
    expect_store_lacks "$line"
}

job() { AT_ONCE=4 start_case "$2" check "$@"; }
each_case
