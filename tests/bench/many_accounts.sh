#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Stands in for sacct, with MANY_JOBS jobs of 600 users. Each has its own name, account and node.
for word; do case $word in --delimiter=*) delimiter=${word#*=} ;; --format=*) names=${word#*=} ;; esac; done
awk -v delimiter="$delimiter" -v names="$names" -v count="$MANY_JOBS" -v now="$EPOCHSECONDS" '
function row(id,  i) {
    of["JobID"] = of["JobIDRaw"] = id
    for (i = 1; i <= fields; i++) printf "%s%s", of[name[i]], delimiter
    print ""
}
BEGIN {
    CONVFMT = "%.0f"
    fields = split(names, name, ",")
    split("State COMPLETED ExitCode 0:0 Elapsed 01:00:00 Timelimit 1-00:00:00 " \
        "AllocTRES cpu=4,mem=8192M,node=1 TotalCPU 10:00.500 TRESUsageInTot cpu=00:09:00,mem=1024K", same, " ")
    for (i = 1; i in same; i += 2) of[same[i]] = same[i + 1]
    for (job = 1000; job < 1000 + count; job++) {
        of["End"] = now - 100 - job; of["Submit"] = of["Start"] = of["End"] - 3600
        of["UID"] = 20000 + job % 600; of["User"] = "u" of["UID"]; of["NodeList"] = "node" job
        of["JobName"] = of["Account"] = job; gsub(/[0-9]/, "x&", of["JobName"])
        row(job); row(job ".batch")
    }
}'
