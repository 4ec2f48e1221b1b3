isomem_test_program(hccl_rank harness.c channels.c communicators.c data.c mistakes.c INTERNAL)
target_include_directories(hccl_rank PRIVATE ${PROJECT_SOURCE_DIR}/include/aclshmem)

# hccl_job(PART RANKS [PER_HOST K] [LABELS ...] [ENV ...]): a part of hccl_rank.
function(hccl_job part ranks)
  isomem_layout_test(hccl.${part} PES ${ranks}
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/scenarios.sh part
    ENV TEST_PART=${part} TEST_RANKS=${ranks} ISOMEM_LINKS=lo,lo ${ARGN})
endfunction()

foreach(part transfers registered notifies modes any_order failed_batch equal_regions ranges
             read_only)
  hccl_job(${part} 3 LABELS sanitize)
  hccl_job(${part} 3 PER_HOST 1)
endforeach()
hccl_job(transfers 1)
hccl_job(links 3 PER_HOST 2 LABELS sanitize)
hccl_job(links 3)
hccl_job(served 3 LABELS sanitize)
hccl_job(large_batch 2)
hccl_job(concurrent 2 LABELS threads)
hccl_job(concurrent 2 PER_HOST 1)
hccl_job(streams 1 LABELS sanitize threads)
hccl_job(kernels 2 LABELS sanitize)
hccl_job(exit_quiet 2)
hccl_job(chips 2)
hccl_job(several 3 LABELS sanitize)
hccl_job(several 3 PER_HOST 1)
hccl_job(lazy_buffer 2)
hccl_job(arguments 2 LABELS sanitize)
hccl_job(failed_starts 2)

foreach(case sample namespaces headers stall lost_rank)
  isomem_test(hccl.${case} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/scenarios.sh ${case}
    ENV TEST_HAS_UCX=$<BOOL:${ISM_HAVE_UCX}> TEST_CC=${CMAKE_C_COMPILER}
        TEST_CXX=${CMAKE_CXX_COMPILER})
endforeach()
if(ISM_HAVE_UCX)
  isomem_test(hccl.roce COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/roce.sh LABELS roce TIMEOUT 600)
endif()
