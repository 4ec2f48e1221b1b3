#!/bin/bash
# oshcc and oshc++ as build systems use them.
# shellcheck source=tests/bootstrap/stage.sh
source "$TEST_SOURCE_DIR/tests/bootstrap/stage.sh"

write_program() {
    cat >"$1" <<'END'
#include <shmem.h>
#include <stdio.h>
int main(void)
{
    shmem_init();
    printf("PE %d of %d\n", shmem_my_pe(), shmem_n_pes());
    shmem_finalize();
    return 0;
}
END
}

quietly() {
    run "$@"
    expect_status 0
    expect_no err .
}

expect_job() {
    run oshrun --bind-to none -n 2 "$1"
    expect_status 0
    expect_count 2 out '^PE [01] of 2$'
}

case_c_in_two_steps() {
    write_program main.c
    quietly oshcc -std=c99 -Wall -Werror -c main.c
    quietly oshcc -o main main.o
    expect_job ./main
    quietly oshcc -shared -fPIC -o libmain.so main.c -Wl,--no-undefined
}

case_cxx() {
    write_program main.cpp
    quietly oshc++ -o main main.cpp
    expect_job ./main
}

case_static() {
    need_plain_build
    write_program main.c
    run oshcc -static -o main main.c
    expect_status 0
    expect_job ./main
}

case_link_flags_only_where_they_belong() {
    local arguments
    for arguments in '-c a.c' '-E a.c' '-S a.c' '-M a.c' '-MM a.c' '-fsyntax-only a.c' '-E -' a.h; do
        # shellcheck disable=SC2086 # several words
        ISOMEM_CC='echo' run oshcc $arguments
        expect out 'include/isomem/openshmem .*-fno-plt'
        expect_no out '-lisomem|rpath'
    done
    for arguments in -v --version -V -dumpversion -print-search-dirs '-v -o a'; do
        # shellcheck disable=SC2086 # several words
        ISOMEM_CC='echo run' run oshcc $arguments
        expect out "^run $arguments\$"
    done
    ISOMEM_CXX='echo' run oshc++ -v -MD -MF a.d a.cpp
    expect out 'a.cpp -L.*/lib -Wl,-rpath,.*/lib -lisomem'
}

case_showme() {
    write_program main.c
    # shellcheck disable=SC2046 # several words
    quietly cc $(oshcc --showme:compile) main.c $(oshcc --showme:link) -o main
    expect_job ./main
    ISOMEM_CC='ccache gcc' run oshcc --showme '-DWORDS=a b' main.c
    expect out '^ccache gcc -I.* "-DWORDS=a b" main.c -L'
}

case_moved_tree_behind_a_symbolic_link() {
    mkdir -p 'a, b/bin'
    cp "$TEST_BUILD_DIR/bin/oshcc" 'a, b/bin'
    ln -s "$TEST_BUILD_DIR"/{include,lib} 'a, b'
    ln -s 'a, b/bin/oshcc' compiler
    write_program main.c
    quietly ./compiler -o main main.c
    expect_job ./main
    run ./compiler --showme:link
    expect out '/a, b/lib'
}

case_bad_compiler() {
    ISOMEM_CC=absent run oshcc a.c
    expect_status 127
    expect err 'cannot run the compiler "absent".*ISOMEM_CC'
    ISOMEM_CC=oshcc run oshcc a.c
    expect_status 1
    expect err 'started by itself'
}

run_cases "$@"
