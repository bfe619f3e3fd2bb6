jitprobe_test(export
  SOURCES export_test.cpp
  USES jitprobe_test_support jitprobe_trace_export)
jitprobe_test_runs(export_test JITPROBE_COMMAND jitprobe_cli)
