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
isomem_test(races.kernels COMMAND ${rules} 2 kernels.asc aclcc -O1 TIMEOUT 300)
isomem_test(races.kernels.clang COMMAND ${rules} 2 kernels.asc aclcc -O0 TIMEOUT 300
  LABELS slow ENV ISOMEM_CXX=clang++)

set(checker ${CMAKE_CURRENT_SOURCE_DIR}/checker.sh)
isomem_test(races.checker TIMEOUT 300
  COMMAND ${checker} status suppression unseen_order no_address_space shadow_size flag samples)
isomem_test(races.generated COMMAND ${checker} generated TIMEOUT 400 LABELS slow)
