#!/usr/bin/env bash
# isomem doctor as a job on several hosts.
# shellcheck source=tests/tools/findings.sh
source "$TEST_SOURCE_DIR/tests/tools/findings.sh"
# shellcheck source=tests/support/netns.sh
source "$TEST_SOURCE_DIR/tests/support/netns.sh"

# expect_links LIST: of "FROM>TO:DEVICE", each correct and measured.
expect_links() {
    expect_json 'all(.hosts[].links[]; .correct and .round_trip_ns > 0 and .bytes_per_second > 0)'
    expect_json '[.hosts | to_entries[] | "\(.key)>" + (.value.links[] | "\(.to):\(.device)")]
                 | sort | join(" ") == "'"$1"'"'
}

case_simulated_hosts() {
    run oshrun --bind-to none -n 5 -x ISOMEM_PES_PER_HOST=2 -x ISOMEM_LINKS=lo \
        isomem doctor --json --no-self-test
    read_findings
    expect_status 0
    expect_json '[.hosts[].first_pe] == [0, 2, 4]'
    expect_count 3 findings '^ok settings'
    expect_links "0>1:lo 0>2:lo 1>0:lo 1>2:lo 2>0:lo 2>1:lo"
}

case_one_host() {
    run oshrun --bind-to none -n 3 -x ISOMEM_LINKS=lo isomem doctor --json
    read_findings
    expect_status 0
    expect_json '(.hosts | length) == 1 and .hosts[0].links == []'
    expect findings '^ok self-test: shared memory'
}

# doctor_on HOST PE LINKS OPTION...
doctor_on() {
    on_host "$1" env ISOMEM_PE="$2" ISOMEM_NPES=2 SHMEM_UID_SESSION_ID=10.0.0.1:7000 \
        ISOMEM_LINKS="$3" isomem doctor --no-self-test "${@:4}"
}

two_hosts() {
    add_hosts a b
    connect_hosts net0 a 10.0.0.1/24 b 10.0.0.2/24
    connect_hosts net1 a 10.0.1.1/24 b 10.0.1.2/24
}

case_two_links() {
    two_hosts
    on_host a tc qdisc add dev net1 root tbf rate 200mbit burst 256kb latency 50ms
    (ulimit -n 200 && doctor_on b 1 net0,net1 --json >other) &
    run doctor_on a 0 net0,net1 --json
    wait $!
    read_findings
    expect_status 0
    expect_count 0 other .
    expect_links "0>1:net0 0>1:net1 1>0:net0 1>0:net1"
    expect_json 'any(.hosts[1].findings[]; .text == "up to 200")'
    # The shaper bounds this one from above, however busy the machine is.
    expect_json '.hosts[0].links[] | select(.device == "net1") | .bytes_per_second < 30e6'

    doctor_on b 1 net0,net1 &
    run doctor_on a 0 net0,net1
    wait $!
    expect_status 0
    expect_count 2 out '^Link [01]: round trip and bandwidth'
    expect_count 2 out '^ +0 net[01] +TCP +- +[0-9.]+ (µs|ms), [0-9.]+ .B/s$'
    expect_count 2 out '^ +1 net[01] +TCP +[0-9.]+ (µs|ms), [0-9.]+ .B/s +-$'
}

case_job_does_not_start() {
    two_hosts
    doctor_on a 0 net0 --json >other 2>&1 &
    run doctor_on b 1 absent0 --json
    ! wait $! || fail "PE 0 saw no problem"
    read_findings
    expect findings '^problem job: the job did not start: .*absent0'
    expect findings '^problem links: .*absent0'
    expect other 'the job did not start'
}

run_cases "$@"
