isomem_layer(openshmem
  active_set.c atomics.c collectives.c context.c handle.c memory.c ordering.c rma.c setup.c
  signal.c synchronization.c team.c)
