if(NOT ISM_HAVE_UCX)
  return()
endif()

isomem_unit_test(network_packets packets.c)
isomem_unit_test(network_protocol protocol.c fabric.c)
foreach(name clock_gettime ism_control_publish ism_control_lookup ism_control_fail
             ism_control_warn_once ism_device_fault)
  target_link_options(network_protocol PRIVATE LINKER:--wrap=${name})
endforeach()
isomem_test_program(network_operations operations.c harness.c INTERNAL)
isomem_test_program(network_probe probe.c harness.c INTERNAL)
set_target_properties(network_probe PROPERTIES ENABLE_EXPORTS ON) # it counts registrations
isomem_test_program(network_storm storm.c harness.c INTERNAL)
isomem_test_program(network_traffic traffic.c harness.c INTERNAL)
isomem_test_program(network_named_link named_link.c)

set(all all_pairs transfers pipelined atomics contention ordering messages unattended threads)
isomem_job_test(network.self PROGRAM network_operations PES 1 ARGS ${all} loopback_fence)
isomem_job_test(network.operations PROGRAM network_operations PES 3 PER_HOST 1
  ARGS ${all} growth)
isomem_job_test(network.striped PROGRAM network_operations PES 2 PER_HOST 1
  ARGS ${all} ENV ISOMEM_LINKS=lo,lo,lo LABELS sanitize threads)
isomem_job_test(network.weighted PROGRAM network_operations PES 2 PER_HOST 1
  ARGS transfers ordering messages ENV ISOMEM_LINKS=lo=2,lo=3)
isomem_job_test(network.storm PROGRAM network_storm PES 2 PER_HOST 1 ARGS storm)
isomem_job_test(network.storm_striped PROGRAM network_storm PES 2 PER_HOST 1
  ARGS storm ENV ISOMEM_LINKS=lo,lo)
isomem_job_test(network.all_pairs PROGRAM network_operations PES 24 PER_HOST 1 ARGS all_pairs)
isomem_job_test(network.manners PROGRAM network_probe PES 2 PER_HOST 1 ARGS tidy unclaimed idle)
isomem_job_test(network.traffic PROGRAM network_traffic PES 2 PER_HOST 1 ARGS acknowledgements)

set(here ${CMAKE_CURRENT_SOURCE_DIR})
isomem_test(network.loopback COMMAND ${here}/loopback.sh)
isomem_test(network.roce COMMAND ${here}/roce.sh TIMEOUT 900 LABELS roce SERIAL
  ENV SOFTROCE_TIMEOUT=880)

isomem_test(network.namespaces COMMAND ${here}/namespaces.sh default_link weights_reach_the_wire
  split_follows_the_rates order_holds_over_unequal_links link_down_at_start)
# These mostly sleep, until a time-out passes.
isomem_test(network.dead_links COMMAND ${here}/namespaces.sh link_goes_down link_loses_a_stream
  link_loses_lone_puts link_is_jammed link_that_leads_nowhere LABELS slow)
isomem_test(network.silent_peers COMMAND ${here}/namespaces.sh outage_past_its_limit
  stopped_peer_is_not_dead LABELS slow)
foreach(case random_cuts only_link_returns both_links_return heavy_loss congested_switch
             named_link)
  isomem_test(network.${case} COMMAND ${here}/outages.sh ${case} LABELS slow)
endforeach()
