#!/bin/bash
# The interface search and other matters between hosts, which are network namespaces.
# shellcheck source=tests/bootstrap/stage.sh
source "$TEST_SOURCE_DIR/tests/bootstrap/stage.sh"
# shellcheck source=tests/support/netns.sh
source "$TEST_SOURCE_DIR/tests/support/netns.sh"

# A unique id is made where the interface search says.
start_with_id() {
    runner=(on_host "$1" env -u SHMEM_UID_SESSION_ID "${@:3}")
    start "$2" id=id open address gather close
}

two_hosts() {
    add_hosts a b
    add_dead_end a docker0 172.17.0.1/16
    add_dead_end b docker0 172.17.0.1/16
    connect_hosts eth0 a 10.1.0.1/24 b 10.1.0.2/24
    plan 2 10.1.0.1
}

# meet_at REGEX [SETTING...]
meet_at() {
    start_with_id a 0 "${@:2}"
    start_with_id b 1 "${@:2}"
    finish_all 0
    expect out.0 "PE 0 is at $1"
    expect_no err.0 .
    rm id
}

case_search_avoids_dead_ends() {
    two_hosts
    meet_at 10.1.0.1:
    expect out.1 'PE 1 is at 10.1.0.2:'
}

case_search_prefers_the_default_route_and_a_name_beats_it() {
    two_hosts
    connect_hosts eth1 a 10.2.0.1/24 b 10.2.0.2/24
    on_host a ip route add default via 10.2.0.2
    meet_at 10.2.0.1:
    add_address a eth0 fd00:1::1/64
    add_address b eth0 fd00:1::2/64
    meet_at 10.1.0.1: SHMEM_UID_SOCK_IFNAME=eth0
    meet_at '\[fd00:1::1\]:' SHMEM_UID_SOCK_IFNAME=eth0:inet6
}

case_loopback_is_the_last_resort() {
    add_hosts a
    add_dead_end a docker0 172.17.0.1/16
    on_host a ip link set docker0-end down
    plan 2
    start_with_id a 0
    start_with_id a 1
    finish_all 0
    expect err.0 'warning: .*PE 0 listens on loopback'
    start_with_id a 0 SHMEM_UID_SOCK_IFNAME=eth7
    finish 0 3 'SHMEM_UID_SOCK_IFNAME=eth7: no usable interface.*This host has: lo:inet4'
    on_host a ip link set lo down
    start_with_id a 0
    finish 0 3 'no usable interface'
}

case_address_that_is_not_local() {
    two_hosts
    runner=(on_host b)
    start 0 open
    finish 0 3 "bind failed on 10.1.0.1:$port: the address is not local"
    address=nowhere.invalid:$port runner=(on_host b env RES_OPTIONS='attempts:0')
    start 1 open
    finish 1 3 'cannot resolve .*nowhere.invalid'
}

case_wildcard_learns_its_address_from_other_hosts() {
    two_hosts
    runner=(on_host a)
    address=0.0.0.0:$port start 0 open address close
    runner=(on_host b)
    start 1 open close
    finish_all 0
    expect out.0 'PE 0 is at 10.1.0.1:'
}

# In a PID namespace of its own, a PE is as opaque as on another machine. It is not the first
# process there, which ordinary signals would not kill.
# shellcheck disable=SC2016
apart=(unshare --pid --fork --mount-proc bash -c '"$@"; exit' -)

case_signal_is_named_across_hosts() {
    two_hosts
    local victim
    for victim in 0 1; do
        runner=(on_host a "${apart[@]}") && start 0 open watch gather "$victim:raise=6" hold
        runner=(on_host b "${apart[@]}") && start 1 open watch gather "$victim:raise=6" hold
        finish $((1 - victim)) 1 "PE $victim was killed by signal 6 .SIGABRT"
        finish "$victim" 134
    done
    runner=(on_host a "${apart[@]}") && start 0 open watch gather hold
    runner=(on_host b "${apart[@]}") && start 1 open watch gather raise=9
    finish 0 1 'connection to PE 1 was lost, as when a process gets SIGKILL'
    finish 1 137
}

run_cases "$@"
