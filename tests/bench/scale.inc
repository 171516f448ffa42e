# shellcheck shell=bash disable=SC2154 # from run.sh and lib.sh
# The rows for large and slow stores. YEAR_RUNS, LIST_RUNS, RECORDS and USERS set their sizes.
# A million runs take 8 GiB of disk loose, and as much again while they are packed.

YEAR_RUNS=${YEAR_RUNS:-1000000} LIST_RUNS=${LIST_RUNS:-300000} RECORDS=${RECORDS:-800000} USERS=${USERS:-3000}

peak_mib() { command time -f %M "$@" 2>&1 >/dev/null | awk '{ print $1 / 1024 }'; }

# The median of three, in milliseconds.
time_of() {
    hyperfine -N --warmup 1 --runs 3 --export-json "$suite_dir/time.json" "$1" >/dev/null 2>&1
    jq '.results[0].median * 1000' "$suite_dir/time.json"
}

# as_uid UID COMMAND... runs a copy of one of our programs that any user can reach.
as_uid() { setpriv --reuid "$1" --regid "$1" --clear-groups "$suite_dir/$2" "${@:3}"; }

open_to_users() {
    cp "$BUILD/sreceipt" "$BUILD/tests/make_store" "$suite_dir/"
    chmod 755 "$suite_dir"
}

# Users with a hundred runs a day each, for a year.
bench_year() {
    local store=$suite_dir/a-year each=$((YEAR_RUNS < 36500 ? YEAR_RUNS : 36500)) made uid=20000 cat_ms report
    open_to_users
    install -d -m 3777 "$store"
    for ((made = 0; made < YEAR_RUNS; made += each)); do
        as_uid $((uid++)) make_store "$store" runs $((YEAR_RUNS - made < each ? YEAR_RUNS - made : each)) \
            $((each / 100)) $((1000 + made))
    done
    mkdir "$suite_dir/one-loose"
    cp -a "$store/20000" "$suite_dir/one-loose/"
    find "$store" -name '*.txt' >"$suite_dir/files"
    sync
    cat_ms=$(time_of "xargs -a $suite_dir/files cat") report="sreceipt --store $store report --since 400d"
    sreceipt --store "$store" pack --older-than 1s >/dev/null
    sync
    row "report of $YEAR_RUNS packed runs" "$(time_of "$report")" 'cat of them, loose' "$cat_ms" ms 0.1
    # shellcheck disable=SC2086 # it is several words
    row 'Its memory' "$(peak_mib $report)" limit 64 MiB 1
    row 'Inodes for a packed run' "$(jq -n "$(find "$store" | wc -l) / $YEAR_RUNS")" limit 0.02 inodes 1
    RUNS=100 medians "sreceipt --store $store -u 20000 1550" "sreceipt --store $suite_dir/one-loose -u 20000 1550"
    row 'One job, packed' "${ms[0]}" loose "${ms[1]}" ms 2
    rm -r "$store" "$suite_dir/one-loose"
}

bench_memory() {
    local list=(sreceipt --store "$suite_dir/long" list --since 400d) command
    new_store long runs "$LIST_RUNS" 365
    row "list of $LIST_RUNS runs" "$(peak_mib "${list[@]}")" limit 64 MiB 1
    row 'The same, sorted by name and peak' \
        "$(jq -n "$(peak_mib "${list[@]}" --sort name,-peak) * $MIB / $LIST_RUNS")" limit 300 'bytes a run' 1
    rm -r "$suite_dir/long"
    seq -f 'JobId=%.0f JobName=x UserId=u(1) JobState=COMPLETED ExitCode=0:0 RunTime=00:01:00 TimeLimit=01:00:00 SubmitTime=2025-05-06T08:00:00 StartTime=2025-05-06T20:00:30 EndTime=2025-05-06T20:01:30 NodeList=n1 NumNodes=1 NumCPUs=2 MinMemoryNode=1G Command=/x WorkDir=/ StdOut=/o' \
        "$RECORDS" >"$suite_dir/records"
    for command in report list; do
        row "$command of $RECORDS one-line records" "$(peak_mib sreceipt $command "$suite_dir/records")" limit 256 MiB 1
    done
    rm "$suite_dir/records"
}

# The system calls on the store that can need its server: all but those on what is already open.
calls_of() {
    strace -fy -o "$suite_dir/calls" "$@" >/dev/null
    grep -F "$suite_dir/slow" "$suite_dir/calls" | grep -cvE '^[0-9]+ +(execve|close|fstat|<\.\.\.)|AT_EMPTY_PATH'
}

# The kernel keeps names for a second, so that after a pause each part of a path is a call too.
cold_ms() {
    hyperfine -N --prepare 'sleep 1.2' --runs 5 --export-json "$suite_dir/time.json" "$*" >/dev/null 2>&1
    jq '.results[0].median * 1000' "$suite_dir/time.json"
}

bench_slow() {
    local server=$suite_dir/server slow=$suite_dir/slow uid who
    [[ -w /dev/fuse ]] || skip 'needs /dev/fuse'
    open_to_users
    mkdir -m 755 "$server" "$slow" "$server/.owners"
    for ((uid = 20000; uid < 20000 + USERS; uid++)); do
        install -d -o $uid -m 2750 "$server/$uid"
        as_uid $uid make_store "$server" runs 1 0 $((uid * 100))
        printf '\n%d=%d;' $((uid * 100)) $uid >>"$server/.owners/$((uid / 100))"
    done
    as_uid 20000 make_store "$server" runs 700 7
    echo 5 >"$suite_dir/mode"
    slow_fs "$server" "$slow" "$suite_dir/mode"
    defer umount "$slow"
    local ours=(sreceipt --store "$slow")
    for who in 'its owner:-u 20001' "staff, among $USERS users:"; do
        # shellcheck disable=SC2086 # it is two words or none
        set -- "${ours[@]}" ${who#*:} 2000100
        row "Calls for one job, by ${who%:*}" "$(calls_of "$@")" limit 10 calls 1
        row 'Its time at 5 ms a call, with no name cached' "$(cold_ms "$@")" '10 calls' 50 ms 1
    done
    set -- "${ours[@]}" list -u 20000
    row 'list of a week of 700 runs, at 5 ms a call' "$(cold_ms "$@")" 'its calls over 16 threads' \
        "$(jq -n "$(calls_of "$@") * 5 / 16")" ms 3
}
