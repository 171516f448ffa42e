#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `pack`, and what reads and prunes packs.
. tests/cli/stores.inc

FROZEN=tests/data/format-1/store/17001 EXTENDED=tests/data/format-1-extended
captures() { (cd "$mine" && find jobs -name '*.txt' -exec cksum {} + | sort -k3); }
loose_count() { find "$mine/jobs" -mindepth 1 | wc -l; }
packs() { find "$mine" -path '*/packs/*' -name '*.tar' | sort; }

# Of each kind: single jobs, an array over two buckets, and a job of three nodes.
varied_store() {
    new_store runs "${1:-2}" 90
    make_store "$SRECEIPT_STORE" array 199 2
    make_store "$SRECEIPT_STORE" wide 900 3
}

everything() { sreceipt list --json --since 2020-01-01; }

answers() {
    local words
    for words in 'list --json --since 2020-01-01' 'list --since 40d --until 20d' 'list --sort -peak,name' \
        'report --since 100d --by name --csv' '--json 1000 199 199_1 200 900 last' '--all 900' 'advise 1000' \
        "--json $SRECEIPT_STORE"; do
        # shellcheck disable=SC2086 # it is several words
        sreceipt $words
    done
}

keep_store() { cp -a "$SRECEIPT_STORE" "$scratch/kept"; }
restore_store() { rm -r "$SRECEIPT_STORE" && cp -a "$scratch/kept" "$SRECEIPT_STORE"; }

test_every_answer_is_the_same_packed_in_part_or_whole_and_unpacked() {
    varied_store 120
    local before files age
    before=$(answers) files=$(captures)
    expect_contains "$(sreceipt pack --older-than 1s --dry-run)" 'Would pack 125 captures'
    expect test ! -e "$mine/packs"
    for age in 50d 29d 28d 1s; do
        sreceipt pack --older-than $age
        expect_equal "$(answers)" "$before"
    done
    expect_equal "$(loose_count)" 0
    expect_between "$(find "$mine" -name work -prune -o -print | wc -l)" 10 22 inodes
    mkdir "$scratch/by-tar"
    packs | xargs -n1 tar -C "$scratch/by-tar" -xf
    expect_equal "$(mine=$scratch/by-tar/v1 captures)" "$files"
    expect_contains "$(sreceipt pack --unpack)" 'Unpacked 125 captures'
    expect_equal "$(captures)" "$files"
    expect test ! -e "$mine/packs"
    expect_equal "$(answers)" "$before"
}

# own_copy_of FOLDER starts a store with a frozen user's captures as the caller's.
own_copy_of() {
    new_store runs 1 0
    rm -r "$mine"
    cp -r "$1/v1" "$mine"
    find "$mine" -name '*.txt' -exec sed -i -E "/UserId=/s/\(17001/($UID/" {} +
}

test_real_captures_read_the_same_from_a_pack_and_the_frozen_pack_opens_whole() {
    own_copy_of "$FROZEN"
    local before
    before=$(everything; sreceipt --json 1 2 5 7)
    sreceipt pack --older-than 1s
    expect_equal "$(loose_count)" 0
    expect_equal "$(everything; sreceipt --json 1 2 5 7)" "$before"
    expect_equal "$(sreceipt --json tests/data/packed-1/store)" "$(sreceipt --json "$FROZEN")"
}

# More runs than are read for one receipt, which without a history lowers nothing.
test_pack_rebuilds_the_histories_from_loose_and_packed_runs_alike() {
    new_store runs 700 50
    make_store "$SRECEIPT_STORE" wide 900 3
    advice() { sreceipt advise 1650,1699 | tr -d '#' | one_line; }
    local whole age
    expect_match "$(advice)" 'Other runs may be missing, so nothing is lowered'
    sreceipt pack --older-than 100d
    whole=$(advice)
    expect_match "$whole" 'Based on [2-4][0-9] runs'
    expect_lacks "$whole" 'may be missing'
    for age in 10d 1s; do
        rm -r "$mine/work"
        sreceipt pack --older-than $age
        expect_equal "$(advice)" "$whole"
    done
}

