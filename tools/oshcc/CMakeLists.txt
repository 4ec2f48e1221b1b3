# A sanitized library needs its runtime in the program.
add_library(compiler_wrapper OBJECT race_flags.c wrapper.c)
target_compile_definitions(compiler_wrapper PRIVATE SANITIZERS="${ISOMEM_SANITIZE}")
target_compile_options(compiler_wrapper PRIVATE ${ISOMEM_STRICT_WARNINGS})
target_include_directories(compiler_wrapper INTERFACE .)

# One source, built once for each language.
foreach(wrapper oshcc oshcxx)
  add_executable(${wrapper} oshcc.c)
  target_link_libraries(${wrapper} PRIVATE compiler_wrapper)
  isomem_ship(${wrapper})
endforeach()
target_compile_definitions(oshcxx PRIVATE FOR_CXX)
set_target_properties(oshcxx PROPERTIES OUTPUT_NAME oshc++)
