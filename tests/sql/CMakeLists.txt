jitprobe_test(sql
  SOURCES processor_test.cpp query_test.cpp
  USES jitprobe_test_support jitprobe_trace_processor jitprobe_trace_sql)
jitprobe_test_runs(sql_test JITPROBE_COMMAND jitprobe_cli)