test_an_index_is_only_a_cache() {
    varied_store
    sreceipt pack --older-than 1s
    local before index sound size
    before=$(everything) index=$(packs | tail -n 1) index=${index%.tar}.index
    sound=$(cksum <"$index") size=$(stat -c %s "$index")
    cp "$index" "$scratch/sound"
    for offset in 0 8 16 32 50 90 $((size / 2)) $((size - 9)); do
        printf '\377\1' | dd of="$index" bs=1 seek="$offset" conv=notrunc status=none
        expect_equal "$(everything)" "$before"
        cp "$scratch/sound" "$index"
    done
    truncate -s -100 "$index"
    expect_equal "$(everything)" "$before"
    rm "$mine"/packs/*.index
    expect_equal "$(everything)" "$before"
    sreceipt pack --older-than 1s
    expect_equal "$(cksum <"$index")" "$sound"
}

# spoil PACK NAME damages the header of the first file in it whose path has NAME.
spoil() {
    local block
    block=$(tar -tRf "$1" | sed -n "\\|$2|{s/^block \\([0-9]*\\).*/\\1/p}" | sed -n 1p)
    printf '%0512d' 7 | dd of="$1" bs=512 seek="$block" conv=notrunc status=none
}

test_a_damaged_header_costs_readers_one_file_and_pack_mends_it() {
    new_store array 100 6
    make_store "$SRECEIPT_STORE" wide 900 3
    sreceipt pack --older-than 1s
    local before name pack
    before=$(everything)
    for name in /100. /103. 900.nodes; do
        pack=$(packs)
        spoil "$pack" "$name"
        cp "$pack" "$scratch/damaged"
        expect_equal "$(everything)" "$before"
        if [[ $name != /100. ]]; then
            rm "${pack%.tar}.index"
            run ids
            expect_match "$status $stderr" '^1 .*\.tar: cut short or damaged'
            expect_equal "$(wc -w <<<"$stdout")" "$([[ $name == /103. ]] && echo 6 || echo 7)"
        fi
        run sreceipt pack --older-than 1s
        expect_match "$status $stderr" '^0 .*\.tar was damaged'
        expect cmp "$scratch/damaged" "$mine/damaged/${pack##*/}"
        expect_equal "$(everything) $(loose_count)" "$before 0"
    done
    expect_equal "$(sreceipt --json "$SRECEIPT_STORE" | jq length)" 7
}

test_what_is_unfinished_or_no_capture_stays_loose() {
    new_store runs 3 0
    local bucket=$mine/jobs/0/10
    touch "$bucket/1001.5-.txt" "$bucket/notes.txt" "$bucket/7.1-2.txt"
    ln -s "$SLURM_CONF" "$bucket/1002.1-2.txt"
    expect_contains "$(sreceipt pack --older-than 1s)" 'Packed 2 captures '
    expect_equal "$(find "$bucket" ! -name '100[12].*-*.txt' -printf '%f\n' | sort | xargs)" '10 7.1-2.txt notes.txt'
}

test_a_part_that_comes_after_its_job_was_packed_joins_it() {
    new_store wide 900 3
    local before part=$mine/jobs/0/9/900.nodes
    before=$(everything)
    mv "$part" "$scratch/late"
    sreceipt pack --older-than 1s
    rm -rf "$mine"/days/2*
    mkdir -p "${part%/*}"
    mv "$scratch/late" "$part"
    expect_equal "$(sreceipt list --json)" "$before"
    sreceipt pack --older-than 1s
    expect_equal "$(everything) $(packs | wc -l) $(loose_count)" "$before 1 0"
}

# at_each_point FAULT CHECK COMMAND... runs it on a fresh copy of the store, with the fault one call
# later each time.
at_each_point() {
    local point
    keep_store
    for ((point = 1; ; point += ${STRIDE:-1})); do
        restore_store
        run with_fault "$1=$point" "${@:3}"
        [[ $stderr == *fault_at* ]] || break
        "$2"
    done
    expect_between "$point" 10 400 'the points'
}

