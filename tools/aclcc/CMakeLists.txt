# The folder that stands in for the CANN toolkit: set_env.sh, and links into the rest of the tree.
set(toolkit lib/isomem/cann)

add_executable(aclcc
  aclcc.c arguments.c casts.c functions.c launches.c overloads.c tokens.c translate.c)
target_compile_definitions(aclcc PRIVATE VERSION="${PROJECT_VERSION}" TOOLKIT_FOLDER="${toolkit}")
target_link_libraries(aclcc PRIVATE compiler_wrapper)
isomem_ship(aclcc EXPORT)

# toolkit_link(NAME TARGET): NAME lies in the toolkit's folder, and TARGET in the tree's root.
function(toolkit_link name target)
  set(link ${PROJECT_BINARY_DIR}/${toolkit}/${name})
  cmake_path(GET link PARENT_PATH folder)
  file(RELATIVE_PATH relative ${folder} ${PROJECT_BINARY_DIR}/${target})
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${relative} ${link} SYMBOLIC)
endfunction()

toolkit_link(include include/isomem/aclshmem)
foreach(folder bin compiler/ccec_compiler/bin)
  toolkit_link(${folder}/bisheng bin/aclcc)
endforeach()
foreach(library ascendcl c_sec hccl hcomm nnopbase platform runtime shmem tiling_api)
  toolkit_link(lib64/lib${library}.so lib/libisomem.so)
endforeach()
configure_file(set_env.sh ${PROJECT_BINARY_DIR}/${toolkit}/set_env.sh COPYONLY)
install(DIRECTORY ${PROJECT_BINARY_DIR}/${toolkit}/ DESTINATION ${toolkit})
