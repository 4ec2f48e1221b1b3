add_subdirectory(shm)

set(sources devices.c link_choice.c pairing.c reach.c routes.c)
if(ISM_HAVE_UCX)
  foreach(name endpoint failover library limits link memory network operations order peer progress
               rdma receive remote_host replay stripe tagged_message transfer watch)
    list(APPEND sources ucx/${name}.c)
  endforeach()
else()
  list(APPEND sources absent.c)
endif()
isomem_layer(network ${sources})
