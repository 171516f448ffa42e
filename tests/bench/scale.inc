# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # from run.sh and lib.sh
# The rows for large and slow stores. YEAR_RUNS, LIST_RUNS, RECORDS and USERS set their sizes.
# A million runs take 8 GiB of disk, and as much memory to stay cached.

YEAR_RUNS=${YEAR_RUNS:-1000000} LIST_RUNS=${LIST_RUNS:-300000} RECORDS=${RECORDS:-800000} USERS=${USERS:-3000}

# time_of HYPERFINE_WORDS... prints the median in milliseconds.
time_of() {
    hyperfine -N --export-json "$suite_dir/time.json" "$@" >/dev/null 2>&1
    jq '.results[0].median * 1000' "$suite_dir/time.json"
}

# as_uid UID COMMAND... runs a copy of one of our programs that any user can reach.
as_uid() { setpriv --reuid "$1" --regid "$1" --clear-groups "$suite_dir/$2" "${@:3}"; }

open_to_users() {
    cp "$BUILD/sreceipt" "$BUILD/tests/make_store" "$suite_dir/"
    chmod 755 "$suite_dir"
}

# Users with a hundred runs a day each, for a year.
make_year() {
    local each=$((YEAR_RUNS < 36500 ? YEAR_RUNS : 36500)) made count uid=20000
    install -d -m 3777 "$1"
    for ((made = 0; made < YEAR_RUNS; made += each, uid++)); do
        count=$((YEAR_RUNS - made < each ? YEAR_RUNS - made : each))
        (($(jobs -pr | wc -l) < $(nproc))) || wait -n
        {
            STORE_SCATTERED=yes as_uid $uid make_store "$1" runs $count $((count / 100)) $((1000 + made))
            as_uid $uid sreceipt pack --store "$1" --older-than 3650d >/dev/null
        } &
    done
    wait
}

bench_year() {
    local store=$suite_dir/a-year loose=$suite_dir/one-loose cat_ms inodes totals began
    local report=(sreceipt --store "$store" report --since 400d)
    open_to_users
    defer rm -rf "$store" "$loose"
    make_year "$store"
    mkdir "$loose"
    cp -a "$store/20000" "$loose/"
    find "$store" -name '*.txt' >"$suite_dir/files"
    inodes=$(find "$store" | wc -l)
    sync
    cat_ms=$(time_of --runs 1 "xargs -a $suite_dir/files cat")
    began=$EPOCHREALTIME totals=$("${report[@]}" | sed '/^$/,$d')
    row "report of a year of $(figure "$YEAR_RUNS") runs, loose" "($EPOCHREALTIME - $began) * 1000" cat "$cat_ms" ms 2
    began=$EPOCHREALTIME
    expect_contains "$(sreceipt --store "$store" pack --older-than 1s)" "Packed $(figure "$YEAR_RUNS") captures"
    row 'pack of them' "($EPOCHREALTIME - $began) * 1000" cat "$cat_ms" ms
    sync
    expect_equal "$("${report[@]}" | sed '/^$/,$d')" "$totals"
    row 'report of them, packed' "$(time_of --runs 5 "${report[*]}")" 'cat of them, loose' "$cat_ms" ms 0.1
    RUNS=5 medians "${report[*]}" "${report[*]} --csv"
    row 'The same, with its test for suspect nodes' "${ms[0]}" 'as CSV, without' "${ms[1]}" ms 1.25
    limit_row 'Its memory' "$(peak_mib 2 "${report[@]}")" MiB 64
    limit_row 'Inodes for a packed run' "$(find "$store" | wc -l) / $YEAR_RUNS" '' 0.02 "loose: $(figure "$inodes / $YEAR_RUNS")"
    row 'Disk for a packed run' "$(du -sk "$store/20000" | cut -f1) / $(grep -c /20000/ "$suite_dir/files")" \
        loose "$(du -sk "$loose" | cut -f1) / $(grep -c /20000/ "$suite_dir/files")" KiB
    RUNS=50 medians "sreceipt --store $store -u 20000 1550" "sreceipt --store $loose -u 20000 1550"
    row 'One job, packed' "${ms[0]}" loose "${ms[1]}" ms 2
}

