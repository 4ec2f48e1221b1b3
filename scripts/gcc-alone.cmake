# For cmake -C: a debug build with gcc and no optional library.
set(CMAKE_C_COMPILER gcc CACHE STRING "")
set(CMAKE_BUILD_TYPE Debug CACHE STRING "")
foreach(library UCX PMIX HWLOC OPENSSL)
  set(ISOMEM_WITH_${library} OFF CACHE BOOL "")
endforeach()
