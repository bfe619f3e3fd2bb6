jitprobe_test(marker_module SOURCES marker_module_test.cpp
  USES jitprobe_test_support jitprobe_wasm jitprobe_wasm_format)

jitprobe_test(node SOURCES node_test.cpp USES jitprobe_test_support)
target_compile_definitions(node_test PRIVATE
  JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>"
  NODES_DIR="${PROJECT_BINARY_DIR}/nodes"
  SERIALIZE_ADDON="$<TARGET_FILE:serialize_addon>"
  BENCHMARK_EXAMPLE="${CMAKE_CURRENT_BINARY_DIR}/benchmark.cjs")
jitprobe_script(node_test_example ../../examples/benchmark.ts ${CMAKE_CURRENT_BINARY_DIR}/benchmark.cjs)
add_library(serialize_addon MODULE serialize_addon.cpp)
add_dependencies(node_test serialize_addon node_test_example jitprobe_cli)

jitprobe_test(chromium SOURCES chromium_test.cpp USES jitprobe_test_support)
target_compile_definitions(chromium_test PRIVATE
  JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>"
  SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  OPEN_PAGE="${CMAKE_CURRENT_BINARY_DIR}/open_page.cjs")
jitprobe_script(open_page_for_tests ../support/open_page.ts ${CMAKE_CURRENT_BINARY_DIR}/open_page.cjs)
add_dependencies(chromium_test jitprobe_cli open_page_for_tests)

jitprobe_test(walker SOURCES walker_test.cpp USES jitprobe_test_support jitprobe_wasm_format)

jitprobe_test(real_modules SOURCES inspect_test.cpp real_modules_test.cpp USES jitprobe_test_support)
target_compile_definitions(real_modules_test PRIVATE
  JITPROBE_COMMAND="$<TARGET_FILE:jitprobe_cli>"
  WORKLOADS="${CMAKE_CURRENT_SOURCE_DIR}/workloads")
add_dependencies(real_modules_test jitprobe_cli)
