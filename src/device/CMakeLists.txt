isomem_layer(device block_barrier.c block_pool.c kernel.c memory.c profile.c stream.c trap.c view.c)
