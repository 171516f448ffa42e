#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# sreceipt digest, with a stand-in for sendmail.
. tests/cli/mail.inc

me=$(id -un)

# work NAME FIRST_ID [NAME=VALUE...] files four runs of one kind.
work() {
    local i
    for i in 0 1 2 3; do capture $(($2 + i)) name="$1" ago=$((4000 - i)) "${@:3}"; done
}

digest() {
    run sreceipt digest "$@"
    expect_status 0
}

# The ledger as it would be a day later.
age_the_ledger() { awk '{ $1 -= 86400; print }' "$scratch/told/waste" >"$scratch/aged" && mv "$scratch/aged" "$scratch/told/waste"; }

test_a_user_gets_the_three_costliest_kinds_and_the_lines_that_advise_gives() {
    new_site digest_waste=100 "price=\$0.5" help=https://hpc.example.org
    echo MailDomain=example.org >"$SLURM_CONF"
    work small 10 mem=32
    work large 20 mem=256
    work middling 30 mem=128
    work least 40 mem=16
    work frugal 50 mem=3
    digest
    expect_equal "$stdout$stderr" '' 'what cron would mail'
    expect_equal "$(mail_count)" 1
    expect_equal "$(arguments)" "-i -- $me@example.org"
    expect_equal "$(part plain | grep -E '^[0-9]\. ' | xargs)" '1. large 2. middling 3. small'
    expect_contains "$(words)" "4 runs left 1,084 GiB-hours of memory unused, worth \$0.21."
    local line
    line=$(sreceipt advise --name large | grep -oE -- '#SBATCH --mem=\w+')
    expect_match "$(part plain)" "large.*$line.*middling.*hpc.example.org"
    expect_match "$(part html)" "large.*$line.*middling.*hpc.example.org"
}

# Task 1's kill holds no record, since task 2's is newer and larger, and only the latter is settled.
test_an_old_kill_that_is_not_settled_counts_for_every_kind_of_advice() {
    new_site digest_waste=10
    local id killed=(array=1 state=OUT_OF_MEMORY) advice
    capture 1 task=1 "${killed[@]}" mem=40 ago=$((12 * 86400))
    capture 2 task=2 "${killed[@]}" mem=41 ago=$((11 * 86400))
    capture 3 array=3 task=2 mem=256 ago=$((10 * 86400))
    for id in {10..39}; do capture "$id" mem=256 ago=$((5000 - id)); done
    all_advice() {
        rm -f "$scratch/told/waste"
        digest --dry-run
        advice=("$stdout" "$(sreceipt advise 39)" "$(sreceipt advise --name train)" "$(sreceipt 39)"
            "$(sreceipt report --html)" "$(sreceipt report --html --since 2d)")
    }
    all_advice
    for id in "${!advice[@]}"; do expect_lacks "advice $id: ${advice[id]//--mem=256G/}" --mem=; done
    rm "$store/$UID"/v1/jobs/0/0/1.1_1.*
    all_advice
    for id in "${!advice[@]}"; do expect_match "advice $id: ${advice[id]}" '--mem=[4-6][0-9]G'; done
}

test_waste_below_the_threshold_or_the_period_gets_no_mail() {
    new_site digest_waste=100
    work train 10
    work old 20 mem=256 ago=$((8 * 86400))
    digest
    expect_equal "$(mail_count)" 0
    digest --since 9d
    expect_match "$(words)" '1\. old.*2\. train'
}

test_large_work_that_is_well_used_by_the_sites_measure_gets_no_mail() {
    new_site digest_waste=10
    work train 10 mem=256 peak=150 cpu=2600
    expect_match "$(sreceipt advise --name train)" 'Replaces --mem=256G'
    digest
    expect_equal "$(mail_count)" 0
    new_site digest_waste=10 mem_low=0
    work roomy 20
    digest
    expect_equal "$(mail_count)" 0
    new_site digest_waste=10 mem_low=70
    digest
    expect_match "$(words)" '1\. train'
}

