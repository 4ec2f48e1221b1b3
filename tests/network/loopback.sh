#!/usr/bin/env bash
# Settings and faults that need only the loopback interface.
# shellcheck source=tests/network/common.sh
source "$TEST_SOURCE_DIR/tests/network/common.sh"

case_weights_split_transfers() {
    run_pair "lo=3, lo=2" lo=1,lo=4 "$probe" list split
    expect_status 0
    expect out '^PE 0 links: lo/TCP/60% lo/TCP/40%$'
    expect out '^PE 1 links: lo/TCP/20% lo/TCP/80%$'
    expect_split put 595 605
    expect_split get 595 605
    expect_split message 590 610
    expect_split small 1000 1000
    expect_split chosen 1000 1000

    run_pair lo,lo=9 lo,lo,lo "$probe" list split
    expect_status 0
    expect out '^PE 1 links: lo/TCP/50% lo/TCP/50%$'
    expect_split put 95 105
    expect_split small 0 0
    expect_split chosen 1000 1000
}

refuses() {
    local message=$1
    shift
    run env "$@" "$probe" list
    expect_status 1
    expect err "$message"
}

case_bad_settings_are_named() {
    refuses 'ISOMEM_LINKS: this host has no device "nosuch0"; choose from:.* lo' \
        ISOMEM_LINKS=lo,nosuch0
    refuses 'UCX_NET_DEVICES: this host has no device "nosuch0"' UCX_NET_DEVICES=nosuch0
    local links
    for links in lo= lo=0 lo=-1 lo=1.5 lo=1000001 lo=2=3 'lo,' =2; do
        refuses "ISOMEM_LINKS=$links: expected dev" ISOMEM_LINKS=$links
    done
    refuses 'at most 8 devices' ISOMEM_LINKS=lo,lo,lo,lo,lo,lo,lo,lo,lo
    refuses 'ISOMEM_REQUIRE_RDMA is set.* TCP over lo' ISOMEM_REQUIRE_RDMA=1 ISOMEM_LINKS=lo
    refuses 'libnosuch-rdmav34.so is needed by IBV_EXTEND_DRIVERS' \
        IBV_EXTEND_DRIVERS=libnosuch-rdmav34.so
}

case_the_users_ucx_variables_win() {
    refuses 'UCX cannot open link lo' ISOMEM_LINKS=lo UCX_TLS=rc
    # Even so, UCX's shared memory stays out of it.
    UCX_TLS=all UCX_LOG_LEVEL=info run_pair lo lo "$probe" split
    expect_status 0
    expect err 'tcp/lo'
    expect_no err '(posix|sysv|cma|self)/memory'
}

listeners_of() { ss -Hltnp | awk -v who="pid=$1," 'index($0, who) {print $4}'; }

case_port_range() {
    local first
    first=$(free_port)
    ISOMEM_PORT_RANGE=$first:$((first + 9)) start_pair lo lo "$probe" lone_puts
    await is_ready
    local listener
    listener=$(listeners_of "$(process_of 1)")
    [[ $listener =~ ^127\.0\.0\.1:([0-9]+)$ ]] || fail "PE 1 listens on: $listener"
    ((BASH_REMATCH[1] >= first && BASH_REMATCH[1] <= first + 9)) || fail "it listens on $listener"
    touch go
    finish
    expect_status 0

    first=$(free_port)
    ISOMEM_PORT_RANGE=$first:$first run_pair lo lo "$probe" list
    expect_failure
    expect err "ISOMEM_PORT_RANGE=$first:$first needs a free port for each PE"
}

case_descriptor_limit() {
    local limit
    for limit in 14 22 30 38; do
        run oshrun -n 12 env ISOMEM_PES_PER_HOST=1 prlimit --nofile=$limit "$operations" all_pairs
        ((status == 0)) || expect err 'ulimit -n'
        ((limit > 14)) || expect_failure
    done
    run oshrun -n 12 env ISOMEM_PES_PER_HOST=1 prlimit --nofile=22:200 "$operations" all_pairs
    expect_status 0
}

case_connecting_to_a_stopped_peer_does_not_spin() {
    start_pair lo lo "$probe" first_contact
    while_stopped used
    expect out '^used 1?[0-9]% of a core'
}

case_a_nonblocking_signal_returns_at_once() {
    local links
    for links in lo lo,lo; do
        rm -f signalled
        start_pair $links $links "$probe" signal_later
        while_stopped returned
    done
}

case_the_target_checks_offsets() {
    run_pair lo lo "$probe" trespass
    expect_failure
    expect err 'PE 1: .*refused a packet from PE 0 on link lo: it reaches outside'
}

case_a_dead_peer_is_not_blamed_on_the_link() {
    start_pair lo lo "$probe" flood
    await is_ready
    kill -KILL "$(process_of 1)"
    touch go
    finish
    expect_failure
    expect err 'PE 0: .*PE 1'
    expect_no err 'link lo'
}

run_cases "$@"
