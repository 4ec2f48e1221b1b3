# cann_sample(NAME SOURCE...): a program from the folder NAME, with the shared start and end.
add_library(cann_sample_common OBJECT common/sample.c)
target_compile_options(cann_sample_common PRIVATE ${ISOMEM_STRICT_WARNINGS})
target_include_directories(cann_sample_common PUBLIC common)
target_link_libraries(cann_sample_common PUBLIC aclshmem)

function(cann_sample name)
  list(TRANSFORM ARGN PREPEND ${name}/)
  isomem_program(${name} ${ARGN} HEADERS aclshmem)
  target_link_libraries(${name} PRIVATE cann_sample_common)
endfunction()

foreach(name rdma_demo rdma_atomic_demo rdma_aggregate_demo rdma_perftest_demo)
  cann_sample(${name} main.c kernel.c)
endforeach()
cann_sample(multi_instance_demo main.c)

# ascendc_sample(NAME KERNELS [SOURCE...]): a program in bin/ whose file KERNELS goes through aclcc.
# It is not installed, so that a package needs no C++ library.
function(ascendc_sample name kernels)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_COMMAND} -E env ISOMEM_CXX=${CMAKE_CXX_COMPILER} $<TARGET_FILE:aclcc>
            -O1 -fPIC -Wall -Wextra -Wshadow -Wconversion $<$<BOOL:${ISOMEM_WERROR}>:-Werror>
            -I${CMAKE_CURRENT_SOURCE_DIR}/common -MMD -c ${CMAKE_CURRENT_SOURCE_DIR}/${kernels}
            -o ${object}
    DEPENDS aclcc ${kernels} DEPFILE ${name}.d COMMAND_EXPAND_LISTS VERBATIM)
  isomem_executable(${name} ${object} ${ARGN} HEADERS aclshmem)
  target_link_libraries(${name} PRIVATE cann_sample_common stdc++)
  set_target_properties(${name} PROPERTIES
    LINKER_LANGUAGE C RUNTIME_OUTPUT_DIRECTORY ${ISOMEM_PROGRAM_DIRECTORY})
endfunction()

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER AND NOT CMAKE_CROSSCOMPILING)
  ascendc_sample(rdma_demo_ascendc rdma_demo/kernel.asc rdma_demo/main.c)
  ascendc_sample(allreduce_demo allreduce_demo/main.asc)
  ascendc_sample(moe_demo moe_demo/main.asc)
endif()

# The library itself never links to MPI.
unset(SAMPLE_MPI_FOUND CACHE)
if(PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING)
  pkg_search_module(SAMPLE_MPI QUIET IMPORTED_TARGET GLOBAL mpi-c ompi-c mpich)
endif()
if(SAMPLE_MPI_FOUND)
  cann_sample(uid_mpi_demo main.c)
  target_link_libraries(uid_mpi_demo PRIVATE PkgConfig::SAMPLE_MPI)
endif()
