add_subdirectory(oshrun)
add_subdirectory(oshcc)
add_subdirectory(aclcc)
add_subdirectory(isomem)