lost_nothing() {
    expect_equal "$(everything)" "$before"
    sreceipt pack --older-than 1s
    expect_equal "$(everything)" "$before"
    expect_equal "$(packs | xargs -n1 tar -tf | sort | xargs)" "$files"
    expect_equal "$(find "$mine"/{jobs,packs} -name '*.txt' -o -name '.*')" ''
}

test_a_pack_that_is_killed_at_any_point_loses_nothing() {
    new_store wide 900 3
    local before files
    files=$(cd "$mine/.." && find v1 -name '*.txt')
    sreceipt pack --older-than 1s
    make_store "$SRECEIPT_STORE" wide 901 2
    files=$(cd "$mine/.." && { find v1 -name '*.txt' && echo "$files"; } | sort | xargs)
    before=$(everything)
    at_each_point KILL_AT lost_nothing sreceipt pack --older-than 1s
}

test_a_pack_on_a_real_full_disk_loses_nothing_and_leaves_no_part_of_itself() {
    mkdir "$scratch/disk"
    mount -t tmpfs -o size=1m tmpfs "$scratch/disk" 2>/dev/null || skip 'needs the right to mount'
    defer umount "$scratch/disk"
    scratch=$scratch/disk new_store array 100 80
    local before files
    before=$(everything) files=$(captures)
    run sreceipt pack --older-than 1s
    expect_match "$status $stderr" '^1 .*cannot write a pack: No space left'
    expect_equal "$(everything) $(captures) $(ls -A "$mine/packs")" "$before $files "
    mount -o remount,size=2m "$scratch/disk"
    expect_contains "$(sreceipt pack --older-than 1s)" 'Packed 80 captures'
    expect_equal "$(everything)" "$before"
}

unpacks_the_rest() {
    expect_equal "$(everything)" "$before"
    sreceipt pack --unpack
    expect_equal "$(captures)" "$files"
}

test_an_unpack_that_is_killed_at_any_point_loses_nothing() {
    new_store wide 900 2
    local before files
    before=$(everything) files=$(captures)
    sreceipt pack --older-than 1s
    at_each_point KILL_AT unpacks_the_rest sreceipt pack --unpack
}

saw_the_same() { expect_equal "$status $stdout" "0 $before"; }

test_a_reader_misses_nothing_whenever_a_pack_comes() {
    new_store wide 900 2
    sreceipt pack --older-than 1s
    make_store "$SRECEIPT_STORE" wide 901 2
    make_store "$SRECEIPT_STORE" array 199 2
    local before
    export RUN='sreceipt pack --older-than 1s >/dev/null'
    before=$(everything)
    at_each_point RUN_AT saw_the_same sreceipt list --json --since 1d
    rm -r "$SRECEIPT_STORE"; mv "$scratch/kept" "$SRECEIPT_STORE"
    before=$(sreceipt --json 199)
    at_each_point RUN_AT saw_the_same sreceipt --json 199
}

# follows PACK_OPTIONS WORD... The third read is the first after an index's header and table.
follows() {
    restore_store
    local before
    before=$(sreceipt "${@:2}")
    run with_fault STALE_AT=3 "RUN=sreceipt pack $1 >/dev/null" sreceipt "${@:2}"
    expect_equal "$stdout" "$before"
}

test_a_reader_on_nfs_follows_a_pack_that_another_host_replaces() {
    new_store runs 3 60
    sreceipt pack --older-than 1s
    make_store "$SRECEIPT_STORE" runs 3 60 2000
    keep_store
    follows '--older-than 1s' list --csv --since 99d --until 30d
    expect_equal "$status $stderr" '0 fault_at'
    follows '--older-than 1s' --json 1001
    expect_equal "$status $stderr" '0 fault_at'
    follows --unpack list --csv --since 99d --until 30d
    expect_lacks "$stderr" 'cannot read'
}

test_packs_at_once_and_beside_a_writer_lose_nothing() {
    new_store runs 200 60
    local pid pids=()
    make_store "$SRECEIPT_STORE" runs 100 0 2000 &
    pids+=($!)
    for pid in 1 2 3; do
        sreceipt pack --older-than 1d &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    expect_equal "$(ids --since 80d --sort job)" "$(echo {1000..1199} {2000..2099})"
}

