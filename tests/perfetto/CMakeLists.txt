jitprobe_test(perfetto
  SOURCES perfetto_test.cpp samples_test.cpp
  USES jitprobe_test_support)
add_dependencies(perfetto_test jitprobe_cli)
target_compile_definitions(perfetto_test PRIVATE
  JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>"
  SAMPLES_DIR="${PROJECT_SOURCE_DIR}/../shared/samples")
