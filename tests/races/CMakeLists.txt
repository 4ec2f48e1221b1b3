# The scripts compile their programs with -fsanitize=shmem, which goes with no other sanitizer.
if(ISOMEM_SANITIZE)
  return()
endif()
set(rules ${CMAKE_CURRENT_SOURCE_DIR}/rules.sh)
isomem_test(races.openshmem COMMAND ${rules} 3 openshmem.c oshcc -O2 TIMEOUT 300)
isomem_test(races.threads COMMAND ${rules} 2 threads.c oshcc -O2 -fopenmp -pthread TIMEOUT 300
  ENV OMP_WAIT_POLICY=passive)
isomem_test(races.openshmem.clang COMMAND ${rules} 3 openshmem.c oshcc -O2 TIMEOUT 300
  LABELS slow ENV ISOMEM_CC=clang)
isomem_test(races.threads.clang COMMAND ${rules} 2 threads.c oshcc -O0 -fopenmp -pthread TIMEOUT 300
  LABELS slow ENV ISOMEM_CC=clang OMP_WAIT_POLICY=passive)
# Never built: it tells clang-tidy how to read the file.
isomem_test_program(races_cxx cxx.cpp)
set_target_properties(races_cxx PROPERTIES CXX_STANDARD 20 EXCLUDE_FROM_ALL ON)
isomem_test(races.cxx COMMAND ${rules} 2 cxx.cpp oshc++ -std=c++20 -O2 -pthread TIMEOUT 300)
isomem_test(races.cxx.clang COMMAND ${rules} 2 cxx.cpp oshc++ -std=c++20 -O0 -pthread TIMEOUT 300
  LABELS slow ENV ISOMEM_CXX=clang++)
isomem_test(races.kernels COMMAND ${rules} 2 kernels.asc aclcc -O1 TIMEOUT 300)
isomem_test(races.kernels.clang COMMAND ${rules} 2 kernels.asc aclcc -O0 TIMEOUT 300
  LABELS slow ENV ISOMEM_CXX=clang++)

set(checker ${CMAKE_CURRENT_SOURCE_DIR}/checker.sh)
isomem_test(races.checker TIMEOUT 300
  COMMAND ${checker} status suppression unseen_order unknown_thread_pool no_address_space
          shadow_size flag only_intercepted_calls manual)
isomem_test(races.generated COMMAND ${checker} generated TIMEOUT 400 LABELS slow)

set(samples ${CMAKE_CURRENT_SOURCE_DIR}/samples.sh)
isomem_test(races.samples COMMAND ${samples} openshmem TIMEOUT 300)
if(ISM_HAVE_UCX)
  isomem_test(races.two_machines COMMAND ${checker} two_machines TIMEOUT 300)
  isomem_test(races.openshmem.network COMMAND ${rules} 3 openshmem.c oshcc -O1 TIMEOUT 600
    LABELS slow ENV ISOMEM_PES_PER_HOST=1 "RULES=fence|signal|lock|chain|_dest|source_on_stack")
endif()
isomem_test(races.samples.cann COMMAND ${samples} cann ascendc dual_link mpi hccl TIMEOUT 600
  LABELS slow)
