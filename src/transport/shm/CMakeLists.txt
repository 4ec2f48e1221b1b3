isomem_layer(shm commit.c freeze.c globals.c handover.c image.c obstacle.c threads.c window.c neighbour.c shm.c)
