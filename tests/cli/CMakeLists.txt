jitprobe_test(cli
  SOURCES print_test.cpp record_test.cpp support_test.cpp usage_test.cpp view_test.cpp
  USES jitprobe_test_support jitprobe_cli_support)
jitprobe_test_runs(cli_test JITPROBE_COMMAND jitprobe_cli)
