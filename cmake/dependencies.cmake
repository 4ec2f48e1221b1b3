# Optional libraries are opened at run time, so the build needs only their headers. For each one
# this sets ISM_HAVE_<NAME>, and ISM_<NAME>_LIBRARY_DIR as a fallback for the loader.
find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)

# Debian's musl-gcc sees nothing in /usr/include. It borrows the few headers that belong to no C
# library, and does without the system's optional libraries, which are built for glibc.
include(CheckIncludeFiles)
check_include_files("linux/futex.h;sys/queue.h" ISM_HAVE_SYSTEM_HEADERS)
if(NOT ISM_HAVE_SYSTEM_HEADERS)
  set(borrowed ${PROJECT_BINARY_DIR}/generated/system)
  file(MAKE_DIRECTORY ${borrowed}/sys)
  foreach(name linux asm asm-generic sys/queue.h)
    file(GLOB found /usr/include/${name} /usr/include/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu/${name})
    if(NOT found)
      message(FATAL_ERROR "/usr/include/${name} is missing; on Alpine, install linux-headers and "
                          "bsd-compat-headers")
    endif()
    list(GET found 0 found)
    file(CREATE_LINK ${found} ${borrowed}/${name} SYMBOLIC)
  endforeach()
  add_compile_options(-idirafter${borrowed})
  if(NOT DEFINED ENV{PKG_CONFIG_LIBDIR})
    set(PKG_CONFIG_FOUND OFF)
  endif()
endif()

set(ISOMEM_OPTIONAL_INCLUDES "")
macro(isomem_find_optional name module header without)
  set(ISM_HAVE_${name} OFF)
  # Look again at every configure: packages come and go. The prefix keeps these cache entries apart
  # from an enclosing project's OPENSSL_FOUND and the like.
  unset(ISM_${name}_FOUND CACHE)
  if(ISOMEM_WITH_${name} AND PKG_CONFIG_FOUND)
    pkg_check_modules(ISM_${name} QUIET ${module})
  endif()
  unset(ISM_${name}_HEADER CACHE)
  if(ISM_${name}_FOUND)
    find_file(ISM_${name}_HEADER ${header}
      HINTS ${ISM_${name}_INCLUDE_DIRS} ${ISM_${name}_INCLUDEDIR})
  endif()
  if(ISM_${name}_HEADER)
    set(ISM_HAVE_${name} ON)
    set(ISM_${name}_LIBRARY_DIR "${ISM_${name}_LIBDIR}")
    list(APPEND ISOMEM_OPTIONAL_INCLUDES ${ISM_${name}_INCLUDE_DIRS})
    message(STATUS "isomem: with ${name} ${ISM_${name}_VERSION}")
  else()
    message(STATUS "isomem: without ${name}: ${without}")
  endif()
endmacro()

isomem_find_optional(UCX "ucx>=1.13" ucp/api/ucp.h "jobs stay on one host")
isomem_find_optional(PMIX pmix pmix.h "mpirun and srun cannot start jobs")
isomem_find_optional(HWLOC "hwloc>=2" hwloc.h "binding follows the affinity mask")
isomem_find_optional(OPENSSL "openssl>=3" openssl/ssl.h "no TLS and no job key")

if(ISOMEM_REQUIRE_UCX AND NOT ISM_HAVE_UCX)
  message(FATAL_ERROR "UCX 1.13 or later is required but was not found; install libucx-dev")
endif()
