# How layers and programs are declared. The build tree has the layout of an installation.
# The generator expressions keep a generator of several configurations from adding folders to it.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib>)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib>)
set(ISOMEM_PROGRAM_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bin>)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

configure_file(cmake/config.h.in generated/config.h)

# The internal headers, for the library, its tools and unit tests.
add_library(isomem_internal INTERFACE)
target_include_directories(isomem_internal INTERFACE
  ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/generated)
target_include_directories(isomem_internal SYSTEM INTERFACE ${ISOMEM_OPTIONAL_INCLUDES})

# isomem_layer(NAME SOURCE...): the object library isomem_NAME, as a part of libisomem.
function(isomem_layer name)
  add_library(isomem_${name} OBJECT ${ARGN})
  set_target_properties(isomem_${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_compile_options(isomem_${name} PRIVATE ${ISOMEM_STRICT_WARNINGS} -fno-plt)
  target_link_libraries(isomem_${name} PRIVATE isomem_internal)
  set_property(GLOBAL APPEND PROPERTY ISOMEM_OBJECTS $<TARGET_OBJECTS:isomem_${name}>)
endfunction()

# isomem_executable(NAME SOURCE... [INTERNAL] [HEADERS openshmem|aclshmem]): a program that sees one
# set of public headers, or with INTERNAL the layers themselves.
function(isomem_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg INTERNAL HEADERS "")
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  if(arg_INTERNAL)
    target_link_libraries(${name} PRIVATE isomem_internal isomem_static)
  elseif(arg_HEADERS STREQUAL aclshmem)
    target_link_libraries(${name} PRIVATE aclshmem)
  else()
    target_link_libraries(${name} PRIVATE isomem)
  endif()
endfunction()

# isomem_ship(NAME [EXPORT]): puts a program in bin/. With EXPORT it is also the target isomem::NAME.
function(isomem_ship name)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ISOMEM_PROGRAM_DIRECTORY})
  target_compile_options(${name} PRIVATE ${ISOMEM_STRICT_WARNINGS})
  target_link_options(${name} PRIVATE -static-libgcc) # a package needs libc alone
  if(ARGN STREQUAL EXPORT)
    add_executable(isomem::${name} ALIAS ${name})
    install(TARGETS ${name} EXPORT isomem RUNTIME DESTINATION bin)
  else()
    install(TARGETS ${name} RUNTIME DESTINATION bin)
  endif()
endfunction()

# isomem_link(PATH TARGET): a relative symbolic link, in the build tree and in an installation.
function(isomem_link path target)
  get_filename_component(folder ${path} DIRECTORY)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${target} ${PROJECT_BINARY_DIR}/${path} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${path} DESTINATION ${folder})
endfunction()

# isomem_program(NAME SOURCE... ...): an isomem_executable that is shipped.
function(isomem_program name)
  isomem_executable(${ARGV})
  isomem_ship(${name})
endfunction()
