#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# sreceipt-mail, called as slurmctld calls it, with a stand-in for sendmail.
. tests/cli/mail.inc

test_the_mail_about_an_end_holds_the_receipt_as_text_and_as_html() {
    new_site mail_from=hpc@example.org
    capture 7
    slurm_mails 7
    expect_status 0
    expect_equal "$(arguments)" '-i -f hpc@example.org -- me@example.org'
    expect_contains "$(headers)" $'From: hpc@example.org\nTo: me@example.org\nSubject: Slurm Job_id=7 Name=train Ended\n'
    expect_contains "$(part plain)" "$(sreceipt 7 | grep -E '^  Memory +\[')"
    local form
    for form in plain html; do
        expect_match "$(part $form)" 'Job 7 \(train\): .*COMPLETED.*2(\.0)? GiB.*#SBATCH --mem=.*sreceipt 7'
    done
    expect_equal "$(part html | matching -ciE '<(style|script|svg|img|link)|class=|var\(')" 0 'what clients drop'
    expect_equal "$(raw | matching -cP '^.{79}|[^ -~]')" 0 'lines that are long or not ASCII'
}

test_a_job_outside_a_pilot_gets_the_plain_mail_whatever_the_store_has() {
    local pilot
    for pilot in "users=$((UID + 1))" "users=${UID}0,0$UID" partitions=mai,main2 users= users "Users=$UID" partition=main; do
        new_site "$pilot"
        capture 7
        slurm_mails 7 SLURM_JOB_PARTITION=main
        expect_plain
    done
    for pilot in "users=x,$UID" "users=alice, partitions=other,main"; do
        new_site "$pilot"
        slurm_mails 7 SLURM_JOB_PARTITION=main SLURM_JOB_USER=alice
        expect_contains "$(part plain)" 'Job 7 (train)'
    done
}

# starts_waiting ID [VARIABLE=VALUE...] leaves the program in the background, asleep between two
# looks in the store. It takes $subject and the subject's $ending.
starts_waiting() {
    local subject="${subject:-Slurm Job_id=$1} Name=late$BASHPID${ending:-}" sent
    sent=$(mail_count)
    slurm_mails "$@" &
    asleep() { pgrep -r S -cf "sreceipt-mail -s $subject" || :; }
    has_looked() { (($(asleep) == (UID ? 2 : 3) || $(mail_count) > sent)); }
    eventually 30 has_looked
    expect_equal "$(mail_count)" "$sent" 'the mails that were sent'
}

# Well before a mail_wait of 60 s is over.
await_sending() {
    has_ended() { ! kill -0 "$1" 2>/dev/null; }
    eventually 30 has_ended $!
    wait $!
}

test_it_waits_for_a_capture_that_comes_late() {
    new_site mail_wait=60
    starts_waiting 7 SLURM_JOB_MAIL_TYPE=Failed
    capture 7 state=FAILED
    await_sending
    expect_contains "$(part plain)" 'Job 7 (train): FAILED'
}

test_it_waits_for_every_component_of_a_heterogeneous_job() {
    new_site mail_wait=60
    local job=4100098 late id
    for late in 0 2; do
        for id in 0 1 2; do ((id == late)) || capture $((job + id)) het=$job-$((job + 2)); done
        starts_waiting $job
        capture $((job + late)) het=$job-$((job + 2))
        await_sending
        expect_equal "$(part plain | grep -o '^Job [^ ]*' | xargs)" "Job $job+0 Job $job+1 Job $job+2"
        job=$((job + 3))
    done
}

test_a_receipt_shows_that_a_component_never_came() {
    new_site mail_wait=1
    capture 7 het=7-8
    slurm_mails 7
    expect_status 0
    local form
    for form in plain html; do
        expect_match "$(part $form)" 'Job 7\+0 .*one of 2 components'
    done
}

