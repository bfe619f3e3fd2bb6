jitprobe_part(test_support
  SOURCES command.cpp loaded_trace.cpp temp_dir.cpp trace_builder.cpp
  USES jitprobe_trace_io)
target_compile_options(jitprobe_test_support PRIVATE -O0)