test_prune_cuts_packs_and_report_still_has_the_totals() {
    varied_store 120
    local before young month
    month=$(date -d "$(date -d '50 days ago' +%Y-%m-01)" +%F)
    before=$(totals --by account; totals --until "$month" -p part1) young=$(ids --since 40d)
    sreceipt pack --older-than 45d
    sreceipt prune --older-than 60d
    expect_between "$(ids --since 100d | wc -w)" 83 84 'the runs left'
    sreceipt prune --older-than 40d
    expect_equal "$(ids --since 100d)" "$young"
    expect_equal "$(totals --by account; totals --until "$month" -p part1)" "$before"
    expect_match "$(sreceipt report --since 100d | xargs)" 'Of these, 6[67] were pruned'
    run totals --by name
    expect_match "$status $stderr" '^0 .*Up to 6[67] pruned runs are left out'
}

counts_each_run_once() {
    expect_equal "$(totals)" "$before"
    sreceipt prune --older-than 10d
    expect_equal "$(totals) $(ids --since 100d)" "$before 1003"
}

keeps_the_younger() {
    local younger
    younger=$(ids --since 40d)
    sreceipt prune --older-than 40d
    expect_equal "$(ids --since 40d)" "$younger"
    counts_each_run_once
}

test_a_prune_that_was_killed_does_not_widen_the_next() {
    new_store runs 4 60
    local before
    before=$(totals)
    STRIDE=2 at_each_point KILL_AT keeps_the_younger sreceipt prune --older-than 10d
}

test_prune_on_a_full_disk_removes_nothing_and_says_how_to_make_room() {
    mkdir "$scratch/disk"
    mount -t tmpfs -o size=2m tmpfs "$scratch/disk" 2>/dev/null || skip 'needs the right to mount'
    defer umount "$scratch/disk"
    scratch=$scratch/disk new_store runs 40 60
    sreceipt pack --older-than 30d
    local before all
    before=$(totals) all=$(ids --since 100d)
    run dd if=/dev/zero of="$scratch/disk/filler"
    run sreceipt prune --older-than 10d
    expect_match "$status $stdout $stderr" '^1 Removed 0 .*cannot save the totals.*No space.*: rm '
    expect_equal "$(totals) $(ids --since 100d)" "$before $all"
    eval "${stderr##*: }"
    expect_match "$(sreceipt prune --older-than 10d)" '^Removed 3[34] '
    expect_equal "$(totals)" "$before"
}

test_restored_captures_packs_and_folders_count_once() {
    new_store runs 24 60
    make_store "$SRECEIPT_STORE" wide 900 3
    cp -a "$mine" "$scratch/loose"
    local before backup age
    before=$(totals)
    sreceipt pack --older-than 20d
    cp -a "$mine" "$scratch/packed"
    sreceipt prune --older-than 50d
    cp -a "$mine" "$scratch/pruned"
    for backup in loose/jobs packed/packs loose/. pruned/.; do
        for age in 55d 30d 1s; do
            cp -a "$scratch/$backup" "$mine/"
            expect_equal "$(totals)" "$before"
            sreceipt pack --older-than 40d
            sreceipt prune --older-than $age
            expect_equal "$(totals)" "$before"
        done
        expect_equal "$(find "$mine" -name '*.txt' -o -name '*.tar')" ''
    done
}

test_a_capture_that_arrives_late_is_counted_whenever_it_comes() {
    new_store runs 5 60
    local before late
    before=$(totals) late=$(echo "$mine"/jobs/0/10/1001.*)
    mv "$late" "$scratch/late"
    sreceipt prune --older-than 30d
    export RUN="cp $scratch/late $late"
    at_each_point RUN_AT is_whole_after_a_prune sreceipt prune --older-than 20d
}

is_whole_after_a_prune() {
    expect_equal "$(totals)" "$before"
    sreceipt prune --older-than 1s
    expect_equal "$(totals)" "$before"
}

