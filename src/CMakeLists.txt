foreach(layer base control bootstrap transport core collective device openshmem cann hccl
              extension)
  add_subdirectory(${layer})
endforeach()
get_property(objects GLOBAL PROPERTY ISOMEM_OBJECTS)

add_library(isomem_shared SHARED ${objects})
add_library(isomem_static STATIC ${objects})
foreach(library isomem_shared isomem_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME isomem)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/isomem.map)
set_target_properties(isomem_shared PROPERTIES
  EXPORT_NAME library VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${version_script})
# nodelete: exit and fork handlers must outlive a dlclose.
target_link_options(isomem_shared PRIVATE
  LINKER:--version-script=${version_script} LINKER:-z,nodelete)
install(TARGETS isomem_shared EXPORT isomem DESTINATION lib)
install(TARGETS isomem_static DESTINATION lib)

add_subdirectory(sanitizer)
if(ISOMEM_PYTHON OR ISOMEM_TESTS)
  add_subdirectory(python)
endif()

# What programs link to: the library, with one of the two sets of public headers.
function(isomem_interface name folder)
  add_library(${name} INTERFACE)
  add_library(isomem::${name} ALIAS ${name})
  foreach(headers ${folder} common)
    target_include_directories(${name} INTERFACE
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/${headers}>
      $<INSTALL_INTERFACE:include/isomem/${headers}>)
  endforeach()
  # Not system folders, so that they are searched before an MPI's, which has a shmem.h too.
  set_target_properties(${name} PROPERTIES IMPORTED_NO_SYSTEM ON)
  target_link_libraries(${name} INTERFACE isomem_shared)
  install(TARGETS ${name} EXPORT isomem)
endfunction()
isomem_interface(isomem openshmem)
isomem_interface(aclshmem aclshmem)
