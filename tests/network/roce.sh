#!/usr/bin/env bash
# Real verbs over Soft-RoCE. The script runs itself again inside a guest, where rxe0 and rxe1 are
# the two ends of a wire.
# shellcheck source=tests/network/common.sh
source "$TEST_SOURCE_DIR/tests/network/common.sh"
# shellcheck source=tests/network/guest.sh
source "$TEST_SOURCE_DIR/tests/network/guest.sh"

guest_tools=(tcpdump)
enter_guest "$@"

counter() { cat "/sys/class/infiniband/$1/ports/1/hw_counters/$2"; }

capture() {
    tcpdump -Z root -i roce0 -s 64 -B 32768 --immediate-mode -w wire udp port 4791 2>capture &
    capturing=$!
    await grep -q listening capture
}

end_capture() {
    kill -INT "$capturing"
    wait "$capturing"
}

# The first byte after the UDP header is InfiniBand's opcode.
packets() { tcpdump -Z root -r wire --count "$1" 2>/dev/null | cut -d' ' -f1; }
reliable='udp[8] < 32'
writes='udp[8] >= 6 and udp[8] <= 10'
read_responses='udp[8] >= 13 and udp[8] <= 16'
sends='udp[8] <= 4'

case_operations() {
    run_pair rxe0 rxe1 "$operations" all_pairs transfers atomics messages unattended growth
    expect_status 0
    expect_no err .
}

case_large_transfers_are_rdma() {
    local sent received
    sent=$(counter rxe0 sent_pkts) received=$(counter rxe1 rcvd_pkts)
    capture
    run_pair rxe0 rxe1 "$probe" list in_place tidy
    end_capture
    expect_status 0
    expect out '^PE 0 links: rxe0/RDMA/100%$'
    expect_no err .
    # Three times 1 MiB each way, in packets of 4 KiB.
    (($(packets "$writes") >= 768)) || fail "only $(packets "$writes") packets of RDMA writes"
    (($(packets "$read_responses") >= 768)) || fail "too few packets of RDMA reads"
    (($(packets "$sends") < 100)) || fail "$(packets "$sends") packets were copied"
    (($(counter rxe0 sent_pkts) >= sent + 768)) || fail "rxe0's counter has not risen"
    (($(counter rxe1 rcvd_pkts) >= received + 768)) || fail "rxe1's counter has not risen"
    (($(packets "$reliable and ip[1] & 0xfc != 132") == 0)) || fail "not the default traffic class"
}

case_traffic_class_and_gid() {
    capture
    HCCL_RDMA_TC=96 HCCL_RDMA_SL=2 ISOMEM_GID_INDEX=1 run_pair rxe0 rxe1 "$operations" all_pairs
    end_capture
    expect_status 0
    (($(packets "$reliable and ip[1] & 0xfc = 96") > 0)) || fail "class 96 is not on the wire"
    (($(packets "$reliable and ip[1] & 0xfc != 96") == 0)) || fail "another class is on the wire"

    capture
    HCCL_RDMA_TC=96 UCX_IB_TRAFFIC_CLASS=64 ISOMEM_GID_INDEX=0 run_pair rxe0 rxe1 \
        "$operations" all_pairs
    end_capture
    expect_status 0
    (($(packets 'ip6[0:2] & 0x0fc0 = 0x400') > 0)) || fail "GID 0 and class 64 are not on the wire"

    ISOMEM_GID_INDEX=9 run "$probe" list
    expect_status 1
    expect err 'ISOMEM_GID_INDEX=9: rxe0 has no such GID'
}

case_devices_are_found() {
    ISOMEM_REQUIRE_RDMA=1 run "$probe" list
    expect_status 0
    expect out '^PE 0 links: rxe0/RDMA/50% rxe1/RDMA/50%$'

    UCX_TLS=tcp run "$probe" list
    expect_status 0
    expect out '^PE 0 links: lo/TCP/100%$'
    expect err 'falling back to TCP'

    run_pair rxe0 lo "$operations" all_pairs
    expect_failure
    expect err 'no link reaches PE .: the links are (RDMA|TCP).* here and (TCP|RDMA).* there'
}

case_striping() {
    run_pair rxe0=3,rxe1=2 rxe1,rxe0 "$probe" split
    expect_status 0
    expect_split put 595 605
    expect_split get 595 605
    run_pair rxe0,rxe1,lo rxe1,rxe0,lo "$operations" ordering
    expect_status 0
}

case_many_pes_share_a_device() {
    ISOMEM_LINKS=rxe0 ISOMEM_PES_PER_HOST=1 run oshrun -n 18 "$operations" all_pairs
    expect_status 0
}

case_locked_memory_limit() {
    local kib
    for kib in 64 49152; do
        ISOMEM_LINKS=rxe0 run prlimit --memlock=$((kib * 1024)) \
            setpriv --bounding-set -ipc_lock "$operations" growth
        expect_failure
        expect err 'isomem: .*locked-memory limit of (64 KiB|48 MiB).*ulimit -l'
    done
}

case_rdma_demo() {
    local port pe
    port=$(free_port)
    for pe in 0 1; do
        ISOMEM_LINKS=rxe$pe rdma_demo 2 $pe "tcp://127.0.0.1:$port" 2 0 0 >>out 2>>err &
        pe_ids[pe]=$!
    done
    finish
    expect_status 0
    expect out 'RDMA.*rxe0'
}

case_stopped_peer() {
    start_pair rxe0 rxe1 "$probe" flood
    await is_ready
    kill -STOP "$(process_of 1)"
    touch go
    sleep 10
    kill -CONT "$(process_of 1)"
    finish
    expect_status 0
}

# dies COMMAND...: the command kills the wire while the job runs.
dies() {
    start_pair rxe0 rxe1 "$probe" flood
    await is_ready
    "$@"
    touch go
    await grep -q 'PE 0: .*link rxe0 to PE 1 has failed' err
    finish
    expect_failure
}

case_wire_loses_packets() {
    on_exit 'ip neigh delete 192.0.2.2 dev roce0'
    dies ip neigh replace 192.0.2.2 lladdr 02:00:00:00:00:01 dev roce0
}

case_wire_pulled() {
    on_exit 'ip link set roce1 up'
    dies ip link set roce1 down
}

run_cases "$@"
