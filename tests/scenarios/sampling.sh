#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The recorder's samples, on the real kernel. Each job runs until its checkpoints show enough.
. tests/cluster/lib.sh

outlast_stalls

COMPRESS='while :; do gzip -9 </dev/urandom >/dev/null; done'
INTERPRET='awk "BEGIN { while (1) n++ }"'

profile() { cat "$dir"/store/*/v1/jobs/0/0/"$job".*.txt 2>/dev/null | matching '^Profile'; }
profile_has() { [[ $(profile) =~ $1 ]]; }
await_profile() { eventually 120 profile_has "$1"; }

test_jobs_on_the_same_cpus_get_their_own_samples_and_none_if_they_decline() {
    need_root
    local compressing interpreting declined=()
    SETTINGS=checkpoint=1s cluster_start
    submit -w n1 --mem=100M "$COMPRESS"
    compressing=$job
    submit -w n1 --mem=100M "sleep 900 | cat & srun $INTERPRET"
    interpreting=$job
    submit -w n1 --mem=100M --receipt-profile=off 'workload cpu=0.3 spin=10'
    declined+=("$job")
    submit -w n1 --mem=100M --export=ALL,SRECEIPT_PROFILE=off 'workload cpu=0.3 spin=10'
    declined+=("$job")
    job=$compressing await_profile ,compression:
    job=$interpreting await_profile ',interpreter:.*,pipe:.*,timer:'
    for job in "${declined[@]}"; do eventually 120 says '.[-1].cpu_s > 0.5'; done
    user1 scancel -u user1
    for job in "$compressing" "$interpreting" "${declined[@]}"; do await_end; done
    expect_lacks "$(job=$interpreting profile)" gzip
    expect_lacks "$(job=$interpreting profile)" compression
    expect_lacks "$(job=$compressing profile)" awk
    for job in "${declined[@]}"; do expect_equal "$(profile)" '' 'the profile of a job that declined it'; done
}

open_clocks() {
    local pid
    for pid in $(recorders_on n1); do on n1 ls -l "/proc/$pid/fd" 2>/dev/null || :; done | matching -c perf_event
}
has_clocks() { (($(open_clocks) > 0)); }
has_no_clocks() { (($(open_clocks) == 0)); }

test_a_suspended_job_has_no_clocks_until_it_resumes() {
    need_root
    cluster_start
    submit -w n1 --mem=100M 'workload cpu=0.3 spin=30'
    eventually 120 has_clocks
    as root scontrol suspend "$job"
    eventually 60 has_no_clocks
    as root scontrol resume "$job"
    eventually 120 has_clocks
}

test_functions_are_named_and_their_addresses_are_not_stored() {
    need_root
    SETTINGS=checkpoint=1s cluster_start
    cc -x c -o "$dir/home/user1/solver" - <<<'void relax(void) { for (;;) ; } int main(void) { relax(); }'
    submit --mem=100M ./solver
    eventually 120 says '.[-1].profile | . != null and .samples >= 10 and .functions[0].name == "relax"'
    user1 scancel "$job"
    await_end
    read_last
    expect_json '.profile.functions[0] | [.name, .library, .class]' '["relax","solver","own"]'
    expect_store_lacks RawSamples
}

# Below a paranoia of 1, the kernel gives the clock to anybody.
test_doctor_says_whether_the_kernel_gives_its_clock() {
    need_root
    local refused=profile-refused
    (($(</proc/sys/kernel/perf_event_paranoid) > 0)) || refused=profile
    cluster_start
    run on n1 sreceipt doctor --json
    json=$stdout
    expect_json '[.findings[].id | select(startswith("profile"))]' '["profile"]'
    run on n1 setpriv --bounding-set=-perfmon,-sys_admin sreceipt doctor --json
    json=$stdout
    expect_json '[.findings[].id | select(startswith("profile"))]' "[\"$refused\"]"
}

start_tests