# waits_for_the_rerun FIRST_STATE [END_OF_SUBJECT]
waits_for_the_rerun() {
    new_site mail_wait=60
    capture 7 array=7 task=2
    capture 8 array=7 task=1 state="$1" ago=5000
    subject='Slurm Array Summary Job_id=7' ending=${2:-} starts_waiting 7 SLURM_ARRAY_TASK_COUNT=2
    capture 8 array=7 task=1 restart=1
    await_sending
    expect_contains "$(part plain)" 'Array 7 (train): 2 of 2 completed'
}
test_it_waits_for_the_last_run_of_a_task_that_was_requeued() { waits_for_the_rerun REQUEUED; }
test_so_it_does_if_the_task_had_failed_first() { waits_for_the_rerun FAILED ', with requeued tasks'; }

test_the_mail_about_a_run_that_was_requeued_waits_for_no_rerun() {
    new_site mail_wait=60
    capture 7 state=REQUEUED
    slurm_mails 7 SLURM_JOB_MAIL_TYPE=Failed &
    await_sending
    expect_contains "$(part plain)" 'Job 7 (train): REQUEUED'
}

test_one_captured_task_does_not_pass_for_its_whole_array() {
    new_site
    capture 8 array=7 task=1
    subject='Slurm Array Summary Job_id=7_* (7) Name=train Ended' slurm_mails 7 SLURM_ARRAY_TASK_COUNT=3 'SLURM_JOB_NODELIST=(null)'
    expect_match "$(words)" 'Array 7 \(train\).*Unrecorded tasks'
}

test_an_array_that_slurm_announces_twice_gets_one_mail() {
    new_site
    capture 8 array=7 task=1
    for _ in 1 2; do
        subject='Slurm Array Summary Job_id=7_* (7) Name=train Ended' slurm_mails 7 'SLURM_JOB_NODELIST=(null)'
        expect_status 0
    done
    expect_equal "$(mail_count)" 1
}

test_without_a_capture_the_plain_message_goes_after_the_wait() {
    new_site mail_wait=1
    capture 8 state=RUNNING
    local id
    for id in 7 8; do
        slurm_mails $id
        expect_status 0
        expect_plain
    done
    expect_equal "$(mail_count)" 2
}

test_every_other_kind_of_mail_is_plain() {
    new_site
    capture 7
    local type
    for type in Began Requeued 'Reached time limit' 'Invalid dependency' StageOut/Teardown ''; do
        slurm_mails 7 SLURM_JOB_MAIL_TYPE="$type"
        expect_status 0
        expect_plain
    done
    slurm_mails 7 'SLURM_JOB_NODELIST=(null)'
    expect_plain
    expect_equal "$(mail_count)" 7
}

test_a_store_that_is_missing_is_named_and_the_plain_message_goes() {
    new_site
    rmdir "$store"
    slurm_mails 7
    expect_status 1
    expect_contains "$stderr" "cannot open the store $store"
    expect_plain
}

test_an_array_gets_one_summary_and_a_task_its_own_receipt() {
    new_site price=2EUR
    capture 8 array=7 task=1
    capture 9 array=7 task=2 state=FAILED
    capture 7 array=7 task=3
    local array=(SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=3 SLURM_ARRAY_TASK_COUNT=3)
    subject='Slurm Array Summary Job_id=7_* (7) Name=train Ended' slurm_mails 7 "${array[@]}"
    local summary='Array 7 \(train\): .*1 of 3 .*task 2.*MEDIAN.*Cost in all: 25.60 EUR, about 0.64 EUR unused\..*sreceipt 7_2'
    expect_match "$(part plain)" "$summary"
    expect_match "$(part html)" "$summary"
    expect_contains "$(sreceipt --html 7)" 'Cost in all: 25.60 EUR'
    subject='Slurm Array Task Job_id=7_3 (7) Name=Slurm Array Summary Ended' slurm_mails 7 "${array[@]}"
    expect_contains "$(part plain)" 'Job 7_3 (train): COMPLETED'
    expect_equal "$(mail_count)" 2
}

