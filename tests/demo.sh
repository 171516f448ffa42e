#!/bin/bash
# Runs a few telling jobs on a private Slurm, and prints their receipts.
set -euo pipefail

export BUILD=${BUILD:-build}
dir=$(mktemp -d /tmp/sreceipt.XXXXXX)
trap 'tests/cluster/cluster.sh stop "$dir" && rm -rf "$dir"' EXIT
user() { tests/cluster/cluster.sh as "$dir" user1 env LANG="${LANG:-C}" "$@"; }
show() {
    local word
    printf '\n$'
    for word; do [[ $word == *' '* ]] && printf " '%s'" "$word" || printf ' %s' "$word"; done
    echo
    user "$@"
}

echo "Starting a private Slurm in $dir."
echo "These jobs are short, so waste is noted after 2 seconds here, not after 10 minutes."
SETTINGS='min_elapsed=2 interval=1' tests/cluster/cluster.sh start "$dir"

show sbatch -J serial -c 4 --mem=2G -t 2:00:00 --wrap 'workload hold=200 cpu=4 hold=100 cpu=3'
show sbatch -J typo --wrap 'pyhton train.py'
show sbatch -J sweep -a 1-6 --wrap 'workload hold=30 sleep=1; test $SLURM_ARRAY_TASK_ID != 4'
[[ ! -e $dir/run/has-cgroups ]] || show sbatch -J greedy --mem=100M --wrap 'workload hold=300'
while [[ -n $(user squeue -h) ]]; do sleep 0.5; done

show cat slurm-1.out
show cat slurm-2.out
show sreceipt 1
show sreceipt advise 1
show sreceipt 3
[[ ! -e $dir/run/has-cgroups ]] || show sreceipt "$(user sreceipt list --name greedy --csv -o job | tail -n 1)"
show sreceipt list
printf '\n$ sreceipt tests/data/site/job-404341.txt    # a real capture from the UCT HPC cluster\n'
"$BUILD/sreceipt" tests/data/site/job-404341.txt
