#!/usr/bin/env bash
# The race checker as a whole: its flag, its status, its limits, and its verdicts beside a model's.
# shellcheck source=../support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"
# shellcheck source=../support/netns.sh
source "$TEST_SOURCE_DIR/tests/support/netns.sh"

here=$TEST_SOURCE_DIR/tests/races
job() { run timeout 100 oshrun --bind-to none -n "$@"; }
build_habits() { oshcc -fsanitize=shmem -O1 -o habits "$here/habits.c"; }

case_status() {
    build_habits
    job 4 ./habits
    expect_status 66
    expect_count 1 err 'data race'
    expect_count 4 out '^finished$'
    job 2 ./habits global_exit
    expect_status 66
    job 2 ./habits again
    expect_status 66
    expect_count 1 err 'data race'
    job 2 ./habits fork
    expect out '^child 0$'
    expect_no out '^child 66$'
    run ./habits
    expect_status 0
}

case_suppression() {
    local line pattern
    build_habits
    line=$(grep -n '/\* the race' "$here/habits.c" | cut -d: -f1)
    for pattern in data race habits.c "habits.c:$line" "races/habits.c:$line" 'other.c:3, hab*'; do
        ISOMEM_IGNORE_RACES=$pattern job 2 ./habits
        expect_status 0
        expect_no err .
    done
    ISOMEM_IGNORE_RACES="habits.c:1$line,flag,bits.c" job 2 ./habits
    expect_status 66
}

case_unseen_order() {
    build_habits
    mkfifo pipe
    job 2 ./habits pipe
    expect_status 0
    expect_count 1 err 'cannot see whom read waits for'
    expect_no err 'data race'
}

case_unknown_thread_pool() {
    cc -shared -fPIC -pthread -o libpool.so "$here/pool.c"
    oshcc -fsanitize=shmem -O1 -o habits "$here/habits.c" "$PWD/libpool.so"
    job 2 ./habits pool
    expect_status 0
    expect_count 1 err 'race checker stops here.*cannot see how .*libpool.so orders its threads'
    expect_no err 'data race'
}

case_two_machines() {
    local second
    build_habits
    add_hosts a b
    connect_hosts eth0 a 10.1.0.1/24 b 10.1.0.2/24
    export ISOMEM_NPES=2 SHMEM_UID_SESSION_ID=10.1.0.1:7000
    ISOMEM_PE=1 on_host b timeout 100 ./habits 2>second.err &
    second=$!
    ISOMEM_PE=0 run on_host a timeout 100 ./habits
    wait "$second" || fail "PE 1 failed: $(<second.err)"
    expect_status 0
    cat second.err >>err
    expect_count 1 err 'race checker stops here.*needs all PEs on one machine'
    expect_no err 'data race'
}

case_no_address_space() {
    build_habits
    job 2 bash -c 'ulimit -v 4000000 && exec ./habits'
    expect_status 0
    expect_count 1 err 'race checker stops here.*address space'
}

case_shadow_size() {
    local small long large
    build_habits
    job 2 ./habits shadow 4096 200 && small=$(<out)
    job 2 ./habits shadow 4096 2000 && long=$(<out)
    job 2 ./habits shadow 1048576 2 && large=$(<out)
    expect_status 0
    ((small > 0 && small < 4000000)) || fail "$small bytes of shadow for 16 KiB"
    ((long <= small + 65536)) || fail "the shadow grew from $small to $long bytes with the run"
    ((large > small && large < 10 * 4 * 1048576)) || fail "$large bytes of shadow for 4 MiB"
}

case_flag() {
    oshcc -fsanitize=undefined,shmem -c "$here/habits.c"
    oshcc -fsanitize=shmem,undefined -o habits habits.o
    job 2 ./habits
    expect_status 66
    oshcc -fsanitize=shmem -fno-sanitize=shmem -o habits "$here/habits.c"
    job 2 ./habits
    expect_status 0
    run oshcc -fsanitize=shmem -static habits.o
    expect err 'does not go with -static'
    run oshc++ -fsanitize=shmem -static-libstdc++ habits.o
    expect err 'does not go with -static-libstdc'
    run oshcc -fsanitize=shmem,address habits.o
    expect err 'does not go with the thread, address or memory sanitizer'
    expect_failure
}

# The checker intercepts every call that this program makes to OpenMP's runtime.
case_only_intercepted_calls() {
    printf 'int main(void)\n{\n#pragma omp parallel\n__builtin_puts("here");\n}\n' >region.c
    oshcc -fsanitize=shmem -fopenmp -o region region.c
    OMP_NUM_THREADS=2 run ./region
    expect_status 0
    expect_count 2 out '^here$'
}

# The manual's program gives the manual's report, and the manual's fix mends it.
case_manual() {
    block() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`/!p;/^\`\`\`\$/q}" "$TEST_SOURCE_DIR/docs/races.md"; }
    block c >message.c
    oshcc -fsanitize=shmem message.c -o message
    job 2 ./message
    expect_status 66
    diff <(block text) <(head -4 err) || fail "the report is not the manual's"
    sed -i '/shmem_long_p/a shmem_fence();' message.c
    oshcc -fsanitize=shmem message.c -o message
    job 2 ./message
    expect_status 0
}

case_generated() {
    local seed verdict program racy=0 seeds=${SEEDS:-150}
    oshcc -O2 -o model "$here/generated.c"
    oshcc -fsanitize=shmem -O1 -o generated "$here/generated.c"
    for ((seed = 1; seed <= seeds; seed++)); do
        read -r verdict program < <(./model model "$seed")
        job 3 ./generated run "$program"
        [[ $verdict == clean ]] || racy=$((racy + 1))
        [[ $verdict$status == racy66 || $verdict$status == clean0 ]] ||
            fail "seed $seed is $verdict, but its status is $status: $program"
    done
    echo "$racy of $seeds programs race"
    ((racy > seeds / 8 && racy <= seeds / 2)) || fail "$racy of $seeds programs race"
}

run_cases "$@"
