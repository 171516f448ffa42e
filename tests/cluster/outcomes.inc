# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Cases that are one script, and how it must be judged.
. tests/cluster/lib.sh

# judged OUTCOME CAUSE WORDS [SBATCH OPTION...] SCRIPT runs it with bash, in a folder of its own.
judged() {
    local folder
    folder=$(new_flag)
    user1 mkdir "$folder"
    user1 tee "$folder/job.sh" <<<$'#!/bin/bash\n'"${*: -1}" >/dev/null
    job=$(user1 sbatch --parsable -D "$folder" --mem=1G -t 50 "${@:4:$#-4}" "$folder/job.sh")
    log=$folder/slurm-$job.out
    await_end 400
    read_last
    cat "$log"
    expect_match "$(json_value '"\(.outcome) \(.cause)"')" "^$1 $2\$"
    expect_contains "$(json_value .verdict)" "$3"
    [[ $1 == succeeded ]] || expect_lacks "$(<"$log")" '# was --mem=1G'
}

succeeds() { judged succeeded null 'Finished successfully' "$@"; }

need_exit_records() {
    [[ $EUID == 0 && $(readlink /proc/self/ns/pid) == 'pid:[4026531836]' ]] || skip 'needs root, outside any PID namespace'
}

need_exit_statuses() {
    printf '%s\n' 6.15 "$(uname -r)" | sort -VC || skip 'needs Linux 6.15, for the exit statuses of programs'
}
