jitprobe_test(export
  SOURCES export_test.cpp
  USES jitprobe_test_support jitprobe_trace_export)
add_dependencies(export_test jitprobe_cli)
target_compile_definitions(export_test PRIVATE JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>")
