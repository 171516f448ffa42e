#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A private, throwaway Slurm with the plugin loaded. It has its own munge key and configuration.
#
#     cluster.sh start DIR              DIR is an empty folder that every user can enter
#     cluster.sh stop DIR
#     cluster.sh can-nest DIR           succeeds if a cluster can have cgroups here
#     cluster.sh as DIR USER COMMAND... on the controller's host, in the user's home
#     cluster.sh on DIR NODE COMMAND... as root on a node
#     cluster.sh boot DIR NODE, cluster.sh kill DIR NODE, cluster.sh slurmd DIR NODE
#
# As root it has two nodes and three users, and lives in namespaces of its own whose network leads
# nowhere. Each node has its own processes, mounts and munged, and cgroups below the caller's. Without
# root it has one node, no cgroups, and no user but the caller.
#
# `start` reads these variables:
#     BUILD            where the programs are
#     SLURM_PREFIX     where Slurm is installed, if not in /usr
#     SETTINGS         more words for the plugin's line; PLUGIN=no leaves the line out
#     PLUGIN_DEADLINE_S  its deadline=, if not the default times SLOWDOWN
#     CGROUPS=no, GATHER=linux, PROLOG_FLAGS=Contain, THREADS=2, SLURM_EXTRA='more lines'
#     NAMESPACES=no    as without root, but its users are `nobody`; the kernel then gives exit records
#     ACCOUNTING=yes   also MariaDB and slurmdbd, for sacct
set -euo pipefail

self=$(realpath "$0") verb=$1 dir=$2
shift 2
# $dir/slurm is a link to SLURM_PREFIX, where one was given.
export PATH=$dir/bin:$dir/slurm/sbin:$dir/slurm/bin:/usr/sbin:/usr/bin:/sbin:/bin SLURM_CONF=$dir/etc/slurm.conf
# shellcheck source=tests/cluster/configure.sh
. "${self%/*}/configure.sh"

until_ok() {
    local deadline=$((SECONDS + 180 * ${SLOWDOWN:-1}))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || { echo "cluster: timed out on: $*" >&2 && return 1; }
        sleep 0.05
    done
}

# A process is known by its id and its start time, since ids come round again.
birth() { cut -d' ' -f22 "/proc/$1/stat" 2>/dev/null; }
remember() { echo "$2 $(birth "$2")" >"$dir/run/$1"; }
recall() {
    local born
    [[ -s $dir/run/$1 ]] && read -r pid born <"$dir/run/$1" && [[ $(birth "$pid") == "${born:-gone}" ]]
}
is_gone() { ! recall "$1" || [[ $(cut -d' ' -f3 "/proc/$pid/stat") == Z ]]; }
has_process_one() {
    read -r child _ <"/proc/$1/task/$1/children" || :
    grep -qE '^NSpid:.*[0-9]\s1$' "/proc/$child/status"
}
is_listening() { ss -Hltn "sport = :$1" | grep -q .; }
all_idle() { [[ $(sinfo -h -t idle -o %D) == "$1" ]]; }

enter() {
    recall "$1" || { echo "cluster: $1 is not running" >&2 && exit 1; }
    exec nsenter -t "$pid" -m -n -u -i -p -C "${@:2}"
}

# start_namespace NAME COMMAND... runs an `unshare --fork`, and remembers its process 1.
start_namespace() {
    setsid "${@:2}" </dev/null >>"$dir/log/$1.log" 2>&1 &
    until_ok has_process_one $!
    remember "$1" "$child"
}

