# shellcheck shell=bash
# Two namespaces, a and b, with a PE each. Source it after support/scenario.sh.
# shellcheck source=tests/support/netns.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/netns.sh"

# The cables are link0 and link1.
join_hosts() {
    add_hosts a b
    connect_hosts link0 a 10.0.0.1/24 b 10.0.0.2/24
    connect_hosts link1 a 10.0.1.1/24 b 10.0.1.2/24
}

start_pair() {
    local address status=0
    address=tcp://10.0.0.1:$(free_port)
    on_host b "$1" 2 1 "$address" 1 1 0 "${@:2}" &
    on_host a "$1" 2 0 "$address" 1 0 0 "${@:2}" || status=$?
    wait $! || return
    return $status
}

# run_pair PROGRAM TYPE MODE [ARGUMENT...]: fills out, err and $status.
run_pair() { ISOMEM_LINKS=${ISOMEM_LINKS-link0,link1} run start_pair "$@"; }
