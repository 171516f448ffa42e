# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # $log is for the cases
# A cluster, and a way to run a failing script on it. SHOW names a file that collects the verdicts.
. tests/cluster/lib.sh

outlast_stalls
cluster_start
home=$dir/home/user1

# run_script [SBATCH OPTION...] SCRIPT runs it with bash, in a folder of its own.
run_script() {
    local folder
    folder=$(user1 mktemp -d "$home/job.XXXXXX")
    printf '#!/bin/bash\nulimit -c 0\n%s\n' "${*: -1}" >"$folder/job.sh"
    job=$(user1 sbatch --parsable -D "$folder" -N1 --mem=500M "${@:1:$#-1}" "$folder/job.sh")
    log=$folder/slurm-$job.out
    await_end
    read_last
    [[ -z ${SHOW:-} ]] || user1 sreceipt "$job" | sed '/^$/q' >>"$SHOW"
}

expect_verdict() { expect_contains "$(json_value .verdict)" "$1"; }
expect_cause_line() { expect_contains "$(json_value .cause_line)" "$1"; }
