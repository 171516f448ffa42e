#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `show` and `advise` on files, with no Slurm.
. tests/cli/common.inc

test_the_sites_captures_give_their_figures() {
    run_json sreceipt show --json "$SITE"/job-{408306,68050}.txt
    expect_json 'map([.job_id, .name, .user, .state, .elapsed_s, .cpus, .gpus, .cpu_s, .mem_peak_bytes])' \
        '[[408306,null,"user001","COMPLETED",11365,4,1,null,43916040602],[68050,"lm_balanced","user003","COMPLETED",4757,2,2,null,4187593114]]'
}

test_the_reference_files_give_their_expected_values() {
    local reference=../shared file
    [[ -e $reference/expected.json ]] || skip 'the reference files are not beside the checkout'
    for file in $(some jq -r 'keys[]' $reference/expected.json); do
        run_json sreceipt show --json "$reference/$file"
        expect_equal "$(jq -c --arg file "$file" --argjson got "$json" '.[$file] |
            [(length - ($got | length) | select(. != 0)), (to_entries[] | .key as $run | .value | to_entries[] |
             select(.value != $got[$run][.key] and
                    ((.key | endswith("_bytes")) and .value != null and (.value - $got[$run][.key] | fabs) <= 1 | not)))]' \
            $reference/expected.json)" '[]' "what differs in $file"
    done
    run sreceipt "$reference/scontrol/22.05-newlines-in-values.txt"
    expect_status 1
    expect_match "$stdout$stderr" '^sreceipt: [^ ]*:5: ambiguous'
}

# Later releases may add keys.
expect_as_frozen() {
    run_json sreceipt --json "$1/store"
    expect_equal "$(jq -c --slurpfile frozen "$1/expected.json" \
        '. as $got | [$frozen[0] | paths(type != "object" and type != "array") as $path |
          select(getpath($path) != ($got | getpath($path))) | $path]' <<<"$json")" '[]' 'the values that differ'
    expect_json length "$(jq length "$1/expected.json")"
}

test_a_store_with_the_added_keys_opens_whole() { expect_as_frozen tests/data/format-1-extended; }

test_a_store_with_a_profile_opens_whole() { expect_as_frozen tests/data/format-1-profile; }

