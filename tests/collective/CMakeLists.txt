isomem_unit_test(reduce_kernels reduce_kernels.c)

foreach(program data counts)
  isomem_test_program(collective_${program} ${program}.c model.c harness.c INTERNAL)
endforeach()
foreach(program teams memory mistakes)
  isomem_test_program(collective_${program} ${program}.c harness.c INTERNAL)
endforeach()

# collective_tests(NAME PROGRAM JOBS N|NxK... ARGS ...): one test per job. K is the PEs per host.
function(collective_tests name program)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" JOBS)
  foreach(job ${arg_JOBS})
    string(REPLACE x ";PER_HOST;" layout ${job})
    isomem_job_test(collective.${name} PROGRAM collective_${program} PES ${layout}
      ${arg_UNPARSED_ARGUMENTS})
  endforeach()
endfunction()

set(all_data small medium random bits barrier agree)
collective_tests(data data ARGS ${all_data} JOBS 1 2 8 2x1 3x1 6x1)
collective_tests(data data ARGS ${all_data} LABELS sanitize JOBS 3 5x2)
collective_tests(data data ARGS small bits barrier agree JOBS 20 21x10)
collective_tests(data_spinning data ARGS spinning small barrier JOBS 11)
collective_tests(data_scattered data ARGS scattered ${all_data} JOBS 8x3)
collective_tests(large data ARGS large JOBS 1 2 3 2x1 4x1 5x2)
collective_tests(deep_tree data ARGS once bits JOBS 81)
collective_tests(own_source data ARGS own_source JOBS 2 3 2x1)
collective_tests(one_round counts ARGS one_round JOBS 2x1)
collective_tests(counts counts ARGS collect alltoall allreduce JOBS 80x20)
collective_tests(counts counts ARGS collect alltoall allreduce LABELS slow TIMEOUT 300 JOBS 256x16)
collective_tests(wrap data ARGS wrap JOBS 2)
collective_tests(threads data ARGS threads LABELS sanitize threads JOBS 3 3x1)
# Not under TSan, which cannot see an order that passes through another process: the host's leader.
collective_tests(threads data ARGS threads LABELS sanitize JOBS 4x2)
collective_tests(data data ARGS ${all_data} large LABELS slow JOBS 7x1 8x3)
collective_tests(data data ARGS small random bits LABELS slow JOBS 40)
collective_tests(many_hosts data ARGS once LABELS slow TIMEOUT 300 JOBS 256x16)

collective_tests(teams teams ARGS triplets grid host borrow JOBS 1 2 8 5x2)
collective_tests(teams teams ARGS triplets grid host borrow LABELS sanitize JOBS 3)
collective_tests(teams_scattered teams ARGS scattered triplets grid host JOBS 8x3)
collective_tests(team_limit teams ARGS limit JOBS 1 3 3x2)

collective_tests(memory memory ARGS zeroed refusals reallocate ENV SHMEM_SYMMETRIC_SIZE=16M
  LABELS sanitize JOBS 1 3 3x2)

collective_tests(mistakes mistakes ARGS mistakes cancelled JOBS 2 3x1 19x10)
collective_tests(mistakes mistakes ARGS mistakes cancelled LABELS sanitize JOBS 3 11 5x2)
collective_tests(mistakes_spinning mistakes ARGS spinning mistakes JOBS 10)
collective_tests(unchecked mistakes ARGS unchecked ENV ISOMEM_CHECKS=off JOBS 2 4x2)
