# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # cluster.sh sets $dir
# The files of the test cluster, and which cgroups it can have.

has_namespaces() { [[ $EUID == 0 && ! -e $dir/run/no-namespaces ]]; }

# The folder of the caller's own cgroup.
own_cgroup() {
    local path
    if [[ $1 == unified ]]; then
        path=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)
    else
        path=/sys/fs/cgroup/$1$(sed -En "s/^[0-9]+:([^:]*,)?$1(,[^:]*)?://p" /proc/self/cgroup)
    fi
    echo "${path%/}"
}

# A v1 controller can be mounted only together with those that it already shares a tree with.
siblings_of() {
    cut -d: -f2 /proc/self/cgroup | grep -E "(^|,)$1(,|$)"
}

cgroup_controllers() {
    if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
        echo unified
    else
        echo cpuset cpuacct memory devices freezer
    fi
}

# On v2, only a cgroup that already hands down its controllers can have a cluster below it.
can_nest_cgroups() {
    local controller own
    has_namespaces || return 1
    for controller in $(cgroup_controllers); do
        own=$(own_cgroup "$controller")
        [[ -w $own/cgroup.procs ]] || return 1
        [[ $controller != unified || $(<"$own/cgroup.subtree_control") == *cpuset*cpu*memory* ]] || return 1
    done
}

configure_users() {
    local uid=17000 user
    cp /etc/passwd /etc/group "$dir/etc/"
    for user in user1 user2 helper; do
        echo "$user:*:$((++uid)):$uid:Test $user:$dir/home/$user:/bin/bash" >>"$dir/etc/passwd"
        echo "$user:x:$uid:" >>"$dir/etc/group"
        chown "$uid:$uid" "$dir/home/$user"
    done
    printf '%s\n' support:x:17100:helper project:x:17101:user1 >>"$dir/etc/group"
    echo '127.0.0.1 localhost ctl n1 n2' >"$dir/etc/hosts"
    chgrp 17100 "$dir/store"
    # Slurm wants device files; these are copies of /dev/full and /dev/random.
    mknod -m 666 "$dir/dev/nvidia0" c 1 7
    mknod -m 666 "$dir/dev/nvidia1" c 1 8
    echo "Name=gpu Type=fake File=$dir/dev/nvidia[0-1]" >"$dir/etc/gres.conf"
}

configure_cgroups() {
    if [[ ${CGROUPS:-yes} == no ]] || ! can_nest_cgroups; then
        printf '%s\n' ProctrackType=proctrack/linuxproc TaskPlugin=task/none \
            JobAcctGatherType=jobacct_gather/linux >>"$SLURM_CONF"
        # Slurm loads a cgroup plugin even if nothing uses it; v2's would look for systemd.
        if [[ $(slurmd -V) =~ \ 2[23]\. ]]; then echo CgroupPlugin=cgroup/v1; else echo CgroupPlugin=disabled; fi \
            >"$dir/etc/cgroup.conf"
        return
    fi
    touch "$dir/run/has-cgroups"
    printf '%s\n' ProctrackType=proctrack/cgroup TaskPlugin=task/cgroup \
        "JobAcctGatherType=jobacct_gather/${GATHER:-cgroup}" >>"$SLURM_CONF"
    printf '%s\n' ConstrainRAMSpace=yes ConstrainSwapSpace=yes >"$dir/etc/cgroup.conf"
    if [[ $(cgroup_controllers) == unified ]]; then
        printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes EnableControllers=yes
    else
        printf '%s\n' CgroupPlugin=cgroup/v1 ConstrainDevices=yes
    fi >>"$dir/etc/cgroup.conf"
}

configure_accounting() {
    printf '%s\n' AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost=127.0.0.1 \
        "AccountingStoragePass=$dir/munge/socket" AccountingStorageTRES=gres/gpu >>"$SLURM_CONF"
    install -m 600 /dev/stdin "$dir/etc/slurmdbd.conf" <<END
DbdHost=ctl
DbdAddr=127.0.0.1
SlurmUser=root
AuthInfo=socket=$dir/munge/socket
LogFile=$dir/log/slurmdbd.log
PidFile=$dir/run/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=slurm
StoragePass=test
StorageLoc=jobs
END
}

