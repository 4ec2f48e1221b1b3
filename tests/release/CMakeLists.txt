set(here ${CMAKE_CURRENT_SOURCE_DIR})

add_executable(loader loader.c)
target_link_libraries(loader PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
isomem_layout_test(release.dlopen PES 2 COMMAND ${here}/loader.sh)
isomem_layout_test(release.dlopen PES 2 PER_HOST 1 COMMAND ${here}/loader.sh)

# The scripts build these themselves; here they are compiled for the linter.
isomem_test_program(outside_ring project/ring.c)
isomem_test_program(outside_cann project/cann.c HEADERS aclshmem)
add_library(outside_cann_host OBJECT cann_project/main.cpp)
target_link_libraries(outside_cann_host PRIVATE aclshmem)

# A program built by hand cannot link to a sanitized library.
if(ISOMEM_SANITIZE)
  return()
endif()
isomem_test(release.manual COMMAND ${here}/manual.sh)
isomem_test(release.build_systems COMMAND ${here}/build_systems.sh)
foreach(case moved_tree cann_project tarball deb man_pages)
  isomem_test(release.${case} COMMAND ${here}/install.sh ${case} TIMEOUT 300)
  # An installation writes its manifest into the build tree.
  set_tests_properties(release.${case} PROPERTIES RESOURCE_LOCK build_tree)
endforeach()
isomem_test(release.fetch_content COMMAND ${here}/install.sh fetch_content LABELS slow TIMEOUT 600)
isomem_test(release.abi COMMAND ${here}/abi.sh LABELS slow TIMEOUT 600)
