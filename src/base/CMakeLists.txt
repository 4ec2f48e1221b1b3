isomem_layer(base
  atomic.c copy.c dynamic.c log.c machine.c parse.c settings.c text.c thread.c wait.c)
add_subdirectory(reduce)
