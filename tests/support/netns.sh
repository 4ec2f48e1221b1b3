# shellcheck shell=bash
# Network namespaces as the hosts of a test. Source it after support/scenario.sh. Hosts have short
# names of the test's choosing; both ends of every cable lie in them, and all go when the case ends.
#
#     add_hosts a b
#     connect_hosts eth0 a 10.1.0.1/24 b 10.1.0.2/24
#     on_host a ip link set eth0 down
#
#     add_cluster 3    # h1 to h3, with eth0 at 10.77.0.N on the switch sw0, and names that resolve

on_host_program=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/on-host.sh

namespace_of() { echo "isomem-test-${TEST_CASE_MARK##*.}-$1"; }

# add_hosts HOST...: each with loopback only. Skips the test if the user may not.
add_hosts() {
    local host namespace
    PATH=$PATH:/usr/sbin:/sbin
    for host; do
        namespace=$(namespace_of "$host")
        ip netns add "$namespace" 2>/dev/null || skip "network namespaces need root and iproute2"
        on_exit "ip netns delete $namespace"
        ip -n "$namespace" link set lo up
    done
}

# on_host HOST COMMAND...: runs with the host's own name and interfaces.
on_host() { "$on_host_program" "$TEST_CASE_MARK" "$@"; }

# name_address NAME ADDRESS: from now on the name resolves, on every host.
name_address() {
    [[ -e $TEST_CASE_MARK/etc-hosts ]] || echo "127.0.0.1 localhost" >"$TEST_CASE_MARK/etc-hosts"
    echo "$2 $1" >>"$TEST_CASE_MARK/etc-hosts"
}

# add_address HOST DEVICE ADDRESS/PREFIX
add_address() {
    local at_once=()
    [[ $3 != *:* ]] || at_once=(nodad)
    ip -n "$(namespace_of "$1")" address add "$3" dev "$2" "${at_once[@]}"
    ip -n "$(namespace_of "$1")" link set "$2" up
}

device_is_up() { ip -n "$(namespace_of "$1")" link show "$2" | grep -q 'state UP'; }

# connect_hosts DEVICE HOST ADDRESS/PREFIX HOST ADDRESS/PREFIX: a cable named DEVICE at both ends.
connect_hosts() {
    ip -n "$(namespace_of "$2")" link add name "$1" type veth peer name "$1" \
        netns "$(namespace_of "$4")"
    add_address "$2" "$1" "$3"
    add_address "$4" "$1" "$5"
    await device_is_up "$2" "$1"
    await device_is_up "$4" "$1"
}

# add_dead_end HOST DEVICE ADDRESS/PREFIX: a live interface that leads nowhere, as Docker makes.
add_dead_end() {
    ip -n "$(namespace_of "$1")" link add name "$2" type veth peer name "$2-end"
    ip -n "$(namespace_of "$1")" link set "$2-end" up
    add_address "$@"
    await device_is_up "$1" "$2"
}

# add_switch NAME: a bridge named "bridge", in a host of its own. Its ports are named HOST-DEVICE.
add_switch() {
    add_hosts "$1"
    ip -n "$(namespace_of "$1")" link add name bridge up type bridge
}

# plug HOST DEVICE SWITCH [ADDRESS/PREFIX]
plug() {
    ip -n "$(namespace_of "$3")" link add name "$1-$2" up master bridge type veth peer name "$2" \
        netns "$(namespace_of "$1")"
    ip -n "$(namespace_of "$1")" link set "$2" up
    [[ -z ${4:-} ]] || add_address "$1" "$2" "$4"
    await device_is_up "$1" "$2"
    await device_is_up "$3" "$1-$2"
}

# add_cluster N: see the example at the top.
add_cluster() {
    local i
    add_switch sw0
    for ((i = 1; i <= $1; i++)); do
        add_hosts "h$i"
        name_address "h$i" "10.77.0.$i"
        plug "h$i" eth0 sw0 "10.77.0.$i/24"
    done
}

# move_to_bridge HOST DEVICE BRIDGE ADDRESS/PREFIX: as on a host that runs virtual machines.
move_to_bridge() {
    on_host "$1" ip address flush dev "$2"
    on_host "$1" ip link add name "$3" up type bridge
    on_host "$1" ip link set "$2" master "$3"
    add_address "$1" "$3" "$4"
    await device_is_up "$1" "$3"
}

# Prints the path of a stand-in for ssh, with which a launcher reaches these hosts.
remote_shell() {
    cat >"$TEST_CASE_MARK/rsh" <<END
#!/bin/bash
while [[ \$1 == -* ]]; do shift; done
exec "$on_host_program" "$TEST_CASE_MARK" "\$1" sh -c "\${*:2}"
END
    chmod +x "$TEST_CASE_MARK/rsh"
    echo "$TEST_CASE_MARK/rsh"
}
