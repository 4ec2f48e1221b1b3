isomem_layer(bootstrap
  address.c connect.c dial.c interface.c launcher_socket.c listener.c mpi.c open.c openssl.c
  origin.c pmi.c pmix.c proof.c rendezvous.c search.c task.c tls.c unique_id.c)
