#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A real Slurm, and the digest, send mail through a real mail server.
. tests/cluster/lib.sh
. tests/cluster/exim.inc
. tests/cluster/gpus.inc
. tests/cluster/slow_store.inc

need_root

# Slurm gives MailProg no SLURM_CONF, so the cluster's files are mounted where it looks for them.
start_site() {
    local place
    SETTINGS="min_elapsed=4 $*" SLURM_EXTRA=MailDomain=cluster.test cluster_start
    start_exim
    sed -i "s|\$| sendmail=$dir/bin/sendmail digest_dir=$dir/told mail_from=hpc@cluster.test|" "$dir/etc/plugstack.conf"
    as root mkdir -p /run/slurm/conf
    for place in /run/slurm/conf /etc/slurm /etc/slurm-llnl ${SLURM_PREFIX:+"$SLURM_PREFIX/etc"}; do
        [[ ! -e $place/slurm.conf && $place != /run/* ]] || as root mount --bind "$dir/etc" "$place"
    done
    [[ ! -e /usr/sbin/sendmail ]] || as root mount --bind /bin/false /usr/sbin/sendmail
    sed -i "s|^MailProg=.*|MailProg=$dir/bin/sreceipt-mail|" "$dir/etc/slurm.conf"
    restart_afresh
}

# mails USER SUBJECT sets $json to the user's mails whose subject matches.
mails() {
    json=$(python3 tests/slow/read_mail.py "$dir/mail/box/$1" | jq --arg pattern "$2" 'map(select(.subject | test($pattern)))')
}
has_mail() { mails "$@" && [[ $json != '[]' ]]; }
await_mail() {
    eventually 90 has_mail "$@"
    expect_json length 1
    json=$(json_value '.[0]')
}
expect_both() {
    expect_match "$(json_value .plain | xargs -0 echo | tr -s ' \n' ' ')" "$1"
    expect_match "$(json_value .html | sed 's/<[^>]*>//g' | tr -s ' \n' ' ')" "$1"
}
expect_plain() { expect_json '[(.plain | test("\\S")), .html]' '[false,null]'; }

a_job_on_two_nodes() {
    submit -J pair -N2 --mail-type=BEGIN,END 'srun workload hold=30 sleep=1'
    await_mail user1 "Job_id=$job Name=pair Ended"
    expect_json .by_smtp true
    expect_both "Job $job \\(pair\\): COMPLETED.*n\\[1-2\\].*Memory.*workload"
    expect_contains "$(json_value .plain)" "$(user1 sreceipt "$job" | grep -E '^  (CPU|Memory) ')"
    await_mail user1 "Job_id=$job Name=pair Began"
    expect_plain
}

a_failure() {
    submit --mail-type=FAIL --mail-user=friend@cluster.test,user2 'echo private-words; no-such-command'
    local user
    for user in friend user2; do
        await_mail $user "Job_id=$job .*Failed"
        expect_both 'FAILED.*(not found|missing)'
        expect_lacks "$json" private-words
    done
}

an_array() {
    # shellcheck disable=SC2016 # the job expands it
    submit -J sweep --array=1-5 --mail-type=END,FAIL 'exit $((SLURM_ARRAY_TASK_ID == 2))'
    await_mail user1 'Name=sweep'
    expect_both "Array $job \\(sweep\\): 1 of 5 .*task 2"
    submit -J each --array=1-2 --mail-type=END,ARRAY_TASKS true
    await_mail user1 "Job_id=${job}_2 "
    expect_both "Job ${job}_2 \\(each\\): COMPLETED"
}

an_array_with_cancelled_tasks() {
    submit -J halted --array=1-6%2 --mail-type=END,FAIL 'sleep 100'
    eventually 60 says 'length == 2'
    user1 scancel "$job"
    await_mail user1 'Name=halted'
    expect_both "Array $job \\(halted\\): 0 of 6 .*tasks 1-2.*tasks 3-6.*Never ran"
}

# The second component's node has no store until the first's capture is there.
a_heterogeneous_job() {
    on n2 mount -t tmpfs -o ro,mode=755 tmpfs "$dir/store"
    job=$(user1 sbatch --parsable -J mixed --mail-type=END -n1 -w n1 --wrap true : -n1 -w n2)
    await_dequeue
    eventually 60 says '[.[].complete] == [true]'
    on n2 umount -l "$dir/store"
    await_mail user1 'Name=mixed'
    expect_both "Job $job\\+0 .*Job $job\\+1 "
}

a_requeued_job() {
    # shellcheck disable=SC2016 # the job expands it
    submit -J again --requeue --mail-type=END,REQUEUE '[ "$SLURM_RESTART_COUNT" ] || sleep 100'
    await_start
    eventually 60 says 'length > 0'
    as root scontrol requeue "$job"
    await_mail user1 'Name=again Requeued'
    expect_plain
    hurry
    await_mail user1 'Name=again Ended.*COMPLETED'
    expect_both 'COMPLETED'
    expect_lacks "$json" REQUEUED
}

a_job_that_never_ran() {
    submit -J held --hold --mail-type=END true
    user1 scancel "$job"
    await_mail user1 'Name=held'
    expect_plain
}

a_hostile_name() {
    SUBMITTER=user2 finish -J secret true
    submit -J $'é<b>\nBcc: thief@cluster.test\nSlurm Job_id='"$job" --mail-type=END true
    await_mail user1 "^Slurm Job_id=$job Name=é<b>.nBcc: thief"
    expect_json '.headers | map(select(test("^(To|B?cc)$"; "i")))' '["To"]'
    expect_lacks "$json" secret
    expect_lacks "$(json_value .html)" '<b>'
    expect test ! -e "$dir/mail/box/thief"
}

# SlurmUser is root in the test cluster, so others are tried by hand. Exim's client needs root here.
a_slurm_user_who_is_not_root() {
    finish -J grouped true
    install -D /dev/stdin "$dir/other/sendmail" <<<$'#!/bin/sh\ncat'
    touch "$dir/other/slurm.conf"
    echo "optional sreceipt.so store=$dir/store sendmail=$dir/other/sendmail" >"$dir/other/plugstack.conf"
    chmod -R a+rX "$dir/other"
    local call=(env SLURM_CONF="$dir/other/slurm.conf" SLURM_JOB_ID="$job" SLURM_JOB_UID=17001
        SLURM_JOB_MAIL_TYPE=Ended sreceipt-mail -s Ended user1)
    run as helper "${call[@]}"
    expect_status 0
    expect_contains "$stderr" "Job $job (grouped): COMPLETED"
    run as user2 "${call[@]}"
    expect_status 1
    expect_match "$stderr" "must be in the store's group.*Subject: Ended"
    expect_lacks "$stderr" grouped
}

test_slurms_mail() {
    start_site mail_wait=60
    a_job_on_two_nodes
    a_failure
    an_array
    an_array_with_cancelled_tasks
    a_heterogeneous_job
    a_requeued_job
    a_job_that_never_ran
    a_hostile_name
    a_slurm_user_who_is_not_root
    await_mail user1 Name=halted
    expect_lacks "$(<"$dir/log/slurmctld.log")" 'MailProg returned error'
}

test_a_store_that_hangs_leaves_the_plain_message() {
    start_site mail_wait=1
    mount_slow_store hung
    submit --mail-type=END true
    await_mail user1 "Job_id=$job .*Ended"
    expect_plain
    eventually 30 grep -q 'the store did not answer in time' "$dir/log/slurmctld.log"
}

test_the_digest_writes_once_and_cancels_nothing() {
    start_site checkpoint=2 digest_waste=0.001
    nvidia '0 0 0 0'
    submit -J roomy --array=1-4 --mem=1500M 'workload hold=20 sleep=6'
    SUBMITTER=user2 submit -J stuck 'sleep 300'
    SUBMITTER=user2 submit -J idle --gres=gpu:1 -w n1 'nice workload cpu=300'
    warns_of_both() { as root sreceipt digest --running --dry-run | grep -q '^Subject: 2 of'; }
    eventually 90 warns_of_both
    has_ended() { [[ $(user1 sreceipt list -n -s COMPLETED | grep -c roomy) == 4 ]]; }
    eventually 90 has_ended
    for _ in 1 2; do
        as root sreceipt digest
        as root sreceipt digest --running
    done
    await_mail user1 ''
    expect_both '1\. roomy.*#SBATCH --mem='
    await_mail user2 ''
    expect_both '\(stuck\) only sleeps.*\(idle\) has an idle GPU'
    expect_equal "$(grep -c ' <= ' "$dir/mail/server/main.log")" 2 'the mails that the server took'
    expect_equal "$(as root squeue -h -t RUNNING -o %j | sort | xargs)" 'idle stuck'
}

start_tests
