#!/usr/bin/env bash
# bench/compare.sh: its arithmetic on made-up measurements, and that it runs every library.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"

# A build folder of its own, so that tests side by side share no file.
compare() {
    mkdir -p build
    ln -sfn "$TEST_BUILD_DIR/bin" build/bin
    run "$TEST_SOURCE_DIR/bench/compare.sh" build "$@"
    sed -i 's/  */ /g' out
}

made_up_measurements() {
    cat >made-up.csv <<'TABLE'
# A <made-up> machine & "more".
setting,library,role,case,size,pes,nanoseconds
host,isomem,own,p,0,2,3
host,isomem,own,p,0,2,7
host,isomem,own,p,0,2,2
host,slow,peer,p,0,2,400
host,fast,peer,p,0,2,16
host,isomem,own,g,0,2,2
host,fast,peer,g,0,2,15
host,isomem,own,add,0,2,5
host,isomem,own,pingpong,0,2,120
host,fast,peer,pingpong,0,2,150
host,floor,floor,pingpong,0,2,100
host,isomem,own,put,1048576,2,20000
host,isomem,own,put,1048576,2,22000
host,floor,floor,put,1048576,2,20000
host,isomem,own,put,64,2,4
tcp,isomem,own,barrier,0,2,5000
tcp,fast,peer,barrier,0,2,10000
tcp,theirs,mpi,barrier,0,2,2500
TABLE
}

case_report() {
    local line
    made_up_measurements
    compare --from made-up.csv
    expect_status 0
    while read -r line; do grep -qxF -- "$line" out || fail "missing: $line"; done <<'TABLE'
| Case | isomem | floor | slow | fast | peer / isomem | isomem / floor | Goal |
| p | 2.00 ns +250% | | 400 ns | 16.0 ns | 8.00 | | peer 8: met |
| g | 2.00 ns | | | 15.0 ns | 7.50 | | peer 8: **missed** |
| add | 5.00 ns | | | | | | peer 2.5: not judged |
| pingpong | 120 ns | 100 ns | | 150 ns | 1.25 | 1.20 | peer 1, floor 1.15: **missed** |
| put 1 MiB | 20.0 µs +10% | 20.0 µs | | | | 1.00 | floor 1.1: met |
| barrier | 5.00 µs | 10.0 µs | 2.50 µs | 2.00 | 0.50 | peer 1.2: met |
| put 64 B | 4.00 ns |
Goals: 3 met, 2 missed, 1 not judged for want of a measurement.
TABLE
}

case_mpi_goal() {
    printf 'host,%s,hccl_allreduce,%s\n' isomem,own 65536,2,100 theirs,mpi 65536,2,99 \
        isomem,own 1048576,2,100 theirs,mpi 1048576,2,100 >mpi.csv
    compare --from mpi.csv
    expect out '^\| hccl_allreduce 64 KiB .* 0.99 \| mpi 1: ..missed.. \|$'
    expect out '^\| hccl_allreduce 1 MiB .* 1.00 \| mpi 1: met \|$'
}

case_time_goal() {
    echo host,isomem,own,ascendc_launch,0,2,19000 >time.csv
    compare --from time.csv
    expect out '^\| ascendc_launch \| 19.0 µs \| under 20 µs: met \|$'
    sed -i s/19000/20000/ time.csv
    compare --from time.csv
    expect out 'under 20 µs: ..missed..'
}

case_ascendc() {
    compare --rounds 1 --seconds 0.001 --only own,floor --csv all.csv \
        --cases 'ascendc_launch ascendc_put:1M ascendc_put_wide:100K'
    expect_status 0
    expect_count 3 all.csv '^host,isomem,own,ascendc_'
    expect_count 1 all.csv ',floor,floor,ascendc_put,1048576,'
    expect out '^Goals: [0-2] met, [0-2] missed, 0 not judged'
}

