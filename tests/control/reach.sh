#!/usr/bin/env bash
# Which links PEs choose and pair on ordinary hosts, and how messages name those hosts.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"
# shellcheck source=tests/support/netns.sh
source "$TEST_SOURCE_DIR/tests/support/netns.sh"

job=$TEST_BUILD_DIR/tests/control/control_job
scenario=all_pairs

# across 'HOST [SETTING...]'...: one PE for each argument. PE 0 listens on all its addresses, and
# the others dial $hub unless a setting says otherwise.
across() {
    local id ids=() words place address=0.0.0.0
    rm -f out err
    for place; do
        read -ra words <<<"$place"
        on_host "${words[0]}" env ISOMEM_PE=${#ids[@]} ISOMEM_NPES=$# ISOMEM_CONNECT_SECONDS=40 \
            SHMEM_UID_SESSION_ID="$address:7000" "${words[@]:1}" "$job" "$scenario" >>out 2>>err &
        ids+=($!)
        address=${hub:-10.77.0.1}
    done
    status=0
    for id in "${ids[@]}"; do wait "$id" || status=$?; done
}

# expect_links 'FROM to TO: DEVICE...'...
expect_links() {
    expect_status 0
    expect_no err .
    local line
    for line; do expect out "^$line\$"; done
}

case_second_network_and_private_bridges() {
    add_cluster 2
    add_dead_end h1 aux0 10.99.0.1/24
    on_host h1 ip route add default dev aux0
    add_dead_end h1 docker0 172.17.0.1/16
    add_dead_end h2 docker0 172.17.0.1/16
    across h1 'h1 SHMEM_UID_SESSION_ID=127.0.0.1:7000' h2
    expect_links '0 to 2: eth0' '1 to 2: eth0' '2 to 0: eth0' '2 to 1: eth0'
    across 'h1 ISOMEM_LINKS=docker0,aux0,eth0' 'h2 ISOMEM_LINKS=docker0,eth0'
    expect_links '0 to 1: eth0' '1 to 0: eth0'
    across 'h1 ISOMEM_LINKS=aux0' h2
    expect_failure
    expect err 'no link reaches PE .: the links are TCP at 10\...\.0\../24 here and TCP at .*\[h.: PE .\]'
}

case_lists_in_any_order() {
    add_cluster 2
    connect_hosts eth1 h1 10.1.0.1/24 h2 10.1.0.2/24
    across 'h1 ISOMEM_LINKS=eth1,eth0' 'h2 ISOMEM_LINKS=eth'
    expect_links '0 to 1: eth1 eth0' '1 to 0: eth1 eth0'
    across 'h1 UCX_NET_DEVICES=lo,eth0' 'h2 UCX_NET_DEVICES=mlx5_0:1,eth0,lo'
    expect_links '0 to 1: eth0' '1 to 0: eth0'
    across 'h1 ISOMEM_LINKS=10.1.0.0/16' 'h2 ISOMEM_LINKS=eth*,^eth0'
    expect_links '0 to 1: eth1' '1 to 0: eth1'
    across 'h1 UCX_NET_DEVICES=^eth0' h2
    expect_links '0 to 1: eth1' '1 to 0: eth1'
}

case_cables_without_a_switch() {
    add_hosts a b c
    connect_hosts ab a 10.1.0.1/24 b 10.1.0.2/24
    connect_hosts ac a 10.2.0.1/24 c 10.2.0.3/24
    connect_hosts bc b 10.3.0.2/24 c 10.3.0.3/24
    hub=10.1.0.1 across a b 'c SHMEM_UID_SESSION_ID=10.2.0.1:7000'
    expect_links '0 to 1: ab' '0 to 2: ac' '1 to 0: ab' '1 to 2: bc' '2 to 0: ac' '2 to 1: bc'
}

# The private networks look like one, and are not.
case_routed_hosts() {
    add_hosts a b router
    add_dead_end a aux0 192.168.0.1/24
    add_dead_end b aux0 192.168.0.2/24
    connect_hosts eth0 a 10.1.0.1/24 router 10.1.0.254/24
    connect_hosts eth1 b 10.2.0.1/24 router 10.2.0.254/24
    on_host router sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'
    on_host a ip route add 10.2.0.0/24 via 10.1.0.254
    on_host b ip route add default via 10.2.0.254
    hub=10.1.0.1 across a b
    expect_links '0 to 1: eth0' '1 to 0: eth1'
}

case_address_on_a_bridge() {
    add_cluster 2
    move_to_bridge h1 eth0 br0 10.77.0.1/24
    across h1 h2
    expect_links '0 to 1: br0' '1 to 0: eth0'
}

case_several_addresses_and_labels() {
    add_cluster 2
    on_host h1 ip address add 10.5.0.1/24 dev eth0 label eth0:a
    on_host h2 ip address add 10.5.0.2/24 dev eth0
    hub=10.5.0.1 across h1 h2
    expect_links '0 to 1: eth0' '1 to 0: eth0'
    across 'h1 ISOMEM_LINKS=eth0:a' 'h2 ISOMEM_LINKS=10.5.0.0/24'
    expect_links '0 to 1: eth0' '1 to 0: eth0'

    on_host h2 ip address delete 10.77.0.2/24 dev eth0
    hub=10.5.0.1 across h1 h2
    expect_failure
    expect err 'PE 0: warning: this host met the job at 10.5.0.1, but UCX .*, 10.77.0.1,'
    expect err 'no link reaches PE .*UCX listens only on the first address of a device'

    on_host h1 ip address delete 10.77.0.1/24 dev eth0
    hub=10.5.0.1 across h1 h2
    expect_failure
    expect err 'link eth0 has only addresses with a label, which UCX cannot use'
}

case_global_exit_is_silent() {
    add_cluster 3
    scenario=last_exits across h1 h2 h3 h1 h2 h3 h1 h2
    expect_status 0
    expect_no err .
}

case_messages_and_the_trace_name_hosts() {
    add_cluster 2
    scenario=last_dies across h1 h2 h2
    expect_failure
    expect err 'PE 0: .*PE 2 was killed by signal 15.* \[h2: PE 2\]$'
    scenario=first_waits ISOMEM_TIMEOUT_SECONDS=3 across h1 h2 h2
    expect err '^ +PE 0: .*\[h1: PE 0\]$'
    expect err '^ +PEs? 1.*\[h2: PEs? 1'
    ISOMEM_TRACE=timeline.json across h1 h2
    [[ $(jq -c '[.traceEvents[] | select(.ph == "M") | .args.name]' timeline.json) == '["PE 0 on h1","PE 1 on h2"]' ]] ||
        fail "the trace does not name the hosts"
}

run_cases "$@"
