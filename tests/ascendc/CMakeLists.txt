# The programs go through aclcc in a test of their own, which the others need. So a build that runs
# none of them, such as the linter's, does not pay for them.
set(programs ${CMAKE_CURRENT_SOURCE_DIR}/programs.sh)

# ascendc_job(COMPILER NAME PES [PER_HOST K] [LABELS ...])
function(ascendc_job compiler name pes)
  isomem_layout_test(ascendc.${compiler}.${name} PES ${pes}
    COMMAND bash ${PROJECT_SOURCE_DIR}/tests/cann/job.sh ${pes}
            ${CMAKE_CURRENT_BINARY_DIR}/${compiler}/${name} ${ARGN})
endfunction()

# A sanitized library links only with the compiler that built it.
set(compilers gcc)
set(command_gcc ${CMAKE_CXX_COMPILER})
set(command_clang clang++)
if(NOT ISOMEM_SANITIZE)
  set(command_gcc g++)
  list(APPEND compilers clang)
endif()

foreach(compiler ${compilers})
  isomem_test(ascendc.${compiler}.compile COMMAND bash ${programs} compile TIMEOUT 300
    ENV ISOMEM_CXX=${command_${compiler}} TEST_OUTPUT=${CMAKE_CURRENT_BINARY_DIR}/${compiler}
        TEST_HARNESS=$<TARGET_OBJECTS:cann_harness>)
  set_tests_properties(ascendc.${compiler}.compile PROPERTIES FIXTURES_SETUP ascendc_${compiler})
  isomem_test(ascendc.aclcc_${compiler} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/aclcc.sh
    ENV ISOMEM_CXX=${command_${compiler}})
  ascendc_job(${compiler} language 1 LABELS sanitize)
  ascendc_job(${compiler} ub 3 LABELS sanitize)
  ascendc_job(${compiler} shmem 3 LABELS sanitize)
  ascendc_job(${compiler} faults 2 LABELS sanitize)
endforeach()
ascendc_job(gcc shmem 3 PER_HOST 2)
ascendc_job(gcc faults 2 PER_HOST 1)

get_property(tests DIRECTORY PROPERTY TESTS)
foreach(test ${tests})
  if(NOT test MATCHES compile$ AND test MATCHES "^ascendc\\.([a-z]+)\\.")
    set_tests_properties(${test} PROPERTIES FIXTURES_REQUIRED ascendc_${CMAKE_MATCH_1})
  endif()
endforeach()
