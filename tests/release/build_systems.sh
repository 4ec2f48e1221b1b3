#!/bin/bash
# oshcc as the compiler of real build systems.
# shellcheck source=tests/release/outside.sh
source "$TEST_SOURCE_DIR/tests/release/outside.sh"
bin=$TEST_BUILD_DIR/bin
project=$TEST_SOURCE_DIR/tests/release/project

case_autoconf() {
    cp "$project/configure.ac" .
    succeeds autoconf
    succeeds ./configure CC="$bin/oshcc"
    expect_no err .
    expect_count 6 out 'for (shmem\.h|shmemx\.h|mpp/shmem\.h|shmem_team_split_2d|start_pes)\.\.\. yes|declared\.\.\. yes'
    expect_count 2 out 'for shmem_absent(\.h)?\.\.\. no'
    expect out 'size of shmem_team_t\.\.\. 8'
    expect out 'preprocessor\.\.\. .*oshcc -E'
    expect out 'a job of one PE runs'
}

case_cmake() {
    cp "$project/ring.c" ring.c
    cp "$project/ring.c" ring.cpp
    cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(outside C CXX)
set(CMAKE_C_STANDARD 99)
add_executable(ring ring.c)
add_library(in_library SHARED ring.cpp)
file(WRITE ${PROJECT_BINARY_DIR}/empty.c "extern int nothing;\n")
add_executable(ring_from_library ${PROJECT_BINARY_DIR}/empty.c)
target_link_libraries(ring_from_library in_library)
END
    # A library's variables are not symmetric, so its copy takes one from the heap.
    sed -i '/^static int from_left/d; s/shmem_init();/& int \&from_left = *(int *)shmem_malloc(4);/' \
        ring.cpp
    CC=$bin/oshcc CXX=$bin/oshc++ succeeds cmake -B build
    succeeds cmake --build build
    ring_runs "$bin/oshrun" build/ring
    ring_runs "$bin/oshrun" build/ring_from_library
}

# As the modules of projects do that know no particular OpenSHMEM.
case_cmake_module() {
    cp "$project/ring.c" .
    cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(outside C)
find_path(SHMEM_INCLUDE shmem.h PATHS ${SHMEM_DIR}/include NO_DEFAULT_PATH REQUIRED)
find_library(SHMEM_LIBRARY sma PATHS ${SHMEM_DIR}/lib NO_DEFAULT_PATH REQUIRED)
add_executable(ring ring.c)
target_include_directories(ring PRIVATE ${SHMEM_INCLUDE})
target_compile_options(ring PRIVATE -include mpp/shmemx.h)
target_link_libraries(ring ${SHMEM_LIBRARY})
END
    succeeds cmake -B build -DSHMEM_DIR="$TEST_BUILD_DIR"
    succeeds cmake --build build
    ring_runs "$bin/oshrun" build/ring
}

case_other_names_of_the_wrapper() {
    local name
    for name in oshcxx oshCC; do
        [[ $("$bin/$name" --showme) == "$("$bin/oshc++" --showme)" ]] || fail "$name is not oshc++"
    done
}

case_old_names_clash_with_nothing() {
    printf '%s\n' '#include <shmem.h>' 'int my_pe, num_pes(void);' \
        'int main(void) { shmem_init(); my_pe = num_pes(); shmem_finalize(); return my_pe; }' >a.c
    printf '%s\n' '#include <shmem.h>' 'int num_pes = 40, my_pe(void);' \
        'int main(void) { shmem_init(); num_pes += my_pe(); shmem_finalize(); return num_pes; }' >b.c
    succeeds "$bin/oshcc" -Werror a.c -o a
    succeeds "$bin/oshcc" -Werror b.c -o b
    run ./a
    expect_status 1
    expect_no err .
    run ./b
    expect_status 40
}

case_hybrid_with_mpi() {
    command -v mpicc.openmpi >/dev/null || skip "Open MPI is missing"
    cat >hybrid.c <<'END'
#include <mpi.h>
#include <shmem.h>
#include <stdio.h>
static int rank;
int main(void)
{
    MPI_Init(NULL, NULL);
    shmem_init();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    shmem_barrier_all();
    const int *other = shmem_ptr(&rank, 1 - shmem_my_pe());
    printf("%s: %d sees %d\n", SHMEM_VENDOR_STRING, rank, other != NULL ? *other : -1);
    shmem_finalize();
    return MPI_Finalize();
}
END
    ISOMEM_CC=mpicc.openmpi succeeds "$bin/oshcc" hybrid.c -o hybrid
    succeeds mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 \
        --mca btl 'self,vader' --mca osc '^ucx' --mca oob_tcp_if_include lo -n 2 ./hybrid
    expect_count 2 out '^isomem: (0 sees 1|1 sees 0)$'
}

case_make() {
    cp "$project/ring.c" .
    succeeds make CC="$bin/oshcc" CFLAGS='-std=c99 -pedantic -Werror' ring.o ring
    ring_runs "$bin/oshrun" ./ring
}

run_cases "$@"
