jitprobe_part(test_support
  SOURCES command.cpp loaded_trace.cpp perfetto.cpp temp_dir.cpp trace_builder.cpp
  USES jitprobe_trace_io)
target_compile_options(jitprobe_test_support PRIVATE -O0)
set_property(SOURCE perfetto.cpp PROPERTY COMPILE_DEFINITIONS
  PERFETTO_UI_DIR="${PROJECT_BINARY_DIR}/perfetto"
  PERFETTO_QUERY="${PROJECT_SOURCE_DIR}/tests/tools/perfetto-query")
