#!/usr/bin/env bash
# Two hosts, each a network namespace, joined by the cables one and two.
# shellcheck source=tests/network/common.sh
source "$TEST_SOURCE_DIR/tests/network/common.sh"
# shellcheck source=tests/support/netns.sh
source "$TEST_SOURCE_DIR/tests/support/netns.sh"

# The PEs meet over a third cable, which no case harms.
build_hosts() {
    add_hosts a b
    connect_hosts meet a 10.0.0.1/24 b 10.0.0.2/24
    connect_hosts one a 10.1.0.1/24 b 10.1.0.2/24
    connect_hosts two a 10.2.0.1/24 b 10.2.0.2/24
    session=10.0.0.1:7000
}

start_across() {
    start_pe 0 "$1" on_host a "${@:2}"
    start_pe 1 "$1" on_host b "${@:2}"
}

run_across() {
    start_across "$@"
    finish
}

# shape DEVICE MBIT
shape() {
    local host
    for host in a b; do
        on_host $host tc qdisc replace dev "$1" root tbf rate "$2mbit" burst 256kb latency 20ms
    done
}

# Both ends stay up, and nothing gets through.
cut_cable() {
    local host
    for host in a b; do on_host $host tc qdisc replace dev "$1" root pfifo limit 0; done
}

# The same, as if a switch lost the packets: the sender's own kernel sees nothing wrong.
lose_packets() {
    on_host a ip neigh replace "$2.2" lladdr 02:00:00:00:00:01 dev "$1"
    on_host b ip neigh replace "$2.1" lladdr 02:00:00:00:00:01 dev "$1"
}

sent_by() { on_host a cat "/sys/class/net/$1/statistics/tx_bytes"; }

case_default_link() {
    build_hosts
    add_dead_end a docker0 172.17.0.1/16
    add_dead_end b docker0 172.17.0.1/16
    run_across "" "$probe" list in_place
    expect_status 0
    expect_count 2 out 'links: meet/TCP/100%$'

    add_address a two fd00::1/64
    add_address b two fd00::2/64
    session='[fd00::1]:7000'
    run_across "" "$probe" list in_place
    expect_status 0
    expect_count 2 out 'links: two/TCP/100%$'
}

case_weights_reach_the_wire() {
    build_hosts
    run_across one=3,two=2 "$probe" split
    expect_status 0
    expect_split put 595 605
    # 30 MiB are split, and 4 MiB more take the first link.
    local one two
    one=$(($(sent_by one) >> 20)) two=$(($(sent_by two) >> 20))
    ((one >= 21 && one <= 26 && two >= 11 && two <= 14)) || fail "sent $one and $two MiB"
}

# Slow enough that the links, and not a busy CPU, set the pace.
case_split_follows_the_rates() {
    build_hosts
    shape one 80
    shape two 240
    run_across one,two "$probe" split
    expect_status 0
    expect_split put 190 330
    expect_split get 190 330
    expect_split small 0 0
}

case_order_holds_over_unequal_links() {
    build_hosts
    shape one 400
    run_across one=1,two=1 "$operations" ordering messages
    expect_status 0
}

case_link_down_at_start() {
    build_hosts
    on_host b ip address flush dev one
    run_across one,two "$probe" list split
    expect_status 0
    expect err 'PE 1: .*link one has no IP address, and is left out'
    expect_count 2 out 'links: two/TCP/100%$'

    on_host a ip link set one down
    run_across one,two "$probe" list
    expect_status 0
    expect err 'PE 0: .*link one is down, and is left out'
    expect_count 2 out 'links: two/TCP/100%$'

    run_across one "$probe" list
    expect_failure
    expect err 'no link is up'
}

case_link_that_leads_nowhere() {
    build_hosts
    lose_packets one 10.1.0
    run_across one,two "$operations" transfers atomics messages
    expect_status 0
    expect_count 1 err 'link one to PE 1 has failed.*moves to two'
}

# survives SCENARIO LINKS COMMAND...: the command kills cable two while the job runs.
survives() {
    build_hosts
    start_across "$2" "$probe" "$1"
    await is_ready
    "${@:3}"
    touch go
    finish
    expect_status 0
    expect_count 1 err 'link two to PE 1 has failed at [0-9:]{8}: .*moves to one'
    expect_no err 'link one'
}

case_link_goes_down() { survives flood one,two on_host a ip link set two down; }
case_link_loses_a_stream() { survives flood one,two lose_packets two 10.2.0; }
case_link_loses_lone_puts() { survives lone_puts one=1,two=2 lose_packets two 10.2.0; }
case_link_is_jammed() { survives flood one,two cut_cable two; }

case_outage_past_its_limit() {
    local links
    build_hosts
    for links in one,two two; do
        ISOMEM_OUTAGE_SECONDS=6 start_across $links "$probe" flood
        await is_ready
        lose_packets one 10.1.0
        lose_packets two 10.2.0
        touch go
        finish
        expect_failure
        expect err 'link two to PE . has failed.*no link is left'
        expect err 'link (one|two) to PE . has failed.*within ISOMEM_OUTAGE_SECONDS=6'
        on_host a ip neigh flush nud all
        on_host b ip neigh flush nud all
    done
}

# For twice as long as a dead link lasts, with the sender's window full.
case_stopped_peer_is_not_dead() {
    build_hosts
    start_across one,two "$probe" flood
    await is_ready
    kill -STOP "$(process_of 1)"
    touch go
    sleep 20
    expect_no out 'grew by'
    kill -CONT "$(process_of 1)"
    finish
    expect_status 0
    expect_no err .
    expect out '^grew by ([0-9]|1[0-9]) MiB'
}

run_cases "$@"
