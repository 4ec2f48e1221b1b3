isomem_executable(oshrun INTERNAL
  allocation.c binding.c descendants.c hubs.c main.c options.c output.c spawn.c supervisor.c)
isomem_ship(oshrun EXPORT)
