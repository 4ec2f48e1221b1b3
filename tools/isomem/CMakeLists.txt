# The target `isomem` is the library.
isomem_program(isomem_tool main.c bench.c info.c launch.c
  doctor/diagnosis.c doctor/doctor.c doctor/findings.c doctor/limits.c doctor/link_test.c
  doctor/matrix.c doctor/network.c doctor/rdma.c
  doctor/report_json.c doctor/report_text.c doctor/self_test.c doctor/software.c doctor/verbs.c
  INTERNAL)
set_target_properties(isomem_tool PROPERTIES OUTPUT_NAME isomem)
target_link_libraries(isomem_tool PRIVATE isomem_bench_harness isomem_bench_openshmem isomem_bench_plot)
