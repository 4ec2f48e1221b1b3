isomem_layer(bootstrap
  address.c dial.c interface.c launcher_socket.c listener.c mpi.c open.c openssl.c origin.c pmix.c
  proof.c rendezvous.c tls.c unique_id.c)
