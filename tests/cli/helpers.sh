#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The tests' own helpers: each form of check must be able to fail.
# shellcheck disable=SC2016 # the forms are code for another shell
. tests/lib.sh

# ends_with SUMMARY CODE runs the code in a script of its own, beside a cluster whose commands all fail.
ends_with() {
    ONLY='' SLOWDOWN=0 run bash -c '. tests/cluster/lib.sh; CLUSTER=false dir=$scratch json=[]
        dies() { echo partial; false; }
        is_silent() { [[ -z $("$@") ]]; }'$'\n'"$2" script
    expect_contains "$stdout" "$1"
    if [[ $1 == *' 0 failed'* ]]; then expect_status 0; else expect_status 1; fi
}
fails() { ends_with '0 passed, 1 failed' "form() { $1"$'\n:; }; run_case form form'; }
passes() { ends_with '1 passed, 0 failed' "form() { $1"$'\n:; }; run_case form form'; }

while IFS= read -r form; do start_case "this fails: $form" fails "$form"; done <<'END'
expect_equal "$(false)" ''
expect_equal "$(sh -c 'kill -KILL $$')" ''
expect_equal "$(false | cat)" ''
expect_equal "$(<no-such-file)" ''
expect_equal "$(fail why 2>/dev/null)" ''
expect_lacks "$(dies)" word
expect_lacks '' word
expect_contains text ''
a=$(false) b=$(true)
local a=$(false)
: "$(false)"; skip 'too late'
diff <(false) /dev/null
while read -r line; do :; done < <(dies)
for item in $(false); do :; done
for item in $(some true); do :; done
expect is_silent false
eventually 1 is_silent false
expect_not true
defer false
expect_not grep -q word no-such-file
expect_equal "$(matching word no-such-file)" ''
expect_equal "$(false | matching word)" ''
expect_json '.[]' ''
expect_json '.[' ''
expect_json 'all(.complete)' true
expect_json 'map(.complete) | all' true
json=''; expect_json .name ''
expect_between null 0 1
expect_near 0 null 1
expect_healthy_nodes
CLUSTER=true; expect_healthy_nodes
as() { echo n1 drained; }; expect_healthy_nodes
captured_runs() { echo []; }; expect says 'all(.complete)'
captured_runs() { :; }; expect says .complete
await_dequeue 1
expect queue_is_empty
expect no_recorders
expect spool_is_empty
expect_equal "$(logged)" ''
END

while IFS= read -r form; do start_case "this passes: $form" passes "$form"; done <<'END'
expect_equal "$(true)" ''
a=$(dies) || :; if b=$(dies); then fail; fi
run dies; expect_status 1
{ dies || exit; } & wait $! || status=$?; expect_status 1
expect_equal "$(yes | head -n 1)" y
expect is_silent true; expect_not is_silent echo word
expect_equal "$(matching word /dev/null)" ''
SLOWDOWN=1; second_time() { is_silent rm "$scratch/flag"; local was=$?; touch "$scratch/flag"; return $was; }; eventually 60 second_time
json='[1, 2]'; expect_json 'all(. > 0)' true; expect_json 'all(. > 1)' false; expect_near 1e-3 '2e-3 / 2' 1
as() { echo n1 idle; }; expect_healthy_nodes
END

test_a_substitution_that_dies_outside_of_a_case_fails_the_script() {
    ends_with '1 passed, 1 failed' ': "$(false)"; run_case fine true'
}

test_a_case_that_fails_spoils_no_other() {
    ends_with '1 passed, 1 failed' 'form() { : "$(false)"; }; start_case bad form; start_case fine true'
}

start_tests
