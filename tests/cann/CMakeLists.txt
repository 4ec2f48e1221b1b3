add_library(cann_harness OBJECT harness.c)
target_include_directories(cann_harness PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(cann_harness PRIVATE aclshmem)

function(cann_program name)
  isomem_test_program(cann_${name} ${ARGN} HEADERS aclshmem)
  target_link_libraries(cann_${name} PRIVATE cann_harness)
endfunction()

# cann_job(NAME PES [PER_HOST K] [LABELS ...] [ENV ...]): the program cann_NAME, started by hand.
function(cann_job name pes)
  isomem_layout_test(cann.${name} PES ${pes}
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/job.sh ${pes} $<TARGET_FILE:cann_${name}> ${ARGN})
endfunction()

# cann_scenario(SCRIPT CASE... [LABELS ...]): one test for each case of SCRIPT.sh.
function(cann_scenario script)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LABELS)
  foreach(case ${arg_UNPARSED_ARGUMENTS})
    isomem_test(cann.${script}.${case} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${case}
      LABELS ${arg_LABELS}
      ENV TEST_HAS_UCX=$<BOOL:${ISM_HAVE_UCX}> TEST_HAS_OPENSSL=$<BOOL:${ISM_HAVE_OPENSSL}>
          TEST_CC=${CMAKE_C_COMPILER} TEST_CXX=${CMAKE_CXX_COMPILER})
  endforeach()
endfunction()

foreach(name acl atomics collectives engines faults heap init instances links mistakes overlap rma
             streams teams waits actor completion assumptions)
  cann_program(${name} ${name}.c)
endforeach()
cann_program(kernel_waits waits.c)
target_compile_definitions(cann_kernel_waits PRIVATE IN_KERNEL)
cann_program(engines_cxx engines_cxx.cpp)

add_library(cann_aicpu_kernels MODULE aicpu_kernels.c)
set_target_properties(cann_aicpu_kernels PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
configure_file(aicpu_kernels.json . COPYONLY)
cann_program(runtime runtime.c)
target_compile_definitions(cann_runtime PRIVATE
  AICPU_KERNELS="${CMAKE_CURRENT_BINARY_DIR}/aicpu_kernels.json")
add_dependencies(cann_runtime cann_aicpu_kernels)

# rdma_demo as it is, but for one element that goes wrong on its way to the device.
set(demo ${PROJECT_SOURCE_DIR}/examples/cann/rdma_demo)
isomem_test_program(cann_corrupt_demo ${demo}/main.c ${demo}/kernel.c corrupt_copy.c
  HEADERS aclshmem)
target_link_libraries(cann_corrupt_demo PRIVATE cann_sample_common)
target_link_options(cann_corrupt_demo PRIVATE LINKER:--wrap=aclrtMemcpy)

if(SAMPLE_MPI_FOUND)
  cann_program(mpi mpi.c)
  target_link_libraries(cann_mpi PRIVATE PkgConfig::SAMPLE_MPI)
endif()

cann_job(acl 2 LABELS sanitize)
cann_job(runtime 1 LABELS threads ENV ISOMEM_HCCL_CHIP=A2)
cann_job(runtime 2 LABELS sanitize ENV ISOMEM_HCCL_CHIP=A3)
cann_job(runtime 2 PER_HOST 1 ENV ISOMEM_HCCL_CHIP=950)
cann_job(init 1 LABELS sanitize)
cann_job(heap 2 LABELS sanitize)
cann_job(instances 3 LABELS sanitize)
cann_job(instances 3 PER_HOST 1)
cann_job(teams 5 LABELS sanitize)
cann_job(mistakes 2 LABELS sanitize)
cann_job(faults 2 LABELS sanitize)
cann_job(faults 2 PER_HOST 1)
cann_job(links 2 ENV ISOMEM_LINKS=lo,lo)
cann_job(overlap 1)
cann_job(engines_cxx 2)
foreach(name rma atomics waits kernel_waits engines streams collectives completion assumptions)
  cann_job(${name} 3 LABELS sanitize)
  cann_job(${name} 3 PER_HOST 2)
endforeach()
cann_job(rma 1)
cann_job(streams 1 LABELS threads)
cann_job(engines 1 LABELS threads)

cann_scenario(demo by_hand namespaces corruption usage script paths others forty
  ascendc ascendc_corruption)
cann_scenario(starting unique_id mpi tls sizes_differ absent_pe busy_port no_address little_memory)
cann_scenario(ending global_exit no_finalize mismatch crash_in_library endless_kernel passed_flag)
cann_scenario(ending stranded_peer LABELS slow)
cann_scenario(output log_settings outstanding_operations profile)
cann_scenario(building upstream_style headers every_call script_rules script_options)
