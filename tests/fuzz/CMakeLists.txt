jitprobe_part(fuzz_targets
  SOURCES
    compact_jpt.cpp import_seeds.cpp jpt_seeds.cpp module_check.cpp symbols_check.cpp targets.cpp
    trace_check.cpp wasm_seeds.cpp
  USES jitprobe_symbols jitprobe_test_support jitprobe_wasm_inspect jitprobe_wasm_instrument)

if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  target_sources(jitprobe_fuzz_targets PRIVATE no_trace_uses.cpp)
else()
  find_package(simdjson REQUIRED)
  target_sources(jitprobe_fuzz_targets PRIVATE trace_uses.cpp)
  target_link_libraries(jitprobe_fuzz_targets
    PRIVATE jitprobe_report jitprobe_trace_export jitprobe_trace_sql simdjson::simdjson)
endif()

if(CMAKE_BUILD_TYPE STREQUAL "Fuzz")
  add_executable(fuzzer fuzzer.cpp)
  target_link_libraries(fuzzer PRIVATE jitprobe_fuzz_targets -fsanitize=fuzzer)
  add_executable(fuzz_seeds write_seeds.cpp)
  target_link_libraries(fuzz_seeds PRIVATE jitprobe_fuzz_targets)
else()
  target_compile_options(jitprobe_fuzz_targets PRIVATE -O0)
endif()

jitprobe_test(fuzz SOURCES fuzz_test.cpp USES jitprobe_fuzz_targets)
target_compile_definitions(fuzz_test PRIVATE FOUND_DIR="${CMAKE_CURRENT_SOURCE_DIR}/found")
