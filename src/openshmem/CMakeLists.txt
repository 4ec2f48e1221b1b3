isomem_layer(openshmem
  active_set.c atomics.c collectives.c context.c handle.c legacy.c memory.c ordering.c rma.c setup.c
  signal.c synchronization.c team.c)

add_library(isomem_old_names STATIC old_names.c)
set_target_properties(isomem_old_names PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(isomem_old_names PRIVATE ${PROJECT_SOURCE_DIR}/include/openshmem)
install(TARGETS isomem_old_names DESTINATION lib)
