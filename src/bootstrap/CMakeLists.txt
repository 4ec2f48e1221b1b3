isomem_layer(bootstrap
  address.c control_client.c dial.c ending.c exchange.c exit_cause.c framed_socket.c hub.c
  hub_report.c hub_serve.c interface.c launcher_socket.c listener.c mpi.c open.c openssl.c origin.c
  pmix.c proof.c rendezvous.c socket.c store.c tls.c unique_id.c)
