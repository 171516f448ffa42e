#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Holds the tables of docs/admin.md against the source, and runs its cron file.
. tests/cli/mail.inc

# The plugin's source on one line, with neighbouring string literals joined.
source_text() { cat plugin/*/*/*.c shared/core/config/settings.c | tr '\n' ' ' | sed 's/" *"//g'; }

# The format of each message for the log that has words of its own.
messages() {
    source_text | grep -oP '\b(log_error|warning_add)\([^";]*"\K([^"\\]|\\.)*' |
        grep -P '(?<![%a-z])[a-z]{3}'
}

# shellcheck disable=SC2016 # the backquotes are Markdown's
phrases() {
    sed -n '/^## Troubleshooting/,/^## /p' docs/admin.md | grep '^| `' | cut -d'|' -f2 |
        grep -oP '`\K[^`]+(?=`(,| $))'
}

test_every_message_for_the_log_has_a_row_in_the_guide() {
    expect_between "$(some messages | wc -l)" 20 200 'the messages that were found'
    expect_equal "$(messages | matching -vFf <(phrases))" '' 'the messages that docs/admin.md lacks'
}

test_every_row_is_of_a_message_that_exists() {
    source_text >"$scratch/source"
    expect_between "$(phrases | wc -l)" 20 200 'the rows that were found'
    local phrase
    while read -r phrase; do
        grep -qF -e "$phrase" "$scratch/source" || fail "docs/admin.md has \"$phrase\", which nothing logs"
    done < <(some phrases)
}

test_every_setting_is_in_the_guide_and_the_manual() {
    local keys key
    keys=$(grep -oP '^ +\{"\K\w+(?=", KIND_)' shared/core/config/settings.c)
    expect_contains "$keys" spool_max
    for key in $keys; do
        grep -q "^|.*\`$key=" docs/admin.md || fail "docs/admin.md has no row for $key="
        grep -q "^\.B.* $key=" docs/sreceipt-plugin.8 || fail "docs/sreceipt-plugin.8 lacks $key="
    done
}

# Also those that an admin has to uncomment.
cron_lines() { sed 's/^#//' packaging/sreceipt.cron | grep -E '^[0-9*][^ ]*( [0-9*]){4} +root '; }

test_the_cron_lines_prune_pack_give_a_page_metrics_and_both_digests_and_print_nothing() {
    new_site digest_waste=10 price=0.05EUR
    capture 1 name=größe
    capture 2 state=RUNNING cpu='3900 0 0 0'
    capture 3 ago=$((30 * 86400)) cpu=3990 peak=60
    capture 4 ago=$((200 * 86400))
    local command
    while read -r _ _ _ _ _ _ command; do
        run env -i PATH="$PATH" SLURM_CONF="$SLURM_CONF" PAGE="$scratch/page" METRICS="$scratch/metrics" sh -c "$command"
        expect_status 0
        expect_equal "$stdout$stderr" '' 'what cron would mail'
    done < <(some cron_lines)
    expect_equal "$(find "$store" -name '[34].*.txt')" '' 'old loose captures'
    expect_equal "$(sreceipt list --since 365d --csv -o job | sort | xargs)" '1 2 3 job'
    expect_match "$(<"$scratch/page")" 'EUR.*größe.*</html>'
    expect_match "$(<"$scratch/metrics")" 'sreceipt_cost\{.*sreceipt_report_success 1'
    expect_contains "$(words 1)" '1. größe'
    expect_contains "$(words 2)" 'seems to be hung'

    local before
    before=$(cat "$scratch"/{page,metrics})
    rm -r "${store:?}"/*
    while read -r _ _ _ _ _ _ command; do
        run env -i PATH="$PATH" SLURM_CONF="$SLURM_CONF" PAGE="$scratch/page" METRICS="$scratch/metrics" sh -c "$command"
        expect_status 1
    done < <(cron_lines | grep 'sreceipt report')
    expect_equal "$(cat "$scratch"/{page,metrics})" "$before" 'what an empty mount point leaves'
}

run_tests
