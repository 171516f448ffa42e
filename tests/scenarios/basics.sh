#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A job goes in, and its capture and summary come out.
. tests/cluster/lib.sh

outlast_stalls

cluster_start

capture_of_job() { cat "$dir"/store/*/v1/jobs/*/*/"$job".*.txt; }

expect_ending() {
    expect_json '[.state, .exit_code, .exit_signal]' "$1"
    expect_equal "$(capture_of_job | grep '^Snapshot=' | xargs)" 'Snapshot=start Snapshot=end'
    expect_lacks "$(capture_of_job)" COMPLETING
}

test_a_job_that_succeeds_has_its_request_and_its_figures() {
    finish -J fine -c 2 --mem=300M -t 7 'workload hold=50 cpu=1 read=20'
    expect_ending '["COMPLETED",0,0]'
    expect_json '[.name, .nodes, .cpus, .gpus, .time_limit_s, .restart]' '["fine",1,2,0,420,0]'
    expect_json .mem_alloc_bytes $((300 * MIB))
    expect_json_near .read_bytes $((20 * MIB)) 1
    run user1 sreceipt "$job"
    expect_contains "$stdout" "Job $job (fine): COMPLETED"
    expect_equal "$(logged)" ''
}

test_a_fast_store_has_the_capture_as_the_job_leaves_the_queue() {
    is_root || skip 'needs root, for a store in memory'
    cluster_start
    as root mount -t tmpfs -o mode=755 tmpfs "$dir/store"
    submit true
    await_dequeue
    read_last
    expect_json '[.state, .complete]' '["COMPLETED",true]'
}

test_a_job_that_fails_has_its_exit_code() {
    finish 'exit 3'
    expect_ending '["FAILED",3,0]'
}

test_a_cancelled_job_has_its_signal() {
    local flag
    flag=$(new_flag)
    submit "exec workload touch=$flag sleep=600"
    await_flag "$flag"
    user1 scancel "$job"
    await_end
    read_last
    expect_ending '["CANCELLED",0,15]'
    expect_contains "$(tail -n 20 "$log")" "Job $job (wrap): CANCELLED"
}

test_a_job_that_times_out_says_so() {
    submit 'exec sleep 600'
    await_start
    expire
    await_end
    read_last
    expect_ending '["TIMEOUT",0,15]'
    expect_contains "$(tail -n 20 "$log")" 'Killed at its time limit'
}

test_a_job_that_runs_out_of_memory_says_where() {
    need_cgroups
    finish --mem=100M 'exec workload hold=300'
    expect_json '[.state, .oom_kills]' '["OUT_OF_MEMORY",1]'
    expect_json_near .mem_peak_bytes $((100 * MIB)) 2 $((16 * MIB))
    expect_match "$(json_value .verdict)" '^Killed for running out of memory after [0-9]+s on n[12], where the job had 100 MiB'
    expect_contains "$(<"$log")" 'Killed for running out of memory'
}

test_srun_and_salloc_jobs_are_captured() {
    local launcher least=0.5
    # Without root there may be only /proc, which rounds user and system time down to a hundredth each.
    is_root || least=0.48
    for launcher in srun 'salloc -Q srun'; do
        # shellcheck disable=SC2086 # it is several words
        run user1 $launcher sh -c 'echo $SLURM_JOB_ID; workload cpu=0.5; exit 4'
        job=$stdout
        await_end
        read_last
        expect_ending '["FAILED",4,0]'
        expect_json_between .cpu_s $least "0.5 + 0.2 * $SLOWDOWN"
    done
}

test_an_allocation_that_runs_nothing_used_nothing() {
    job=$(user1 salloc -Q printenv SLURM_JOB_ID)
    await_end
    eventually 2 says 'length == 1'
    read_last
    expect_json '[.state, .cpu_s, .per_node[0].cpu_source]' '["COMPLETED",0,"no-steps"]'
}

test_a_job_whose_log_cannot_be_opened_is_captured() {
    finish -o /no/such/folder/log true
    expect_json .state FAILED
}