test_it_never_writes_twice_about_a_kind_of_work() {
    new_site digest_waste=10
    local id=0 name
    for name in alpha beta gamma delta; do work $name $((id += 10)) mem=$((300 - id)); done
    digest
    digest
    expect_equal "$(mail_count)" 1
    age_the_ledger
    rm "$store/$UID"/v1/jobs/0/0/*
    work alpha 60
    digest
    expect_equal "$(mail_count)" 1
    work fresh 70
    digest
    expect_equal "$(mail_count)" 2
    expect_equal "$(part plain | grep -E '^[0-9]\. ')" '1. fresh'
}

# The line is frozen. A later release that made another key for this work would write again.
test_what_an_earlier_release_told_is_not_told_again() {
    new_site digest_waste=10
    work train 10
    work other 20
    mkdir "$scratch/told"
    echo "1700000000 $UID 9be26209d83f4d14 train" >"$scratch/told/waste"
    digest
    expect_equal "$(part plain | grep -E '^[0-9]\. ')" '1. other'
}

test_the_lines_respect_a_large_run_from_before_the_period() {
    new_site digest_waste=10
    work train 10 mem=256
    capture 5 mem=256 peak=40 ago=$((20 * 86400))
    digest
    expect_between "$(part plain | grep -oP '#SBATCH --mem=\K\d+(?=G)')" 41 255
}

test_waste_that_nothing_mends_gets_no_mail() {
    new_site digest_waste=0
    work tight 10 mem=64 peak=60
    digest
    expect_equal "$(mail_count)" 0
}

test_a_dry_run_prints_the_mail_and_neither_sends_nor_records() {
    new_site digest_waste=10
    work 'a\x0aBcc:<b>\x1b[2J' 10
    digest --dry-run
    expect_match "$stdout" "^To: $me"$'\nSubject: Your jobs left .*#SBATCH --mem=.*Would send 1 mail\\.$'
    expect_contains "$stdout" 'a\nBcc:<b>\x1b[2J'
    expect_equal "$(mail_count)" 0
    expect test ! -e "$scratch/told"
    digest
    expect_lacks "$(part html)" '<b>'
    expect_equal "$(wc -l <"$scratch/told/waste")" 1
    digest --dry-run
    expect_equal "$stdout" 'Would send 0 mails.'
}

test_a_mail_that_was_refused_is_sent_next_time() {
    new_site digest_waste=10
    work train 10
    touch "$scratch/refuse"
    run sreceipt digest
    expect_status 1
    expect_contains "$stderr" 'the queue is full'
    rm "$scratch/refuse"
    digest
    expect_equal "$(mail_count)" 1
}

test_nothing_is_sent_that_cannot_be_recorded() {
    new_site digest_waste=10
    work train 10
    refused() {
        run "${@:2}" sreceipt digest
        expect_status 1
        expect_contains "$stderr" "$1"
    }
    touch "$scratch/told"
    refused "cannot open $scratch/told/waste"
    rm "$scratch/told"; mkdir "$scratch/told"
    refused 'another digest is at work' flock "$scratch/told/waste"
    echo nonsense >"$scratch/told/waste"
    refused 'waste:1: this line is damaged'
    expect_equal "$(mail_count)" 0
}

test_each_user_gets_only_their_own_work() {
    ((UID == 0)) || skip 'needs root, for a second user'
    new_site digest_waste=10
    work mine 10
    work theirs 20 uid="$(id -u nobody)"
    digest --user nobody
    expect_equal "$(arguments)" '-i -- nobody'
    expect_equal "$(part plain | grep -E '^[0-9]\. ')" '1. theirs'
    digest
    expect_equal "$(mail_count) $(arguments)" '2 -i -- root'
    expect_equal "$(part plain | grep -E '^[0-9]\. ')" '1. mine'
}

test_jobs_that_are_hung_or_idle_now_get_one_warning() {
    new_site
    capture 1 state=RUNNING name=stuck 'cpu=3900 0'
    capture 2 state=RUNNING name=stopped 'gpu=900 0'
    capture 3 state=RUNNING name=unused gpu=0
    digest --running
    expect_contains "$(headers)" 'Subject: 3 of your jobs are hung or have idle GPUs'
    expect_match "$(words)" 'Job 1 \(stuck\) seems to be hung .* for 32m.*Job 2 \(stopped\) has an idle GPU .* for 32m.*Job 3 \(unused\) has an idle GPU'
    digest --running
    expect_equal "$(mail_count)" 1
    capture 4 state=RUNNING name=later 'cpu=3900 0'
    digest --running
    expect_contains "$(headers)" 'Subject: Your job 4 (later) seems to be hung'
    expect_lacks "$(words)" '(stuck)'
}

test_jobs_that_work_are_suspended_or_have_ended_get_no_warning() {
    new_site
    capture 1 state=RUNNING
    capture 2 state=RUNNING 'cpu=0 3900'
    capture 3 state=RUNNING 'gpu=0 900'
    capture 4 state=RUNNING 'gpu=900 900 900 900 900 900 900 0'
    capture 5 state=RUNNING cpu=0 gpu=900
    capture 6 state=TIMEOUT 'cpu=3900 0'
    capture 7 state=RUNNING 'cpu=3900 0' ago=50000
    capture 8 state=SUSPENDED 'cpu=3900 0'
    capture 9 state=SUSPENDED gpu=0
    digest --running
    expect_equal "$(mail_count)" 0
    new_site gpu_low=0
    capture 8 state=RUNNING 'gpu=900 0'
    digest --running
    expect_equal "$(mail_count)" 0
}

test_an_array_is_one_warning_and_many_jobs_one_mail() {
    new_site
    local id
    for id in 1 2 3; do capture $id state=RUNNING array=1 task=$id 'cpu=3900 0'; done
    for id in {11..21}; do capture "$id" state=RUNNING 'cpu=3900 0'; done
    digest --running
    expect_match "$(words)" 'Job 1_1 .*2 more tasks of this array.*Job 19 .*Also hung or idle: 20 21 '
    capture 4 state=RUNNING array=1 task=4 'cpu=3900 0'
    digest --running
    expect_equal "$(mail_count)" 1
}

test_wrong_usage_and_a_site_without_checkpoints_are_explained() {
    new_site checkpoint=0
    local words
    for words in '--since soon' '--running --since 1d' '--user no-such-user' 7; do
        # shellcheck disable=SC2086 # they are several
        run sreceipt digest $words
        expect_status 2
    done
    run sreceipt digest --running
    expect_status 1
    expect_contains "$stderr" checkpoint=0
}

start_tests