test_only_the_run_that_slurm_means_is_sent() {
    new_site mail_wait=0
    capture 7 name=old ago=200000
    slurm_mails 7
    expect_plain
    capture 7 name=elsewhere cluster=other ago=9000
    slurm_mails 7
    expect_plain
    capture 7 name=first state=REQUEUED ago=5000
    slurm_mails 7 SLURM_JOB_RESTART_COUNT=1
    expect_plain
    capture 7 name=second restart=1
    slurm_mails 7 SLURM_JOB_RESTART_COUNT=1
    expect_equal "$(part plain | grep '^Job')" 'Job 7 (second): COMPLETED'
    slurm_mails 7 SLURM_JOB_RESTART_COUNT=1 SLURM_JOB_START_TIME="$(date +%s)"
    expect_plain
}

test_nobody_gets_the_receipt_of_another_job_or_user() {
    new_site mail_wait=0
    capture 7 name=secret
    subject='Slurm Job_id=8 Name=Slurm Job_id=7 Name=secret Ended' slurm_mails 8
    expect_plain
    slurm_mails 7 SLURM_JOB_UID=$((UID + 1))
    expect_plain
}

test_a_name_adds_no_header_recipient_or_markup() {
    new_site
    capture 7 'name=<b>x\x0aBcc: thief@example.org\x0a.\x0a--\x3d_sreceipt--'
    local name
    for name in $'x\nBcc: thief@example.org\n\nbody' $'x\r\nTo: thief' '=?UTF-8?Q?=0ABcc:_thief?=' \
        $'\xff\xfe' "$(printf 'é%.0s' {1..500})" "$(printf 'x%.0s' {1..1024})"; do
        subject="Slurm Job_id=7 Name=$name Ended" slurm_mails 7
        expect_status 0
        expect_equal "$(arguments)" '-i -- me@example.org'
        expect_equal "$(headers | grep -v '^ ' | cut -d: -f1 | xargs)" 'To Subject Date Auto-Submitted MIME-Version Content-Type'
        expect_equal "$(raw | matching -cP '^.{101}|[^ -~]|=\?UTF-8\?Q\?=0A')" 0 'lines that are long or not ASCII'
    done
    expect_equal "$(raw | grep -c '^--=_sreceipt')" 3 'the boundaries'
    expect_lacks "$(part html)" '<b>'
}

test_a_name_in_another_script_can_be_read() {
    new_site
    capture 7 'name=r\xc3\xa9seau'
    subject='Slurm Job_id=7 Name=réseau Ended' slurm_mails 7
    expect_contains "$(headers)" 'Subject: =?UTF-8?Q?Slurm_Job=5Fid=3D7_Name=3Dr=C3=A9seau_Ended?='
    expect_contains "$(part plain)" 'Job 7 (réseau)'
}

test_recipients_are_addresses_and_nothing_else() {
    new_site
    to="a@example.org, b o'neil+hpc@example.org;C D <c@example.org>" slurm_mails 7 SLURM_JOB_MAIL_TYPE=Began
    expect_status 0
    expect_equal "$(arguments)" "-i -- a@example.org b o'neil+hpc@example.org c@example.org"
    to=$'a@example.org,-Xlog,/tmp/file,|command,x@,\nBcc:b' slurm_mails 7 SLURM_JOB_MAIL_TYPE=Began
    expect_status 1
    expect_contains "$stderr" '"-Xlog" is not a mail address'
    expect_equal "$(arguments)" '-i -- a@example.org'
    to=-bi slurm_mails 7
    expect_status 1
    expect_equal "$(mail_count)" 2
}

test_a_sendmail_that_fails_or_is_missing_is_reported() {
    new_site
    capture 7
    touch "$scratch/refuse"
    slurm_mails 7
    expect_status 1
    expect_contains "$stderr" 'the queue is full'
    rm "$scratch/sendmail"
    slurm_mails 7
    expect_status 1
    expect_contains "$stderr" "cannot run $scratch/sendmail: No such file"
}

test_wrong_usage_sends_nothing() {
    new_site
    run sreceipt-mail me@example.org
    expect_status 2
    expect_equal "$(mail_count)" 0
}

start_tests