report_is_the_same() { expect_equal "$status $(cut -d, --complement -f19,20 <<<"$stdout")" "0 $before"; }

test_a_report_has_the_same_totals_whenever_a_prune_comes() {
    new_store runs 6 60
    sreceipt pack --older-than 30d
    local before
    before=$(totals)
    export RUN='sreceipt prune --older-than 15d >/dev/null'
    at_each_point RUN_AT report_is_the_same sreceipt report --csv --since 2020-01-01
}

test_a_report_has_the_same_totals_whenever_packs_are_unpacked() {
    new_store runs 6 60
    sreceipt pack --older-than 15d
    local before
    before=$(totals)
    export RUN='sreceipt pack --unpack >/dev/null'
    at_each_point RUN_AT report_is_the_same sreceipt report --csv --since 2020-01-01
}

test_many_files_that_pack_cannot_take_cost_a_few_lines() {
    new_store runs 1 0
    install -m 0 /dev/null "$scratch/closed"
    local id
    for id in {1001..1030}; do cp -p "$scratch/closed" "$mine/jobs/0/10/$id.1-2.txt"; done
    mkfifo "$mine"/jobs/0/10/{1031..1060}.1-2.txt
    run bound_by_modes sreceipt pack --older-than 1d
    expect_equal "$status $(wc -l <<<"$stderr")" '1 18'
}

test_what_is_only_named_like_a_capture_is_skipped_and_named() {
    new_store runs 4 60
    local bucket=$mine/jobs/0/10 before words
    before=$(totals)
    mkfifo "$bucket/1000.1-2.txt"
    ((UID != 0)) || install -o 17001 -m 600 /dev/null "$bucket/1001.1-2.txt"
    for words in 'pack --older-than 40d' 'prune --older-than 10d'; do
        # shellcheck disable=SC2086 # it is several words
        run bound_by_modes sreceipt $words
        expect_match "$status $stdout $stderr" '^0 (Packed 1|Removed 3) .*1000.1-2.txt.* plain file'
    done
    rm "$bucket/1000.1-2.txt"
    ((UID != 0)) || rm "$bucket/1001.1-2.txt"
    expect_equal "$(totals)" "$before"
}

test_tar_reads_the_pack_of_a_large_uid() {
    ((UID == 0)) || skip 'needs root'
    new_store runs 1 0
    mv "$SRECEIPT_STORE"/{0,3000000000}
    chown -R 3000000000 "$SRECEIPT_STORE/3000000000"
    sreceipt pack --older-than 1s
    expect_contains "$(tar --numeric-owner -tvf "$SRECEIPT_STORE"/*/v1/packs/*.tar)" ' 3000000000/'
}

test_the_frozen_totals_open_whole() {
    new_store runs 1 0
    cp tests/data/totals-1/totals "$mine/"
    run_json sreceipt report --json --by account --since 2020-01-01 --until 2026-01-01
    expect_json 'map([.account, .runs, .failed, .cpu_hours, .cpu_efficiency, .gpu_hours]) | sort' \
        '[["a=b",1,0,2,null,0],["grove",15,3,400,0.5,20]]'
}

# Sums differ in their last digits with the order in which they were added up.
sums_by_partition() {
    sreceipt report --json --by partition --since 2020-01-01 |
        jq -c 'map(del(.mean_queue_s, .longest_queue_s) | map_values(if type == "number" then . * 1e9 | round else . end))'
}

