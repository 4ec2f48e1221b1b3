#!/bin/bash
# Whole jobs on hosts whose networks are as real ones are. PE 0 chooses where it listens.
# shellcheck source=tests/launcher/cluster.sh
source "$TEST_SOURCE_DIR/tests/launcher/cluster.sh"

# ring_on 'HOST...' SETTING...: starts as under srun, which leaves the network to isomem.
ring_on() {
    local hosts task
    read -ra hosts <<<"$1"
    for task in "${!hosts[@]}"; do
        start_on "${hosts[task]}" SLURM_PROCID="$task" SLURM_STEP_NUM_TASKS=${#hosts[@]} \
            SLURM_STEP_NODELIST=h1 ISOMEM_CONNECT_SECONDS=30 "${@:2}" "${program[@]}"
    done
    finish_tasks
}
program=(ring)

case_address_on_a_bridge() {
    add_cluster 2
    move_to_bridge h1 eth0 br-lan 10.77.0.1/24
    move_to_bridge h2 eth0 br0 10.77.0.2/24
    add_dead_end h1 docker0 172.17.0.1/16
    ring_on 'h1 h2'
    expect_job h1 h2
}

case_pe_0_has_a_second_network() {
    add_cluster 2
    add_dead_end h1 eth1 10.99.0.1/24
    on_host h1 ip route add default dev eth1
    ring_on 'h1 h2 h1'
    expect_job h1 h2 h1
    # Now h2 has a network with the same numbers, where PE 0's address does not answer.
    add_dead_end h2 eth1 10.99.0.2/24
    program=(actor open address close)
    ring_on 'h1 h2 h1'
    expect_status 0
    expect_count 2 out '^PE [02] is at 10.77.0.1:'
}

case_several_addresses_and_labels() {
    add_cluster 2
    on_host h1 ip address flush dev eth0
    on_host h1 ip address add 192.168.5.1/24 dev eth0 label eth0:other
    on_host h1 ip address add 10.77.0.1/24 dev eth0
    on_host h2 ip address add 192.168.6.2/24 dev eth0 label eth0:other
    on_host h2 ip address add 192.168.7.2/24 dev eth0
    ring_on 'h1 h2'
    expect_job h1 h2
    # The PEs meet at h1's second address, at which UCX does not listen.
    on_host h1 ip address flush dev eth0
    on_host h1 ip address add 192.168.5.1/24 dev eth0
    on_host h1 ip address add 10.77.0.1/24 dev eth0
    ring_on 'h1 h2'
    expect_failure
    expect err 'UCX listens only on the first address'
}

case_lo_among_the_devices() {
    add_cluster 2
    ring_on 'h1 h2' UCX_NET_DEVICES=eth0,lo SHMEM_UID_SOCK_IFNAME=lo,eth
    expect_status 0
    expect_count 2 out '^PE [01] of 2'
}

case_routed_hosts() {
    add_hosts h1 h2 router
    name_address h1 10.1.0.1
    connect_hosts eth1 h1 10.1.0.1/24 router 10.1.0.254/24
    connect_hosts eth2 h2 10.2.0.1/24 router 10.2.0.254/24
    on_host router sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'
    on_host h1 ip route add default via 10.1.0.254
    on_host h2 ip route add default via 10.2.0.254
    ring_on 'h1 h2'
    expect_job h1 h2
}

case_interface_patterns() {
    add_cluster 2
    connect_hosts ib0 h1 10.5.0.1/24 h2 10.5.0.2/24
    program=(actor open address close)
    local wanted
    for wanted in ib 'absent,ib0,eth0' ^eth,lo 10.5.0.0/16 =ib0; do
        ring_on 'h1 h2' SHMEM_UID_SOCK_IFNAME="$wanted"
        expect_status 0
        expect out '^PE 1 is at 10.5.0.2:'
    done
}

case_no_address_of_pe_0_answers() {
    add_cluster 2
    add_dead_end h1 ib0 10.5.0.1/24
    add_dead_end h1 ib1 10.6.0.1/24
    on_host h1 env ISOMEM_PE=0 ISOMEM_NPES=2 SHMEM_UID_SOCK_IFNAME=ib actor id=id
    run on_host h2 env ISOMEM_PE=1 ISOMEM_NPES=2 ISOMEM_CONNECT_SECONDS=0.1 actor id=id open
    expect_failure
    expect err 'did not appear at 10.5.0.1:.*unreachable., nor at 10.6.0.1:.*SHMEM_UID_SOCK_IFNAME'
}

# Debian maps a host's own name to 127.0.1.1.
case_own_name_is_loopback() {
    add_cluster 2
    name_address first 127.0.1.1
    export ISOMEM_NPES=3
    start_on h1 ISOMEM_PE=0 SHMEM_UID_SESSION_ID=first:7000 ring
    start_on h1 ISOMEM_PE=1 SHMEM_UID_SESSION_ID=first:7000 ring
    start_on h2 ISOMEM_PE=2 SHMEM_UID_SESSION_ID=h1:7000 ring
    finish_tasks
    expect_job h1 h1 h2
}

run_cases "$@"
