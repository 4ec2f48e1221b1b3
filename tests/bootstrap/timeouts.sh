#!/bin/bash
# Telling a cut network from a stopped PE, which takes seconds.
# shellcheck source=tests/bootstrap/stage.sh
source "$TEST_SOURCE_DIR/tests/bootstrap/stage.sh"
# shellcheck source=tests/support/netns.sh
source "$TEST_SOURCE_DIR/tests/support/netns.sh"

# PE 1 is idle when the cable is cut, and PE 2 has sent what will never be acknowledged.
case_cut_network() {
    add_hosts a b
    connect_hosts eth0 a 10.1.0.1/24 b 10.1.0.2/24
    plan 3 10.1.0.1
    export ISOMEM_OUTAGE_SECONDS=2
    local steps=(open watch gather mark=pid await=cut 2:publish=10 hold)
    runner=(on_host a) && start 0 "${steps[@]}"
    runner=(on_host b) && start 1 "${steps[@]}" && start 2 "${steps[@]}"
    await_files pid.{0..2}
    on_host a ip link set eth0 down
    touch cut
    finish_all 1 'connection to PE . was lost for over 2 s .*the network is cut.* \[10.1.0..: PE .\]'
}

# For longer than a cut takes to be found, and with more sent to it than its socket holds.
case_stopped_pe_0_is_not_dead() {
    plan 3
    export ISOMEM_OUTAGE_SECONDS=1
    start_all open watch gather mark=pid await=go 1:publish=16000000 2:stall gather close
    await_files pid.{0..2}
    kill -STOP "$(<pid.0)"
    touch go
    await grep -qs 'stall report: PE 0 gives no answer' err.2
    sleep 7
    kill -CONT "$(<pid.0)"
    finish_all 0
}

run_cases "$@"
