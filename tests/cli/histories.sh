#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Nothing that happens to a history or a capture may lower a request by forgetting a run.
. tests/cli/mail.inc

# Of four runs that asked for 64 GiB, only the first needs much.
site_with_one_large_run() {
    new_site digest_waste=1
    export SRECEIPT_STORE=$store
    mine=$store/$UID/v1
    capture 1 peak=40 ago=90000
    for id in 2 3 4; do capture $id ago=$((90000 - id * 9000)); done
}

# The sizes that each place would ask for, in GiB.
sizes() { "$@" 2>/dev/null | matching -oE -e '--mem=[0-9]+[MG]' | sort -u | one_line; }
advised() {
    local words
    for words in 4 'advise 4' 'advise --name train' 'digest -n' 'report --html'; do
        # shellcheck disable=SC2086 # it is several words
        echo "$words: $(sizes eval "sreceipt $words || true")"
    done
}

expect_no_small_request() { expect_not grep -E '=([0-9]+M|[1-3]?[0-9]G)' <<<"$(advised)"; }

test_every_place_lowers_once_the_large_run_is_truly_gone() {
    site_with_one_large_run
    expect_no_small_request
    rm "$mine"/jobs/0/0/1.*
    expect_equal "$(advised | grep -cE '=([0-9]+M|[0-9]G)')" 5
}

test_a_capture_that_is_damaged_or_unreadable_lowers_nothing() {
    site_with_one_large_run
    truncate -s 200 "$mine"/jobs/0/0/1.*
    expect_no_small_request
    truncate -s 2M "$mine"/jobs/0/0/1.*
    expect_no_small_request
}

test_a_damaged_capture_spoils_no_other_users_advice() {
    ((UID == 0)) || skip 'needs root'
    site_with_one_large_run
    truncate -s 200 "$mine"/jobs/0/0/1.*
    for id in 5 6 7; do capture $id uid=1; done
    expect_match "$(sizes eval 'sreceipt report --html || true')" '=([0-9]+M|[0-9]G)'
}

test_pack_enters_captures_and_packs_that_were_copied_in() {
    site_with_one_large_run
    local copied
    for copied in jobs packs; do
        [[ $copied == jobs ]] || sreceipt pack --older-than 23h
        mkdir "$scratch/$copied"
        if [[ $copied == jobs ]]; then mv "$mine"/jobs/0/0/1.* "$scratch/jobs"; else mv "$mine"/packs/* "$scratch/packs"; fi
        rm -rf "$mine/work"
        sreceipt pack --older-than 100d
        expect_match "$(sizes sreceipt 4)" '=([0-9]+M|[0-9]G)'
        if [[ $copied == jobs ]]; then cp -a "$scratch"/jobs/* "$mine/jobs/0/0"; else cp -a "$scratch/packs" "$mine"; fi
        sreceipt pack --older-than 100d
        expect_no_small_request
    done
}

test_no_file_of_a_history_can_be_lost_unnoticed() {
    site_with_one_large_run
    sreceipt pack --older-than 100d
    capture 5 ago=100
    sreceipt pack --older-than 100d
    local file
    for file in $(some find "$mine/work" -type f); do
        mv "$file" "$scratch/aside"
        expect_no_small_request
        mv "$scratch/aside" "$file"
    done
}

test_a_history_that_is_lost_after_its_runs_were_pruned_lowers_nothing() {
    site_with_one_large_run
    sreceipt pack --older-than 100d
    sreceipt prune --older-than 23h
    expect_not compgen -G "$mine/jobs/0/0/1.*"
    sreceipt pack --older-than 100d
    expect_match "$(sizes sreceipt advise 4)" '=[4-9][0-9]G'
    expect_no_small_request
    rm -r "$mine/work"
    expect_no_small_request
    sreceipt pack --older-than 100d
    expect_no_small_request
}

start_tests
