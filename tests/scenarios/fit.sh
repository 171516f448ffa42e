#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# History by kind of work, and what sbatch does with it: the hint, --fit and SRECEIPT_FIT.
# shellcheck disable=SC2016 # the jobs expand their own variables
. tests/cluster/lib.sh

outlast_stalls

# A loaded machine may take longer than the usual quarter of a second to answer.
SETTINGS='min_elapsed=0 submit_wait_ms=10000' \
    SLURM_EXTRA='PartitionName=whole Nodes=n1 OverSubscribe=EXCLUSIVE' cluster_start
home=$dir/home/user1

# seed SBATCH_WORD... runs six tasks, so that their work has a history.
seed() {
    job=$(user1 sbatch --parsable -a 1-6 "$@")
    await_end
    eventually 60 says 'length == 6 and all(.complete)'
}

# held [VARIABLE=VALUE...] sbatch WORD... submits a job that stays pending, and sets $record.
held() {
    run user1 env "$@"
    expect_status 0
    expect_equal "$stderr" '' 'what sbatch said to a script'
    job=${stdout##* }
    record=$(as root scontrol show job "$job")
    as root scancel "$job"
}

expect_lowered() { expect_match "$record" "$1=[1-9][0-9][0-9]M"; }

on_terminal() { run user1 script -qec "$*" /dev/null; }

test_fit_lowers_memory_in_the_users_form_and_only_when_asked() {
    seed -J forms --mem=2G -t 600 --wrap true
    local typed=(sbatch -H -J forms -t 600 --wrap true)
    held "${typed[@]}" --mem=2G
    expect_contains "$record" MinMemoryNode=2G
    held "${typed[@]}" --mem=2G --fit
    expect_lowered MinMemoryNode
    expect_contains "$record" TimeLimit=10:00:00
    held "${typed[@]}" --mem-per-cpu=2G --fit
    expect_lowered MinMemoryCPU
    held "${typed[@]}" --mem=2G --fit=all -a 1-9
    expect_lowered MinMemoryNode
    expect_match "$record" 'TimeLimit=0[0-9]:'
    held SRECEIPT_FIT=1 "${typed[@]}" --mem=2G
    expect_lowered MinMemoryNode
    held SRECEIPT_FIT=all "${typed[@]}" --mem=2G --fit=off
    expect_match "$record" 'TimeLimit=10:00:00.*MinMemoryNode=2G'
    held "${typed[@]}" --mem=20M --fit
    expect_contains "$record" MinMemoryNode=20M
    held "${typed[@]}" --fit
    expect_contains "$record" MinMemoryCPU=100M
    held "${typed[@]}" --mem=0 --fit
    expect_contains "$record" 'MinMemoryNode=0 '
    held "${typed[@]}" --mem=2G --fit -J never-ran
    expect_contains "$record" MinMemoryNode=2G
    held "${typed[@]}" --mem=2G --fit --exclusive
    expect_contains "$record" MinMemoryNode=2G
    held "${typed[@]}" --time=10:00:00 --fit=all
    expect_match "$record" 'TimeLimit=0[2-4]:'
    held "${typed[@]}" --time=10:00:00 --fit=all --signal=B:USR1@14400
    expect_match "$record" 'TimeLimit=0[6-8]:'
    held "${typed[@]}" --mem-per-cpu=2G --fit -n6 --overcommit
    expect_contains "$record" MinMemoryCPU=2G
    # The sbatch of 23.11 does not have this option.
    if user1 sbatch --export-file=/dev/null --version; then
        held "${typed[@]}" --mem=2G --fit --export-file=/dev/null
        expect_contains "$record" MinMemoryNode=2G
    fi
    held "${typed[@]}" --mem=2G --fit --wrap 'srun --mem=2G true'
    expect_contains "$record" MinMemoryNode=2G
    printf '%s\n' '#!/bin/sh' '#SBATCH -J forms --mem=2G --fit' "srun \\" '--mem 2G true' | user1 tee own.sh >/dev/null
    held sbatch -H own.sh
    expect_contains "$record" MinMemoryNode=2G
    user1 sed -i 's/--mem 2G/--mem-bind=none --mem="$SLURM_MEM_PER_NODE"/' own.sh
    seed own.sh
    held sbatch -H own.sh
    expect_lowered MinMemoryNode
    run user1 "${typed[@]}" --fit=most
    expect_contains "$stderr" '--fit takes mem, all or off'
    if is_root; then
        held "${typed[@]}" --gres=gpu:1 --mem-per-gpu=2G --fit
        expect_match "$record" 'MemPerTres=gres.gpu.[1-9][0-9][0-9]\s'
    fi
}

test_a_terminal_gets_one_line_unless_it_is_turned_off() {
    seed -J hint --mem=2G --wrap 'workload hold=30'
    local line='sbatch --test-only -J hint --mem=2G --wrap "workload hold=30"'
    on_terminal "$line"
    expect_match "$stdout" 'sreceipt: your last 6 runs of hint used at most [0-9.]+ MiB of 2 GiB; --fit would ask for [0-9]+M'
    expect_equal "$(grep -c sreceipt: <<<"$stdout")" 1
    on_terminal "$line --fit"
    expect_match "$stdout" 'sreceipt: lowered --mem from 2G to [0-9]+M, from your last 6 runs of hint'
    on_terminal "$line --mem=10M"
    expect_match "$stdout" 'this job asks for 10 MiB; --mem=[0-9]+M is safer'
    on_terminal "$line --fit -J other"
    expect_contains "$stdout" 'nothing was lowered: --fit needs 3 successful runs'
    on_terminal "$line --parsable; $line -Q; SRECEIPT_HINT=off $line; $line --mem=400M"
    expect_lacks "$stdout" sreceipt:
}

test_scripts_that_share_a_default_name_have_a_history_each() {
    user1 mkdir small large
    printf '#!/bin/sh\n#SBATCH --mem=2G --fit\nworkload hold=30\n' | user1 tee {small,large}/job.sh >/dev/null
    seed -o small/job.sh.%j small/job.sh an argument
    held sh -c 'cd small && sbatch -H ./job.sh'
    expect_lowered MinMemoryNode
    held sbatch -H -i small/job.sh large/job.sh
    expect_contains "$record" MinMemoryNode=2G
    held sh -c 'sbatch -H <small/job.sh'
    expect_contains "$record" MinMemoryNode=2G
    seed --mem=2G --wrap true
    held sbatch -H --mem=2G --fit --wrap true
    expect_contains "$record" MinMemoryNode=2G
}

test_a_script_is_lowered_only_as_it_has_succeeded_and_compare_tells_of_an_edit() {
    user1 mkdir tools
    printf '#!/bin/sh\n#SBATCH -J edited --mem=2G\nworkload hold=30\n' | user1 tee tools/edited.sh >/dev/null
    seed tools/edited.sh
    local first=${job}_1 on_path=("PATH=$home/tools:$(user1 printenv PATH)" sbatch -H --fit edited.sh)
    user1 sed -i '2a # A comment changes nothing.' tools/edited.sh
    held "${on_path[@]}"
    expect_lowered MinMemoryNode
    user1 sed -i s/30/600/ tools/edited.sh
    held "${on_path[@]}"
    expect_contains "$record" MinMemoryNode=2G
    job=$(user1 sbatch --parsable --fit tools/edited.sh again)
    await_end
    read_last
    expect_json '[.state, .mem_alloc_bytes]' "[\"COMPLETED\",$((2 * GIB))]"
    expect_contains "$(user1 sreceipt compare "$first" "$job" | one_line)" \
        "the script's commands changed; the script's arguments changed"
    expect_lacks "$(user1 sreceipt compare "$first" "${first%_1}_2")" "script's"
}

test_a_launchers_name_and_an_exclusive_partition_are_left_alone() {
    seed -J submitit --mem=2G --wrap true
    held sbatch -H -J submitit --mem=2G --fit --wrap true
    expect_contains "$record" MinMemoryNode=2G
    seed -J whole --mem=2G --wrap true
    finish -J whole -p whole --mem=2G true
    held sbatch -H -J whole -p whole --mem=2G --fit --wrap true
    expect_contains "$record" MinMemoryNode=2G
}

test_a_fit_and_advice_stop_at_the_sites_floor() {
    SETTINGS='min_elapsed=0 submit_wait_ms=10000 min_mem=1G min_time=5h min_cpus=2' cluster_start
    seed -J floor -c 4 --mem=2G -t 600 --wrap 'workload sleep=3'
    run_json user1 sreceipt advise --json "$job"
    expect_json '.[0].options' '["--mem=1G","--time=05:00:00","--cpus-per-task=2"]'
    held sbatch -H -J floor -c 4 --mem=2G -t 600 --fit=all --wrap 'workload sleep=3'
    expect_match "$record" 'TimeLimit=05:00:00.*MinMemoryNode=1G'
}

test_a_heterogeneous_job_never_hands_a_fit_on_to_its_next_component() {
    need_root
    seed -J parts --mem=2G --wrap true
    printf '%s\n' '#!/bin/sh' '#SBATCH -H -J parts --mem=2G' '#SBATCH hetjob' '#SBATCH -n1' true |
        user1 tee parts.sh >/dev/null
    held sbatch --fit parts.sh
    expect_match "$record" 'MinMemoryNode=2G.*MinMemoryNode=2G'
    held sbatch --fit -H -J parts --mem=2G : -n1 --wrap true
    expect_match "$record" 'MinMemoryNode=2G.*MinMemoryNode=2G'
    held sh -c 'sbatch --fit <parts.sh'
    expect_match "$record" 'MinMemoryNode=2G.*MinMemoryNode=2G'
}

test_a_fitted_job_says_so_and_its_own_submissions_are_their_own() {
    seed -J told --mem=2G -t 600 --wrap '[ ! -e told ] || . ./told'
    seed -J child --mem=2G --wrap true
    user1 tee told >/dev/null <<<"export PATH=$(user1 printenv PATH) SLURM_CONF=$dir/etc/slurm.conf; srun /bin/true
        sbatch --parsable -J child --mem=1G --wrap true >child"
    finish -J told --mem=2G -t 600 --fit=all --export=NONE '[ ! -e told ] || . ./told'
    expect_json '[.state, .typed_mem_bytes, .typed_time_limit_s]' "[\"COMPLETED\",$((2 * GIB)),36000]"
    expect_json_between .mem_alloc_bytes $((100 * MIB)) $((999 * MIB))
    eventually 60 grep -q Fitted "$log"
    expect_match "$(<"$log")" 'Fitted +--mem from 2G to [0-9]+M, --time from 10:00:00 to 0'
    expect_lacks "$(<"$log")" error
    job=$(<"$home/child")
    await_end
    read_last
    expect_json '[.typed_mem_bytes, .mem_alloc_bytes]' "[null,$GIB]"
}

test_a_bare_fit_is_not_handed_on_to_the_jobs_that_a_job_submits() {
    seed -J inner --mem=2G --wrap true
    finish --fit 'sbatch --parsable -H -J inner --mem=2G --wrap true >inner'
    expect_json .state COMPLETED
    defer as root scancel "$(<"$home/inner")"
    expect_contains "$(as root scontrol show job "$(<"$home/inner")")" MinMemoryNode=2G
}

test_a_store_without_a_cache_still_has_its_history() {
    need_root
    local SUBMITTER=user2 cache=$dir/store/17002/v1/work round
    job=$(as user2 sbatch --parsable -a 1-3 -J old --mem=2G --wrap true)
    await_end
    eventually 60 says 'length == 3 and all(.complete)'
    finish -J old --mem=2G "sleep 1"
    eventually 60 test -e "$cache/since"
    eventually 60 as root rm -r "$cache"
    expect_contains "$(as user2 sreceipt "$job" | tr -s '\n ' ' ')" '4 runs'
    for round in 'from the captures' 'from the cache that pack made'; do
        submit -H -J old --mem=2G --fit true
        defer as root scancel "$job"
        expect_match "$round: $(as root scontrol show job "$job")" 'MinMemoryNode=[0-9]{3}M'
        as user2 sreceipt pack --older-than 100d
        test -e "$cache/since"
    done
}

test_after_a_kill_the_work_runs_as_typed_until_it_has_succeeded() {
    need_cgroups
    user1 tee grows >/dev/null <<<30
    local command='exec workload hold=$(cat grows)'
    seed -J grows --mem=2G --wrap "$command"
    user1 tee grows >/dev/null <<<600
    finish -J grows --mem=2G --fit "$command"
    expect_json .state OUT_OF_MEMORY
    finish -J grows --mem=2G --fit "$command"
    expect_json '[.state, .mem_alloc_bytes]' "[\"COMPLETED\",$((2 * GIB))]"
    finish -J grows --mem=2G --fit "$command"
    expect_json .state COMPLETED
    expect_json_between .mem_alloc_bytes $((600 * MIB)) $((1500 * MIB))
}

test_the_fullest_of_two_nodes_sets_the_fit() {
    need_root
    local step='srun sh -c "workload hold=\$((20 + 400 * SLURM_NODEID))"'
    for _ in 1 2 3; do
        finish -J wide -N2 --mem=3G --receipt=off "$step"
        eventually 60 says 'all(.complete)'
    done
    fitted() { held sbatch -H -J wide -N2 --mem=3G --fit --wrap "$step" && [[ $record != *Node=3G* ]]; }
    eventually 60 fitted
    finish -J wide -N2 --mem=3G --fit "$step"
    expect_json .state COMPLETED
    expect_json_between .mem_alloc_bytes $((2 * 420 * MIB)) $((2 * 2000 * MIB))
}

advice_in() { grep '#SBATCH' <<<"$1"; }

test_the_receipt_in_the_log_rests_on_history_and_show_agrees_later() {
    seed -J steady --mem=4G --wrap 'workload hold=200'
    finish -J steady --mem=4G 'workload hold=20 sleep=1'
    eventually 60 grep -q '#SBATCH' "$log"
    expect_contains "$(tr -s '\n ' ' ' <"$log")" '7 runs'
    local first=$job advised
    advised=$(advice_in "$(<"$log")")
    expect_between "$(sed -n 's/.*#SBATCH --mem=\([0-9]*\)M.*/\1/p' <<<"$advised")" 220 999
    finish -J steady --mem=4G 'workload hold=500'
    expect_equal "$(advice_in "$(user1 sreceipt "$first")")" "$advised"
    expect_contains "$advised" "$(user1 sreceipt advise "$first" | grep '^#SBATCH --mem')"
    run_json user1 sreceipt advise --json --tight "$first"
    expect_json '.[0].runs' 1
    job=$(user1 sbatch --parsable -a 1-2 -J steady --mem=4G --wrap 'workload hold=20 sleep=1')
    await_end
    expect_match "$(user1 sreceipt "$job" | tr -s '\n ' ' ')" 'Based on 10 runs'
}

test_whatever_is_wrong_with_the_store_or_the_program_the_job_goes_as_typed() {
    SETTINGS='hint=off submit_wait_ms=3000' cluster_start
    seed -J safe --mem=2G --wrap true
    local typed=(sbatch -H -J safe --mem=2G --fit --wrap true) program=$dir/plugin/sreceipt-fit body
    on_terminal sbatch -H -J safe --mem=2G --wrap true
    expect_lacks "$stdout" sreceipt:

    mv "$dir/store" "$dir/away"
    held "${typed[@]}"
    expect_contains "$record" MinMemoryNode=2G
    mv "$dir/away" "$dir/store"

    mv "$program" "$program.real"
    local unended="printf 'message\\0memory.option=mem\\0memory.value.text=50M\\0'"
    for body in '' "$unended; kill -SEGV \$\$" "while $unended; do :; done"; do
        [[ -z $body ]] || install /dev/stdin "$program" <<<"#!/bin/sh"$'\n'"$body"
        held "${typed[@]}"
        expect_contains "$record" MinMemoryNode=2G
    done
    mv "$program.real" "$program"
    eventually 60 user1 script -qec "${typed[*]} 2>/dev/tty | :" "$dir/home/user1/said"
    expect_contains "$(<"$dir/home/user1/said")" 'lowered --mem'

    need_root
    [[ -w /dev/fuse ]] || skip 'a store that hangs needs /dev/fuse'
    cp "$BUILD/tests/stuck_fs" "$dir/bin/"
    defer as root kill "$(as root stuck_fs "$dir/store")"
    held "${typed[@]}"
    expect_contains "$record" MinMemoryNode=2G
}

start_tests
