# Run by CPack on the staged tree, before it is packed.
set(root ${CPACK_TEMPORARY_DIRECTORY})
set(prefix ${CPACK_PACKAGING_INSTALL_PREFIX})

# This sample would tie the package to the builder's MPI.
file(REMOVE ${root}${prefix}/bin/uid_mpi_demo)

if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()

function(link_into_usr target link)
  get_filename_component(folder ${root}/usr/${link} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${prefix}/${target} ${root}/usr/${link} SYMBOLIC)
endfunction()

# The suffix is Debian's way for MPI's programs, as in mpicc.openmpi.
foreach(program oshcc oshc++ oshcxx oshCC oshrun)
  link_into_usr(bin/${program} bin/${program}.isomem)
  link_into_usr(share/man/man1/${program}.1 share/man/man1/${program}.isomem.1)
endforeach()
foreach(path bin/isomem bin/aclcc share/man/man1/isomem.1 share/man/man1/aclcc.1 share/doc/isomem
             lib/libisomem.so.0)
  link_into_usr(${path} ${path})
endforeach()

# Copies, since pkg-config takes a link's own folder for the file's. CMake searches /opt anyway.
foreach(package isomem aclshmem)
  file(READ ${root}${prefix}/lib/pkgconfig/${package}.pc text)
  string(REPLACE "\${pcfiledir}/../.." ${prefix} text "${text}")
  file(WRITE ${root}/usr/lib/pkgconfig/${package}.pc "${text}")
endforeach()
