isomem_layer(cann
  acl_aicpu.c acl_device.c acl_event.c acl_graph.c acl_memory.c acl_notify.c acl_stream.c
  atomics.c attributes.c block.c caller.c collectives.c convert.c engine.c engine_rules.c events.c
  exception.c heap.c host_call.c init.c instance.c launch.c logging.c on_stream.c peer_address.c
  rma.c signals.c staging.c team.c team_call.c tls.c ub_access.c ub_buffers.c ub_copy.c ub_vector.c
  vector_core.c waits.c)
# The public headers include each other from their own root.
target_include_directories(isomem_cann PRIVATE ${PROJECT_SOURCE_DIR}/include/aclshmem)
