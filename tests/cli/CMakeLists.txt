jitprobe_test(cli
  SOURCES print_test.cpp record_test.cpp support_test.cpp view_test.cpp
  USES jitprobe_test_support jitprobe_cli_support)
add_dependencies(cli_test jitprobe_cli)
target_compile_definitions(cli_test PRIVATE JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>")