case_means() {
    local name size
    echo '# Made up.' >means.csv
    for name in allreduce allgather alltoall broadcast; do
        for size in 8 4096 65536 1048576 16777216; do
            printf "host,%s,$name,$size,2,%s\n" isomem,own 100 ours,peer 400 theirs,mpi 200
        done
    done >>means.csv
    compare --from means.csv
    expect out '^Geometric mean 2.00 \(goal 1.6: not judged\)'
    printf 'host,%s,barrier,0,2,%s\n' isomem,own 100 ours,peer 50 theirs,mpi 200 >>means.csv
    compare --from means.csv
    expect out '^\| alltoall( \| 2.00 \(100 ns\)){5} \|$'
    expect out '^Geometric mean 1.87 \(goal 1.6: met\); worst case 0.50 \(goal 1.05: ..missed..\)'
}

case_page() {
    made_up_measurements
    printf '%s\n' before '<!-- begin figures -->' stale '<!-- end figures -->' after >page.md
    compare --from made-up.csv --page page.md
    expect_status 0
    expect_no page.md stale
    expect_count 2 page.md '^(before|after)$'
    expect page.md '\(page\.svg\)'
    expect page.md '^Goals: 3 met'
    expect_no page.md 'put 64 B'
    expect page.csv '^host,p,0,2,isomem,3.0,2.0,7.0$'
    expect page.csv '^host,put,64,2,isomem,4.0,'
    [[ $(xmllint --xpath 'string(//*[local-name()="text"][2])' page.svg) == \
        'A <made-up> machine & "more".' ]] || fail "the subtitle did not survive"
    cp page.md first.md
    compare --from made-up.csv --page page.md
    cmp first.md page.md || fail "a second run changed the page"
}

case_mistakes() {
    local arguments
    for arguments in "--rounds 0" "--transport udp" "--suite all" "--seconds x" "--pes 1" \
        "--peer nowhere" "--mpi nowhere" "--page none.md" "--frobnicate 1" "--rounds" \
        "--round-trip 1us"; do
        read -ra arguments <<<"$arguments"
        compare "${arguments[@]}"
        expect_status 2
        expect err "^compare.sh: .*(${arguments[0]}|none.md)"
    done
}

# A compiler whose every program is a floor that reads its round trips from a list. Its other case
# reports how often it has run.
made_up_floor() {
    printf '%s\n' "$@" >round-trips
    cat >floor <<'SCRIPT'
#!/bin/sh
case $* in
--list) echo g ;;
*pingpong) read -r time <round-trips && echo "pingpong,0,2,$time.5"
    [ "$time" = 900 ] || sed -i 1d round-trips ;;
*) echo >>turns && echo "g,0,2,$(wc -l <turns)" ;;
esac
SCRIPT
    # shellcheck disable=SC2016 # for that script to expand
    printf '%s\n' '#!/bin/sh' 'while [ "$1" != -o ]; do shift; done' 'cp floor "$2"' >made-up-cc
    chmod +x floor made-up-cc
}

case_round_trip() {
    local options=(--only floor --transport host --cases g --rounds 2 --round-trip 150 --csv all.csv)
    made_up_floor 500 99 140 226 100 225 150 150
    CC=./made-up-cc compare "${options[@]}"
    expect_status 0
    [[ $(grep '^host' all.csv | cut -d, -f7 | xargs) == '2 3' ]] || fail "the wrong turns counted"
    expect out 'round trip between cores: about 150 ns'
    made_up_floor 900
    CC=./made-up-cc compare "${options[@]}"
    expect_status 2
    expect err '^compare.sh: --round-trip 150: .* now 900 ns'
}

case_every_library() {
    [[ -x /usr/bin/oshcc ]] || skip "needs Open MPI (openmpi-bin, libopenmpi-dev)"
    compare --rounds 1 --seconds 0.001 --csv all.csv \
        --cases 'g put:4K allreduce:8 hccl_allreduce:64K'
    expect_status 0
    expect_no all.csv failed
    local setting
    for setting in host tcp; do
        expect_count 4 all.csv "^$setting,isomem,own,"
        expect_count 3 all.csv "^$setting,floor,floor,"
        expect_count 3 all.csv "^$setting,openmpi-[0-9.]+,peer,"
        expect_count 1 all.csv "^$setting,openmpi-[0-9.]+-MPI,mpi,allreduce,8,2,"
        expect_count 1 all.csv "^$setting,openmpi-[0-9.]+-MPI,mpi,hccl_allreduce,65536,2,"
    done
    expect out '^Goals: [0-9]+ met, [0-9]+ missed, 0 not judged'
}

run_cases "$@"
