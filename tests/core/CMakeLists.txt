isomem_unit_test(core_allocator allocator_test.c)
isomem_unit_test(core_registry registry_test.c)

isomem_test_program(core_heap heap_test.c INTERNAL)
isomem_job_test(core_heap PROGRAM core_heap PES 1 LABELS sanitize)
isomem_job_test(core_heap PROGRAM core_heap PES 3)
