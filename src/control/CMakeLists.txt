isomem_layer(control
  client.c directory.c ending.c exchange.c exit_cause.c framed_socket.c hub.c hub_gather.c
  hub_report.c hub_serve.c redial.c session.c socket.c store.c)
