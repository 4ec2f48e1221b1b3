isomem_layer(core
  address.c allocator.c condition.c contacts.c globals.c guard.c heap.c host_map.c job.c jobs.c last_thread.c lock.c
  operation.c registry.c router.c strided.c trace.c treap.c trim.c)
