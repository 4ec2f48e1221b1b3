# `isomem bench` and the tests use these targets. compare.sh compiles the same sources itself, with
# each library's own compiler wrapper.
function(isomem_bench_part name)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_compile_options(${name} PRIVATE ${ISOMEM_STRICT_WARNINGS})
  target_include_directories(${name} INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()

isomem_bench_part(isomem_bench_harness harness/measure.c harness/plan.c)
isomem_bench_part(isomem_bench_plot plot/plot.c)
target_link_libraries(isomem_bench_plot INTERFACE m)
isomem_bench_part(isomem_bench_openshmem harness/collectives.c openshmem/allocation.c openshmem/elements.c
  openshmem/kernels.c openshmem/library.c openshmem/threads.c openshmem/transfers.c)
target_include_directories(isomem_bench_openshmem PRIVATE
  $<TARGET_PROPERTY:isomem,INTERFACE_INCLUDE_DIRECTORIES>)

if(NOT ISOMEM_TESTS)
  return()
endif()

# The rest is compiled here only for the warnings and the linter.
isomem_bench_part(isomem_bench_programs harness/main.c floor/memory.c floor/pair.c floor/socket.c
  plot/main.c)
target_include_directories(isomem_bench_programs PRIVATE floor)
isomem_bench_part(isomem_bench_footprint footprint.c)
target_link_libraries(isomem_bench_footprint PRIVATE isomem)
isomem_bench_part(isomem_bench_hccl hccl/library.c)
target_link_libraries(isomem_bench_hccl PRIVATE isomem)
target_compile_options(isomem_bench_hccl PRIVATE # both folders have a shmem.h
  -idirafter${PROJECT_SOURCE_DIR}/include/openshmem -idirafter${PROJECT_SOURCE_DIR}/include/aclshmem)
isomem_bench_part(isomem_bench_ascendc ascendc/start.c)
target_link_libraries(isomem_bench_ascendc PRIVATE isomem)
set_target_properties(isomem_bench_programs isomem_bench_footprint isomem_bench_hccl isomem_bench_ascendc
  PROPERTIES EXCLUDE_FROM_ALL OFF)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(BENCH_MPI QUIET ompi-c)
endif()
if(BENCH_MPI_FOUND)
  target_sources(isomem_bench_programs PRIVATE mpi/library.c)
  target_include_directories(isomem_bench_programs SYSTEM PRIVATE ${BENCH_MPI_INCLUDE_DIRS})
endif()
