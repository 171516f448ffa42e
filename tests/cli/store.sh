#!/bin/bash
# `list`, `report` and `prune`, on folders and on generated stores.
. tests/cli/common.inc

ids() { sreceipt list --csv -o job "$@" | sed 1d | xargs; }

new_store() {
    export SRECEIPT_STORE=$scratch/store
    mkdir "$SRECEIPT_STORE"
    make_store "$SRECEIPT_STORE" "$@"
}

test_list_filters_and_sorts_a_folder_of_site_captures() {
    expect_equal "$(ids "$SITE")" '68050 152938 303293 404341 408306'
    expect_equal "$(ids "$SITE" --state ca --sort -elapsed)" '152938 404341'
    expect_equal "$(ids "$SITE" --partition l40s --user user001,465000003)" '68050 408306'
    expect_equal "$(ids "$SITE" --name '*i*' --account 'l40s*')" 303293
    expect_equal "$(ids "$SITE" --since 2025-06-01 --until 2025-10-09)" '152938 303293'
    expect_equal "$(sreceipt list "$SITE" --csv -o JobID,MaxRSS,cpu --name diffusion | xargs)" \
        'job,mem_peak_bytes,cpu_efficiency 303293,11274289152,'
}

test_report_adds_up_worst_first_and_leaves_the_unmeasured_unknown() {
    run_json sreceipt report --json --by partition "$SITE"
    expect_json 'map([.partition, .runs, .cpu_efficiency, .gpu_hours_wasted])' '[["l40s",3,null,null],["a100",2,null,null]]'
    expect_json_near '.[1].cpu_hours' '(65974 * 4 + 74 * 10) / 3600' 0.001
    expect_json_near '.[1].gib_hours_wasted' '(65974 * (36568 / 1024 - 17.2) + 74 * (91420 / 1024 - 4.3)) / 3600' 0.001
}

test_report_agrees_with_list_and_its_periods_add_up() {
    new_store runs 900 20
    local total
    total=$(sreceipt list --json --since 30d | jq 'map(.cpus * .elapsed_s / 3600) | add')
    json=$({ sreceipt report --json --by name --until 9d && sreceipt report --json --since 9d; } | jq -s add)
    expect_json 'map(.runs) | add' 900
    expect_json_near 'map(.cpu_hours) | add' "$total" 0.001
}

test_the_index_changes_no_answer_and_prune_rebuilds_it() {
    new_store runs 600 20
    local with_index
    with_index=$(ids --since 5d --until 2d)
    expect_between "$(wc -w <<<"$with_index")" 88 95 'the runs of three days'
    rm -r "$SRECEIPT_STORE/$UID/v1/days"
    expect_equal "$(ids --since 5d --until 2d)" "$with_index"
    sreceipt prune --older-than 100d
    expect test -e "$SRECEIPT_STORE/$UID/v1/days/complete"
    expect_equal "$(ids --since 5d --until 2d)" "$with_index"
}

test_prune_keeps_exactly_the_young_and_leaves_no_empty_folders() {
    new_store runs 600 300
    local young
    young=$(ids --since 100d)
    sreceipt prune --older-than 100d
    expect_equal "$(ids --since 1000d)" "$young"
    expect_equal "$(ids --since 100d)" "$young"
    expect_equal "$(find "$SRECEIPT_STORE" -type d -empty)" ''
    expect_between "$(find "$SRECEIPT_STORE/$UID/v1/days" -mindepth 2 -type d | wc -l)" 90 103 'days in the index'
}

test_prune_takes_an_arrays_markers_and_a_jobs_parts_along() {
    new_store array 50 250
    make_store "$SRECEIPT_STORE" wide 900 5
    expect_equal "$(ids 50_249)" 50_249
    find "$SRECEIPT_STORE" -exec touch -d '1 hour ago' {} +
    expect_contains "$(sreceipt prune --older-than 1s)" 'Removed 255 captures'
    expect_equal "$(ls "$SRECEIPT_STORE/$UID/v1/jobs")" ''
}

test_the_store_comes_from_the_option_then_the_environment_then_the_site() {
    local place
    for place in option environment site; do
        mkdir "$scratch/$place"
        make_store "$scratch/$place" runs 1 0 "${#place}"
    done
    export SLURM_CONF=$scratch/slurm.conf
    echo "plugstackconfig=$scratch/stack # the plugins" >"$SLURM_CONF"
    printf '# optional /old/sreceipt.so store=/old\r\noptional /x/sreceipt.so store=%s\r\n' "$scratch/site" >"$scratch/stack"
    expect_equal "$(ids)" 4
    export SRECEIPT_STORE=$scratch/environment
    expect_equal "$(ids) $(ids --store "$scratch/option")" '11 6'
}

test_show_inside_a_job_needs_no_id() {
    new_store runs 3 1
    local job other
    read -r job other _ < <(ids --since 30d)
    expect_equal "$(SLURM_JOB_ID=$job sreceipt show --json | jq '.[0].job_id')" "$job"
    expect_equal "$(SLURM_JOB_ID=$job sreceipt show --json "$other" | jq '.[0].job_id')" "$other"
}

test_an_empty_answer_is_still_json_and_says_where_to_look() {
    new_store runs 1 0
    expect_equal "$(sreceipt list --json --state NF)" '[]'
    run sreceipt --state NF
    expect_match "$status $stdout$stderr" '^0 sreceipt: no such jobs since .*--since'
    SRECEIPT_STORE='' run sreceipt 1
    expect_match "$status $stderr" '^1 sreceipt: no store'
}

start_tests
