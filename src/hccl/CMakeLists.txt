isomem_layer(hccl
  acquire.c channel.c channel_info.c comm.c graph.c handle.c memory.c neighbour.c network.c
  operation.c primitives.c result.c rules.c thread.c)
# The public headers include each other from their own root.
target_include_directories(isomem_hccl PRIVATE ${PROJECT_SOURCE_DIR}/include/aclshmem)
