#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A real Snakemake workflow, run twice with SRECEIPT_FIT set and nothing else changed.
. tests/cluster/lib.sh

outlast_stalls

# A loaded machine may take longer than the usual quarter of a second to answer.
SETTINGS='submit_wait_ms=10000' cluster_start
need_cgroups

write_workflow() {
    user1 tee Snakefile >/dev/null <<'END'
SIZES = {"a": 40, "b": 90, "c": 60, "d": 120}

rule all:
    input: expand("out/{sample}.counted", sample=SIZES)

rule align:
    output: "out/{sample}.aligned"
    params: size=lambda wildcards: SIZES[wildcards.sample]
    resources: mem_mb=3000
    shell: "workload hold={params.size} sleep=2 && touch {output}"

rule count:
    input: "out/{sample}.aligned"
    output: "out/{sample}.counted"
    resources: mem_mb=2000
    shell: "workload hold=15 sleep=2 && touch {output}"
END
}

has_ended_runs() {
    user1 sreceipt list --json | jq -e --argjson count "$1" 'map(select(.complete)) | length == $count' >/dev/null
}

# run_workflow ROUND leaves the runs of that round in $json.
run_workflow() {
    run user1 env SRECEIPT_FIT=1 timeout 600 snakemake --forceall --jobs 4 --latency-wait 30 \
        --cluster 'sbatch --mem={resources.mem_mb} -t 60'
    expect_status 0
    expect_lacks "$stderr" sreceipt:
    eventually 60 has_ended_runs $((8 * $1))
    run_json user1 sreceipt list --json
    json=$(json_value 'sort_by(.job_id) | .[-8:]')
    expect_json 'map([.state, .oom_kills]) | unique' '[["COMPLETED",0]]'
}

gib_hours() { json_value 'map(.mem_alloc_bytes / 1073741824 * .elapsed_s / 3600) | add'; }

test_the_second_run_holds_under_half_the_memory_and_no_job_is_killed() {
    local first second
    write_workflow
    run_workflow 1
    first=$(gib_hours)
    run_workflow 2
    second=$(gib_hours)
    printf 'GiB-hours: %.4f, then %.4f\n' "$first" "$second" >"$suite_dir/figures"
    expect_json 'map(.typed_mem_bytes / 1048576) | unique' '[2000,3000]'
    expect_between "$(jq -n "$second / $first")" 0.01 0.5
}

run_tests
[[ ! -e $suite_dir/figures ]] || cat "$suite_dir/figures"
