set(here ${CMAKE_CURRENT_SOURCE_DIR})

isomem_test_program(faulty_bench faulty.c ${PROJECT_SOURCE_DIR}/bench/harness/main.c)
target_link_libraries(faulty_bench PRIVATE isomem_bench_harness isomem_bench_openshmem)
isomem_test(bench.checks COMMAND ${here}/checks.sh ENV FAULTY_BENCH=$<TARGET_FILE:faulty_bench>)

isomem_test(bench.report COMMAND ${here}/compare.sh report mpi_goal time_goal means page mistakes)
isomem_test(bench.ascendc COMMAND ${here}/compare.sh ascendc LABELS slow)
isomem_test(bench.round_trip COMMAND ${here}/compare.sh round_trip LABELS slow TIMEOUT 120)
if(ISM_HAVE_UCX)
  isomem_test(bench.every_library COMMAND ${here}/compare.sh every_library LABELS slow TIMEOUT 300)
  isomem_test(bench.scripts COMMAND ${here}/scripts.sh LABELS slow)
endif()

include(CheckIncludeFile)
unset(HAVE_CALLGRIND_H CACHE) # look again: packages come and go
check_include_file(valgrind/callgrind.h HAVE_CALLGRIND_H)
if(HAVE_CALLGRIND_H)
  isomem_test_program(small_operations small_operations.c)
endif()
# The budgets are those of the code that users get.
if(CMAKE_BUILD_TYPE STREQUAL Release AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64
   AND CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT ISOMEM_SANITIZE)
  isomem_test(bench.instructions COMMAND ${here}/instructions.sh LABELS slow TIMEOUT 300
    ENV SMALL_OPERATIONS=${CMAKE_CURRENT_BINARY_DIR}/small_operations)
endif()
