# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Named cases and assertions for the tests that are written in shell.
#
#     #!/bin/bash
#     . tests/lib.sh
#     test_a_missing_file_is_named() {
#         run sreceipt show no-such-file
#         expect_status 1
#         expect_contains "$stderr" no-such-file
#     }
#     run_tests
#
# Scripts run from the checkout's root. BUILD names the build folder, which is put on PATH. ONLY is
# a regular expression that selects cases by name. A case runs in a subshell under `set -e`, with an
# empty folder in $scratch. The first assertion that does not hold ends it, and what it printed is
# shown only then. The script closes with "N passed, N failed, N skipped" and fails if a case did.
#
# A command that fails in a subshell fails the case too, though bash drops its status: in "$(...)" as
# an argument, in `local x=$(...)`, in <(...) or in the background. In a condition of `expect` or
# `eventually`, it makes the condition false. Bash hides a failure to the left of && or ||, and after
# `if` or `!`. So write $(a; b) for $(a && b), `matching` for `grep || :`, and `expect_not` for `!`.
# A command in the background that is meant to fail is `{ COMMAND || exit; } &`.
#
# Cases
#     run_tests                         every test_* function, in the file's order
#     start_tests                       the same, AT_ONCE (8) at a time
#     run_case NAME COMMAND...          one case, for those that take parameters
#     start_case NAME COMMAND...        the same in the background
#     await_cases                       waits for those started; the script's end does too
#     fail REASON, skip REASON          end the case; outside of one, the script
#     defer COMMAND...                  runs when the case or script ends, latest first
# Commands
#     run COMMAND...                    sets $status, $stdout and $stderr, and never fails
#     run_json COMMAND...               must succeed and print JSON, which goes to $json
#     eventually SECONDS COMMAND...     retries until it succeeds; SLOWDOWN multiplies the time
#     matching GREP_ARGUMENT...         grep, for which finding nothing is no failure
#     one_line                          joins the words of its input, which may have quotes, with single spaces
#     some COMMAND...                   must print something, such as the list for a loop
# Assertions
#     expect_status N                   of the last `run`
#     expect_equal GOT WANTED
#     expect_contains TEXT PART, expect_lacks TEXT PART, expect_match TEXT REGEX
#                                       an empty part, or an empty text that lacks it, proves nothing and fails
#     expect_between GOT LEAST MOST
#     expect_near GOT WANTED PERCENT [MARGIN]
#     expect COMMAND...                 the command succeeds
#     expect_not COMMAND...             it says no, with status 1
#     expect_json FILTER WANTED         `jq -cr FILTER` of $json; no result, or `all` of nothing, fails
#     expect_json_between FILTER LEAST MOST, expect_json_near FILTER WANTED PERCENT [MARGIN]
#     json_value FILTER                 prints it instead

set -eEuo pipefail
shopt -s inherit_errexit

BUILD=$(realpath -m "${BUILD:-build}")
PATH=$BUILD:$PATH
SLOWDOWN=${SLOWDOWN:-1}
# shellcheck disable=SC2034 # for the tests
readonly KIB=1024 MIB=$((1024 * 1024)) GIB=$((1024 * 1024 * 1024))
readonly SKIPPED=77 BROKEN_PIPE=141

suite_dir=$(mktemp -d)
scratch=$suite_dir
deferred=() started_cases=() case_count=0
status='' stdout='' stderr='' json=''
# The shell that runs the case, and the file in which its subshells leave their failures.
case_shell=$BASHPID failures=$suite_dir/.failures

complain() {
    if ((BASHPID == case_shell)); then echo "$1" >&2; else echo "$1" >>"$failures"; fi
}

# A subshell whose reader has seen enough has not failed.
on_error() {
    if ((BASHPID == case_shell)); then [[ $- == *e* ]] || return 0; else (($1 != BROKEN_PIPE)) || return 0; fi
    complain "${BASH_SOURCE[1]:-$0}:${BASH_LINENO[0]}: status $1 from: $2"
}
trap 'on_error $? "$BASH_COMMAND"' ERR

# Prints the failures of subshells, and is false if there were any.
subshells_succeeded() { [[ ! -e $failures ]] || ! cat "$failures" >&2; }

