isomem_layer(collective
  algorithm.c allreduce.c alltoall.c arguments.c barrier.c broadcast.c gather.c leaders.c memory.c mismatch.c
  reduce_hosts.c roster.c scan.c split.c sync.c sync_area.c sync_tree.c team.c transfer.c watched.c world.c
  byte_stream.c mailbox.c staged_exchange.c staged_reduce.c staged_spread.c staging.c)
