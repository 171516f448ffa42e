# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # the variables are for the cases
# Makes the virtual machine a one-node site, as docs/admin.md would have it: Debian's own units run
# munged and Slurm, and /shared comes from the kernel's NFS server with root_squash. It changes /etc
# and /usr/local, so it refuses to run anywhere else. tests/cluster/lib.sh then works as on the
# test cluster.
. tests/cluster/lib.sh

grep -q systemd.unit=run-tests.service /proc/cmdline || fail 'this is for the machine that make test-production boots'

dir=/srv/site
# The server's own view of /shared, where root is not squashed.
EXPORT=/srv/export
JOB_TMP=/var/job-tmp

as() {
    setpriv --reuid="$1" --regid="$1" --init-groups env -i -C "$dir/home/$1" HOME="$dir/home/$1" \
        PATH=/usr/local/bin:/usr/sbin:/usr/bin LANG=C "${@:2}"
}
on() { "${@:2}"; }

add_users() {
    local uid=17000 user
    mkdir -p "$dir"/{log,home/root}
    for user in user1 user2 helper; do
        echo "$user:*:$((++uid)):$uid::$dir/home/$user:/bin/bash" >>/etc/passwd
        echo "$user:x:$uid:" >>/etc/group
        install -d -o "$uid" -g "$uid" "$dir/home/$user"
    done
    echo support:x:17100:helper >>/etc/group
}

# The short lease and timeout only shorten the wait after the server's return.
start_nfs() {
    mkdir -p "$EXPORT" /shared
    install -d -m 3777 -g support "$EXPORT/open"
    install -d -m 755 -g support "$EXPORT/premade"
    install -d -m 2750 -o user1 -g support "$EXPORT/premade/$(id -u user1)"
    install -d -m 700 -o user1 "$EXPORT/project"
    echo "$EXPORT 127.0.0.1(rw,sync,root_squash,fsid=0,no_subtree_check)" >/etc/exports
    printf '%s\n' '[nfsd]' vers3=n lease-time=10 grace-time=10 >/etc/nfs.conf
    systemctl start nfs-server
    mount -t nfs4 -o hard,timeo=30 127.0.0.1:/ /shared
}

# With MemSpecLimit, slurmd makes cgroups of its own inside its unit's.
configure_slurm() {
    install -d -o slurm "$dir"/{state,log}
    cat >/etc/slurm/slurm.conf <<END
ClusterName=site
SlurmctldHost=n1(127.0.0.1)
SlurmUser=slurm
StateSaveLocation=$dir/state
SlurmctldLogFile=$dir/log/slurmctld.log
SlurmdLogFile=$dir/log/slurmd-n1.log
SlurmctldPidFile=/run/slurmctld/slurmctld.pid
SlurmdPidFile=/run/slurm/slurmd.pid
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
JobAcctGatherType=jobacct_gather/cgroup
JobContainerType=job_container/tmpfs
PrologFlags=Contain
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=200
MailProg=/bin/true
MessageTimeout=$((10 * SLOWDOWN))
BatchStartTimeout=$((10 * SLOWDOWN))
ReturnToService=2
MinJobAge=3600
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
NodeName=n1 NodeAddr=127.0.0.1 Sockets=1 CoresPerSocket=8 RealMemory=3500 MemSpecLimit=500
PartitionName=main Nodes=ALL Default=YES DefaultTime=60
END
    printf '%s\n' ConstrainRAMSpace=yes ConstrainSwapSpace=yes ConstrainDevices=yes >/etc/slurm/cgroup.conf
    printf '%s\n' AutoBasePath=true "BasePath=$JOB_TMP" >/etc/slurm/job_container.conf
}

# use_store DIR writes the plugin's line, from the installed sample.
use_store() {
    sed "s|store=.*|store=$1 spool=$dir/spool deadline=25|" /usr/local/share/sreceipt/plugstack.conf \
        >/etc/slurm/plugstack.conf
}

node_is_idle() { [[ $(sinfo -h -o %T) == idle ]]; }

site_start() {
    umask 022
    # Slurm resolves names with AI_ADDRCONFIG, for which 127.0.0.1 does not count.
    ip addr add 127.0.0.2/8 dev lo
    echo '127.0.0.1 localhost n1' >/etc/hosts
    add_users
    start_nfs
    cp -r staged/usr/local /usr/
    cp "$BUILD/tests/workload" /usr/local/bin/
    configure_slurm
    use_store /shared/open
    systemctl start munge slurmctld slurmd
    eventually 30 node_is_idle
    echo "$(slurmd -V), $(systemctl --version | sed -n '1s/ (.*//p'), Linux $(uname -r), cgroup v2, NFS 4 with root_squash"
}
