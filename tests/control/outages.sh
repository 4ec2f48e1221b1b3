#!/usr/bin/env bash
# The control channel between two hosts, whose cables are cut and mended.
# shellcheck source=tests/bootstrap/stage.sh
source "$TEST_SOURCE_DIR/tests/bootstrap/stage.sh"
# shellcheck source=tests/support/netns.sh
source "$TEST_SOURCE_DIR/tests/support/netns.sh"

# two_hosts N_PES N_CABLES: the PEs meet over eth1.
two_hosts() {
    local i
    add_hosts a b
    for ((i = 1; i <= $2; i++)); do connect_hosts "eth$i" a "10.$i.0.1/24" b "10.$i.0.2/24"; done
    plan "$1" 10.1.0.1
    export SHMEM_LOG_LEVEL=INFO
}

# start_across STEP...: PE 0 on a, the others on b.
start_across() {
    local pe
    runner=(on_host a) && start 0 "$@"
    runner=(on_host b) && for ((pe = 1; pe < n_pes; pe++)); do start "$pe" "$@"; done
}

# As if a switch lost the packets: neither kernel sees anything wrong.
cut_cable() {
    on_host a ip neigh replace "10.$1.0.2" lladdr 02:00:00:00:00:01 dev "eth$1"
    on_host b ip neigh replace "10.$1.0.1" lladdr 02:00:00:00:00:01 dev "eth$1"
}

mend_cable() {
    on_host a ip neigh delete "10.$1.0.2" dev "eth$1"
    on_host b ip neigh delete "10.$1.0.1" dev "eth$1"
}

has_dialled() { grep -qs "new connection to PE 0, at 10.$2.0.1" "err.$1"; }
has_connections() { [[ $(on_host "${2:-b}" ss -Htn state established | wc -l) == "$1" ]]; }

# With no limit to an outage, only the news of the death can end the job.
case_death_after_a_cut() {
    two_hosts 2 2
    local victim
    for victim in 0 1; do
        ISOMEM_OUTAGE_SECONDS=0 start_across open watch gather mark=pid await=cut gather \
            mark=moved await=die "$victim:raise=9" hold
        await has_dialled 1 2
        await_files pid.{0,1}
        cut_cable 1
        touch cut
        await_files moved.{0,1}
        touch die
        finish $((1 - victim)) 1 "PE $victim was (killed|lost, as when)"
        finish "$victim" 137
        mend_cable 1
        rm cut die pid.* moved.* err.*
    done
}

case_second_link_with_tls_and_a_key() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=job \
        -keyout key.pem -out cert.pem 2>err
    export ISOMEM_TLS_CERT=cert.pem ISOMEM_TLS_KEY=key.pem ISOMEM_TLS_CA=cert.pem ISOMEM_JOB_KEY=k
    two_hosts 2 2
    start_across open watch await=cut busy=cut close
    await has_dialled 1 2
    cut_cable 1
    touch cut
    finish_all 0
}

# With no descriptors to spare, the hub takes a second connection only in need.
case_few_descriptors() {
    two_hosts 2 2
    runner=(on_host a prlimit --nofile=16) && start 0 open watch await=cut busy=cut close
    runner=(on_host b) && start 1 open watch await=cut busy=cut close
    await has_dialled 1 2
    await has_connections 1
    cut_cable 1
    touch cut
    finish_all 0
}

# Each cut outlasts the limit. PE 2 is stopped during the first, and so cannot dial.
case_lost_link() {
    two_hosts 3 2
    ISOMEM_OUTAGE_SECONDS=4 start_across open watch mark=pid busy=done close
    await has_dialled 1 2
    await has_dialled 2 2
    await_files pid.2
    kill -STOP "$(<pid.2)"
    on_host a ip link set eth1 down
    sleep 9
    kill -CONT "$(<pid.2)"
    on_host a ip link set eth1 up
    await has_dialled 1 1
    cut_cable 2
    sleep 9
    touch 'done'
    finish_all 0
}

# A network manager takes the address off a link that has lost its carrier. That also cuts the
# connections within PE 0's host that were made to this address.
case_address_is_removed() {
    two_hosts 3 2
    local steps=(open watch await=cut busy=cut close)
    runner=(on_host a) && start 0 "${steps[@]}" && start 1 "${steps[@]}"
    await has_connections 2 a # so PE 1 has joined before any PE of another host
    runner=(on_host b) && start 2 "${steps[@]}"
    await has_dialled 2 2
    on_host a ip address flush dev eth1
    touch cut
    finish_all 0
}

# Long enough for TCP to wait longer between its tries than what is left of the limit.
case_long_outage() {
    two_hosts 3 1
    ISOMEM_OUTAGE_SECONDS=19 start_across open watch mark=pid busy=done mark=idle await=end close
    await_files pid.{0..2}
    cut_cable 1
    sleep 14
    mend_cable 1
    touch 'done'
    await_files idle.{0..2}
    await has_dialled 1 1
    await has_dialled 2 1
    await has_connections 2 # the old ones are retired, which is not taken for a death
    touch end
    finish_all 0
}

# The hub has heard every PE close, and its verdict is lost.
case_outage_at_the_end() {
    two_hosts 2 1
    start_across open watch gather mark=pid 0:await=cut close
    await_files pid.{0,1}
    sleep 1
    cut_cable 1
    touch cut
    sleep 3
    mend_cable 1
    finish_all 0
}

# Nothing of PE 2's connection gets through, and it cannot dial another. But its host is heard.
case_starved_connection() {
    two_hosts 3 1
    ISOMEM_OUTAGE_SECONDS=3 start_across open watch mark=pid busy=done close
    await_files pid.{0..2}
    local starved
    kill -STOP "$(<pid.2)"
    starved=$(on_host b ss -Htnp | awk -v who="pid=$(<pid.2)," 'index($0, who) {print $4}')
    on_host b tc qdisc add dev eth1 root handle 1: htb
    on_host b tc class add dev eth1 parent 1: classid 1:1 htb rate 1mbit
    on_host b tc qdisc add dev eth1 parent 1:1 pfifo limit 0
    on_host b tc filter add dev eth1 parent 1: protocol ip u32 \
        match ip sport "${starved#*:}" 0xffff flowid 1:1
    sleep 9
    kill -CONT "$(<pid.2)"
    touch 'done'
    finish_all 0
    expect err.2 'new connection to PE 0'
}

run_cases "$@"
