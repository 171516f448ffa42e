# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # the variables are for the tests
# A site whose sendmail is a stand-in that keeps each mail in a file, and captures to order.
. tests/cli/stores.inc

# new_site [SETTING...] Mail N is in $scratch/out/N, and its arguments in N.arguments.
new_site() {
    export SLURM_CONF=$scratch/slurm.conf
    store=$scratch/store
    mkdir -p "$store" "$scratch/out"
    touch "$SLURM_CONF"
    install /dev/stdin "$scratch/sendmail" <<'END'
#!/bin/bash
cd "${0%/*}" || exit
[[ ! -e refuse ]] || { echo 'the queue is full' >&2 && exit 75; }
mail=out/$(($(find out -name '*.arguments' | wc -l) + 1))
cat >"$mail"
echo "$*" >"$mail.arguments"
END
    echo "optional sreceipt.so store=$store sendmail=$scratch/sendmail digest_dir=$scratch/told $*" >"$scratch/plugstack.conf"
}

mail_count() { find "$scratch/out" -name '*.arguments' | wc -l; }
arguments() { cat "$scratch/out/${1:-$(mail_count)}.arguments"; }
raw() { cat "$scratch/out/${1:-$(mail_count)}"; }
headers() { raw "$@" | sed '/^$/,$d'; }
unquote() { printf '%b' "$(sed -z 's/\\/\\\\/g; s/=\n//g; s/=\([0-9A-F][0-9A-F]\)/\\x\1/g')"; }

# part plain|html [N]
part() { raw "${@:2}" | sed -n "\\|^Content-Type: text/$1|,/^--=_/p" | sed '1,3d; /^--=_/d' | unquote; }
words() { part plain "$@" | tr -s ' \n' ' '; }

# repeat COUNT VALUE... prints a series of a timeline, with each value so many times.
repeat() {
    local value
    for value in "${@:2}"; do printf "%.0s$value," $(seq "$1"); done | sed 's/,$//'
}

bucket() { echo "$(($1 / 100000))/$(($1 / 100))"; }

# capture ID [NAME=VALUE...] files a run of four CPUs. It took 64 minutes, and ended `ago` seconds
# ago. `cpu` and `gpu` are the thousandths that it used, in equal stretches. `het` is the range of
# ids of its heterogeneous job.
capture() {
    local id=$1 name=train state=COMPLETED uid=$UID cluster=test restart=0 ago=60 array='' task=''
    local mem=64 peak=2 cpu=3900 gpu='' het='' warning='' "${@:2}"
    local group=${array:-${het%-*}} offset=${het:+$((id - ${het%-*}))}
    local end=$(($(date +%s) - ago)) tres=cpu=4,mem=${mem}G,node=1,billing=4${gpu:+,gres/gpu=1}
    local start=$((end - 3840)) folder cpus gpus ending
    folder=$store/$uid/v1/jobs/$(bucket "$id")
    read -ra cpus <<<"$cpu"
    read -ra gpus <<<"$gpu"
    ending=$'Snapshot=end\nEnding=controller\n'EndedAt=$end
    [[ ! $state =~ RUNNING|SUSPENDED ]] || ending=$'Snapshot=checkpoint\n'NextDueAt=$((end + 1800))
    ending+=${warning:+$'\n'WarningS=$warning}
    mkdir -p "$folder"
    [[ -z $group ]] || install -D /dev/null "$store/$uid/v1/jobs/$(bucket "$group")/$group.members/0-$((id / 100))"
    cat >"$folder/.new" <<END
test HPC cluster

JOB DETAILS FOR JOB $id

captured $(date -d "@$end")

CaptureFormat=1
RecordLines=9
$ending
Role=head
Cluster=$cluster
CapturedAt=$end
SubmittedAt=$((group ? submitted : start))
StartedAt=$start
MeasuredOn=n1
FirstSeenAt=$start
MeasuredAt=$end
AllocCpus=4
AllocMemBytes=$((mem * GIB))
CoreThreads=1
NodeMemBytes=$((512 * GIB))
CpuSource=cgroup-v2
CpuUs=$(((${cpu// /+}) * 3840000 / ${#cpus[@]}))
MemSource=cgroup-v2
MemPeakBytes=$((peak * GIB))
OomKills=0
TimelineStepS=60
TimelineCpu=$(repeat $((64 / ${#cpus[@]})) "${cpus[@]}")${gpu:+
TimelineGpu=$(repeat $((64 / ${#gpus[@]})) "${gpus[@]}")
Gpu=index:0,source:nvml,sharing:whole,watched_s:3840,util_permille:$(((${gpu// /+}) / ${#gpus[@]})),mem_peak:0}

JobId=$id ${array:+ArrayJobId=$array ArrayTaskId=$task }${het:+HetJobId=$group HetJobOffset=$offset }JobName=$name${het:+
   HetJobIdSet=$het}
   UserId=someone($uid) GroupId=users(100)
   JobState=$state Reason=None
   Restarts=$restart BatchFlag=1 ExitCode=$([[ $state == FAILED ]] && echo 1 || echo 0):0
   RunTime=01:04:00 TimeLimit=01:30:00
   Partition=main NodeList=n1
   NumNodes=1 NumCPUs=4 NumTasks=1 CPUs/Task=4
   ReqTRES=$tres AllocTRES=$tres
   MinMemoryNode=${mem}G Command=/home/someone/job.sh WorkDir=/home/someone

END
    ((uid == UID)) || chown -R "$uid" "$store/$uid"
    local file=$folder/$id${array:+.${array}_$task}${het:+.$group+$offset}.$start-
    mv "$folder/.new" "$file$([[ $state =~ RUNNING|SUSPENDED ]] || echo "$end").txt"
}
submitted=$(($(date +%s) - 10000))

# slurm_mails ID [VARIABLE=VALUE...] takes $subject and $to. Slurm gives no PATH and no input.
slurm_mails() {
    run env -i SLURM_CONF="$SLURM_CONF" SLURM_JOB_ID="$1" SLURM_JOB_UID=$UID SLURM_CLUSTER_NAME=test \
        SLURM_JOB_MAIL_TYPE=Ended SLURM_JOB_NODELIST=n1 SLURM_JOB_RESTART_COUNT=0 "${@:2}" \
        "$BUILD/sreceipt-mail" -s "${subject:-Slurm Job_id=$1 Name=train Ended}" "${to:-me@example.org}" <&-
}

expect_plain() {
    expect_contains "$(headers)" 'Subject: Slurm '
    expect_equal "$(raw | sed '1,/^$/d')" '' 'the body'
}
