isomem_layer(base
  atomic.c checks.c copy.c dynamic.c handle.c host_names.c interfaces.c ip_address.c log.c machine.c parse.c
  proc.c settings.c source.c text.c thread.c wait.c)
add_subdirectory(reduce)
