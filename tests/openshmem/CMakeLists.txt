isomem_test_program(openshmem_suite suite.c atomics.c collectives.c memory.c random.c reductions.c
  rma.c setup.c teams.c threads.c waits.c)
# Unoptimised, its thousands of calls compile in seconds. The random program's model needs speed.
target_compile_options(openshmem_suite PRIVATE -O0)
set_source_files_properties(random.c suite.c PROPERTIES COMPILE_OPTIONS -O1)
isomem_test_program(openshmem_mistakes mistakes.c)
target_compile_options(openshmem_mistakes PRIVATE -g)
isomem_test_program(openshmem_endings endings.cpp)
isomem_test_program(openshmem_profiler profiler.c)

# Lazy binding shows coverage.sh which routines have run.
foreach(program openshmem_suite openshmem_endings)
  target_compile_definitions(${program} PRIVATE ISOMEM_DIRECT=)
  target_link_options(${program} PRIVATE LINKER:-z,lazy)
endforeach()

isomem_test_program(openshmem_endings_static endings.cpp INTERNAL)
isomem_test_program(openshmem_profiler_static profiler.c INTERNAL)
foreach(program openshmem_endings_static openshmem_profiler_static)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/include/openshmem)
endforeach()

# suite_job(NAME "PART..." [ARG...]): parts of the suite in one job.
function(suite_job name parts)
  separate_arguments(parts)
  isomem_job_test(openshmem.${name} PROGRAM openshmem_suite ARGS ${parts} ${ARGN})
endfunction()

# whole_suite(PES N [PER_HOST K] [LABELS LABEL...])
function(whole_suite)
  suite_job(transfers "rma atomics waits" ${ARGN})
  suite_job(collectives "collectives reductions teams memory setup" ${ARGN})
  suite_job(random random ${ARGN})
endfunction()

whole_suite(PES 1)
whole_suite(PES 2)
whole_suite(PES 3 LABELS sanitize)
whole_suite(PES 8)
whole_suite(PES 2 PER_HOST 1)
whole_suite(PES 3 PER_HOST 2 LABELS sanitize)
whole_suite(PES 3 PER_HOST 1 LABELS slow)
whole_suite(PES 8 PER_HOST 2 LABELS slow)

suite_job(threads threads PES 1 LABELS threads)
suite_job(threads threads PES 2 LABELS threads sanitize)
suite_job(threads threads PES 3)
suite_job(threads threads PES 8)
suite_job(threads threads PES 2 PER_HOST 1 LABELS threads)
suite_job(threads threads PES 3 PER_HOST 2)

# These two shut or widen the inline paths.
suite_job(debug "rma atomics" PES 2 ENV SHMEM_DEBUG=1)
suite_job(unchecked "rma memory random" PES 3 ENV ISOMEM_CHECKS=off)

# The route to globals that cannot be shared.
suite_job(private "rma atomics waits collectives reductions memory" PES 3 ENV ISOMEM_GLOBALS=private)
suite_job(private "collectives reductions" PES 3 PER_HOST 2 ENV ISOMEM_GLOBALS=private)
isomem_test_program(openshmem_statics statics.c)
isomem_test(openshmem.statics COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/statics.sh LABELS sanitize)

isomem_test_program(openshmem_constants constants.c)
isomem_test_program(openshmem_footprint footprint.c)
foreach(program constants footprint)
  isomem_job_test(openshmem.${program} PROGRAM openshmem_${program} PES 2 LABELS sanitize)
  isomem_job_test(openshmem.${program} PROGRAM openshmem_${program} PES 3 PER_HOST 2)
endforeach()

isomem_test_program(openshmem_fairness fairness.c)
isomem_job_test(openshmem.fairness PROGRAM openshmem_fairness PES 7)
isomem_job_test(openshmem.fairness PROGRAM openshmem_fairness PES 5 PER_HOST 2)

foreach(program profiler profiler_static)
  isomem_job_test(openshmem.${program} PROGRAM openshmem_${program} PES 2)
endforeach()

foreach(example allgather histogram moe stencil)
  isomem_job_test(openshmem.${example} PROGRAM ${example} PES 1)
  isomem_job_test(openshmem.${example} PROGRAM ${example} PES 5)
  isomem_job_test(openshmem.${example} PROGRAM ${example} PES 3 PER_HOST 2)
endforeach()

set(here ${CMAKE_CURRENT_SOURCE_DIR})
foreach(script mistakes endings)
  isomem_test(openshmem.${script} COMMAND ${here}/${script}.sh)
  if(ISM_HAVE_UCX)
    isomem_test(openshmem.${script}.network COMMAND ${here}/${script}.sh ENV ISOMEM_PES_PER_HOST=1)
  endif()
endforeach()
if(ISM_HAVE_UCX)
  isomem_test(openshmem.namespaces COMMAND ${here}/hosts.sh namespaces)
  isomem_test(openshmem.roce COMMAND ${here}/hosts.sh roce LABELS roce TIMEOUT 620 SERIAL)
endif()
isomem_test(openshmem.coverage COMMAND ${here}/coverage.sh)
# A program built by hand cannot link to a sanitized library.
if(NOT ISOMEM_SANITIZE)
  foreach(case gcc clang)
    isomem_test(openshmem.builds.${case} COMMAND ${here}/builds.sh ${case})
  endforeach()
endif()
