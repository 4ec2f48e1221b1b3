isomem_test_program(control_job job.c INTERNAL)
target_include_directories(control_job PRIVATE ${PROJECT_SOURCE_DIR}/include/openshmem
  ${PROJECT_SOURCE_DIR}/include/common)
isomem_unit_test(control_units units_test.c)
isomem_unit_test(control_session session_test.c)

set(here ${CMAKE_CURRENT_SOURCE_DIR})
isomem_test(control.scale COMMAND ${here}/scale.sh counts_at_64 LABELS sanitize threads)
isomem_test(control.scale_large COMMAND ${here}/scale.sh counts_at_256_and_512 LABELS slow
  TIMEOUT 300)
foreach(name lost_link address_is_removed long_outage outage_at_the_end starved_connection
             few_descriptors)
  isomem_test(control.${name} COMMAND ${here}/outages.sh ${name} LABELS slow)
endforeach()
isomem_test(control.second_link COMMAND ${here}/outages.sh death_after_a_cut LABELS sanitize threads)
if(ISM_HAVE_OPENSSL)
  isomem_test(control.second_link_tls LABELS sanitize
    COMMAND ${here}/outages.sh second_link_with_tls_and_a_key)
endif()
if(ISM_HAVE_UCX)
  isomem_test(control.contacts COMMAND ${here}/scale.sh first_contacts_spare_the_hub stopped_pe_0)
  isomem_test(control.reach COMMAND ${here}/reach.sh TIMEOUT 300)
endif()
