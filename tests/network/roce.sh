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
    tcpdump -Z root -i roce0 -s 96 -B 32768 --immediate-mode -w wire udp port 4791 2>capture &
    capturing=$!
    await grep -q listening capture
}

end_capture() {
    kill -INT "$capturing"
    wait "$capturing"
}

# The first byte after the UDP header is InfiniBand's opcode.
packets() { tcpdump -Z root -r wire --count "$1" 2>/dev/null | cut -d' ' -f1; }
mebibytes() { tcpdump -Z root -nqr wire "$1" 2>/dev/null | awk '{n += $NF} END {print int(n / 2^20)}'; }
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
    (($(mebibytes "$writes") >= 3)) || fail "only $(mebibytes "$writes") MiB of RDMA writes"
    (($(mebibytes "$read_responses") >= 3)) || fail "too little was read by RDMA"
    (($(packets "$sends") < 100)) || fail "$(packets "$sends") packets were copied"
    (($(counter rxe0 sent_pkts) >= sent + 768)) || fail "rxe0's counter has not risen"
    (($(counter rxe1 rcvd_pkts) >= received + 768)) || fail "rxe1's counter has not risen"
    (($(packets "$reliable and ip[1] & 0xfc != 104") == 0)) || fail "not UCX's own traffic class"
}

case_lone_operations_need_no_cpu() {
    start_pair rxe0 rxe1 "$probe" unassisted
    while_stopped 'PE 0 has completed'

    local sent
    sent=$(counter rxe0 sent_pkts)
    run_pair rxe0 rxe1 "$probe" small_stream
    expect_status 0
    sent=$(($(counter rxe0 sent_pkts) - sent))
    ((sent < 2000)) || fail "20000 puts took $sent packets"
}

case_a_nonblocking_signal_returns_at_once() {
    start_pair rxe0,rxe1 rxe1,rxe0 "$probe" signal_later
    await is_ready
    find "/proc/$(process_of 0)/fd" -printf '%l\n' >descriptors
    expect_count 2 descriptors uverbs # one verbs context for each link, and no more
    while_stopped returned
}

case_registrations() {
    capture
    run_pair rxe0=1,rxe1=1 rxe1,rxe0 "$probe" registrations
    end_capture
    expect_status 0
    expect out '^symmetric: 0 and 0 '
    expect out '^private: [0-2] and [0-2] '
    expect out '^small: 0 and 0 '
    # With two adapters a read of one byte follows each write, and so ends it in memory.
    (($(packets 'udp[8] = 12 and udp[32:4] = 1') > 0)) || fail "no write is read back"
}

# Such a kernel would move a private page at a write after a fork. The heap still takes RDMA.
case_old_kernel_leaves_globals_unregistered() {
    capture
    run_pair rxe0 rxe1 setarch --uname-2.6 "$probe" in_place tidy
    end_capture
    expect_status 0
    (($(mebibytes "$writes") == 2)) || fail "$(mebibytes "$writes") MiB of RDMA writes, not 2"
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

expect_cann_class() {
    (($(packets "$reliable") > 0 && $(packets "$reliable and ip[1] & 0xfc != 132") == 0)) ||
        fail "the job does not use traffic class 132"
}

case_rdma_demo() {
    local port pe
    port=$(free_port)
    capture
    for pe in 0 1; do
        ISOMEM_LINKS=rxe$pe rdma_demo 2 $pe "tcp://127.0.0.1:$port" 2 0 0 >>out 2>>err &
        pe_ids[pe]=$!
    done
    finish
    end_capture
    expect_status 0
    expect out 'RDMA.*rxe0'
    expect_cann_class
}

case_hccl_takes_canns_class() {
    local rank
    capture
    for rank in 0 1; do
        ISOMEM_PES_PER_HOST=1 ISOMEM_LINKS=rxe$rank HCCL_BUFFSIZE=2 \
            hccl_allgather 2 $rank root-info 100 >>out 2>>err &
        pe_ids[rank]=$!
    done
    finish
    end_capture
    expect_status 0
    expect_cann_class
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
    ISOMEM_OUTAGE_SECONDS=3 start_pair rxe0 rxe1 "$probe" flood
    await is_ready
    "$@"
    touch go
    await grep -q 'link rxe. to PE . has failed.*check the device' err
    finish
    expect_failure
}

# A second wire, between rxe2 and rxe3, made as softroce-vm.sh makes the first.
add_wire() {
    local i own other
    on_exit 'rdma link delete rxe2; rdma link delete rxe3; ip link delete roce2'
    on_exit 'ip rule flush table 12; ip rule flush table 13'
    ip link add roce2 mtu 4200 type veth peer name roce3 mtu 4200
    for i in 2 3; do
        own=198.51.100.$((i - 1)) other=198.51.100.$((4 - i))
        echo 1 >/proc/sys/net/ipv4/conf/roce$i/accept_local
        ip address add $own/24 dev roce$i
        ip link set roce$i up
        ip route add $other dev roce$i table 1$i
        ip rule add pref 10 iif lo from $own to $other lookup 1$i
        ip rule add pref 10 iif lo oif roce$i to $other lookup 1$i
        rdma link add rxe$i type rxe netdev roce$i
    done
    await grep -q ACTIVE /sys/class/infiniband/rxe3/ports/1/state
}

case_one_of_two_wires_is_cut() {
    add_wire
    start_pair rxe0,rxe2 rxe1,rxe3 "$storm" endure
    await_traffic
    on_exit 'ip neigh flush dev roce0 nud all'
    ip neigh replace 192.0.2.2 lladdr 02:00:00:00:00:01 dev roce0
    await links_are down up
    await_traffic
    ip neigh delete 192.0.2.2 dev roce0
    await links_are up up
    ip link set roce3 down
    await links_are up down
    await_traffic
    stop_and_expect_success
    expect_count 1 err 'link rxe0 to PE 1 has failed.*moves to rxe2'
    expect_count 1 err 'link rxe2 to PE 1 has failed.*moves to rxe0'
}

case_the_only_wire_returns() {
    start_pair rxe0 rxe1 "$storm" endure
    await_traffic
    on_exit 'ip neigh flush dev roce0 nud all'
    ip neigh replace 192.0.2.2 lladdr 02:00:00:00:00:01 dev roce0
    sleep 10
    ip neigh delete 192.0.2.2 dev roce0
    await_traffic
    stop_and_expect_success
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
