#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Real launchers, and the advice that they get. LAUNCHERS names a folder with apptainer, and a python
# that has submitit and dask-jobqueue; `make test-launchers` installs them.
. tests/cluster/outcomes.inc

need_root
outlast_stalls
SETTINGS='min_elapsed=2 submit_wait_ms=10000' cluster_start
need_cgroups

newest_named() { job=$(as root squeue -h -t all -n "$1" -S -i -o %i | sed -n 1p); }
advised() { user1 sreceipt advise --json "$job" | jq -r '.[0].options[]'; }

# submitit NAME MIB COUNT runs so many tasks, each of which holds that much. NAME may be empty.
submitit() {
    user1 env SRECEIPT_FIT=mem "$LAUNCHERS/python" -c '
import submitit, sys, time
name, mib, count = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
def hold(size):
    data = b"x" * (size << 20)
    time.sleep(3)
    return len(data)
executor = submitit.AutoExecutor(folder="submitit-logs", cluster="slurm")
executor.update_parameters(mem_gb=2, timeout_min=30, **({"name": name} if name else {}))
for job in executor.map_array(hold, [mib] * count): print(job.job_id)' "$@"
    newest_named "${1:-submitit}"
    job=${job%_*}
    await_end 400
    read_runs
    expect_json 'map(.outcome) | unique' '["succeeded"]'
}

test_submitit_is_fitted_by_a_name_of_its_own_and_never_by_its_default() {
    submitit '' 20 3
    submitit '' 700 2
    expect_json '.[0].mem_alloc_bytes' $((2 * GIB))
    submitit named 20 3
    submitit named 20 2
    expect_json_between '.[0].mem_alloc_bytes' $((200 * MIB)) $((800 * MIB))
}

# dask MEMORY runs a task on one worker.
dask() {
    user1 env SRECEIPT_FIT=mem "$LAUNCHERS/python" -c '
import sys, time
from dask.distributed import Client
from dask_jobqueue import SLURMCluster
with SLURMCluster(cores=1, processes=1, memory=sys.argv[1], walltime="00:50:00",
                  scheduler_options={"host": "127.0.0.1", "dashboard": False}) as cluster, Client(cluster) as client:
    cluster.scale(jobs=1)
    client.submit(time.sleep, 4).result(timeout=400)' "$1"
    newest_named dask-worker
    await_end
    read_last
}

test_a_dask_worker_runs_with_less_of_the_setting_that_its_note_names() {
    dask 3GiB
    expect_match "$(json_value '.notes[].text')" 'used at most [0-9]+% of its memory.*SLURMCluster\(memory='
    expect_lacks "$(user1 sreceipt "$job")" '#SBATCH'
    dask 1GiB
    expect_json '[.outcome, .mem_alloc_bytes, .oom_kills]' "[\"stopped\",$GIB,0]"
}

# expect_advice_holds NAME COMMAND runs it with too much memory, and again as advised.
expect_advice_holds() {
    local options
    finish -J "$1" -c 2 --mem=3G -t 30 "$2"
    cat "$log"
    expect_json .outcome succeeded
    expect_json_between .mem_peak_bytes $((200 * MIB)) $((400 * MIB))
    mapfile -t options < <(advised)
    finish -J "$1" -c 2 "${options[@]}" "$2"
    expect_json .outcome succeeded
    expect_json_between .mem_alloc_bytes $((200 * MIB)) $((2 * GIB))
}

test_gnu_parallel_runs_as_advised() {
    expect_advice_holds parallel 'parallel --will-cite -j2 workload hold={} sleep=4 ::: 100 101 102 103'
}

test_a_container_runs_as_advised() {
    user1 mkdir -p image/{usr,etc,tmp,dev,proc,sys}
    user1 ln -s usr/bin usr/lib usr/lib64 image/
    expect_advice_holds container "$LAUNCHERS/apptainer exec --userns -B /usr -B $dir/bin:/mnt image /mnt/workload hold=200 sleep=4"
}

test_a_container_that_does_not_start_is_doubtful() {
    judged doubtful '[a-z-]+' 'exited with 0' "mkdir -p image/{usr,bin,etc,tmp,dev,proc,sys}; sleep 3
        $LAUNCHERS/apptainer exec -B /usr -B /no/such/folder image true; echo Job finished at \$(date)"
}

start_tests
