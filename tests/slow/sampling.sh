#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The recorder's clocks through a job's life, with cgroups and without, and its look at sockets.
. tests/cluster/lib.sh

outlast_stalls

recorder() { on n1 pgrep -of '^[^ ]*sreceipt-recorder job'; }
recorder_map() { on n1 cat "/proc/$(recorder)/maps" 2>/dev/null; }
has_clocks() { [[ $(recorder_map) == *perf_event* ]]; }
has_no_clocks() { [[ $(recorder_map) == *libc* ]] && ! has_clocks; }

profile() { cat "$dir"/store/*/v1/jobs/0/0/"$job".*.txt 2>/dev/null | matching '^Profile='; }
has_waited() { [[ $(profile) =~ $1 ]]; }

await_samples() { eventually 120 says ".[-1].profile | . != null and .samples >= $1"; }
await_more_samples() {
    read_last
    await_samples $(($(json_value .profile.samples) + 5))
}

sampling_pauses_while_suspended_and_survives_its_recorder() {
    need_root
    CGROUPS=$1 SETTINGS=checkpoint=1s cluster_start
    local flag
    flag=$(new_flag)
    submit -w n1 -n2 --mem=100M "gzip -9 </dev/urandom >/dev/null & workload await=$flag; srun -n1 --overlap true; wait"
    await_samples 5
    as root scontrol suspend "$job"
    eventually 120 has_no_clocks
    as root scontrol resume "$job"
    eventually 120 has_clocks
    await_more_samples
    # The next step's start brings a new recorder.
    on n1 kill -KILL "$(recorder)"
    touch "$flag"
    eventually 120 has_clocks
    await_more_samples
    user1 scancel "$job"
    await_end
    expect_contains "$(logged)" 'a new one has taken over'
    read_last
    expect_json 'any(.profile.classes[]; .class == "compression")' true
}

a_client_that_polls_waits_for_the_network_unless_its_socket_is_local() {
    need_root
    SETTINGS=checkpoint=1s cluster_start
    local local_job receive='mine.settimeout(900); mine.recv(1)'
    submit --mem=100M "python3 -c 'from socket import *; mine, other = socketpair(); $receive' | cat"
    local_job=$job
    submit --mem=100M "python3 -c 'from socket import *; server = create_server((\"127.0.0.1\", 0))
mine = create_connection(server.getsockname()); $receive'"
    eventually 120 has_waited 'network:[0-9]{4}'
    job=$local_job eventually 120 has_waited 'pipe:[0-9]{4}'
    expect_lacks "$(job=$local_job profile)" network
    user1 scancel -u user1
    for job in "$local_job" "$job"; do await_end; done
}

start_case 'a client that polls waits for the network unless its socket is local' \
    a_client_that_polls_waits_for_the_network_unless_its_socket_is_local
for cgroups in yes no; do
    start_case "sampling pauses while suspended and survives its recorder (cgroups: $cgroups)" \
        sampling_pauses_while_suspended_and_survives_its_recorder "$cgroups"
done
