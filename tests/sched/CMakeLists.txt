add_executable(sched_workload workload.cpp)
target_compile_options(sched_workload PRIVATE -O0)
target_link_libraries(sched_workload PRIVATE jitprobe_test_loop)
set_target_properties(sched_workload PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

jitprobe_test(sched
  SOURCES builder_test.cpp record_test.cpp
  USES jitprobe_test_support jitprobe_trace_io)
add_dependencies(sched_test jitprobe_cli sched_workload)
target_compile_definitions(sched_test PRIVATE
  JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>"
  WORKLOAD="$<TARGET_FILE:sched_workload>"
  LIBRARY_DIR="$<TARGET_FILE_DIR:jitprobe>")
