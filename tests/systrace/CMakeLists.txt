find_package(ZLIB REQUIRED)
jitprobe_test(systrace
  SOURCES command_test.cpp text_test.cpp
  USES jitprobe_test_support jitprobe_trace_export ZLIB::ZLIB)
add_dependencies(systrace_test jitprobe_cli)
target_compile_definitions(systrace_test PRIVATE
  JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>"
  JITPROBE_SAMPLES="${PROJECT_SOURCE_DIR}/../shared/samples")
