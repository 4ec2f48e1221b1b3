# The race checker's runtime. It takes the place of ThreadSanitizer's, so it goes with no sanitizer.
if(ISOMEM_SANITIZE)
  return()
endif()
add_library(isomem_sanitizer SHARED
  access.c actor.c advice.c arena.c foreign.c hooks.c instrument.c job.c openmp.c pipes.c report.c
  shadow.c site.c table.c thread.c threads.c transfer.c)
set_target_properties(isomem_sanitizer PROPERTIES C_VISIBILITY_PRESET hidden SOVERSION 0)
target_compile_options(isomem_sanitizer PRIVATE ${ISOMEM_STRICT_WARNINGS} -fno-plt)
target_link_libraries(isomem_sanitizer PRIVATE
  isomem_internal isomem_static Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(isomem_sanitizer PRIVATE LINKER:-z,nodelete -static-libgcc)
install(TARGETS isomem_sanitizer DESTINATION lib)

# gcc would link its own runtime if it were given the flag; this gives it to the compiler alone.
configure_file(sanitizer.specs ${PROJECT_BINARY_DIR}/lib/isomem/sanitizer.specs COPYONLY)
install(FILES sanitizer.specs DESTINATION lib/isomem)
