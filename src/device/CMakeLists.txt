isomem_layer(device
  block_barrier.c block_pool.c chip.c kernel.c mark.c memory.c profile.c stream.c stream_list.c
  trap.c view.c)
