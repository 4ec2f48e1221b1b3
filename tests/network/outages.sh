#!/usr/bin/env bash
# Two hosts that meet and talk through the switches one and two, while those fail.
#
# CUTS, LONG, LONGEST_MS and SEED vary the case random_cuts; docs/failover.md has the command for a long run.
# shellcheck source=tests/network/common.sh
source "$TEST_SOURCE_DIR/tests/network/common.sh"
# shellcheck source=tests/support/netns.sh
source "$TEST_SOURCE_DIR/tests/support/netns.sh"

# queue SWITCH DISCIPLINE...: on the way out to both hosts.
queue() {
    local host
    for host in a b; do on_host "$1" tc qdisc replace dev "$host-$1" root "${@:2}"; done
}

# Slow, so that the job leaves the CPU to other tests.
build_switches() {
    local switch subnet=0
    add_hosts a b
    for switch in one two; do
        add_switch $switch
        plug a $switch $switch "10.$((++subnet)).0.1/24"
        plug b $switch $switch "10.$subnet.0.2/24"
        queue $switch tbf rate 40mbit burst 64kb latency 20ms
    done
    session=10.1.0.1:7000
}

start_traffic() {
    start_pe 0 "$1" on_host a "$storm" endure
    start_pe 1 "$1" on_host b "$storm" endure
    await_traffic
}

# set_link SWITCH WAY up|down: unnoticed by both hosts, or with one losing its carrier or its device.
set_link() {
    case $2 in
    0) on_host "$1" ip link set bridge "$3" ;;
    1) on_host "$1" ip link set "a-$1" "$3" ;;
    2) on_host b ip link set "$1" "$3" ;;
    esac
}

# The kernel's tables omit a socket that was aborted. None may stay in an epoll set, ever ready.
has_no_aborted_socket() {
    local id fd file
    for id in $(case_processes); do
        [[ /proc/$id/exe -ef $storm ]] || continue
        while read -r _ fd _; do
            file=$(readlink "/proc/$id/fd/$fd") || continue
            [[ $file != socket:* ]] || grep -qw "${file//[^0-9]/}" "/proc/$id/net/"{tcp*,unix} ||
                return
        done < <(grep -hs ^tfd: "/proc/$id/fdinfo/"*)
    done
}

# One in LONG cuts lasts until traffic has moved. The others end at any moment before
# LONGEST_MS, and so may overlap with the recovery from the last.
case_random_cuts() {
    local cut way link names=(one two) states
    RANDOM=${SEED:-1}
    build_switches
    start_traffic one,two
    for ((cut = 0; cut < ${CUTS:-8}; cut++)); do
        link=$((RANDOM % 2)) way=$((RANDOM % 3))
        ((cut % ${LONG:-4})) || link=$((cut / ${LONG:-4} % 2))
        set_link "${names[link]}" $way down
        if ((cut % ${LONG:-4})); then
            sleep "$((RANDOM % ${LONGEST_MS:-300}))e-3"
        else
            states=(up up) states[link]=down
            await links_are "${states[@]}"
            await_traffic
        fi
        set_link "${names[link]}" $way up
    done
    await links_are up up
    await_traffic
    await has_no_aborted_socket
    stop_and_expect_success
    expect err 'link one to PE 1 has failed at [0-9:]{8}: .*moves to two'
}

case_only_link_returns() {
    build_switches
    start_traffic one
    set_link one 0 down
    sleep 20
    links_are down || fail "the link is not down, but: $(progress)"
    set_link one 0 up
    await links_are up
    await_traffic
    stop_and_expect_success
    expect err 'link one to PE . has failed.*no link is left'
}

case_both_links_return() {
    build_switches
    start_traffic one,two
    set_link one 1 down
    set_link two 0 down
    await links_are down down
    set_link two 0 up
    await links_are down up
    await_traffic
    stop_and_expect_success
}

case_named_link() {
    build_switches
    start_pe 0 one,two on_host a "$TEST_BUILD_DIR/tests/network/network_named_link"
    start_pe 1 one,two on_host b "$TEST_BUILD_DIR/tests/network/network_named_link"
    await grep -q 'in use' out
    set_link two 0 down
    await grep -q refused out
    set_link two 0 up
    finish
    expect_status 0
    expect err 'isomem_link_get: link two to PE 1 has failed'
    expect err 'isomem_link_put: link two to PE 1 has failed'
    expect_count 1 err 'warning: link two .* moves to one \[b: PE 1; a: PE 0\]'
}

# The filter draws a random word, and drops the packet if that lies in the lowest fifth.
case_heavy_loss() {
    local port ports=(a-one b-one a-two b-two)
    build_switches
    start_traffic one,two
    for port in "${ports[@]}"; do
        on_host "${port#*-}" tc qdisc add dev "$port" ingress
        on_host "${port#*-}" tc filter add dev "$port" ingress bpf direct-action \
            bytecode '4,32 0 0 4294963256,37 1 0 858993459,6 0 0 2,6 0 0 0'
    done
    sleep "${LOSS_SECONDS:-6}"
    on_host one tc -s qdisc show dev a-one ingress >queue
    expect queue 'dropped [1-9]'
    for port in "${ports[@]}"; do on_host "${port#*-}" tc qdisc delete dev "$port" ingress; done
    await_traffic
    stop_and_expect_success
    expect_no err .
}

# Many sockets share a short queue, so some of them starve for seconds.
case_congested_switch() {
    local pe hosts=(a b)
    build_switches
    queue one tbf rate 100mbit burst 64kb latency 5ms
    for ((pe = 0; pe < 32; pe++)); do
        ISOMEM_PE=$pe ISOMEM_NPES=32 SHMEM_UID_SESSION_ID=$session ISOMEM_LINKS=one \
            ISOMEM_OUTAGE_SECONDS=4 on_host "${hosts[pe / 16]}" "$operations" all_to_all >>out 2>>err &
        pe_ids[pe]=$!
    done
    finish
    expect_status 0
    expect_no err .
    on_host one tc -s qdisc show dev a-one >queue
    expect queue 'dropped [1-9][0-9]{2,}'
}

run_cases "$@"