test_totals_keep_cost_and_energy_and_so_do_the_frozen_ones() {
    with_settings price=0.5EUR co2=250
    own_copy_of "$EXTENDED/store/17001"
    rm "$mine"/jobs/0/0/*-.txt
    local before
    before=$(sums_by_partition)
    expect_contains "$before" '"energy_kwh":547708,"co2_kg":136927,"energy_basis":"measured"'
    expect_contains "$(sreceipt prune --older-than 1s)" 'Removed 17 captures'
    expect_equal "$(sums_by_partition)" "$before"
    cp "$EXTENDED/totals" "$mine/"
    expect_equal "$(sums_by_partition)" "$before"
}

# As after a restore, or a prune of that release which was killed.
test_the_frozen_totals_cover_their_captures_and_migrate() {
    with_settings price=0.5EUR co2=250
    own_copy_of "$EXTENDED/store/17001"
    rm "$mine"/jobs/0/0/*-.txt
    make_store "$SRECEIPT_STORE" runs 2 1000
    local before sample
    before=$(sums_by_partition)
    keep_store
    sed "1a PruningUntil=$EPOCHSECONDS" "$EXTENDED/totals" >"$scratch/interrupted"
    for sample in tests/data/totals-2/totals "$EXTENDED/totals" "$scratch/interrupted"; do
        restore_store
        cp "$sample" "$mine/totals"
        expect_equal "$(sums_by_partition)" "$before"
        run sreceipt prune --older-than 1s
        expect_match "$status $stdout" '^0 Removed 19 '
        [[ $sample == *-2/* ]] || expect_match "$stderr" 'took [0-9]+ old runs for counted already'
        expect_equal "$(head -n 1 "$mine/totals") $(sums_by_partition)" "TotalsFormat=2 $before"
        cp -a "$scratch/kept/$UID/v1/jobs" "$mine/"
        expect_equal "$(sums_by_partition)" "$before"
    done
}

expect_left_alone() {
    run bound_by_modes sreceipt prune --older-than 10d --dry-run
    expect_match "$status $stdout" '^1 Would remove 0 '
    run bound_by_modes sreceipt prune --older-than 10d
    expect_match "$status $stdout $stderr" "^1 Removed 0 .*$1.*is not pruned"
}

test_a_folder_with_damaged_totals_is_not_pruned() {
    new_store runs 4 60
    sreceipt prune --older-than 40d
    sed -i 's/Runs=/Runs=-/' "$mine/totals"
    local damaged
    damaged=$(<"$mine/totals")
    run totals
    expect_match "$status $stderr" '^1 .*v1/totals: line 2 makes no sense$'
    expect_left_alone 'v1/totals: line 2 makes no sense'
    expect_equal "$(<"$mine/totals")" "$damaged"
}

test_what_prune_cannot_read_for_the_moment_is_counted_later() {
    new_store runs 8 60
    sreceipt prune --older-than 50d
    sreceipt pack --older-than 30d
    local before file
    before=$(totals)
    for file in "$mine/totals" "$(packs | head -n 1)" "$(find "$mine/jobs" -name '*.txt' | sort | head -n 1)"; do
        chmod 0 "$file"
        expect_left_alone "${file##*/}: Permission denied"
        chmod 640 "$file"
    done
    sreceipt prune --older-than 10d
    expect_equal "$(totals) $(ids --since 100d)" "$before 1006 1007"
}

test_nothing_is_pruned_if_the_totals_may_not_be_written() {
    new_store runs 4 60
    chmod 550 "$mine"
    run bound_by_modes sreceipt prune --older-than 10d
    expect_match "$status $stdout $stderr" '^1 Removed 0 .*cannot save the totals.*Permission denied$'
}

test_prune_counts_what_a_cut_pack_has_and_sets_it_aside() {
    new_store array 100 6
    sreceipt pack --older-than 1s
    truncate -s -2000 "$(packs)"
    run sreceipt prune --older-than 1s
    expect_match "$status $stdout $stderr" '^0 Removed 5 .*\.tar was damaged'
    expect_match "$(find "$mine" -name '*.tar')" '^[^ ]*/v1/damaged/[^/]*$'
    expect_equal "$(sreceipt report --json | jq 'map(.runs) | add')" 5
}

test_a_damaged_capture_is_named_and_set_aside() {
    new_store runs 4 60
    local oldest
    oldest=$(find "$mine/jobs" -name '*.txt' | sort | head -n 1)
    echo nonsense >"$oldest"
    run sreceipt prune --older-than 10d
    expect_match "$status $stdout $stderr" "^0 Removed 3 .*${oldest##*/}.*totals may lack runs or figures$"
    expect_equal "$(<"$mine/damaged/1000/${oldest##*/}")" nonsense
}

AT_ONCE=4 start_tests
