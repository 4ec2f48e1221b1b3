#!/usr/bin/env bash
# The hub's work, by its own counts.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"

job=$TEST_BUILD_DIR/tests/control/control_job

# by_hand N PER_HOST ARGUMENT...: PE 0 runs the hub, and logs its counts.
by_hand() {
    local pe id ids=() level=DEBUG port
    port=$(free_port)
    rm -f out err
    for ((pe = 0; pe < $1; pe++)); do
        SHMEM_LOG_LEVEL=$level ISOMEM_PE=$pe ISOMEM_NPES=$1 ISOMEM_PES_PER_HOST=$2 \
            SHMEM_UID_SESSION_ID=127.0.0.1:$port "$job" "${@:3}" >>out 2>>err &
        ids+=($!)
        level=WARN
    done
    for id in "${ids[@]}"; do wait "$id" || fail "a PE exited with status $?"; done
    [[ $(<err) =~ hub\ took\ ([0-9]+)\ messages\ .*\ ([0-9]+)\ lookups.*\ ([0-9]+)\ bytes ]] ||
        fail "the hub gave no counts"
    messages=${BASH_REMATCH[1]} lookups=${BASH_REMATCH[2]} bytes=${BASH_REMATCH[3]}
    echo "$1 PEs on $(($1 / $2)) hosts: $messages messages, $lookups lookups, $bytes bytes sent"
}

# Each host gets 24 bytes of every PE for the map of hosts, and 264 for its address. The
# rest does not depend on the size of the job.
check_counts() {
    by_hand "$1" "$2" exchanges
    ((messages <= 12 * $1)) || fail "$messages messages"
    ((lookups < $1)) || fail "$lookups lookups"
    ((bytes <= (288 * $1 / $2 + 512) * $1)) || fail "$bytes bytes"
    expect_count 1 err 'warning: every PE has said this'
}

case_counts_at_64() {
    check_counts 64 16
    by_hand 17 8 exchanges 4 # replicas are replaced, and the last PE is alone on its host
    by_hand 3 2 exchanges 2  # too few to share a directory
}

case_counts_at_256_and_512() {
    check_counts 256 64
    check_counts 512 128
}

# The lookups that remain are two for each PE, of its host's first PE.
case_first_contacts_spare_the_hub() {
    by_hand 18 6 all_pairs
    ((lookups <= 2 * 15)) || fail "$lookups lookups"
}

case_stopped_pe_0() {
    by_hand 6 1 stopped_pe_0
    ((lookups == 0)) || fail "$lookups lookups"
}

run_cases "$@"
