# The Python package's library is libisomem and the binding under libisomem's own name, so that
# kernels which a program loads later share it. Without ISOMEM_PYTHON only the warnings are of use.
add_library(isomem_binding OBJECT calls.c group.c)
set_target_properties(isomem_binding PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_compile_options(isomem_binding PRIVATE ${ISOMEM_STRICT_WARNINGS})
target_link_libraries(isomem_binding PRIVATE isomem_internal)

if(ISOMEM_PYTHON)
  add_library(isomem_python SHARED $<TARGET_OBJECTS:isomem_binding> ${objects})
  set_target_properties(isomem_python PROPERTIES
    OUTPUT_NAME isomem SUFFIX .so.0 LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/python>)
  target_link_libraries(isomem_python PRIVATE $<TARGET_PROPERTY:isomem_shared,LINK_LIBRARIES>)
  target_link_options(isomem_python PRIVATE $<TARGET_PROPERTY:isomem_shared,LINK_OPTIONS>)
endif()
