#!/usr/bin/env bash
# isomem bench. No case judges a time.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"

quick=(--seconds 0.001)

# Every case, at two small sizes if it has sizes.
all_cases() {
    isomem bench --list | awk '{ print $1 (/SIZE threads/ ? ":1,3" : /SIZE/ ? ":136,40K" : "") }'
}

# expect_all_measured PES
expect_all_measured() {
    local name
    expect_status 0
    expect_count 0 err .
    for name in $(isomem bench --list | cut -d' ' -f1); do
        expect results.csv "^$name,[0-9]+,$1,[0-9]+\.[0-9]{3}$"
        expect out "^ *[0-9]+/[0-9]+ +$name .* (ns|µs|ms|s)( |$)"
    done
}

case_every_case() {
    local cases
    mapfile -t cases < <(all_cases)
    run isomem bench -n 3 "${quick[@]}" --csv results.csv "${cases[@]}"
    expect_all_measured 3
    expect out '3 PEs on 1 host.* to PE 2 through shared memory'
}

case_across_hosts() {
    local cases
    mapfile -t cases < <(all_cases)
    run oshrun --bind-to none -n 3 -x ISOMEM_PES_PER_HOST=2 isomem bench "${quick[@]}" \
        --csv results.csv "${cases[@]}"
    expect_all_measured 3
    expect out '3 PEs on 2 simulated hosts.* to PE 2 on .* over lo .TCP.'
}

case_sizes() {
    run isomem bench "${quick[@]}" --quiet --step 8 --csv results.csv put:8-1K,64,24 barrier
    expect_status 0
    expect_count 0 out .
    [[ $(cut -d, -f1-3 results.csv | xargs) == \
        "case,size,pes put,8,2 put,64,2 put,512,2 put,1024,2 put,24,2 barrier,0,2" ]] ||
        fail "wrong rows: $(cat results.csv)"
}

case_plot() {
    run isomem bench "${quick[@]}" --svg plot.svg put:8-64 get:8,4K p
    expect_status 0
    xmllint --noout plot.svg || fail "the plot is not well-formed"
    expect_count 4 plot.svg '<polyline'
    [[ $(grep -o '<circle' plot.svg | wc -l) == 12 ]] || fail "not 6 points in each of 2 panels"
    expect_no plot.svg '[" ,](-?nan|-?inf)'
}

case_mistakes() {
    local arguments message
    while IFS='|' read -r arguments message; do
        read -ra arguments <<<"$arguments"
        run isomem bench "${arguments[@]}"
        expect_status 2
        expect_count 1 err .
        expect err "^isomem bench: $message"
    done <<'TABLE'
pot|there is no case "pot"; --list shows them
p:8|p takes no size
put:|cannot read the sizes ""
put:8,|cannot read the sizes "8,"
put:1M-8|cannot read the sizes "1M-8"
put:4X|cannot read the sizes "4X"
put:17592186044417M|cannot read the sizes
put:12|put takes 8 to 67108864 bytes in multiples of 8, not "12"
put:0|put takes 8 to
put:65M|put takes 8 to
p_threads:65|p_threads takes 1 to 64 threads
-n 1|-n is "1", but takes 2 to 16384 PEs
-n|-n needs a value
--seconds 0|--seconds is "0"
--seconds nan|--seconds is "nan"
--step 1|--step is "1"
--svg plot.svg p|--svg needs a case with sizes
TABLE
}

case_failures() {
    run isomem bench --csv missing/results.csv p
    expect_status 1
    expect err 'cannot write missing/results.csv'
    run isomem bench "${quick[@]}" --csv /dev/full p
    expect_status 1
    expect err 'cannot write /dev/full'
    run env ISOMEM_CHECKS=maybe isomem bench p
    expect_failure
    expect_count 1 err 'ISOMEM_CHECKS.*maybe'
    run oshrun -n 1 isomem bench p
    expect_status 1
    expect err 'start at least 2'
    run oshrun -n 2 isomem bench -n 3 p
    expect_status 1
    expect err '-n is 3, but the launcher started 2 PEs'
    run env SHMEM_SYMMETRIC_SIZE=4M isomem bench "${quick[@]}" put:32M p
    expect_status 1
    expect err 'put:33554432 not measured: .*SHMEM_SYMMETRIC_SIZE'
    expect out '2/2 +p '
}

run_cases "$@"
