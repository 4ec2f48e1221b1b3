# A project as it is written for the CANN toolkit. Nothing in it knows of isomem.
cmake_minimum_required(VERSION 3.16)
set(CMAKE_C_COMPILER bisheng)
set(CMAKE_CXX_COMPILER bisheng)
set(CMAKE_LINKER bisheng)
project(ring C CXX)
set(CMAKE_CXX_STANDARD 17)

execute_process(COMMAND bisheng -v OUTPUT_VARIABLE version ERROR_VARIABLE version)
string(REGEX MATCH "[0-9]+-[0-9]+-[0-9]+" date "${version}")
if(NOT date STRGREATER_EQUAL 2026-03-27)
  message(FATAL_ERROR "bisheng is too old: ${version}")
endif()

add_compile_options(-Wall -Werror)
include_directories($ENV{ASCEND_HOME_PATH}/include)
link_directories($ENV{ASCEND_HOME_PATH}/lib64)
link_libraries(runtime ascendcl tiling_api platform c_sec nnopbase)

add_library(kernels SHARED kernel.asc)
set_source_files_properties(kernel.asc PROPERTIES LANGUAGE CXX)
target_compile_options(kernels PRIVATE -xasc --npu-arch=dav-2201 --cce-auto-infer-kernel-type=false
  "SHELL:-mllvm -cce-aicore-stack-size=0x8000" -Xhost-start -ftrapv -Xhost-end)
target_link_libraries(kernels PRIVATE shmem)

add_executable(ring main.cpp)
target_compile_options(ring PRIVATE -xc++ "SHELL:-include stdint.h" "SHELL:-include stddef.h")
target_link_libraries(ring PRIVATE kernels shmem)
