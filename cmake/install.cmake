# What an installation holds beside code. Nothing in it names its own place, so it can be moved.
include(CMakePackageConfigHelpers)

foreach(package isomem aclshmem)
  configure_file(cmake/${package}.pc.in lib/pkgconfig/${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/${package}.pc DESTINATION lib/pkgconfig)
endforeach()

# The names that projects look for in any OpenSHMEM.
isomem_link(bin/oshcxx oshc++)
isomem_link(bin/oshCC oshc++)
if(PROJECT_IS_TOP_LEVEL)
  isomem_link(lib/libsma.so libisomem.so)
  isomem_link(lib/libsma.a libisomem.a)
  file(CONFIGURE OUTPUT include/isomem.h CONTENT "#include \"isomem/common/isomem.h\"\n")
  foreach(header shmem.h shmemx.h pshmem.h)
    file(CONFIGURE OUTPUT include/${header} CONTENT "#include \"isomem/openshmem/${header}\"\n")
  endforeach()
  install(FILES ${PROJECT_BINARY_DIR}/include/isomem.h ${PROJECT_BINARY_DIR}/include/shmem.h
    ${PROJECT_BINARY_DIR}/include/shmemx.h ${PROJECT_BINARY_DIR}/include/pshmem.h DESTINATION include)
  isomem_link(include/mpp isomem/openshmem/mpp)
endif()

# find_package(isomem). Every release keeps what the earlier ones exported.
set(version_file ${PROJECT_BINARY_DIR}/isomem-config-version.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY AnyNewerVersion)
install(EXPORT isomem NAMESPACE isomem:: FILE isomem-targets.cmake DESTINATION lib/cmake/isomem)
install(FILES cmake/isomem-config.cmake ${version_file} DESTINATION lib/cmake/isomem)

install(FILES README.md LICENSE DESTINATION share/doc/isomem)
install(DIRECTORY docs examples DESTINATION share/doc/isomem USE_SOURCE_PERMISSIONS
  PATTERN CMakeLists.txt EXCLUDE PATTERN output EXCLUDE)