bench_memory() {
    local list=(sreceipt --store "$suite_dir/long" list --since 400d) command
    new_store long runs "$LIST_RUNS" 365
    limit_row "Memory for list of $(figure "$LIST_RUNS") runs" "$(peak_mib "$LIST_RUNS" "${list[@]}")" MiB 64
    limit_row 'The same for each run, sorted by name and peak' \
        "$(peak_mib "$LIST_RUNS" "${list[@]}" --sort name,-peak) * $MIB / $LIST_RUNS" B 300
    rm -r "$suite_dir/long"
    seq -f 'JobId=%.0f JobName=x UserId=u(1) JobState=COMPLETED ExitCode=0:0 RunTime=00:01:00 TimeLimit=01:00:00 SubmitTime=2025-05-06T08:00:00 StartTime=2025-05-06T20:00:30 EndTime=2025-05-06T20:01:30 NodeList=n1 NumNodes=1 NumCPUs=2 MinMemoryNode=1G Command=/x WorkDir=/ StdOut=/o' \
        "$RECORDS" >"$suite_dir/records"
    for command in "report:2" "list:$RECORDS"; do
        limit_row "Memory for ${command%:*} of $(figure "$RECORDS") one-line records" \
            "$(peak_mib "${command#*:}" sreceipt "${command%:*}" "$suite_dir/records")" MiB 256
    done
    rm "$suite_dir/records"
}

make_sites() {
    local size uid
    open_to_users
    for size in 400 4000; do
        STORE_DIVERSE=yes STORE_KINDS=$size loose_store "diverse$size" runs $size 20
    done
    for size in 15 150; do
        install -d -m 3777 "$corners/users$size"
        for ((uid = 20000; uid < 20000 + size; uid++)); do
            STORE_SCATTERED=yes as_uid $uid make_store "$corners/users$size" runs 5 6 $((uid * 10))
        done
    done
    install -D tests/bench/many_accounts.sh "$corners/bin/sacct"
    echo "optional sreceipt.so store=$corners/users15 digest_dir=$corners/told digest_waste=1" >"$corners/plugstack.conf"
    touch "$corners/slurm.conf"
}

# maintenance_rows WORK SIZE STORE: each run works on a copy, which is made of links and is counted.
maintenance_rows() {
    local command
    for command in pack prune; do
        growth_row "\`$command\`, $1" "$2" sh -c 'rm -rf "$1.copy"; cp -al "$1" "$1.copy"; exec sreceipt --store "$1.copy" "$2" --older-than 3d' \
            - "$corners/$3@" $command
    done
}

growth_of_store_commands() {
    local words both=(report 'report --html' 'report --prometheus' 'digest -n' 'doctor --verify')
    local -x SLURM_CONF=$corners/slurm.conf PATH=$corners/bin:$PATH
    make_sites
    growth_rows 'runs of as many names, accounts and nodes' 400 diverse "${both[@]}" 'report --suspects' \
        'report --by account --csv' 'report --by work --json' 'report --by node' 'report --by name --html'
    maintenance_rows 'the same' 400 diverse
    growth_rows users 15 users "${both[@]}"
    maintenance_rows users 15 users
    for words in 'report --sacct --by name' 'report --sacct --html'; do
        # shellcheck disable=SC2086 # they are several
        growth_row "\`$words\`, jobs, with sacct's stand-in" 500 env MANY_JOBS=@ sreceipt $words
    done
}

# metrics_calls STORE [WORD...] counts the system calls that the cron file's line makes on it.
metrics_calls() {
    strace -fyqq -o "$suite_dir/calls" sreceipt --store "$1" report --prometheus --since 1d "${@:2}" >/dev/null 2>&1
    grep -v 'resumed>' "$suite_dir/calls" | grep -cE "$1[/>]"
}

# metrics_rows SHAPE ID_STEP: 12 users have 120 runs a day each, so that 10 end in ten minutes.
metrics_rows() {
    local store=$suite_dir/metrics-$2 uid plain first later
    install -d -m 3777 "$store"
    for ((uid = 20000; uid < 20012; uid++)); do
        STORE_ID_STEP=$2 as_uid $uid make_store "$store" runs 240 2
        install -d -o $uid "$store/$uid/v1/packs"
    done
    plain=$(metrics_calls "$store") first=$(metrics_calls "$store" --output "$store.prom")
    for ((uid = 20000; uid < 20010; uid++)); do as_uid $uid make_store "$store" runs 1 0 $((1000 + 240 * $2)); done
    later=$(metrics_calls "$store" --output "$store.prom")
    expect_near "$(awk '/^sreceipt_runs/ { sum += $2 } END { print sum }' "$store.prom")" 1450 1
    row "Store calls for each run in a day's metrics, $1" "$first / 1440" 'with no cache' "$plain / 1440" calls
    row 'The same, ten minutes later' "$later / 1440" 'with no cache' "$plain / 1440" calls 0.1
    rm -r "$store"
}

bench_metrics() {
    open_to_users
    metrics_rows 'with 10 runs of a user in 100 ids' 10
    metrics_rows 'with 1 in 100' 100
}

# The kernel remembers a name of slow_fs for a second.
forget_names() { sleep 1.2; }

# As on a login node, where the upper folders have been in use. The files are still unknown.
know_folders() {
    forget_names
    (cd "$suite_dir/server" && find .owners 20000 -name days -prune -o -type d -print) |
        (cd "$suite_dir/slow" && xargs stat >/dev/null)
}

# trips_of PREPARATION COMMAND... counts the requests that reach the server.
trips_of() {
    echo 0 >"$suite_dir/mode"
    "$1"
    : >"$suite_dir/mode.calls"
    "${@:2}" >/dev/null
    wc -c <"$suite_dir/mode.calls"
    rm "$suite_dir/mode.calls"
}

cold_ms() {
    echo 5 >"$suite_dir/mode"
    time_of --prepare 'sleep 1.2' --runs 3 "$*"
}

# trips_row WORK COMMAND...
trips_row() {
    local known cold
    known=$(trips_of know_folders "${@:2}") cold=$(trips_of forget_names "${@:2}")
    limit_row "Round trips for $1" "$known" '' 10 "with no folder known: $cold"
}

# One user has a hundred runs a day and their histories, and each of the others has one run.
make_crowd() {
    local uid id
    mkdir -m 755 "$1" "$1/.owners"
    for ((uid = 20000; uid < 20000 + USERS; uid++)); do
        install -d -o $uid -m 2750 "$1/$uid"
        STORE_HISTORIES=yes as_uid $uid make_store "$1" runs 1 0 $((uid * 100))
    done
    STORE_HISTORIES=yes as_uid 20000 make_store "$1" runs 700 7
    for ((id = 1; id < 10000; id++)); do printf '\n%d=%d;' $id 20000 $id 20000; done >"$1/.owners/0"
}

bench_slow() {
    local server=$suite_dir/server slow=$suite_dir/slow
    local staff=(sreceipt --store "$slow")
    local owner=(setpriv --reuid 20000 --regid 20000 --clear-groups "$suite_dir/sreceipt" --store "$slow")
    [[ -w /dev/fuse ]] || skip 'needs /dev/fuse'
    open_to_users
    make_crowd "$server"
    mkdir "$slow"
    slow_fs "$server" "$slow" "$suite_dir/mode"
    defer umount "$slow"
    trips_row "one job's figures, by its owner" "${owner[@]}" list 1550
    trips_row "the same, by staff among $(figure "$USERS") users" "${staff[@]}" list 1550
    trips_row 'its receipt, with advice from its history, by its owner' "${owner[@]}" 1550
    trips_row 'the same, by staff' "${staff[@]}" 1550
    limit_row 'That receipt at 5 ms a call, with no folder known' "$(cold_ms "${staff[@]}" 1550)" ms 70
    limit_row 'The same, by its owner' "$(cold_ms "${owner[@]}" 1550)" ms 70
    row 'list of a week of 700 runs, at 5 ms a call' "$(cold_ms "${owner[@]}" list)" 'its calls over 16 threads' \
        "$(trips_of forget_names "${owner[@]}" list) * 5 / 16" ms 3
}