# Words of a record, one to a line. The keys left out differ between versions on purpose.
keys_of() {
    sed -E 's/^ *//; s/ ([A-Z][A-Za-z_:\/]*=)/\n\1/g' | sed -E 's/ +$//; s/^(UserId=[^ ]*) .*\)/\1)/; s/^TRES=/AllocTRES=/' |
        grep -E '^[A-Z][A-Za-z_:/]*=' | grep -Ev '^(ReqTRES|Power|LicensesAlloc|OOMKillStep|SubmitLine)=' | sort
}

test_the_record_has_the_keys_and_values_of_scontrol() {
    local flag gres=() ours theirs
    flag=$(new_flag)
    ! is_root || gres=(--gres=gpu:fake:1)
    submit -J 'two words' -e errors -n 1 -c 2 --mem-per-cpu=150M -t 90 --comment 'a comment' --mail-type=END,FAIL \
        --nice=5 "${gres[@]}" "workload await=$flag"
    eventually 60 says 'length == 1'
    has_cpu_ids() { capture_of_job | grep -q 'CPU_IDs=[0-9]'; }
    eventually 30 has_cpu_ids
    ours=$(capture_of_job | sed -n '/^JobId=/,/^$/{p;/^$/q}' | keys_of | grep -v ^RunTime=)
    theirs=$(as root scontrol show job -d "$job" | keys_of | grep -v ^RunTime=)
    touch "$flag"
    expect_between "$(wc -l <<<"$theirs")" 60 100 'the number of keys'
    diff <(echo "$ours") <(echo "$theirs")

    # Once a job has ended, Slurm forgets which GPUs it had.
    await_end
    ours=$(capture_of_job | sed -n '/^Snapshot=end/,$p' | sed -n '/^JobId=/,$p' | keys_of | grep -v GRES=)
    diff <(echo "$ours") <(as root scontrol show job -d "$job" | keys_of | grep -v GRES=)
}

test_the_layout_is_the_sites_with_all_its_keys_in_order() {
    local site=tests/data/site/job-152938.txt
    finish --mail-type=END --mail-user=user1 true
    names() { grep -oE '(^| )[A-Z][A-Za-z_:/]*=' | tr -d ' ' | awk '!seen[$0]++'; }
    expect_equal "$(capture_of_job | head -n 4)" $'test HPC cluster\n\nJOB DETAILS FOR JOB '"$job"
    expect_match "$(capture_of_job | sed -n 5p)" '^captured [A-Z][a-z]{2} [A-Z][a-z]{2} [1-9][0-9]? [0-9:]{8} [^ ]+ 2[0-9]{3}$'
    diff <(names <$site | grep -v TresPerNode) <(capture_of_job | names | grep -Fxf <(names <$site))
}

test_what_a_user_types_cannot_forge_a_key_or_a_snapshot() {
    local name=$'a b=c \e[31m\n   JobState=FAILED\nJOB DETAILS FOR JOB 999\n\\x41 \xc3\xa9 '
    finish -J "$name" --comment $'x\n\nJobId=999 JobName=x' true
    expect_equal "$(json_value '.name + "|"')" "$name|"
    expect_ending '["COMPLETED",0,0]'
    expect_equal "$(capture_of_job | grep -c 'JobState=\|JOB DETAILS')" 4
    expect_equal "$(LC_ALL=C matching -c '[^ -~]' "$log")" 0 'lines of the log that are not plain ASCII'
}

test_an_unknown_job_gets_reasons_and_next_steps() {
    run user1 sreceipt 99999
    expect_status 1
    expect_match "$stderr" "pending: squeue -j 99999.*never have started.*pruned.*someone else's"
}

start_tests
await_cases

queries() { as root sdiag | awk '/REQUEST_JOB_INFO_SINGLE/ { sub(/.*count:/, ""); n = $1 } END { print n + 0 }'; }

a_run_costs_the_controller_two_queries() {
    local before nodes=1
    ! is_root || nodes=2
    eventually 30 no_recorders
    before=$(queries)
    submit -N $nodes 'srun true; srun true; srun true'
    eventually 60 says '.[0].complete'
    expect_equal $(($(queries) - before)) 2
}
run_case 'a run costs the controller two queries' a_run_costs_the_controller_two_queries
run_case 'nothing is left in the spool' eventually 10 spool_is_empty
