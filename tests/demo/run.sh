#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs a few telling jobs on a private Slurm, prints their receipts, and leaves pages to open.
set -euo pipefail

export BUILD=${BUILD:-build}
pages=$BUILD/demo
dir=$(mktemp -d /tmp/sreceipt.XXXXXX)
trap 'tests/cluster/cluster.sh stop "$dir" && rm -rf "$dir"' EXIT

user() { tests/cluster/cluster.sh as "$dir" user1 env LANG="${LANG:-C}" "$@"; }
show() {
    printf '\n$ %s\n' "$*"
    user "$@"
}
# On a busy disk, a job's capture is still in the spool when it leaves the queue.
await_jobs() { while [[ -n $(user squeue -h) ]] || compgen -G "$dir/spool/*/*.out" >/dev/null; do sleep 0.5; done; }
has_cgroups() { [[ -e $dir/run/has-cgroups ]]; }

echo "Starting a private Slurm in $dir."
echo "These jobs are short, so waste is noted after 2 seconds here, not after 10 minutes."
SETTINGS='min_elapsed=2 interval=1' tests/cluster/cluster.sh start "$dir"
tar -C tests/demo -c --exclude=run.sh . | user tar -x --no-overwrite-dir

# The jobs never hold more than two CPUs together, so that a small machine makes none of them wait.
show sbatch film.sh
await_jobs
show sreceipt 1
show sbatch pipeline.sh
await_jobs
show sbatch typo.sh
! has_cgroups || show sbatch leak.sh
await_jobs
show sbatch sweep.sh
sweep=$(has_cgroups && echo 5 || echo 4)
await_jobs

show cat slurm-2.out
show cat slurm-3.out
! has_cgroups || show sreceipt 4
show sreceipt "$sweep"
show sreceipt advise 2
show sreceipt compare "${sweep}_1" "${sweep}_2"
show sreceipt list
printf '\n$ sreceipt tests/data/site/job-404341.txt    # a real capture from the UCT HPC cluster\n'
"$BUILD/sreceipt" tests/data/site/job-404341.txt

mkdir -p "$pages"
user sreceipt --html 1 >"$pages/job.html"
user sreceipt --html "$sweep" >"$pages/array.html"
user sreceipt report --html >"$pages/site.html"
printf '\nOpen these in a browser:\n'
printf '  %s\n' "$pages"/*.html
