jitprobe_test(metrics SOURCES metrics_test.cpp USES jitprobe_test_support jitprobe_trace_sql)
add_dependencies(metrics_test jitprobe_cli)
target_compile_definitions(metrics_test PRIVATE JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>")