test_the_format_page_has_every_key_of_a_capture() {
    local keys key
    keys=$(grep -ohP '(_KEY|NUMBER)\("\K\w+' shared/core/capture/{keys,rows}.c && grep -ohP '^( +|SCRIPT_FACT\(\w+, )"\K\w+' shared/core/capture/*.def)
    expect_match "$(xargs <<<"$keys")" 'Snapshot .* util_permille .* CpuUs '
    for key in $keys; do
        grep -qF "\`$key\`" docs/format.md || fail "docs/format.md lacks $key"
    done
}

test_a_store_of_format_1_opens_whole() {
    expect_as_frozen tests/data/format-1
    cp -r tests/data/format-1/store "$scratch/"
    mv "$scratch/store/17001" "$scratch/store/$UID"
    find "$scratch/store" -name '*.txt' -exec sed -Ei "s/^(   UserId=[a-z0-9]*)\(17001/\1($UID/" {} +
    run_json sreceipt --store "$scratch/store" --json 2_1 1 5+1
    expect_json 'map([.job_id, (.per_node | length)])' '[[3,1],[1,2],[6,1]]'
    run_json sreceipt list --store "$scratch/store" --json --since 2026-12-25 --until 2026-12-26
    expect_json length "$(jq length tests/data/format-1/expected.json)"
}

test_every_receipt_fits_80_columns_and_is_ascii_outside_utf8() {
    make_store "$scratch" runs 60 1
    make_store "$scratch" array 5000 30
    make_store "$scratch" wide 6000 30
    run sreceipt --store "$scratch" "$SITE" tests/data/format-1/store {1000..1059} 5000 6000
    expect_status 0
    expect_equal "$(LC_ALL=C matching -E '[^ -~]|.{81}' <<<"$stdout")" ''
    expect_match "$stdout" 'Array 5000.*MEDIAN.*the busiest and the idlest, 8 of 30'
    expect_contains "$(sreceipt --store "$scratch" --html 5000)" '<title>Array 5000: receipt<'
    expect_contains "$(LANG=C.UTF-8 sreceipt --store "$scratch" 6000)" '█'
}

test_the_sites_captures_get_the_right_notes() {
    expect_contains "$(sreceipt "$SITE/job-404341.txt")" 'No GPU was requested'
    run sreceipt "$SITE/job-408306.txt"
    expect_contains "$stdout" 'reached its limit, perhaps with file cache'
    expect_lacks "$stdout" --mem
    run sreceipt advise --tight "$SITE/job-303293.txt"
    expect_equal "$(grep '^#SBATCH' <<<"$stdout" | xargs)" '#SBATCH --mem-per-cpu=2200M #SBATCH --time=23:00:00'
    expect_equal "$(matching -cv '^#' <<<"$stdout")" 0 'lines that are no comments'
}

test_seff_has_its_labels_in_its_order() {
    run sreceipt --seff tests/data/format-1/store/17001/v1/jobs/0/0/3.*
    expect_equal "$(cut -d: -f1 <<<"$stdout" | paste -sd,)" \
        'Job ID,Array Job ID,Cluster,User/Group,State,Cores,CPU Utilized,CPU Efficiency,Job Wall-clock time,Memory Utilized,Memory Efficiency'
    expect_contains "$stdout" 'CPU Efficiency: unknown of 00:00:00'
    run sreceipt --seff "$SITE/job-303293.txt"
    expect_match "$stdout" 'State: COMPLETED \(exit code 0\).Nodes: 1.Cores per node: 6.*Memory Efficiency: 17.92% of 58.59 GB'
}

test_the_page_has_charts_and_needs_nothing_else() {
    make_store "$scratch" wide 6000 2
    run sreceipt --store "$scratch" --html 6000
    expect_match "$stdout" '^<!DOCTYPE html>.*prefers-color-scheme:dark.*<svg.*limit .*</html>$'
    expect_equal "$(matching -ciE '<script|src=|href=|url\(' <<<"$stdout")" 0
}

test_a_hostile_name_is_inert_everywhere() {
    local command file=$scratch/job.txt
    sed 's/JobName=diffusion/JobName==1+1;@x "\x1b[2J<script>\xe2\x80\xae\xc2\x9b\xff$(id)/' "$SITE/job-303293.txt" >"$file"
    for command in show 'show --html' 'show --seff' 'show --json' advise list 'list --csv' 'report --by name'; do
        # shellcheck disable=SC2086 # it is several words
        LANG=C.UTF-8 run sreceipt $command "$file"
        expect_status 0
        expect_equal "$(LC_ALL=C matching -cP '\x1b|\xe2\x80\xae|\xc2\x9b|\xff' <<<"$stdout")" 0 "raw bytes from $command"
    done
    expect_lacks "$(sreceipt --html "$file")" '<script>'
    expect_match "$(sreceipt list --csv -o name "$file")" "^name.\"'=1\\+1;'@x \"\""
}

test_a_bad_input_is_named_and_the_good_ones_are_still_shown() {
    head -c 3000 "$SITE/job-68050.txt" >"$scratch/cut.txt"
    : >"$scratch/empty.txt"
    run sreceipt --json "$scratch/empty.txt" "$BUILD/sreceipt" no-such-file "$scratch/cut.txt" - <"$SITE/job-303293.txt"
    expect_status 1
    expect_equal "$(jq -c 'map([.job_id, .state])' <<<"$stdout")" '[[68050,"RUNNING"],[303293,"COMPLETED"]]'
    expect_match "$stderr" 'empty.txt:1: the file is empty.*binary data.*no-such-file: No such file.*cut.txt:[0-9]+: cut short'
}

test_oversized_input_is_refused_under_a_memory_cap() {
    # ASan needs terabytes of address space, and has a cap of its own.
    if [[ $(ldd "$BUILD/sreceipt") == *libasan* ]]; then
        export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=400:detect_leaks=0
    else
        ulimit -v $((600 * KIB))
    fi
    truncate -s 100G "$scratch/huge.txt"
    run sreceipt "$scratch/huge.txt" /dev/zero
    expect_status 1
    expect_equal "$(grep -c 'larger than the limit of 256 MiB' <<<"$stderr")" 2
    cat <(echo 'JobId=1 JobName=x') <(yes ' A=1 B=2 C=3' | head -c 20M) >"$scratch/keys.txt"
    run sreceipt "$scratch/keys.txt"
    expect_match "$status $stderr" '^1 .*more than 262144 keys'
}

test_wrong_usage_exits_with_2_and_a_full_disk_with_1() {
    local words
    for words in --nonsense show 'show --csv 1' 'show --json --html 1' 'list -o nonsense' 'list --since never' \
        'list --state tired' 'list --since' 'report --by colour' advise prune 'prune --older-than 6m' \
        'prune --older-than 180' 'doctor 1'; do
        # shellcheck disable=SC2086 # it is several words
        run sreceipt $words
        expect_match "$status $stdout$stderr" '^2 sreceipt: .*--help$'
    done
    run sh -c "sreceipt $SITE >/dev/full"
    expect_match "$status $stderr" '^1 .*No space left'
}

test_the_man_page_has_every_option_and_json_key_and_the_completion_works() {
    local word page
    page=$(sed 's/\\-/-/g' docs/sreceipt.1)
    for word in $(for command in $(some commands); do sreceipt "$command" --help; done | grep -oE -- '--[a-z-]+') \
        $(sreceipt --json tests/data/format-1/store | jq -r '[.. | objects | keys[]] | unique[]'); do
        expect_contains "$page" "$word"
    done
    expect_equal "$(bash -c '. packaging/sreceipt.bash; COMP_WORDS=(sreceipt prune --o) COMP_CWORD=2
        _sreceipt sreceipt --o prune; echo "${COMPREPLY[*]}"')" --older-than
}

test_colour_is_for_terminals_that_want_it() {
    on_terminal() { TERM=xterm script -qec "sreceipt $SITE/job-68050.txt; sreceipt list $SITE" /dev/null; }
    expect_equal "$(on_terminal | grep -c $'\e\[')" 6 'coloured lines'
    expect_lacks "$(NO_COLOR=1 on_terminal)" $'\e'
}

start_tests
