# shellcheck shell=bash
# Shared by the network's scripts, which start the two PEs of a job by hand.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"

# shellcheck disable=SC2034 # for the scripts that source this one
probe=$TEST_BUILD_DIR/tests/network/network_probe
# shellcheck disable=SC2034
operations=$TEST_BUILD_DIR/tests/network/network_operations
# shellcheck disable=SC2034
storm=$TEST_BUILD_DIR/tests/network/network_storm
pe_ids=()

# start_pe PE LINKS COMMAND...: in the background, meeting at $session; fills out and err.
start_pe() {
    local pe=$1 links=$2
    shift 2
    ((pe)) || rm -f out err go stop progress
    ISOMEM_PE=$pe ISOMEM_NPES=2 ISOMEM_PES_PER_HOST=1 SHMEM_UID_SESSION_ID=${session:?} \
        ISOMEM_LINKS=$links "$@" >>out 2>>err &
    pe_ids[pe]=$!
}

# start_pair LINKS0 LINKS1 COMMAND...: both PEs on this host.
start_pair() {
    session=127.0.0.1:$(free_port)
    start_pe 0 "$1" "${@:3}"
    start_pe 1 "$2" "${@:3}"
}

# Waits for both PEs. $status is 0, or that of one that failed.
finish() {
    local id
    status=0
    for id in "${pe_ids[@]}"; do wait "$id" || status=$?; done
}

run_pair() {
    start_pair "$@"
    finish
}

is_ready() { [[ -f out && $(grep -c ' ready as ' out) == 2 ]]; }
process_of() { sed -n "s/^PE $1 ready as //p" out; }

# expect_split WHAT LOW HIGH: the first link's thousandths, as the scenario "split" prints them.
expect_split() {
    local part
    part=$(sed -n "s/^$1 //p" out)
    if [[ -z $part ]] || ((part < $2 || part > $3)); then
        fail "the first link carried ${part:-no} thousandths of \"$1\", not $2 to $3"
    fi
}

# For the scenario "endure", whose latest line is the rounds so far and each link's state.
progress() { [[ ! -f progress ]] || tail -n 1 progress; }
has_rounds() {
    local rounds
    read -r rounds _ <<<"$(progress)"
    kill -0 "${pe_ids[@]}" || fail "the job has ended"
    ((${rounds:-0} >= $1))
}
await_traffic() {
    local rounds
    read -r rounds _ <<<"$(progress)"
    await has_rounds $((${rounds:-0} + 2))
}
links_are() { has_rounds 0 && [[ $(progress) == *[0-9]" $*" ]]; }
stop_and_expect_success() {
    touch stop
    finish
    expect_status 0
}

# while_stopped REGEX: PE 0 prints that while PE 1 is stopped, and then the job ends well.
while_stopped() {
    await is_ready
    kill -STOP "$(process_of 1)"
    touch go
    await grep -Eq "$1" out
    kill -CONT "$(process_of 1)"
    finish
    expect_status 0
}
