set(here ${CMAKE_CURRENT_SOURCE_DIR})

add_library(mock_verbs SHARED mock_verbs.c)
set_target_properties(mock_verbs PROPERTIES OUTPUT_NAME ibverbs SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mock)

isomem_test(tools.info COMMAND ${here}/info.sh LABELS sanitize)
isomem_test(tools.bench COMMAND ${here}/bench.sh every_case sizes plot mistakes failures
  LABELS sanitize)
isomem_test(tools.doctor COMMAND ${here}/doctor.sh healthy_host text settings interfaces ports
  limits failing_self_test)
isomem_test(tools.escaping COMMAND ${here}/doctor.sh names_are_escaped)
isomem_test(tools.doctor_rdma COMMAND ${here}/doctor_rdma.sh LABELS sanitize
  ENV MOCK_VERBS_DIR=${CMAKE_CURRENT_BINARY_DIR}/mock)
if(ISM_HAVE_UCX)
  isomem_test(tools.bench_across_hosts COMMAND ${here}/bench.sh across_hosts)
  isomem_test(tools.doctor_network COMMAND ${here}/doctor.sh healthy_network)
  isomem_test(tools.doctor_hosts COMMAND ${here}/doctor_hosts.sh simulated_hosts one_host two_links
    one_host_cannot_start job_does_not_start)
  # These mostly sleep, until a test's time has run out.
  isomem_test(tools.doctor_faults COMMAND ${here}/doctor_hosts.sh one_bad_pair mtu_mismatch
    first_of_two_links_is_dead LABELS slow)
  isomem_test(tools.doctor_roce COMMAND ${here}/doctor_roce.sh LABELS roce TIMEOUT 600)
endif()
