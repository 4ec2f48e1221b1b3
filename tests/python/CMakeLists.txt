# They use the package that `make python` has installed in the build folder.
foreach(case operations programs cann train hosts decode bench)
  isomem_test(python.${case} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/scenarios.sh ${case}
    LABELS python TIMEOUT 600 ENV TEST_HAS_UCX=$<BOOL:${ISM_HAVE_UCX}>)
endforeach()
