# Labels choose where a test runs. A test without any belongs to `make test`.
#   slow      only in `make test-slow`
#   roce      only in `make test-roce`
#   python    only in `make test-python`
#   sanitize  also under ASan and UBSan
#   threads   also under TSan
enable_language(CXX)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# isomem_test(NAME COMMAND ARG... [TIMEOUT SECONDS] [LABELS LABEL...] [ENV NAME=VALUE...] [SERIAL])
# The command finds our programs on PATH, and keeps to loopback. Status 77 skips.
function(isomem_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg SERIAL TIMEOUT "COMMAND;LABELS;ENV")
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 120)
  endif()
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set(environment
    "PATH=${PROJECT_BINARY_DIR}/bin:$ENV{PATH}" TEST_BUILD_DIR=${PROJECT_BINARY_DIR}
    TEST_SOURCE_DIR=${PROJECT_SOURCE_DIR} SHMEM_UID_SOCK_IFNAME=lo ${arg_ENV})
  # gcc 12's runtime can misread the bounds of the thread-local storage of a library opened with
  # dlopen, such as UCX, and its leak check then crashes. Leaks are still checked.
  list(APPEND environment "ASAN_OPTIONS=intercept_tls_get_addr=0:$ENV{ASAN_OPTIONS}")
  set_tests_properties(${name} PROPERTIES TIMEOUT ${arg_TIMEOUT} SKIP_RETURN_CODE 77
    LABELS "${arg_LABELS}" ENVIRONMENT "${environment}" RUN_SERIAL ${arg_SERIAL})
endfunction()

# isomem_test_program(NAME SOURCE... [INTERNAL] [HEADERS aclshmem]): an isomem_executable for tests.
function(isomem_test_program name)
  isomem_executable(${ARGV})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE Threads::Threads m)
endfunction()

# isomem_unit_test(NAME SOURCE... [LABELS LABEL...]): a cmocka program on the internal headers.
function(isomem_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LABELS)
  isomem_test_program(${name} ${arg_UNPARSED_ARGUMENTS} INTERNAL)
  target_link_libraries(${name} PRIVATE PkgConfig::CMOCKA)
  isomem_test(${name} COMMAND ${name} LABELS sanitize ${arg_LABELS})
endfunction()

# isomem_layout_test(NAME PES N [PER_HOST K] ...): isomem_test for a job of N PEs, named NAME.N or
# NAME.NxK. With PER_HOST it crosses the network, and is left out without UCX.
function(isomem_layout_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PES;PER_HOST;TIMEOUT" "COMMAND;LABELS;ENV")
  set(name ${name}.${arg_PES})
  if(arg_PER_HOST)
    if(NOT ISM_HAVE_UCX)
      return()
    endif()
    set(name ${name}x${arg_PER_HOST})
    list(APPEND arg_ENV ISOMEM_PES_PER_HOST=${arg_PER_HOST})
  endif()
  isomem_test(${name} COMMAND ${arg_COMMAND} TIMEOUT ${arg_TIMEOUT} LABELS ${arg_LABELS}
    ENV ${arg_ENV})
endfunction()

# isomem_job_test(NAME PROGRAM target PES N [ARGS ARG...] ...): the same under oshrun.
function(isomem_job_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PROGRAM;PES;PER_HOST;TIMEOUT" "ARGS;LABELS;ENV")
  # Unbound, or tests that run side by side would all sit on the first cores.
  isomem_layout_test(${name} PES ${arg_PES} PER_HOST ${arg_PER_HOST}
    COMMAND ${PROJECT_BINARY_DIR}/bin/oshrun --bind-to none -n ${arg_PES}
            $<TARGET_FILE:${arg_PROGRAM}> ${arg_ARGS}
    TIMEOUT ${arg_TIMEOUT} LABELS ${arg_LABELS} ENV ${arg_ENV})
endfunction()

foreach(suite base bootstrap control launcher network core collective openshmem device cann ascendc hccl
              tools hccs_sio_link faults races bench python release)
  add_subdirectory(${suite})
endforeach()
