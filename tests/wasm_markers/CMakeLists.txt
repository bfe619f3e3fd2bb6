jitprobe_test(marker_module SOURCES marker_module_test.cpp
  USES jitprobe_test_support jitprobe_wasm jitprobe_wasm_format)

jitprobe_test(node SOURCES node_test.cpp USES jitprobe_test_support)
target_compile_definitions(node_test PRIVATE
  JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>"
  BENCHMARK_EXAMPLE="${PROJECT_SOURCE_DIR}/examples/benchmark.js")
add_dependencies(node_test jitprobe_cli)
