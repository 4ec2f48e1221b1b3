#!/usr/bin/env bash
# isomem doctor on one host. Each case makes up the host's network in namespaces of its own.
# shellcheck source=tests/tools/findings.sh
source "$TEST_SOURCE_DIR/tests/tools/findings.sh"

# Both ends of the pair stay inside the namespace.
with_interface='ip link add name net0 type veth peer name net1; ip link set net1 up
    ip address add 192.0.2.7/24 dev net0; ip link set net0 up
    until ip link show net0 | grep -q "state UP"; do sleep 0.01; done'

case_healthy_host() {
    private "$with_interface" env -u SHMEM_UID_SOCK_IFNAME isomem doctor --json
    read_findings
    expect_status 0
    expect_count 0 err .
    expect findings '^ok settings:'
    expect findings '^ok interface: up: .*net0 192\.0\.2\.7'
    expect findings '^ok interface: .*PE 0 listens at 192\.0\.2\.7'
    expect findings '^ok self-test: shared memory'
    expect_count 4 findings '^(ok|remark) library: '
}

case_healthy_network() {
    private "$with_interface" env -u SHMEM_UID_SOCK_IFNAME isomem doctor --json
    read_findings
    expect findings '^ok library: UCX loads: 1\.[0-9]+'
    expect findings '^ok self-test: TCP on lo'
    expect findings '^ok self-test: TCP on net0'
    doctor "$with_interface" ISOMEM_LINKS=lo
    expect findings '^warning links: the only link is lo'
    private "$with_interface" env -u SHMEM_UID_SOCK_IFNAME UCX_TLS=self isomem doctor --json
    read_findings
    expect_count 2 findings '^problem self-test: TCP on .*UCX cannot open link'
}

case_text() {
    private "" env ISOMEM_REQUIRE_RDMA=maybe isomem doctor
    expect_status 1
    expect out '^  problem +settings +.*ISOMEM_REQUIRE_RDMA.*maybe'
    expect out '^ +-> '
    expect out '^  remark +self-test +not run'
    expect out '^1 problem, [0-9]+ warnings?$'
}

case_settings() {
    doctor "" ISOMEM_STAL_SECONDS=3 HCCL_RDMA_TC=3
    expect_status 0
    expect findings '^warning settings: .*ISOMEM_STAL_SECONDS.*ISOMEM_STALL_SECONDS'
    expect findings '^warning settings: .*HCCL_RDMA_TC'
    expect_no findings '^ok settings'
    doctor "" ISOMEM_TRACE=absent/trace.json ISOMEM_TLS_CERT=pe.pem
    expect findings '^problem settings: ISOMEM_TRACE: cannot write absent/trace.json'
    expect findings '^problem settings: TLS needs'
    doctor "" ISOMEM_TRACE=trace.json
    expect_status 0
}

case_interfaces() {
    doctor ""
    expect findings '^warning interface: no interface leads to other hosts.* -> .*SHMEM_UID_SOCK_IFNAME'
    doctor "" SHMEM_UID_SOCK_IFNAME=absent0
    expect findings '^problem interface: .*absent0'
    doctor "$with_interface" ISOMEM_LINKS=net0,net1
    expect findings '^warning links: net1 has no IP address'
    doctor "" ISOMEM_LINKS=absent0
    expect findings '^problem links: .*no device "absent0" -> .* lo'
}

case_ports() {
    # PE 0 of a job that never fills holds port 7000, until the doctor has ended.
    local holder='SHMEM_UID_SESSION_ID=127.0.0.1:7000 ISOMEM_PE=0 ISOMEM_NPES=2 \
            setpriv --pdeathsig KILL isomem bench p &>/dev/null &
        until ss -tln | grep -q :7000; do sleep 0.01; done'
    doctor "$holder" SHMEM_UID_SESSION_ID=127.0.0.1:7000 ISOMEM_PORT_RANGE=6999:7001 \
        SHMEM_INSTANCE_PORT_RANGE=7000:7000
    expect findings '^problem port: PE 0 cannot listen at 127\.0\.0\.1:7000: Address already in use'
    expect findings '^ok port: ISOMEM_PORT_RANGE: 2 of 3 ports are free'
    expect findings '^problem port: SHMEM_INSTANCE_PORT_RANGE: 0 of 1 '
    doctor "" SHMEM_UID_SESSION_ID=127.0.0.1:7000
    expect findings '^ok port: PE 0 can listen at 127\.0\.0\.1:7000'
    doctor "" SHMEM_UID_SESSION_ID=192.0.2.9:7000
    expect findings '^remark port: .*192\.0\.2\.9:7000, which is not on this host'
    doctor "" SHMEM_UID_SESSION_ID=no-port
    expect findings '^problem (port|settings): .*no-port'
}

case_limits() {
    doctor "ulimit -n 100; ulimit -v 4194304"
    expect findings '^warning open files: up to 100 -> .*ulimit -n'
    expect findings '^warning address space: limited to 4 GiB.* -> .*ulimit -v'
}

case_failing_self_test() {
    has_ucx || skip "built without UCX"
    private "ip link set lo down" isomem doctor --json
    read_findings
    expect findings '^ok self-test: shared memory'
    expect findings '^problem self-test: TCP on lo failed: isomem: .*lo.* -> see that lo is up'
}

case_names_are_escaped() {
    ((EUID == 0)) || skip "only root can give a host such a name"
    local name='<a&"b\\\001\303\251\377>'
    private "printf '$name' >/proc/sys/kernel/hostname" isomem doctor --json --no-self-test
    iconv -f UTF-8 -t UTF-8 out >/dev/null || fail "the report is not UTF-8"
    expect_json '.hosts[0].name == "<a&\"b\\\u0001\u00e9\ufffd>"'
    private "printf '$name' >/proc/sys/kernel/hostname" isomem bench --seconds 0.001 --svg plot.svg put:8
    xmllint --xpath 'string(/*)' plot.svg >text || fail "the plot is not well-formed"
    expect text 'PE 0 on <a&"b\\\?{4}>; to PE 1 through shared memory$'
}

run_cases "$@"
