isomem_layer(hccl
  acquire.c channel.c channel_info.c comm.c graph.c handle.c memory.c primitives.c result.c rules.c
  task.c thread.c types.c
  collective_task.c collectives.c engine_context.c reduce.c sub_comm.c transfer.c)
# The public headers include each other from their own root.
target_include_directories(isomem_hccl PRIVATE ${PROJECT_SOURCE_DIR}/include/aclshmem)
