#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs each fuzzer from its seeds: for a fixed number of inputs, or for FUZZ_SECONDS.
set -euo pipefail

count=0
seed() { printf '%b' "$2" >"$corpus/$1"; }

# The seeds of the store's files are what this build writes.
export FUZZ_FOLDER SRECEIPT_STORE
FUZZ_FOLDER=$(mktemp -d) SRECEIPT_STORE=$FUZZ_FOLDER/store
trap 'rm -r "$FUZZ_FOLDER"' EXIT
mine=$SRECEIPT_STORE/$UID/v1
mkdir "$SRECEIPT_STORE" "$FUZZ_FOLDER/v1"
for words in 'runs 9 300' 'array 100 2' 'wide 900 2'; do
    # shellcheck disable=SC2086 # it is several words
    STORE_HISTORIES=1 "$BUILD/tests/make_store" "$SRECEIPT_STORE" $words
done
"$BUILD/sreceipt" prune --older-than 100d >/dev/null
"$BUILD/sreceipt" pack --older-than 0s >/dev/null
pack=$(find "$mine/packs" -name '100-*.tar')
cp "$pack" "$FUZZ_FOLDER/sound.tar"

for fuzzer; do
    fuzzer=$(realpath "$fuzzer") corpus=$fuzzer.corpus
    rm -rf "$corpus"
    mkdir "$corpus"
    case ${fuzzer##*/} in
    capture)
        find tests/data -name '*.txt' -exec cp {} "$corpus" \;
        sed -n '/^JobId/,/TresPer/p' tests/data/site/job-68050.txt | sed -n 1,32p | tee "$corpus/plain" | tr -s ' \n' ' ' >"$corpus/line"
        ;;
    log) cp tests/data/logs/*-then-done.log tests/data/logs/honest-* "$corpus" ;;
    words)
        for word in 937.50G 1-02:03:04 now-2days 2025-06-01T10:00:00 'gpu[01-04,7],a' 'gres/gpu:a100=2,mem=4G' \
            12.10_2.5-6.txt 1-1-2-3.out deadline=5s 1,2,,4; do
            seed "$((++count))" "$word"
        done
        ;;
    pack) cp "$mine"/packs/*.tar "$corpus" ;;
    index) cp "${pack%.tar}.index" "$corpus" ;;
    history) find "$mine/work" -name '*.runs' -exec cp {} "$corpus" \; ;;
    totals) for file in "$mine/totals" tests/data/*/totals; do cp "$file" "$corpus/$((++count))"; done ;;
    elf)
        for flag in -g0 -s; do
            cc -x c -shared -nostdlib -Wl,-z,noseparate-code,-z,max-page-size=16,--build-id "$flag" -o "$corpus/$flag" - \
                <<<'int _ZN1a1bIiE1cEv(int n) { return n * n; } int __m_MOD_f(int n) { return n + 1; }'
        done
        ;;
    profile)
        seed keys 'samples:99,own:50,mpi:9,ranks:2,pipe:99999\nms:99999,on:/a\n1,9,o5m1,,k2\nms:50,is:own,in:a-1.so,fn:a::b\npath:/a,inode:1,at:2,is:own,ms:5;is:kernel,ms:1'
        seed symbol _ZN12_GLOBAL__N_14sortISt6vectorIiSaIiEEEEvRT_.isra.0
        ;;
    node)
        seed event 'kind=2\0job_id=7\0uid=1\0gid=1\0step=batch\0gpus=0,2\0step_cores=0-3\0step_cpus=8\0node_list=n[1-2]\0'
        seed cgroup '0::/s.scope/job_7/step_0/user/task_0\n3:cpu,cpuacct:/slurm/uid_1/job_7/step_0\nanon 5\n'
        seed maps '400000-480000 r-xp 00002000 08:01 11   /lib/libz.so.1 (deleted)\n900000-980000 rwxp 0 00:00 0 \n=7 0 -1\n'
        seed gres 'AutoDetect=off\nNodeName=n[1-2] Name=gpu \\\n File=/dev/nvidia[0-3] # x\n'
        ;;
    esac
    limit=(-runs=30000 -seed=1)
    [[ -z ${FUZZ_SECONDS:-} ]] || limit=("-max_total_time=$FUZZ_SECONDS")
    "$fuzzer" "${limit[@]}" -timeout=20 "-artifact_prefix=$fuzzer." "$corpus" 2>"$fuzzer.log" ||
        { tail -n 40 "$fuzzer.log" && exit 1; }
    echo "${fuzzer##*/}: $(tail -n 1 "$fuzzer.log")"
done
