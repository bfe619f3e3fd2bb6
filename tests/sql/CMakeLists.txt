jitprobe_test(sql
  SOURCES processor_test.cpp query_test.cpp
  USES jitprobe_test_support jitprobe_trace_processor jitprobe_trace_sql)
add_dependencies(sql_test jitprobe_cli)
target_compile_definitions(sql_test PRIVATE JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>")