make_cgroups() {
    local controller own top node file
    for controller in $(cgroup_controllers); do
        own=$(own_cgroup "$controller")
        top=$own/${dir##*/}
        mkdir "$top" "$top"/n{1,2}
        echo "$top" >>"$dir/run/cgroups"
        [[ $controller != unified ]] || echo '+cpuset +cpu +memory' >"$top/cgroup.subtree_control"
        [[ $controller == cpuset ]] || continue
        for node in "$top" "$top"/n{1,2}; do
            for file in cpuset.{cpus,mems}; do cat "$own/$file" >"$node/$file"; done
        done
    done
}

start_accounting() {
    local -x TMPDIR=/dev/shm
    # MariaDB syncs so often as it is set up that a busy disk would keep it from starting.
    mkdir -p "$dir/db"
    mount -t tmpfs tmpfs "$dir/db"
    mariadb-install-db --no-defaults --user=mysql --datadir="$dir/db" --skip-test-db \
        --innodb-log-file-size=16M >/dev/null
    mariadbd --no-defaults --user=mysql --datadir="$dir/db" --socket="$dir/db/socket" --port=3306 \
        --bind-address=127.0.0.1 --innodb-log-file-size=16M 2>"$dir/log/mariadb.log" &
    until_ok mariadb --no-defaults -S "$dir/db/socket" \
        -e "create user slurm@localhost identified by 'test'; grant all on jobs.* to slurm@localhost"
    slurmdbd -D 2>/dev/null &
    until_ok is_listening 6819
}

start_munged() {
    munged -F -f --key-file="$dir/etc/munge.key" --socket="$dir/munge/socket" --pid-file="$dir/munge/pid" \
        --seed-file="$dir/munge/seed" 2>>"$dir/log/munged.log" &
    until_ok test -S "$dir/munge/socket"
}

start_controller() {
    start_munged
    [[ ! -e $dir/etc/slurmdbd.conf ]] || start_accounting
    slurmctld -D 2>/dev/null &
    until_ok is_listening "$(sed -n 's/^SlurmctldPort=//p' "$SLURM_CONF")"
    touch "$dir/run/controller-ready"
}

reap_forever() {
    while :; do sleep 3600 & wait $! || :; done
}

mount_cgroups() {
    local controller controllers
    controllers=$(cgroup_controllers)
    umount -R /sys/fs/cgroup
    if [[ $controllers == unified ]]; then
        mount -t cgroup2 cgroup2 /sys/fs/cgroup
        mkdir -p /sys/fs/cgroup/{init.scope,system.slice/slurmd.service}
        echo $$ >/sys/fs/cgroup/init.scope/cgroup.procs
        echo '+cpuset +cpu +memory' | tee /sys/fs/cgroup/{,system.slice/}cgroup.subtree_control
        return
    fi
    mount -t tmpfs tmpfs /sys/fs/cgroup
    for controller in $controllers; do
        mkdir "/sys/fs/cgroup/$controller"
        mount -t cgroup -o "$(siblings_of "$controller")" cgroup "/sys/fs/cgroup/$controller"
    done
}

case $verb in
start)
    configure
    if ! has_namespaces; then
        setsid "$dir/bin/reaper" "$self" unprivileged "$dir" </dev/null >"$dir/log/cluster.log" 2>&1 &
        until_ok test -e "$dir/run/controller-ready"
        remember cluster $!
        until_ok all_idle 1
        exit
    fi
    [[ ! -e $dir/run/has-cgroups ]] || make_cgroups
    start_namespace cluster env -i PATH="$PATH" SLOWDOWN="${SLOWDOWN:-1}" \
        unshare --pid --fork --mount-proc --mount --net --uts --ipc "$self" controller "$dir"
    until_ok test -e "$dir/run/controller-ready"
    "$self" boot "$dir" n1
    "$self" boot "$dir" n2
    "$self" as "$dir" root "$self" await-nodes "$dir"
    ;;
can-nest) can_nest_cgroups ;;
stop)
    for name in n1 n2 cluster; do
        if recall "$name"; then kill "-$(has_namespaces && echo KILL || echo TERM)" "$pid" 2>/dev/null || :; fi
        until_ok is_gone "$name"
    done
    [[ -e $dir/run/cgroups ]] || exit 0
    while read -r top; do
        until_ok find "$top" -depth -type d -exec rmdir {} +
    done <"$dir/run/cgroups"
    rm "$dir/run/cgroups"
    ;;
