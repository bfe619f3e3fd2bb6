jitprobe_test(openharmony SOURCES openharmony_test.cpp USES jitprobe_trace jitprobe_trace_export)
target_compile_definitions(openharmony_test PRIVATE
  SAMPLES="${PROJECT_SOURCE_DIR}/../shared/samples")