# Without a network of its own, the cluster takes free ports and binds them to this host's name.
configure_nodes() {
    local port=17000 host=ctl address=127.0.0.1
    local shape="Sockets=1 CoresPerSocket=$((8 / ${THREADS:-1})) ThreadsPerCore=${THREADS:-1} RealMemory=8000"
    if has_namespaces; then
        echo "NodeName=n[1-2] NodeAddr=$address,$address Port=17001-17002 $shape Gres=gpu:fake:2"
        echo GresTypes=gpu
    else
        until port=$((20000 + RANDOM % 6000 * 2)) && ! is_listening "$port" && ! is_listening $((port + 1)); do :; done
        host=$(hostname -s) address=$(hostname)
        echo "NodeName=n1 NodeHostname=$host NodeAddr=$address Port=$((port + 1)) $shape"
        echo CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
    fi
    printf '%s\n' "SlurmctldHost=$host($address)" "SlurmctldPort=$port"
}

configure() {
    mkdir -p "$dir"/{bin,plugin,etc,log,run,state,munge,dev,store,slurmd/n{1,2},home/{root,user1,user2,helper}}
    cp "$BUILD"/{sreceipt,sreceipt-mail,tests/workload,tests/reaper} "$dir/bin/"
    cp "$BUILD"/{sreceipt.so,sreceipt-recorder,sreceipt-query,sreceipt-deliver,sreceipt-fit} "$dir/plugin/"
    [[ ${NAMESPACES:-yes} == yes ]] || touch "$dir/run/no-namespaces"
    chmod -R u=rwX,go=rX "$dir"
    install -d -m 1777 "$dir"/tmp/n{1,2}
    head -c 128 /dev/urandom | install -m 600 /dev/stdin "$dir/etc/munge.key"
    [[ -z ${SLURM_PREFIX:-} ]] || ln -s "$(realpath "$SLURM_PREFIX")" "$dir/slurm"
    umask 022
    # Without slurmdbd, 23.11 finds every job's account invalid, and only its backfill starts any.
    local backfill=''
    [[ $(slurmd -V) != *' 23.11.'* ]] || backfill=,bf_interval=1
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$dir/munge/socket
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/slurmd/%n
TmpFS=$dir/tmp/%n
SlurmctldPidFile=$dir/run/slurmctld.pid
SlurmdPidFile=$dir/run/slurmd-%n.pid
SlurmctldLogFile=$dir/log/slurmctld.log
SlurmdLogFile=$dir/log/slurmd-%n.log
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
MpiDefault=none
MailProg=/bin/true
MessageTimeout=$((10 * ${SLOWDOWN:-1}))
BatchStartTimeout=$((10 * ${SLOWDOWN:-1}))
ReturnToService=2
MinJobAge=3600
PropagateResourceLimits=NONE
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1$backfill
${PROLOG_FLAGS:+PrologFlags=$PROLOG_FLAGS}
$(configure_nodes)
PartitionName=main Nodes=ALL Default=YES MaxTime=1-0 DefaultTime=60 State=UP
${SLURM_EXTRA:-}
END
    if has_namespaces; then configure_users; elif ((EUID == 0)); then chown 65534 "$dir"/home/user?; fi
    configure_cgroups
    [[ ${ACCOUNTING:-no} == no ]] || configure_accounting
    [[ ${PLUGIN:-yes} == no ]] ||
        echo "optional $dir/plugin/sreceipt.so store=$dir/store spool=$dir/spool" \
            "nvml=$dir/gpu/libnvidia-ml.so sysfs=$dir/gpu/sys" \
            "deadline=${PLUGIN_DEADLINE_S:-$((5 * ${SLOWDOWN:-1}))} ${SETTINGS:-}" >"$dir/etc/plugstack.conf"
}
