#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `report`: its ways of adding up, its page and its metrics.
. tests/cli/stores.inc

# capture [NAME=VALUE]... prints a run of one hour that used one of its four CPUs and 1 of its 8 GiB.
capture() {
    local id=1 name=sim user=user1 uid=17001 account=physics partition=main qos=normal cluster=one
    local state=COMPLETED end=1767225600 wait=30 node=n1 gpus=0 peak=$GIB more=StepsRun=1
    (($# == 0)) || local "$@"
    local start=$((end - 3600)) tres=cpu=4,mem=8G,node=1,billing=4,gres/gpu=$gpus
    printf '%s\n' "$cluster HPC cluster" '' "JOB DETAILS FOR JOB $id" '' 'captured Thu Jan  1 00:00:00 UTC 2026' '' \
        CaptureFormat=1 RecordLines=8 Snapshot=end Role=head Ending=controller "Cluster=$cluster" \
        {CapturedAt,EndedAt,MeasuredAt}="$end" {StartedAt,FirstSeenAt}=$start SubmittedAt=$((start - wait)) \
        "MeasuredOn=$node" AllocCpus=4 AllocMemBytes=$((8 * GIB)) {Cpu,Mem}Source=cgroup-v2 CpuUs=3600000000 \
        "MemPeakBytes=$peak" OomKills=0 TimelineStepS=900 TimelineCpu{,Peak}=1000,1000,1000,1000 "$more" '' \
        "JobId=$id JobName=$name" "   UserId=$user($uid) Account=$account QOS=$qos" \
        "   JobState=$state BatchFlag=1 ExitCode=$([[ $state == FAILED ]] && echo 1 || echo 0):0" \
        '   RunTime=01:00:00 TimeLimit=10:00:00 SubmitTime=2025-01-01T00:00:00 EligibleTime=2025-01-01T00:00:00' \
        "   Partition=$partition NodeList=$node NumNodes=1 NumCPUs=4 NumTasks=1 CPUs/Task=4 MinMemoryNode=8G" \
        "   ReqTRES=$tres AllocTRES=$tres" '   Command=/run.sh' '   StdOut=/log' ''
}

# rows KEY FIELD... prints those fields of each row of the report on $scratch/runs.
rows() {
    local fields=${*/#/.}
    sreceipt report --json --by "$1" "$scratch/runs" |
        jq -r "map([${fields// /,}] | map(if type == \"number\" then . * 1000 | round / 1000 else . end | tostring) | join(\" \")) | join(\", \")"
}

text_of() { sed '/<style>/,/<\/style>/d; /<script>/d; s/<[^>]*>/ /g' | tr -s ' \n' ' '; }

test_days_weeks_and_months_are_local_and_in_order() {
    { capture id=1 end=1767657600 && capture id=2 end=1767225599 && capture id=3; } >"$scratch/runs"
    expect_equal "$(rows day runs)" '2025-12-31 1, 2026-01-01 1, 2026-01-06 1'
    expect_equal "$(rows week runs)" '2026-W01 2, 2026-W02 1'
    expect_equal "$(rows month runs)" '2025-12 1, 2026-01 2'
    expect_equal "$(TZ=EST5 rows month runs)" '2025-12 2, 2026-01 1'
}

test_clusters_qos_and_nodes_have_a_row_each() {
    { capture id=1 && capture id=2 && capture id=3 cluster=two qos=long node=n2 wait=90; } >"$scratch/runs"
    expect_equal "$(rows cluster cpu_hours)" 'one 8, two 4'
    expect_equal "$(rows qos cpu_hours_wasted mean_queue_s)" 'normal 6 30, long 3 90'
    expect_equal "$(rows node gib_hours_wasted)" 'n1 14, n2 7'
}

test_a_run_is_divided_among_its_nodes_and_nothing_is_lost() {
    new_store wide 900 5
    json=$({ sreceipt report --json; sreceipt report --json --by node; } | jq -s .)
    expect_json '.[1] | map(.node) | sort | join(" ")' 'node1 node2 node3 node4 node5'
    expect_json '.[1] | map(.cpu_efficiency) | unique | length' 5
    local key
    for key in cpu_hours cpu_hours_wasted gib_hours gib_hours_wasted billing_hours; do
        expect_json_near ".[1] | map(.$key) | add" "$(json_value ".[0][0].$key")" 0.001
    done
}

test_each_model_of_gpu_has_its_own_use() {
    local gpu=sharing:whole,watched_s:3600,util_permille
    {
        capture id=1 gpus=2 more="Gpu=index:0,model:A,$gpu:900"$'\n'"Gpu=index:1,model:B,$gpu:100"
        capture id=2 gpus=1 more="Gpu=index:0,model:A,$gpu:500"
        capture id=3 gpus=1
        capture id=4
    } >"$scratch/runs"
    expect_equal "$(rows gpu runs gpu_hours gpu_utilisation)" 'B 1 1 0.1, A 2 2 0.7, null 1 1 null'
}

test_a_program_answers_for_the_time_that_it_ran_and_a_shell_for_none() {
    capture more="$(printf 'Program=name:%s,start_s:%s,end_s:%s,processes:1,cpu_us:%s\n' \
        bash 0 3600 1000 fetch 0 2700 0 solve 2700 3600 3599999000)" >"$scratch/runs"
    expect_equal "$(rows program cpu_hours cpu_efficiency)" 'fetch 3 0, solve 1 1'
}

test_only_failed_runs_have_a_cause() {
    {
        capture id=1; capture id=2 state=CANCELLED; capture id=3 state=TIMEOUT
        capture id=4 state=FAILED more=Cause=disk-full; capture id=5 state=FAILED more=Cause=disk-full
    } >"$scratch/runs"
    expect_equal "$(rows cause runs)" 'disk-full 2, timeout 1'
}

test_a_kind_of_work_is_one_users_series() {
    { capture id=1 name=sim_1 && capture id=2 name=sim_2 && capture id=3 name=sim_3 user=user2 uid=2; } >"$scratch/runs"
    expect_equal "$(rows work user runs)" 'sim_* user1 2, sim_* user2 1'
}

test_a_key_that_is_mistyped_gets_the_list_and_the_docs_name_each() {
    run sreceipt report --by mnth
    expect_match "$status $stderr" '^2 .*takes user, .* or month.*did you mean month'
    local key
    # shellcheck disable=SC2013 # they are words
    for key in $(some sed -n 's/.*takes \([a-z, ]*\) or \([a-z]*\).*/\1 \2/p' <<<"${stderr//,/}"); do
        expect grep -qF "\`$key\`" docs/reports.md
        expect grep -qw "$key" <(sed -n '/^.BI \\-\\-by/,/^.TP/p' docs/sreceipt.1)
        expect grep -qE -- "--by\) .*\b$key\b" packaging/sreceipt.bash
    done
    run sreceipt report --prometheus --json
    expect_match "$status $stderr" '^2 .*choose one of --json and --prometheus'
}

test_cost_and_co2_appear_once_the_site_has_rates() {
    capture more=$'EnergyShareMj=7200000000\nEnergyWatchedS=3600' >"$scratch/runs"
    expect_lacks "$(sreceipt report "$scratch/runs")" COST
    with_settings price=0.5EUR co2=250
    expect_equal "$(rows user cost cost_wasted energy_kwh co2_kg)" 'user1 2 1.5 2 0.5'
    expect_match "$(sreceipt report "$scratch/runs" | xargs)" 'COST LOST KWH KG CO2 user1 .* 2.00 1.50 2(.0)? 0.50? '
    expect_match "$(sreceipt report --html "$scratch/runs" | text_of)" 'unused cost about 1.50 EUR.* 2(.0)? kWh 500 g of CO2'
}

# series COUNT prints runs of one kind, of which the third needed most memory.
series() {
    local id
    for id in $(seq "$1"); do
        capture id="$id" end=$((1767225600 + id * 4000)) peak=$(((id == 3 ? 3 : 1) * GIB))
    done
}

test_the_page_says_what_advise_says() {
    series 30 >"$scratch/runs"
    run sreceipt report --html "$scratch/runs"
    expect_contains "$(text_of <<<"$stdout")" 'Jobs used 25% of the CPU time that they held.'
    expect_equal "$(grep -o '<code>[^<]*' <<<"$stdout" | cut -c7- | sort | xargs)" \
        "$(sreceipt advise "$scratch/runs" | awk '/^#SBATCH/ { print $2 }' | sort | xargs)"
}

test_the_page_never_forgets_the_run_that_needed_most() {
    expect_between "$(series 150 | sreceipt report --html - | sed -n 's/.*<code>--mem=\([0-9]*\)M.*/\1/p')" 3300 4000
}

test_a_groups_or_users_page_holds_nobody_elses_jobs() {
    {
        capture id=1
        capture id=424242 state=FAILED user=other uid=2 {name,account,partition,cluster,node}=other gpus=1 \
            more=$'Gpu=index:0,model:other\nProgram=name:other,start_s:0,end_s:3600,cpu_us:9000000\nCause=disk-full'
    } >"$scratch/runs"
    capture id=1 >"$scratch/own"
    expect_contains "$(sreceipt report --html "$scratch/runs")" 424242
    local filter
    for filter in --account=physics --user=user1; do
        expect_equal "$(sreceipt report --html $filter "$scratch/runs" | grep -v 'Made by')" \
            "$(sreceipt report --html $filter "$scratch/own" | grep -v 'Made by')"
    done
    expect_contains "$(sreceipt report --html -A physics "$scratch/runs")" '<h1>Jobs in account physics on one</h1>'
}

test_users_text_stays_text_in_the_page_and_the_metrics() {
    local text='<x>"\x5c\x0a\x1b'
    {
        capture {name,user,account,partition,cluster}="$text" gpus=1 \
            more="Gpu=index:0,model:$text"$'\n'"Program=name:$text,start_s:0,end_s:9,cpu_us:9000000"
        capture id=2
    } >"$scratch/runs"
    run sreceipt report --html "$scratch/runs"
    expect_contains "$stdout" '&#60;x&#62;'
    expect_lacks "$stdout" '<x>'
    expect_lacks "$stdout" $'\e'
    run sreceipt report --prometheus "$scratch/runs"
    expect_contains "$stdout" '<x>\"'
    expect_equal "$(matching -vE '^# |^sreceipt_[a-z0-9_]+(\{([a-z]+="([^"\\]|\\["\\])*",?)+\})? [0-9.e+-]+$' <<<"$stdout")" ''
}

test_the_page_allows_its_own_script_and_no_other() {
    local page script hash
    page=$(capture | sreceipt report --html -)
    script=$(sed -n 's/^<script>\(.*\)<\/script>$/\1/p' <<<"$page")
    hash=$(printf %b "$(printf %s "$script" | sha256sum | cut -c-64 | sed 's/../\\x&/g')" | base64)
    expect_equal "$(grep -o "script-src [^\"]*" <<<"$page")" "script-src 'sha256-$hash'"
}

test_the_page_says_its_period_and_what_is_approximate() {
    { capture id=1 && capture id=2 end=1767657600; } >"$scratch/runs"
    expect_contains "$(sreceipt report --html "$scratch/runs")" '>Runs from 1 January 2026 to 6 January 2026.<'
    expect_contains "$(sreceipt report --html "$SITE")" 'The figures of 5 runs are approximate.'
    expect_contains "$(sreceipt report --html -A nobody "$SITE")" 'No runs in what was named.'
}

PROFILE=Profile=samples:9000,own:900000,mpi:1800000,unknown:900000

test_time_by_class_adds_up_and_what_is_unknown_is_not_spread() {
    { capture id=1 more=$PROFILE && capture id=2 && capture id=3 uid=2 user=plain; } >"$scratch/runs"
    expect_equal "$(rows user cpu_efficiency cpu_compute_efficiency cpu_hours_{own,mpi,math,unknown})" \
        'user1 0.25 0.125 0.25 0.5 0 1.25, plain 0.25 null null null null 1'
    expect_match "$(sreceipt report "$scratch/runs" | one_line)" \
        'USED +COMPUTE +LOST .* 25% +1[23]% .*went: unknown 75%, MPI 17%, own code 8%\.'
    expect_contains "$(sreceipt report --html "$scratch/runs" | text_of)" 'own code 8% MPI 17% unknown 75%'
    expect_contains "$(sreceipt report --prometheus "$scratch/runs")" 'partition="main",class="mpi"} 1800'
    expect_lacks "$(capture | sreceipt report -)" COMPUTE
}

test_of_equally_busy_users_the_one_who_spun_comes_first_but_messages_are_no_loss() {
    {
        capture id=1 user=a
        capture id=2 uid=2 user=b more=$PROFILE
        capture id=3 uid=3 user=c more=${PROFILE/mpi/threads}
    } >"$scratch/runs"
    expect_equal "$(rows user cpu_hours_wasted cpu_hours_spun)" 'c 3 0.5, a 3 null, b 3 0'
    expect_contains "$(sreceipt report "$scratch/runs" | one_line)" 'CPU-hours were spun away'
}

test_users_who_lost_the_same_are_in_order_of_name_however_their_runs_were_added_up() {
    local uid run
    for uid in 1 2 3 4 5; do
        for run in {0..4}; do
            capture id="$uid$run" uid="$uid" user="u$uid" | sed "s/^CpuUs=.*/CpuUs=$((1234567891 / (1 + (uid + run) % 5)))/"
        done
    done >"$scratch/runs"
    expect_equal "$(rows user runs)" 'u1 5, u2 5, u3 5, u4 5, u5 5'
}

# A summary has no ranks, so the index must keep what they showed.
test_what_uneven_ranks_spun_is_known_after_packing_and_pruning() {
    local ranks=ranks:4,mpi_ranks:4,ranks_cpu:3600000,ranks_mpi:1800000,busiest:0,busiest_cpu:900000,busiest_mpi:0
    local folder=$scratch/store/$UID/v1/jobs/0/0
    export SRECEIPT_STORE=$scratch/store
    mkdir -p "$folder"
    capture uid=$UID more=$PROFILE,$ranks >"$folder/1.1767222000-1767225600.txt"
    find "$SRECEIPT_STORE" -exec touch -d '1 hour ago' {} +
    for command in pack prune; do
        expect_contains "$(sreceipt $command --older-than 2d)" ' 1 '
        run_json sreceipt report --since 2020-01-01 --json
        expect_json 'map(.cpu_hours_spun)' '[0.5]'
    done
}

test_a_jobs_classes_are_not_spread_over_its_programs() {
    capture more=$PROFILE$'\n'"$(printf 'Program=name:%s,start_s:0,end_s:3600,cpu_us:1800000000\n' a b)" >"$scratch/runs"
    expect_equal "$(rows program cpu_hours_mpi cpu_hours_unknown)" 'a null 0.5, b null 0.5'
}

test_a_jobs_page_has_its_classes_functions_and_waits_as_text() {
    local lines=("$PROFILE,filesystem:720000" 'ProfileTimeline=1800,36000,o25u25,m50' 'ProfileMounts=ms:360000,on:/<x>'
        'ProfileFunctions=ms:1800000,is:mpi,in:lib<x>.so,fn:poll<x>\x1b')
    run sreceipt --html <(capture more="$(printf '%s\n' "${lines[@]}")")
    expect_lacks "$stdout" '<x>'
    expect_lacks "$stdout" $'\e'
    expect_match "$(text_of <<<"$stdout")" 'own code 25% MPI 50% unknown 25% .* files 12m 0.2 .*/&#60;x&#62; 6m 0.1 .* poll&#60;x&#62;.* lib&#60;x&#62;.so 50%'
    # One of four CPUs, through the second half.
    expect_contains "$stdout" '<path class="mpi" d="M250.0 208.0v-47.5H500.0v47.5z">'
    expect_lacks "$(capture | sreceipt --html -)" 'Where the time went'
}

# failing_on NODE USERS prints a run of each user on each of 16 nodes. Those on that node failed.
failing_on() {
    local uid node jobs=0
    for ((uid = 1; uid <= $2; uid++)); do
        for node in "$1" n{2..16}; do
            capture id=$((++jobs)) uid=$uid "node=$node" state="$([[ $node == "$1" ]] && echo FAILED || echo COMPLETED)"
        done
    done
}

test_a_node_that_fails_several_users_is_named_in_every_format() {
    failing_on '<n1>' 6 >"$scratch/runs"
    run_json sreceipt report --suspects --json "$scratch/runs"
    expect_json 'map([.node, .symptom, .runs, .runs_affected, .runs_expected + 0, .users, .users_affected, .cluster])' \
        '[["<n1>","failing",6,6,0,6,6,"one"]]'
    expect_contains "$(sreceipt report --suspects --csv "$scratch/runs")" '<n1>,failing,6,6,'
    expect_match "$(sreceipt report "$scratch/runs" | one_line)" 'Suspect nodes:.* <n1> +failing .*the 16 nodes compared'
    expect_contains "$(sreceipt report --html "$scratch/runs")" '<td>&#60;n1&#62;</td><td>failing</td>'
    expect_contains "$(sreceipt report --prometheus "$scratch/runs")" 'suspect_nodes{symptom="failing"} 1'
}

test_two_users_name_no_node_and_one_cannot_judge() {
    failing_on n1 2 >"$scratch/runs"
    expect_lacks "$(sreceipt report "$scratch/runs")" Suspect
    expect_contains "$(sreceipt report --suspects "$scratch/runs")" 'Of 16 nodes compared, none'
    expect_contains "$(failing_on n1 1 | sreceipt report --suspects -)" 'No node can be compared.'
}

test_a_hang_is_told_from_a_run_that_only_needed_more_time() {
    failing_on n1 6 | sed 's/JobState=FAILED/JobState=TIMEOUT/' >"$scratch/runs"
    expect_contains "$(sreceipt report --suspects --csv "$scratch/runs")" 'n1,slow,6,6,'
    sed -i 's/^\(TimelineCpu.*=\).*/\11000,0,0,0/' "$scratch/runs"
    expect_contains "$(sreceipt report --suspects --csv "$scratch/runs")" 'n1,hanging,6,6,'
}

test_a_gpu_that_reports_faults_to_two_users_names_its_node() {
    local fault=Gpu=index:0,source:nvml,sharing:whole,ecc_uncorrected:1
    { capture id=1 gpus=1 more=$fault && capture id=2 gpus=1 more=$fault && capture id=3 uid=2; } >"$scratch/runs"
    expect_lacks "$(sreceipt report "$scratch/runs")" Suspect
    capture id=4 uid=2 gpus=1 more=$fault state=FAILED >>"$scratch/runs"
    expect_equal "$(sreceipt report --suspects --csv --no-header "$scratch/runs")" 'n1,gpu-fault,4,3,,2,2,one'
}

# edited ID SED_SCRIPT adds such a run to $scratch/runs.
edited() { capture "id=$1" more=$'OnlineCpus=16\nNodeMemBytes=68719476736\nEnergyShareMj=9' | sed "$2" >>"$scratch/runs"; }

test_a_run_that_cannot_have_happened_is_left_out_and_named() {
    edited 1 ''
    edited 2 's/RunTime=01/RunTime=9000-01/'
    edited 3 's/RunTime=01/RunTime=90-01/'
    capture id=4 end=$((EPOCHSECONDS + 86400)) >>"$scratch/runs"
    edited 5 's/^CpuUs=.*/&000/'
    edited 6 's/^MemPeakBytes=.*/&000/'
    edited 7 's/cpu=4,/cpu=40000,/g'
    edited 8 's/node=1,/node=100000,/g'
    edited 9 's,gpu=0,gpu=5000,g'
    edited 10 's/mem=8G/mem=8000T/g'
    edited 11 's/billing=4/&00000000/g'
    edited 12 's/^EnergyShareMj=9/&00000000000000/'
    edited 13 's/^SubmittedAt=.*/SubmittedAt=1/'
    run sreceipt report --csv "$scratch/runs"
    expect_match "$status $stdout" '^1 .*user1,1,0,4'
    expect_equal "$(grep -oP 'job \K\d+(?= is left out: )' <<<"$stderr" | xargs)" "$(seq 2 9 | xargs)"
    expect_contains "$({ sreceipt report "$scratch/runs" || :; } | one_line)" 'leaves out 12 files or runs'
}

test_a_fast_clock_and_use_beyond_the_allocation_are_possible() {
    capture id=1 end=$((EPOCHSECONDS + 7200)) >"$scratch/runs"
    edited 2 's/^CpuUs=.*/CpuUs=57600000000/'
    edited 3 's/^MemPeakBytes=.*/MemPeakBytes=68719476736/'
    edited 4 's/^MemSource=.*/MemSource=proc/; s/^MemPeakBytes=.*/&000/'
    edited 5 's/cpu=4,/cpu=1200000,/g; s/node=1,/node=9400,/g; s,gpu=0,gpu=75200,g'
    run_json sreceipt report --json "$scratch/runs"
    expect_json '.[0].runs' 5
}

test_the_owner_of_a_folder_answers_for_its_totals_unless_they_are_impossible() {
    new_store jobs 1 1
    local line="Month=2026-01 User=daemon FirstEndAt=1767225600 LastEndAt=1767225600" words
    {
        echo TotalsFormat=1
        for words in 'good CpuHours=8' 'a CpuHours=1e12' 'b CpuHours=8 CpuHoursWasted=1e6' 'c Failed=3' \
            'd CpuHours=8 Money=1e12' 'e CpuHours=8 EnergyKwh=1e6' 'f LastEndAt=4000000000' 'g Runs=900000000' \
            'h CpuHours=8 CpuHoursUsed=4 CpuHoursMpi=7'; do
            echo "$line Runs=2 Account=$words"
        done
        echo End
    } >"$mine/totals"
    run sreceipt report --csv --since 2025-12-01 --until 2026-02-01
    expect_match "$status $stdout" $'^1 [^\n]*\n'"$(id -un)"$',2,0,8[^\n]*$'
    expect_equal "$(grep -c 'a total for 2026-01 .* is left out: ' <<<"$stderr")" 8
}

test_a_long_report_shows_progress_only_on_a_terminal() {
    local slowly=(with_fault RUN_AT=1500 'RUN=sleep 1')
    new_store runs 3000 20
    run "${slowly[@]}" sreceipt report
    expect_equal "$stderr" fault_at
    export -f with_fault
    expect_match "$(BUILD=$BUILD SHELL=/bin/bash script -qec "${slowly[*]@Q} sreceipt report" /dev/null)" \
        $'\rReading: [0-9]+%\r.*\r +\rUSER '
}

test_with_a_key_the_page_is_the_plain_table() {
    expect_match "$(capture | sreceipt report --html --by name - | text_of)" 'NAME RUNS FAILED .* sim 1 0 4'
}

test_metrics_have_totals_and_health_but_no_job_or_user() {
    with_settings
    mkdir -p "$scratch/spool/n1"
    touch -d '1 hour ago' "$scratch/spool/n1/1-1-424242-1."{out,torn}
    echo 3 >"$scratch/spool/n1/lock"
    { capture id=424242 && capture id=424243 state=TIMEOUT; } >"$scratch/runs"
    run sreceipt report --prometheus "$scratch/runs"
    local line
    for line in 'runs{cluster="one",partition="main"} 2' 'cpu_wasted_seconds{cluster="one",partition="main"} 21600' \
        'failures{cause="timeout"} 1' 'last_capture_timestamp_seconds 1767225600' 'report_success 1' \
        'spool_captures{state="'{'waiting"} 1','torn"} 1','dropped"} 3','lost"} 0'}; do
        expect grep -qxF "sreceipt_$line" <<<"$stdout"
    done
    expect_lacks "$stdout" 42424
    expect_lacks "$stdout" user1
    # shellcheck disable=SC2013 # they are words
    for line in $(some awk '/^# TYPE/ { print substr($3, 10) }' <<<"$stdout"); do
        expect grep -qF "\`$line\`" docs/reports.md
    done
    run sreceipt report --prometheus "$scratch/none"
    expect_match "$status $stdout" '^1 .*sreceipt_report_success 0'
}

test_many_partitions_make_few_series_that_still_add_up() {
    local id
    for id in {1..80}; do capture id="$id" partition="p$id"; done >"$scratch/runs"
    expect_equal "$(sreceipt report --prometheus "$scratch/runs" | awk '/^sreceipt_runs/ { n++; sum += $2 } END { print n, sum }')" '65 80'
}

test_packing_changes_no_report() {
    new_store runs 900 100
    reports() {
        local key
        for key in work program cause node week; do sreceipt report --since 200d --by $key | grep -v '^Runs from'; done
        sreceipt report --since 200d --html | grep -v 'Made by' | text_of | fold -s; echo
    }
    local loose
    loose=$(reports)
    find "$SRECEIPT_STORE" -exec touch -d '1 hour ago' {} +
    sreceipt pack --older-than 2d
    expect diff <(echo "$loose") <(reports)
}

test_pruned_runs_count_by_their_months() {
    new_store runs 400 300
    months() { sreceipt report --since 400d --by month --csv 2>/dev/null | cut -d, -f1-3; }
    local before
    before=$(months)
    sreceipt prune --older-than 100d
    expect_equal "$(months)" "$before"
    expect_match "$(sreceipt report --since 400d --html | text_of)" ' were pruned.* Runs 400 .*in the month in which'
    expect_match "$(sreceipt report --since 400d --by node | xargs)" 'pruned runs are left out'
}

start_tests
