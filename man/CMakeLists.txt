# isomem_man_page(PAGE ALIAS...): PAGE.1, and a link to it for each other program that it describes.
function(isomem_man_page page)
  set(folder ${PROJECT_BINARY_DIR}/share/man/man1)
  configure_file(${page}.1 ${folder}/${page}.1 @ONLY)
  foreach(alias ${ARGN})
    file(CREATE_LINK ${page}.1 ${folder}/${alias}.1 SYMBOLIC)
  endforeach()
endfunction()

isomem_man_page(oshcc oshc++ oshcxx oshCC)
isomem_man_page(oshrun)
isomem_man_page(isomem)
if(PROJECT_IS_TOP_LEVEL)
  isomem_man_page(hccs_sio_link)
  isomem_man_page(rdma_demo rdma_atomic_demo rdma_aggregate_demo rdma_perftest_demo
    multi_instance_demo)
  isomem_man_page(isomem-samples allgather histogram moe stencil hccl_allgather uid_mpi_demo)
endif()
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/man DESTINATION share)
