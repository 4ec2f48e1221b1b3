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
    expect_count 2 out '^ +0 a +net[01] +TCP +- +[0-9.]+ (µs|ms), [0-9.]+ .B/s$'
    expect_count 2 out '^ +1 b +net[01] +TCP +[0-9.]+ (µs|ms), [0-9.]+ .B/s +-$'
}

case_one_host_cannot_start() {
    two_hosts
    doctor_on b 1 absent0 &
    run doctor_on a 0 net0 --json
    wait $!
    read_findings
    expect findings '^problem links: .*absent0'
    expect findings '^problem link: a and b cannot start a job together: .*absent0'
    expect_json '[.hosts[].links[].fault] == ["no start", "no start"]'
    # The device is there, but UCX may not use it, and the host is PE 0's.
    doctor_on b 1 net0 &
    UCX_TLS=self run doctor_on a 0 net0 --json
    wait $!
    read_findings
    expect findings '^problem link: a and b cannot start a job together: .*UCX'
    expect_json '[.hosts[].links[].fault] == ["no start", "no start"]'
}

case_job_does_not_start() {
    two_hosts
    ISOMEM_CONNECT_SECONDS=0.2 run doctor_on b 1 net0 --json
    read_findings
    expect findings '^problem job: the job did not start: .*PE 0 did not appear at 10.0.0.1:7000'
}

# doctor_on_three COMMAND...: on the hosts of add_cluster.
doctor_on_three() {
    local job=(env ISOMEM_NPES=3 SHMEM_UID_SESSION_ID=h1:7000 "$@")
    on_host h2 env ISOMEM_PE=1 "${job[@]}" &
    on_host h3 env ISOMEM_PE=2 "${job[@]}" &
    run on_host h1 env ISOMEM_PE=0 "${job[@]}"
    wait
}

# expect_faults LIST: of "FROM>TO:DEVICE:FAULT", for the links that have one.
expect_faults() {
    # shellcheck disable=SC2016 # jq's own variable
    expect_json '[.hosts[] | .name as $from | .links[] | select(.correct | not)
                  | "\($from)>\(.to_name):\(.device):\(.fault)"] | sort | join(" ") == "'"$1"'"'
}

case_one_bad_pair() {
    add_cluster 3
    on_host h2 ip route add blackhole 10.77.0.3
    doctor_on_three isomem doctor --no-self-test
    expect_status 1
    expect out '^ +0 h1 +1 h2 +2 h3$'
    expect out '^ +0 h1 +eth0 +TCP +- .*B/s .*B/s$'
    expect out '^ +1 h2 +eth0 +TCP .*B/s +- +FAILED: unreachable$'
    expect out '^ +2 h3 +eth0 +TCP .*B/s +FAILED: unreachable +-$'
    expect out 'problem +link +h2 and h3 cannot reach each other: h2 did not appear at 10.77.0.2:'
    expect out '^1 problem, 0 warnings$'
}

# The hosts use jumbo frames, and the switch's port of h3 does not.
case_mtu_mismatch() {
    add_cluster 3
    local host
    for host in h1 h2 h3; do
        on_host $host ip link set eth0 mtu 9000 gso_max_segs 1
        [[ $host == h3 ]] || on_host sw0 ip link set $host-eth0 mtu 9000 gso_max_segs 1
    done
    doctor_on_three isomem doctor --no-self-test --json
    read_findings
    expect_faults 'h1>h3:eth0:stalls h2>h3:eth0:stalls h3>h1:eth0:stalls h3>h2:eth0:stalls'
    expect findings '^problem link: .* h1 .eth0, MTU 9000. and h3 .*likely an MTU mismatch'
    expect findings '^problem link: link 0 of h3 fails to every other host'
}

case_first_of_two_links_is_dead() {
    two_hosts
    on_host a ip neigh replace 10.0.1.2 lladdr 02:00:00:00:00:01 dev net1
    doctor_on b 1 net1,net0 &
    run doctor_on a 0 net1,net0 --json
    wait $!
    read_findings
    expect_faults 'a>b:net1:no answer b>a:net1:no answer'
    expect_json '[.hosts[].links[] | select(.correct) | .device] == ["net0", "net0"]'
    expect findings '^problem link: nothing gets through between a .net1, MTU 1500. and b'
}

run_cases "$@"
