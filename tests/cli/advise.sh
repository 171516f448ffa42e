#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Which runs `advise` pools, and the forms that it prints.
. tests/cli/common.inc

# job ID NAME [SED SCRIPT] prints a site capture with that id and name.
job() { sed "s/303293/$1/g; s/JobName=diffusion/JobName=$2/; ${3:-}" "$SITE/job-303293.txt"; }

pools() { sreceipt advise --json "$@" | jq -c 'map([.work, .runs])'; }

test_runs_are_pooled_by_kind_of_work_in_the_order_given() {
    {
        job 1 sim_1; job 2 'nf-QC_ALIGN_(a)'; job 3 sim_2; job 4 'nf-QC_ALIGN_(b)'
        job 5 wrap 's/Command=.*/Command=(null)/'; job 6 wrap 's/Command=.*/Command=(null)/'
    } >"$scratch/jobs"
    expect_equal "$(pools "$scratch/jobs" "$scratch/jobs")" '[["sim_*",2],["QC_ALIGN",2],["wrap",1],["wrap",1]]'
}

test_two_clusters_are_never_pooled() {
    local capture=(tests/data/format-1/store/17001/v1/jobs/0/0/1.*)
    sed 's/^Cluster=.*/Cluster=other/' "${capture[0]}" >"$scratch/other"
    run_json sreceipt advise --json "${capture[0]}" "$scratch/other"
    expect_json 'map([.cluster, .runs])' '[["test",1],["other",1]]'
    expect_contains "$(sreceipt advise "${capture[0]}" "$scratch/other")" ' on other. Based on 1 run'
}

test_names_take_patterns_and_history_adds_no_run_twice() {
    export SRECEIPT_STORE=$scratch
    make_store "$scratch" runs 60 0
    local all name
    all=$(pools --name '*' --since 2000-01-01)
    expect_equal "$(jq 'map(.[1]) | add' <<<"$all")" 60
    name=$(sreceipt --json 1000 | jq -r '.[0].name')
    run pools --history --since 2000-01-01 1000
    expect_contains "$all" "${stdout:1:-1}"
    expect_contains "$(pools --name "none,${name:0:3}*" --since 2000-01-01)" "${stdout:1:-1}"
    run sreceipt advise --json --name none
    expect_match "$status $stdout $stderr" '^1 \[\] .*no finished run named "none"'
}

test_json_has_the_lines_of_the_text() {
    run_json sreceipt advise --tight --json "$SITE/job-303293.txt"
    expect_json '.[0] | [.work, .runs, .options]' '["diffusion",1,["--mem-per-cpu=2200M","--time=23:00:00"]]'
}

test_nextflow_gets_a_selector_and_values_that_grow() {
    { job 1 'nf-QC_ALIGN_(a)' && job 2 train && job 3 "nf-x'y_(a)"; } >"$scratch/jobs"
    run sreceipt advise --tight --nextflow "$scratch/jobs"
    expect_contains "$stdout" "withName: 'QC[_:]ALIGN' {
        memory = { task.attempt == 1 ? 13000.MB : task.attempt == 2 ? 26000.MB : 60000.MB }
        time = { task.attempt == 1 ? 1380.min : task.attempt == 2 ? 2760.min : 5520.min }"
    expect_contains "$stdout" "withName: 'x.y' {"
    expect_lacks "$stdout" train
    expect_lacks "$stdout" 'errorStrategy ='
    expect_lacks "$stdout" maxRetries
    run sreceipt advise --snakemake "$scratch/jobs"
    expect_match "$status $stdout$stderr" '^1 sreceipt: none of these jobs is named as Snakemake'
    run sreceipt advise --snakemake --json "$scratch/jobs"
    expect_status 2
}

test_an_engines_settings_are_for_one_workflow() {
    mkdir "$scratch"/{one,two}
    {
        job 1 'nf-ALIGN_(a)' "s|WorkDir=.*|WorkDir=$scratch/one/work/3f/a1|"
        job 2 'nf-SORT_(a)' "s|WorkDir=.*|WorkDir=$scratch/one/work/9c/b2|"
        job 3 'nf-FOLD_(a)' "s|WorkDir=.*|WorkDir=$scratch/two/work/3f/c3|"
    } >"$scratch/jobs"
    cd "$scratch/one" || return
    run sreceipt advise --nextflow ../jobs
    expect_match "$stdout" 'ALIGN.*SORT'
    expect_lacks "$stdout" FOLD
    expect_contains "$stderr" "the workflow in $scratch/one/work;"
    cd ../two || return
    expect_equal "$(sreceipt advise --nextflow ../jobs | grep withName)" "    withName: 'FOLD' {"
}

test_a_rules_name_cannot_end_its_string() {
    job 1 'snakejob.a"+b.7.sh' | expect_contains "$(sreceipt advise --snakemake -)" '    "a\x22\x2bb": {'
}

test_the_line_that_reruns_tasks_gives_the_shell_each_word_as_it_was() {
    local task state
    for task in 1 2 3 4 6; do
        state=FAILED
        ((task != 4)) || state=COMPLETED
        job "1$task" "\$(id)';\\\\\x1b" "s/JobName=/ArrayJobId=10 ArrayTaskId=$task ArrayTaskThrottle=2 &/; s/=COMPLETED/=$state/
            s|Command=.*|Command=/a b/run.sh *|; s|WorkDir=.*|WorkDir=/a b|; s/ Features=[^ ]*/ Features=a100|h100/"
    done >"$scratch/jobs"
    run_json sreceipt advise --json "$scratch/jobs"
    run bash -c "sbatch() { printf '<%s>' \"\$@\"; }; $(json_value '.[0].rerun')"
    expect_match "$stdout" '^<--array=1-3,6%2><--mem-per-cpu=10000M><--time=2-00:00:00>'
    expect_contains "$stdout" $'<--job-name=$(id)\';\\\e>'
    expect_contains "$stdout" '<--constraint=a100|h100><--chdir=/a b></a b/run.sh><*>'
}

test_no_line_reruns_a_script_that_cannot_be_submitted_again() {
    rerun_of() {
        job 11 "$1" "s/JobName=/ArrayJobId=10 ArrayTaskId=1 &/; s/=COMPLETED/=FAILED/; s|Command=.*|Command=$2|" |
            sreceipt advise --json - | jq -r '.[0].rerun'
    }
    expect_contains "$(rerun_of sweep /bin/sh)" /bin/sh
    expect_equal "$(rerun_of sweep /removed.sh)" null
    expect_equal "$(rerun_of sweep /elsewhere/.submission_file_0a1b.sh)" null
    expect_equal "$(rerun_of submitit /elsewhere/1_submission.sh)" null
    expect_equal "$(rerun_of 'nf-ALIGN_(1)' /elsewhere/.command.run)" null
}

run_tests