fail() {
    local depth
    for ((depth = 1; depth < ${#BASH_SOURCE[@]}; depth++)); do
        [[ ${BASH_SOURCE[depth]} == */lib.sh ]] || break
    done
    complain "${BASH_SOURCE[depth]:-$0}:${BASH_LINENO[depth - 1]}: $*"
    exit 1
}

skip() {
    echo "$*" >"$scratch/.skipped"
    exit "$SKIPPED"
}

defer() {
    deferred=("${*@Q}" "${deferred[@]}")
}

# Deferred commands can tell a failure by $outcome.
run_deferred() {
    local outcome=$1 command
    subshells_succeeded || outcome=1
    for command in "${deferred[@]}"; do
        (case_shell=$BASHPID && eval "$command") || outcome=1
    done
    return "$outcome"
}

end_case() {
    trap - ERR
    set +e
    run_deferred "$1"
    exit $?
}

# report NAME STATUS FOLDER prints a case's result in one write, since cases may run at once.
report() {
    local verdict=FAILED detail=''
    if (($2 == 0)); then
        verdict=ok
    elif (($2 == SKIPPED)) && [[ -e $3/.skipped ]]; then
        verdict=skipped detail=" ($(<"$3/.skipped"))"
    elif [[ -s $3/.log ]]; then
        detail=$'\n'$(sed 's/^/        /' "$3/.log")
    fi
    printf '%-8s%s%s\n' "$verdict" "$1" "$detail"
    echo "$verdict" >>"$suite_dir/.verdicts"
}

start_case() {
    [[ $1 =~ ${ONLY:-} ]] || return 0
    local folder=$suite_dir/$((++case_count))
    while (($(jobs -pr | wc -l) >= ${AT_ONCE:-8})); do sleep 0.2; done
    mkdir "$folder"
    (
        # Bash ignores `set -e` in any command whose status is tested, so the status is read after.
        set +e
        case_shell=$BASHPID
        (
            set -e
            scratch=$folder deferred=() case_shell=$BASHPID failures=$folder/.failures
            trap 'end_case $?' EXIT
            "${@:2}"
        ) </dev/null >"$folder/.log" 2>&1
        report "$1" $? "$folder"
        touch "$suite_dir/.reported.$BASHPID"
    ) &
    started_cases+=($!)
}

# Bash forgets the status of a case that has ended once its pid is used again, so a file stands for it.
await_cases() {
    local pid
    for pid in "${started_cases[@]}"; do
        wait "$pid" 2>/dev/null || :
        [[ -e $suite_dir/.reported.$pid ]] || report "a case that was killed" 1 "$suite_dir"
    done
    started_cases=()
}

run_case() {
    local started_cases=()
    start_case "$@"
    await_cases
}

each_test() {
    local name title
    for name in $(shopt -s extdebug && compgen -A function test_ | while read -r name; do
        declare -F "$name"
    done | sort -k2,2n | cut -d' ' -f1); do
        title=${name#test_}
        "$1" "${title//_/ }" "$name"
    done
}

run_tests() { each_test run_case; }
start_tests() { each_test start_case; }

close_suite() {
    local ended=$? verdict
    local -A count=([ok]=0 [FAILED]=0 [skipped]=0)
    trap - ERR
    set +e
    await_cases
    run_deferred "$ended" || report "$0" $? "$suite_dir"
    touch "$suite_dir/.verdicts"
    while read -r verdict; do
        count[$verdict]=$((count[$verdict] + 1))
    done <"$suite_dir/.verdicts"
    chmod -R u+rwX "$suite_dir"
    rm -rf "$suite_dir"
    echo "${count[ok]} passed, ${count[FAILED]} failed, ${count[skipped]} skipped"
    exit $((count[FAILED] > 0))
}
trap close_suite EXIT
trap 'kill "${started_cases[@]}" 2>/dev/null; exit 130' INT TERM HUP

run() {
    local errors=$scratch/.stderr.$BASHPID
    status=0
    stdout=$("$@" 2>"$errors") || status=$?
    stderr=$(<"$errors")
}

run_json() {
    run "$@"
    expect_status 0
    json=$stdout
}

matching() { grep "$@" || (($? == 1)); }
one_line() { awk '{ for (i = 1; i <= NF; i++) printf "%s%s", words++ ? " " : "", $i } END { print "" }'; }

some() {
    local output
    output=$("$@")
    [[ -n $output ]] || fail "nothing came of: $*"
    printf '%s\n' "$output"
}

# Sets $condition_gave to the command's status, or to what failed in its subshells. Testing the status in the
# usual way would hide those failures.
ask_condition() {
    local - case_shell=$BASHPID failures=$scratch/.condition.$BASHPID.${#FUNCNAME[@]}
    set +e
    "$@"
    condition_gave=$?
    [[ -e $failures ]] || return 0
    condition_gave=$(<"$failures")
    rm "$failures"
}

# The pauses grow, so that long waits cost a loaded machine little.
eventually() {
    local deadline=$((SECONDS + $1 * SLOWDOWN)) pause_ms=$((20 * SLOWDOWN)) condition_gave
    while :; do
        ask_condition "${@:2}"
        [[ $condition_gave != 0 ]] || return 0
        ((SECONDS <= deadline)) || fail "not so after $(($1 * SLOWDOWN)) s: ${*:2} ($condition_gave)"
        sleep "${pause_ms}e-3"
        ((pause_ms >= 400 * SLOWDOWN)) || pause_ms=$((pause_ms * 3 / 2))
    done
}

expect() {
    local condition_gave
    ask_condition "$@"
    [[ $condition_gave == 0 ]] || fail "not so: $* ($condition_gave)"
}

expect_not() {
    local condition_gave
    ask_condition "$@"
    [[ $condition_gave == 1 ]] || fail "not denied: $* ($condition_gave)"
}

expect_status() {
    ((status == $1)) || fail "status $status, wanted $1"$'\n'"$stdout"$'\n'"$stderr"
}

# A last argument, here and below, names the value in the message.
expect_equal() {
    [[ $1 == "$2" ]] || fail "${3:-the value} is '$1', wanted '$2'"
}

expect_contains() {
    [[ -n $2 ]] || fail 'the part to look for is empty'
    [[ $1 == *"$2"* ]] || fail "'$2' is not in:"$'\n'"$1"
}

expect_lacks() {
    [[ -n $1 ]] || fail "the text that should lack '$2' is empty"
    [[ $1 != *"$2"* ]] || fail "'$2' should not be in:"$'\n'"$1"
}

expect_match() {
    [[ $1 =~ $2 ]] || fail "/$2/ does not match:"$'\n'"$1"
}

# holds NUMBER CONDITION is false if either has null, or any other word that awk would take for zero.
holds() {
    [[ $1 =~ ^-?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?$ && ! ${2//got/} =~ [[:alpha:]]{2} ]] &&
        awk "BEGIN { got = $1; exit !($2) }"
}

expect_between() {
    holds "$1" "got >= ($2) && got <= ($3)" || fail "${4:-the value} is $1, wanted $2 to $3"
}

expect_near() {
    local margin="($2) * $3 / 100 + (${4:-0})"
    holds "$1" "got - ($2) <= $margin && ($2) - got <= $margin" ||
        fail "${5:-the value} is $1, wanted $2 within $3% + ${4:-0}"
}

# jq's own `all` is true of nothing.
readonly STRICT_JQ='def all(items; test): [items | test] | if . == [] then error("all of nothing") else all end;
    def all(test): all(.[]; test); def all: all(.);'

json_value() {
    [[ -n $json ]] || fail 'there is no JSON to read'
    # From jq 1.7, 0.0 stays 0.0 unless it is computed with.
    jq -cr "$STRICT_JQ [$1]"' | if . == [] then error("the filter gives nothing") else .[] end |
        walk(if type == "number" then . + 0 else . end)' <<<"$json"
}

expect_json() { expect_equal "$(json_value "$1")" "$2" "$1"; }
expect_json_between() { expect_between "$(json_value "$1")" "$2" "$3" "$1"; }
expect_json_near() { expect_near "$(json_value "$1")" "$2" "$3" "${4:-0}" "$1"; }
