#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `list`, `report` and `prune`, on folders and on generated stores.
. tests/cli/stores.inc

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
    json=$({ sreceipt report --json --by name --until 9d; sreceipt report --json --since 9d; } | jq -s add)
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

test_an_index_that_cannot_be_read_costs_no_run_and_a_bucket_is_named() {
    new_store runs 300 5
    local all
    all=$(sreceipt list --csv)
    chmod 0 "$mine/days/$(date -d yesterday +%Y/%m%d)"
    expect_equal "$(bound_by_modes sreceipt list --csv)" "$all"
    chmod 0 "$mine/jobs/0/11"
    run bound_by_modes sreceipt list --csv
    expect_match "$status $(wc -l <<<"$stdout") $stderr" '^1 201 .*jobs/0/11: Permission denied$'
    chmod 0 "$mine/jobs/0"
    run bound_by_modes sreceipt list --csv
    expect_match "$status $stderr" '^1 .*jobs/0: Permission denied$'
}

test_no_link_in_a_users_folder_is_followed() {
    new_store runs 1 0
    local part kernel words
    for part in "$mine" "$mine/jobs" "$mine/jobs/0" "$mine/jobs/0/10"; do
        mv "$part" "$scratch/elsewhere"
        ln -s "$scratch/elsewhere" "$part"
        for kernel in NEW=1 NO_OPENAT2=1; do
            for words in 'show 1000' list; do
                # shellcheck disable=SC2086 # it is several words
                run with_fault $kernel sreceipt $words
                expect_match "$status $stdout|$stderr" '^1 \|.*a link or a file stands where a folder should'
            done
        done
        rm "$part"
        mv "$scratch/elsewhere" "$part"
    done
    expect_equal "$(with_fault NO_OPENAT2=1 sreceipt list --csv -o job | xargs)" 'job 1000'
}

test_staff_look_only_where_the_index_of_owners_says_unless_it_is_wrong_or_planted() {
    ((UID == 0)) || skip 'needs root'
    new_store runs 1 0
    local owners=$SRECEIPT_STORE/.owners
    sed -i 's/UserId=root(0/UserId=(17001/' "$mine"/jobs/0/10/*.txt
    chown -R 17001 "$SRECEIPT_STORE/0"
    mv "$SRECEIPT_STORE/0" "$SRECEIPT_STORE/17001"
    # Whoever looks into this folder complains of it.
    mkdir -m 755 "$SRECEIPT_STORE/17002" "$owners"
    looked_everywhere() {
        run ids 1000
        [[ $stdout == 1000 && $stderr == *17002* ]]
    }
    printf '\n1000=17003;\n1000=17001' >"$owners/0"
    expect looked_everywhere
    printf ';' >>"$owners/0"
    expect_equal "$(ids 1000 2>&1)" 1000
    chown -R 17002 "$owners"
    expect looked_everywhere
}

test_two_clusters_in_one_store_are_kept_apart_and_named() {
    new_store array 50 3
    local file
    for file in "$mine"/jobs/0/0/*.txt; do
        sed 's/^Cluster=bench/Cluster=other/' "$file" >"${file%.txt}0.txt"
    done
    expect_equal "$(sreceipt 50 | grep -A2 ^Cluster | grep -oE '^Cluster .*|3 of 3' | xargs)" \
        'Cluster bench 3 of 3 Cluster other 3 of 3'
    expect_match "$(sreceipt list 50_1 | xargs)" '^JOB CLUSTER NAME .* 50_1 bench .* 50_1 other '
    expect_match "$(sreceipt list --csv 50_1 | xargs)" ',cluster .*,bench .*,other$'
    expect_equal "$(sreceipt list -M other --csv -o job,cluster 50_1 | xargs)" 'job,cluster 50_1,other'
    expect_lacks "$(sreceipt list -M other)" CLUSTER
}

test_prune_takes_abandoned_captures_and_temporary_files_but_not_live_ones() {
    new_store runs 1 0
    local bucket=$mine/jobs/0/10 file
    file=$(echo "$bucket"/1000.*.txt)
    # unfinished ID START DUE
    unfinished() {
        awk '/^JOB DETAILS/ && ++seen == 2 { exit } seen' "$file" | sed -E "\$d; s/(JOB |JobId=)1000/\1$1/
            s/^(CapturedAt|StartedAt|FirstSeenAt)=.*/\1=$2/; s/^Role=head/&\nNextDueAt=$3/" >"$bucket/$1.$2-.txt"
    }
    unfinished 1001 1500000000 1500000600
    unfinished 1002 1500000000 $((EPOCHSECONDS + 600))
    touch -d '2 hours ago' "$bucket/.1003.1-2.txt" "$bucket/.notes"
    touch "$bucket/.1004.1-2.txt"
    expect_contains "$(sreceipt prune --older-than 180d)" 'Removed 1 capture '
    expect_match "$(find "$bucket" -type f -printf '%f\n' | sort | xargs)" '^.1004.1-2.txt .notes 1000[^ ]* 1002.1500000000-.txt$'
}

test_root_gives_up_on_a_folder_that_stands_still_and_goes_on() {
    ((UID == 0)) || skip 'needs root'
    new_store runs 3 300
    install -d -o 17001 "$SRECEIPT_STORE/17001" "$SRECEIPT_STORE/17001"/v1{,/jobs{,/0{,/0}}}
    install -o 17001 /dev/null "$SRECEIPT_STORE/17001/v1/jobs/0/0/1.1-2.txt"
    local lock
    exec {lock}<"$mine"
    flock "$lock"
    run sreceipt prune --older-than 1d --timeout 4s
    expect_match "$status $stderr" '^1 sreceipt: gave up on the folder of uid 0'
    expect test ! -e "$SRECEIPT_STORE/17001/v1/jobs/0"
}

test_a_long_list_is_in_order_and_in_line() {
    new_store runs 700 3
    expect_equal "$(sreceipt list -o job,name,elapsed | awk '{ print length }' | sort -u | wc -l)" 1 'widths of lines'
    expect_equal "$(sreceipt list -o job --noheader --sort -job | xargs)" "$(seq 1699 -1 1000 | xargs)"
    expect_equal "$(ids --sort name,-peak)" \
        "$(sreceipt list --csv --noheader -o job,name,peak | sort -s -t, -k2,2V -k3,3nr | cut -d, -f1 | xargs)"
}

start_tests