as)
    clean=(env -i -C "$dir/home/$1" PATH="$PATH" SLURM_CONF="$SLURM_CONF" HOME="$dir/home/$1"
        SLOWDOWN="${SLOWDOWN:-1}" LANG=C)
    has_namespaces || [[ $EUID != 0 || $1 == root ]] || clean=(setpriv --reuid=65534 --regid=65534 --clear-groups "${clean[@]}")
    has_namespaces || exec "${clean[@]}" "${@:2}"
    enter cluster setpriv --reuid="$1" --regid="$1" --init-groups "${clean[@]}" "${@:2}"
    ;;
on)
    has_namespaces || exec "${@:2}"
    enter "$1" env -i PATH="$PATH" SLURM_CONF="$SLURM_CONF" "${@:2}"
    ;;
boot)
    recall cluster
    start_namespace "$1" nsenter -t "$pid" -m -n -i env -i PATH="$PATH" SLOWDOWN="${SLOWDOWN:-1}" \
        unshare --pid --fork --mount-proc --mount --propagation slave --uts "$self" join "$dir" "$1"
    ;;
kill)
    recall "$1"
    kill -KILL "$pid"
    until_ok is_gone "$1"
    ;;
slurmd)
    exec "$self" on "$dir" "$1" setsid -f "$self" run-slurmd "$dir" "$1" </dev/null &>/dev/null
    ;;

# The rest are the cluster's own stages.
await-nodes) until_ok all_idle 2 ;;
unprivileged)
    start_controller
    exec slurmd -D -N n1 2>/dev/null
    ;;
controller)
    ip link set lo up
    # Slurm resolves names with AI_ADDRCONFIG, for which 127.0.0.1 does not count.
    ip addr add 127.0.0.2/8 dev lo
    # OpenMPI will not start on loopback alone. Both ends of this pair stay in the namespace. Where the
    # kernel has no veth, only MPI is lost.
    if ip link add eth0 up type veth peer eth1; then
        ip link set eth1 up
        ip addr add 192.0.2.1/24 dev eth0
    fi
    hostname ctl
    for file in passwd group hosts; do mount --bind "$dir/etc/$file" "/etc/$file"; done
    mount -t tmpfs tmpfs /run
    mount -t tmpfs tmpfs /dev/shm
    # What a test mounts in the cluster's folder shows on the nodes too.
    mount --bind "$dir" "$dir"
    mount --make-shared "$dir"
    start_controller
    reap_forever
    ;;
join)
    if [[ -e $dir/run/cgroups ]]; then
        while read -r top; do
            [[ ! -d $top/$1/init.scope ]] || find "$top/$1" -mindepth 1 -depth -type d -exec rmdir {} +
            [[ ! -e $top/$1/cgroup.subtree_control ]] ||
                echo '-cpuset -cpu -memory' >"$top/$1/cgroup.subtree_control"
            echo $$ >"$top/$1/cgroup.procs"
        done <"$dir/run/cgroups"
    fi
    exec unshare --cgroup "$self" node "$dir" "$1"
    ;;
node)
    hostname "$1"
    [[ ! -e $dir/run/cgroups ]] || mount_cgroups
    # One credential goes to every node of a job, and a munged that sees it twice calls it a replay.
    mount -t tmpfs -o mode=755 tmpfs "$dir/munge"
    start_munged
    "$self" run-slurmd "$dir" "$1" &
    reap_forever
    ;;
run-slurmd)
    service=/sys/fs/cgroup/system.slice/slurmd.service
    [[ ! -e $dir/run/cgroups || ! -d $service ]] || echo $$ >"$service/cgroup.procs"
    exec slurmd -D -N "$1" 2>/dev/null
    ;;
esac
