#!/usr/bin/env bash
# The timeline and the summary that ISOMEM_TRACE asks for.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

count_events() { jq "[.traceEvents[] | select(.ph == \"X\" and $1)] | length" timeline.json; }

case_all_pes_are_in_one_file() {
    for layout in "${layouts[@]}"; do
        ISOMEM_PES_PER_HOST=$layout ISOMEM_TRACE=timeline.json run oshrun -n 3 "$victim" send 5
        expect_status 0
        expect_count 1 err 'the timeline is in timeline.json'
        [[ $(jq -c '[.traceEvents[] | select(.ph == "M") | .args.name]' timeline.json) == '["PE 0","PE 1","PE 2"]' ]] || fail "names"
        (($(count_events '.name == "shmem_long_p" and .args.bytes == 8') == 15)) || fail "puts"
        (($(count_events '.name == "shmem_barrier_all"') == 3)) || fail "barriers"
        (($(count_events '(.ts < 0 or .ts > 1e9 or .dur < 0)') == 0)) || fail "times"
        expect timeline.json.csv '^pe,peer,bytes_sent,bytes_fetched$'
        expect_count 3 timeline.json.csv '^(0,1|1,2|2,0),1040,300$'
    done
}

case_the_summary_counts_past_the_timeline() {
    ISOMEM_TRACE=timeline.json run oshrun -n 2 "$victim" send 150000
    expect_status 0
    expect_count 2 err 'the timeline holds the first 100000'
    (($(count_events true) == 200000)) || fail "events"
    expect timeline.json.csv '^1,0,1201000,300$'
}

case_a_bad_name_fails_at_the_start() {
    ISOMEM_TRACE=missing/timeline.json run oshrun -n 2 "$victim" allocate 1
    expect_failure
    expect_count 1 err 'ISOMEM_TRACE: cannot write missing/timeline.json: No such file'
    expect_no out .
}

case_a_trace_to_a_device_has_no_summary() {
    ln -s /dev/null nowhere
    ISOMEM_TRACE=nowhere run oshrun -n 2 "$victim" send 5
    expect_status 0
    [[ ! -e nowhere.csv ]] || fail "there is a summary"
}

run_cases "$@"
