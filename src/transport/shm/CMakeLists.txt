isomem_layer(shm commit.c freeze.c globals.c handover.c image.c neighbour.c shm.c)
